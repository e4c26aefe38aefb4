"""Give a task to a learner's agent, with the whole agent confined to the task's copy."""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from lessonkit.codemap.embeddings import model_folder
from lessonkit.confine.door import open_port
from lessonkit.confine.policy import Access
from lessonkit.errors import LessonkitError
from lessonkit.jobs.evaluation.outside import run_to_its_end
from lessonkit.jobs.evaluation.relay import Relay
from lessonkit.model.chat import Model
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import PACKAGE, material
from lessonkit.process import scratch_folder

# As `python -m my_agent` does, but with no module of the project's in the place of the agent's.
START = (
    "import runpy, sys; sys.path[0], name = sys.argv[1:3]; del sys.argv[1:3]; "
    "runpy.run_module(name, run_name='__main__', alter_sys=True)"
)


def run_confined_agent(
    agent: Path, arguments: list[str], model: Model, copy: Workspace, seconds: float
) -> dict[str, Any]:
    """The fields of a `Result` that tell how the agent ended. It reaches only the model."""
    runner = copy.runner
    runner.add_python(Path(sys.executable))
    # The course's tasks hold their answers.
    paths = {PACKAGE: Access.READ, material("tasks").resolve(): Access.HIDDEN}
    with (
        scratch_folder() as scratch,
        Relay(model) as relay,
        open_port(relay.port, relay.serve, runner.confinement, scratch) as first,
    ):
        shutil.copytree(agent, scratch / agent.name, ignore=shutil.ignore_patterns(".*"))
        env = {"LESSONKIT_HOME": str(scratch / "lessonkit"), "LESSONKIT_GUARD_PYTHON_ONLY": "1"}
        env["LESSONKIT_CONFINE"] = "off"  # All of it is confined, so it needs no second sandbox.
        with suppress(LessonkitError):  # The agent can't download it, and may not need it.
            env["LESSONKIT_EMBEDDINGS"] = os.fspath(embeddings := model_folder().resolve())
            paths[embeddings] = Access.READ
        log = scratch / "log.jsonl"
        command = [*first, sys.executable, "-X", "utf8", "-c", START, str(scratch), agent.name]
        command += [*arguments, "--project", str(copy.root), "--log", str(log)]
        confined, env = runner.launch(command, scratch, env | relay.variables, paths, relay.port)
        status, *printed = run_to_its_end(confined, copy.root, env, seconds)
        fields = _last_record(log)
    out, err = (runner.masked(str(text)).strip() for text in printed)
    by_status = {None: "time_limit", 0: "answered", 2: "error"}
    stop = "crashed" if "Traceback (most recent call last)" in err else by_status.get(status)
    fields |= {"stop": stop or fields.get("stop", "no_answer"), "why": err[-300:] if status else ""}
    return fields | {"answer": out, "log": [line[:400] for line in err.splitlines()[-100:]]}


def _last_record(log: Path) -> dict[str, Any]:
    """The stop and the costs that the agent logged. One that keeps no log has none."""
    try:
        entry = json.loads(log.read_bytes().splitlines()[-1] if log.is_file() else b"")
        costs = {key: int(entry[key]) for key in ("prompt_tokens", "completion_tokens")}
        return {"stop": str(entry["stop"]), **costs}
    except (OSError, ValueError, LookupError, TypeError):
        return {}
