"""Run an agent's program from outside, as a user would at a terminal."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lessonkit.errors import LessonkitError
from lessonkit.process import started


class Ended(NamedTuple):
    status: int | None  # None if it ran out of time.
    out: str
    err: str


def find_agent(folder: str | Path) -> Path:
    """The agent's own folder, given either that or the copy of the course that holds it."""
    named = Path(folder).expanduser().absolute()
    for agent in (named / "my_agent", named):
        if (agent / "__main__.py").is_file():
            return agent.resolve()
    raise LessonkitError(
        f"There is no my_agent in {named}.",
        "Name your copy of the course. `lessonkit lab` makes one, or adds my_agent to an old one.",
    )


def run_agent(
    agent: Path, arguments: Sequence[str], env: Mapping[str, str], seconds: float, typed: str = ""
) -> Ended:
    """How `python -m my_agent ARGUMENTS` ends, with the user's rights and `typed` as its input."""
    command = [sys.executable, "-B", "-m", agent.name, *arguments]
    return run_to_its_end(command, agent.parent, {**os.environ, **env}, seconds, typed)


def run_to_its_end(
    command: Sequence[str], folder: Path, env: Mapping[str, str], seconds: float, typed: str = ""
) -> Ended:
    """No process is left afterwards."""
    with started(command, folder, env, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            out, err = child.communicate(typed.encode(), seconds)
            status = child.returncode
        except subprocess.TimeoutExpired as late:
            status, out, err = None, late.stdout or b"", late.stderr or b""
    return Ended(status, *(x.decode(errors="replace").replace("\r\n", "\n") for x in (out, err)))
