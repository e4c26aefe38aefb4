"""Lesson 13: change a file, show the change first, and be able to take it back."""

from pathlib import Path

from lessonkit.course.borrowed import decorators
from lessonkit.course.safety import write_safely

from . import files
from .tools import tool

history = []  # For each change: the file, its bytes before (None if it was new), and after.


def read(path):
    """A file's text, with its own line ends, such that `save` gives the same bytes back."""
    if not files.may_open(path):
        raise ValueError("that path is outside the project, or private.")
    return Path(path).read_bytes().decode(errors="surrogateescape") if Path(path).exists() else ""


def save(path, text):
    """Write a file. If that fails, as on a full disk, the old file stays whole."""
    decorators.check(path, read(path), text)
    # TODO: write text.encode(errors="surrogateescape") with write_safely, and let its OSError
    # through. After that, add the change to `history`, with the file as a Path.
    raise NotImplementedError


def replace_once(text, old, new):
    """The text with `new` in place of `old`. Unless `old` is there just once, a ValueError."""
    return text.replace(old, new)  # TODO: exercise 13.1


def fitted(text, old, new):
    """`old` as the file has it, and `new` indented to match, if only its spaces were wrong.

    If `old` is right as it is, or doesn't fit just one run of whole lines, both stay as they are.
    """
    # TODO: start from the lesson's fitted. Here the text may have Windows line ends, so first turn
    # each "\r\n" in it into "\n". Your replace_once puts them back.
    return old, new


def edit_file(path: str, old: str, new: str) -> str:
    """Change a file: replace the text `old` with `new`."""
    raise NotImplementedError  # TODO: read, fitted, replace_once, save, and say that it is done.


def write_file(path: str, content: str) -> str:
    """Create a new file."""
    raise NotImplementedError  # TODO: refuse if read(path) finds text there, and otherwise save.


def preview(call):
    """The diff that a call to edit_file would make. For any other call, or a bad one, ""."""
    # TODO: give difflib.unified_diff the splitlines() of both texts, then the path twice, and
    # lineterm="". End each of its lines with "\n". The call's arguments may be missing or wrong.
    return ""


def undo(history):
    """Take back the newest change, unless the file has changed since. Return whether you did."""
    # TODO: exercise 13.2. Write with write_safely. If that fails, let its OSError through, and
    # leave the change in `history`.
    return False


TOOLS = []  # TODO: [tool(edit_file, risky=True), tool(write_file, risky=True)]
