"""Lesson 13: change a file, show the change first, and be able to take it back."""

from pathlib import Path

from lessonkit.course.safety import write_safely

from . import decorators, files
from .tools import tool

history = []  # For each change: the file, its bytes before (None if it was new), and after.
unsaved = set()  # The files that this task could not write.


def read(path):
    """A file's text, with its own line ends, such that `save` gives the same bytes back."""
    if not files.may_open(path):
        raise ValueError("that path is outside the project, or private.")
    return Path(path).read_bytes().decode(errors="surrogateescape") if Path(path).exists() else ""


def save(path, text):
    """Write a file. If that fails, as on a full disk, the old file stays whole."""
    decorators.check(path, read(path), text)
    file, after = Path(path), text.encode(errors="surrogateescape")
    before = file.read_bytes() if file.exists() else None
    unsaved.add(file)
    write_safely(file, after)
    unsaved.remove(file)  # After an error, this line is not reached.
    history.append((file, before, after))


def replace_once(text, old, new):
    """The text with `new` in place of `old`. Unless `old` is there just once, a ValueError."""
    return text.replace(old, new)  # TODO: exercise 13.1


def fitted(text, old, new):
    """`old` as the file has it, and `new` indented to match, if only its spaces were wrong.

    If `old` is right as it is, or doesn't fit just one run of whole lines, both stay as they are.
    """
    return old, new  # TODO: start from the lesson's fitted.


def edit_file(path: str, old: str, new: str) -> str:
    """Change a file: replace the text `old` with `new`."""
    raise NotImplementedError  # TODO: read, fitted, replace_once, save, and say that it is done.


def write_file(path: str, content: str) -> str:
    """Create a new file."""
    raise NotImplementedError  # TODO: refuse if read(path) finds text there, and otherwise save.


def preview(call):
    """The diff that a call to edit_file would make. For any other call, or a bad one, ""."""
    return ""  # TODO: use difflib.unified_diff. Mind that the arguments may be missing or wrong.


def undo(history):
    """Take back the newest change, unless the file has changed since. Return whether you did."""
    # TODO: exercise 13.2. Write with write_safely. If that fails, let its OSError through, and
    # leave the change in `history`.
    return False


TOOLS = []  # TODO: [tool(edit_file, risky=True), tool(write_file, risky=True)]
