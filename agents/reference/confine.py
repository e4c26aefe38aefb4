"""Lesson 17: with --yes nobody reads a command, so it runs in a sandbox, or else it must ask."""

import os
import tempfile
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
    kept = {name: value for name, value in environment.items() if name in KEPT}
    return kept | dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], str(home))


def bubblewrap(project, readable):
    """The start of a command line. What follows it can write only in `project`, and has no network.

    It can read the `readable` paths that exist, and one inside the project becomes read-only.
    """
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    mounts = {Path(path): "--ro-bind-try" for path in readable} | {Path(project): "--bind"}
    for path in sorted(mounts):  # A folder comes before what is in it, as a later mount wins.
        words += [mounts[path], str(path), str(path)]
    return [*words, "--chdir", str(project)]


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
    with tempfile.NamedTemporaryFile() as outside:
        try:
            return in_sandbox(partial(os.path.exists, outside.name)) == "False"
        except OSError:
            return False


def confined(tool):
    """The tool, such that any code that it runs is in the sandbox. With no sandbox, it asks first.

    LESSONKIT_CONFINE=off leaves it as it is.
    """
    if tool.name not in RUNS_CODE or os.environ.get("LESSONKIT_CONFINE") == "off":
        return tool

    def run(**arguments):
        if sandbox_works():
            return in_sandbox(partial(tool.function, **arguments))
        if guard.approved(Call(tool.name, arguments)):
            return tool.function(**arguments)
        return "Error: there is no sandbox here, and the user did not approve this call."

    return replace(tool, function=run)
