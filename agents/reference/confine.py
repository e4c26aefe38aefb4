"""Lesson 17: with --yes nobody reads a command, so it runs in a sandbox, or else it must ask."""

import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from lessonkit.course.safety import private_paths

from . import guard
from .model import Call

RUNS_CODE = ("run_command", "run_tests")
KEPT = ("PATH", "LANG", "TERM", "SYSTEMROOT", "COMSPEC", "PATHEXT")
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt")
AGENT = Path(__file__).resolve().parent
# What the sandbox runs: a new Python, which is handed a function and prints what it returns.
CHILD = "import pickle, sys; sys.path += sys.argv[1:]; print(pickle.load(sys.stdin.buffer)())"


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


def readable_for(project):
    """The system, this agent, its Python and the project's, and the project's history."""
    own = [path for path in (project / ".git", project / ".venv") if not path.is_symlink()]
    base = (project / ".venv/bin/python").resolve().parent.parent
    pythons = [sys.prefix, sys.base_prefix, *(base for _ in base.glob("lib/python3*/os.py"))]
    return [*SYSTEM, AGENT, *pythons, *own]


def in_sandbox(function):
    """What a function returns, as text, when it is called in the sandbox. Secret files are shut."""
    project = Path.cwd()
    words = bubblewrap(project, readable_for(project))
    with private_paths(project, guard.is_secret) as private:
        for path in private:
            if path.is_dir():
                words += ["--tmpfs", path, "--remount-ro", path]
            else:
                words += ["--ro-bind", os.devnull, path]
        command = [*words, sys.executable, "-I", "-B", "-X", "utf8", "-c", CHILD, AGENT.parent]
        env = clean_environment(os.environ, "/tmp")
        done = subprocess.run(command, input=pickle.dumps(function), env=env, capture_output=True)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace")[-300:])
    return done.stdout.decode(errors="replace").rstrip()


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

    LESSONKIT_CONFINE=off leaves it as it is, and LESSONKIT_CONFINE=guard acts as if there is none.
    """
    level = os.environ.get("LESSONKIT_CONFINE")
    if tool.name not in RUNS_CODE or level == "off":
        return tool

    def run(**arguments):
        if level != "guard" and sandbox_works():
            return in_sandbox(partial(tool.function, **arguments))
        if guard.approved(Call(tool.name, arguments)):
            return tool.function(**arguments)
        return "Error: there is no sandbox here, and the user did not approve this call."

    return replace(tool, function=run)
