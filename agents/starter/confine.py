"""Lesson 17: with --yes nobody reads a command, so it runs in a sandbox, or else it must ask."""

import os
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from lessonkit.course.borrowed.processes import call_inside, readable_for

from . import guard
from .model import Call

RUNS_CODE = ("run_command", "run_tests")
KEPT = ("PATH", "LANG", "TERM", "SYSTEMROOT", "COMSPEC", "PATHEXT")
AGENT = Path(__file__).resolve().parent


def clean_environment(environment, home):
    """A copy with only the KEPT variables, in which HOME, USERPROFILE and TMPDIR are `home`."""
    return dict(environment)  # TODO: exercise 17.1


def bubblewrap(project, readable):
    """The start of a command line. What follows it can write only in `project`, and has no network.

    It can read the `readable` paths that exist, and one inside the project becomes read-only.
    """
    return []  # TODO: exercise 17.3


def in_sandbox(function):
    """What a function returns, as text, when it is called in the sandbox. Secret files are shut.

    If the sandbox can't start, or the function fails, it is an OSError.
    """
    if os.environ.get("LESSONKIT_CONFINE") == "guard":
        raise OSError("LESSONKIT_CONFINE says to act as if there were no sandbox.")
    walls = bubblewrap(Path.cwd(), readable_for(Path.cwd(), AGENT))
    env = clean_environment(os.environ, "/tmp")
    return call_inside(walls, function, AGENT, env, guard.is_secret)


@cache
def sandbox_works():
    """A self-test: the program may be there and still not work, or not keep a file out of sight."""
    # TODO: as in the lesson. Make a tempfile.NamedTemporaryFile, which is outside the project. Then
    # in_sandbox(partial(os.path.exists, its_name)) must give "False". An OSError is a no.
    return False


def confined(tool):
    """The tool, such that any code that it runs is in the sandbox. With no sandbox, it asks first.

    LESSONKIT_CONFINE=off leaves it as it is.
    """
    if tool.name not in RUNS_CODE or os.environ.get("LESSONKIT_CONFINE") == "off":
        return tool

    def run(**arguments):
        # TODO: if sandbox_works(), return in_sandbox(partial(tool.function, **arguments)).
        # Otherwise return tool.function(**arguments), but only if the user says yes to
        # guard.approved(Call(tool.name, arguments)). After a no, return text that starts "Error".
        return "Error: with --yes, this needs the sandbox of lesson 17. Start me without --yes."

    return replace(tool, function=run)
