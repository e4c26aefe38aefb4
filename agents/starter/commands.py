"""Lesson 13: run a command. Until lesson 17 confines it, it can do whatever you can."""

from .tools import tool


def start(command):
    """A running command, in a group of its own, with no input and all its output on one pipe."""
    raise NotImplementedError  # TODO: the lesson's start, without its `cwd` and its `env`.


def kill(process):
    """End a command, and all that it started."""
    raise NotImplementedError  # TODO: the lesson's kill.


def run_command(command: str, seconds: int = 60) -> str:
    """Run a shell command in the project's folder."""
    # TODO: as in the lesson: start it, kill it after `seconds`, and say whether it succeeded.
    # Below that, give its last 30 lines, and then words such as "exit status 3".
    raise NotImplementedError


TOOLS = []  # TODO: [tool(run_command, risky=True)]
