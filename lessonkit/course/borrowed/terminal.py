"""The command line. Answers go to standard output, and everything else to standard error."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import openai

from lessonkit.errors import LessonkitError

_live: list[str] = []  # The pieces of the reply on the screen's last line, while that line is open.


def parser() -> argparse.ArgumentParser:
    """The options that `grade` and `eval` rely on. An agent may add its own."""
    options = argparse.ArgumentParser("python -m my_agent", description="A coding agent.")
    add = options.add_argument
    add("task", nargs="?", help="leave it out to hold a conversation")
    add("--project", type=_whole_path, default=".", help="the folder to work in")
    add("--tools", type=_whole_path, help="a Python file, whose functions become tools")
    add("--tool-mode", default="auto", help="native sends schemas, and prompt sends words")
    add("--mcp", action="append", default=[], help="a server's command (lesson 05)")
    add("--yes", action="store_true", help="run risky tools without asking (lessons 08 and 17)")
    add("--test-command", help="what runs the tests, if it isn't pytest (lesson 08)")
    add("--review", action="store_true", help="review the diff on standard input (lesson 10)")
    add("--log", type=_whole_path, help="a file that gets a record of each run (lesson 12)")
    add("--plan", action="store_true", help="offer a to-do list and a subagent (lesson 15)")
    add("--rule", action="append", default=[], help='a command to allow, as "ruff *" (lesson 19)')
    add = options.add_mutually_exclusive_group().add_argument
    add("--memory", type=_whole_path, help="a file that keeps the conversation (lesson 09)")
    add("--session", type=_whole_path, help="a file that keeps every step too (lesson 19)")
    return options


def require_outside(session: Path | None, project: Path) -> None:
    """In the project, a session would count as a change, and the model could edit its own past."""
    if session and session.resolve().is_relative_to(project.resolve()):
        raise LessonkitError(f"{session} is in the project.", "Keep a session outside it.")


def _whole_path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def run(main: Callable[[], bool], own_fault: type[Exception] = OSError) -> NoReturn:
    """Exit with 0 if `main` says that all went well, and else 1. A fault in the set-up is 2."""
    if not sys.stdin.isatty():  # A diff from a pipe is UTF-8, whatever the console uses.
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # type: ignore[union-attr]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(0 if main() else 1)
    except (LessonkitError, openai.APIError, OSError, own_fault) as error:
        note(f"Error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(1)


def converse(turn: Callable[[str], bool], commands: dict[str, Callable[[], None]]) -> bool:
    """Pass on each task or /command until the user leaves. Returns whether the last went well."""
    note(f"Type a task, {', '.join(commands)} or /exit.")
    went_well = True
    with suppress(EOFError):  # Ctrl-D
        for line in filter(None, map(str.strip, _typed())):
            if line == "/exit":
                break
            went_well = _obey(line, commands[line]) if line in commands else turn(line)
    return went_well


def _obey(name: str, command: Callable[[], None]) -> bool:
    """Whether a command worked. After a full disk, say, the user can try it again."""
    try:
        command()
    except OSError as error:
        note(f"{name} failed: {error}")
        return False
    return True


def _typed() -> Iterator[str]:
    """Each message from the user. At a keyboard, lines that are pasted together are one."""
    if not sys.stdin.isatty():
        return iter(sys.stdin.readline, "")
    from prompt_toolkit import PromptSession  # It is slow to import.
    from prompt_toolkit.output import create_output

    return iter(PromptSession[str]("you: ", output=create_output(sys.stderr)).prompt, None)


def ask(question: str) -> str:
    """The line that the user types. It is "" if nobody is there."""
    note(question, end="")
    return sys.stdin.readline()


def show_ending(answer: str | None, stop: str, report: list[str]) -> None:
    """Print a task's answer, its report, and why it stopped if that was not for an answer."""
    is_on_screen = sys.stdout.isatty() and sys.stderr.isatty() and answer == "".join(_live).strip()
    _end_the_live_line()
    if answer and not is_on_screen:
        say(answer)
    for line in report:
        note(line)
    if stop != "answered":
        note(f"Stopped: {stop}")


def live(text: str) -> None:
    """Show the next piece of a reply."""
    if text:
        _live.append(text)
        print(_harmless(text), end="", file=sys.stderr, flush=True)


def _end_the_live_line() -> None:
    if _live:
        _live.clear()
        print(file=sys.stderr, flush=True)


def say(text: str) -> None:
    _end_the_live_line()
    print(_harmless(text), flush=True)


def note(text: str, end: str = "\n") -> None:
    _end_the_live_line()
    print(_harmless(text), end=end, file=sys.stderr, flush=True)


def _harmless(text: str) -> str:
    """The text, with the characters spelled out that could move the cursor or wipe a line."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
