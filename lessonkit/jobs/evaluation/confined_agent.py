"""Run a learner's agent on a task, with the whole agent confined to the task's copy."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lessonkit.codemap.embeddings import model_folder
from lessonkit.confine.door import open_port
from lessonkit.confine.policy import Access
from lessonkit.errors import LessonkitError
from lessonkit.jobs.evaluation.outside import Ended, run_to_its_end
from lessonkit.jobs.evaluation.relay import Relay
from lessonkit.model.chat import Model
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import PACKAGE, material

# As `python -m my_agent` does, but with no module of the project's in the place of the agent's.
START = (
    "import runpy, sys; sys.path[0], name = sys.argv[1:3]; del sys.argv[1:3]; "
    "runpy.run_module(name, run_name='__main__', alter_sys=True)"
)


def run_confined_agent(
    agent: Path,
    arguments: Sequence[str],
    model: Model,
    copy: Workspace,
    scratch: Path,
    seconds: float,
) -> Ended:
    """How the agent ends. It may write in the copy and in `scratch`, and reach only the model."""
    runner = copy.runner
    shutil.copytree(agent, scratch / agent.name, ignore=shutil.ignore_patterns(".*"))
    runner.add_python(Path(sys.executable))
    # The course's tasks hold their answers.
    paths = {PACKAGE: Access.READ, material("tasks").resolve(): Access.HIDDEN}
    env = {"LESSONKIT_HOME": str(scratch / "lessonkit"), "LESSONKIT_GUARD_PYTHON_ONLY": "1"}
    with suppress(LessonkitError):  # The agent can't download it, and may not need it.
        env["LESSONKIT_EMBEDDINGS"] = os.fspath(embeddings := model_folder().resolve())
        paths[embeddings] = Access.READ
    command = [sys.executable, "-X", "utf8", "-c", START, str(scratch), agent.name, *arguments]
    with (
        Relay(model) as relay,
        open_port(relay.port, relay.serve, runner.confinement, scratch) as first,
    ):
        confined, env = runner.launch(
            [*first, *command], scratch, env | relay.variables, paths, relay.port
        )
        status, out, err = run_to_its_end(confined, copy.root, env, seconds)
    return Ended(status, runner.masked(out), runner.masked(err))
