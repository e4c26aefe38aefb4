"""Give a task to a learner's agent."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from lessonkit.codemap.embeddings import model_folder
from lessonkit.confine.policy import Access
from lessonkit.errors import LessonkitError
from lessonkit.jobs.evaluation.enclosure import Enclosure, Fields
from lessonkit.jobs.evaluation.usage import json_in
from lessonkit.model.chat import Model
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import PACKAGE

# As `python -m my_agent` does, but with no module of the project's in the place of the agent's.
START = (
    "import runpy, sys; sys.path[0], name = sys.argv[1:3]; del sys.argv[1:3]; "
    "runpy.run_module(name, run_name='__main__', alter_sys=True)"
)


def run_own_agent(
    agent: Path, arguments: list[str], model: Model, copy: Workspace, seconds: float
) -> Fields:
    """The fields of a `Result` that tell how the agent ended."""
    copy.runner.add_python(Path(sys.executable))
    with Enclosure(model, copy) as inside:
        scratch, log = inside.scratch, inside.scratch / "log.jsonl"
        shutil.copytree(agent, scratch / agent.name, ignore=shutil.ignore_patterns(".*"))
        inside.paths[PACKAGE] = Access.READ
        with suppress(LessonkitError):  # The agent can't download it, and may not need it.
            embeddings = model_folder().resolve()
            inside.variables["LESSONKIT_EMBEDDINGS"] = os.fspath(embeddings)
            inside.paths[embeddings] = Access.READ
        command = [sys.executable, "-X", "utf8", "-c", START, str(scratch), agent.name]
        command += [*arguments, "--project", str(copy.root), "--log", str(log)]
        fields = inside.run(command, seconds, {0: "answered", 2: "error"})
        records = log.read_bytes().splitlines() if log.is_file() else []
    if records and fields["stop"] == "no_answer":  # Its log names the reason.
        fields["stop"] = str(json_in(records[-1]).get("stop", "no_answer"))
    return fields
