"""Lesson 13: change a file, show the change first, and be able to take it back."""

import difflib
import os
import re
from pathlib import Path
from textwrap import dedent, indent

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
    file, after = Path(path), text.encode(errors="surrogateescape")
    before = file.read_bytes() if file.exists() else None
    write_safely(file, after)
    history.append((file, before, after))


def replace_once(text, old, new):
    """The text with `new` in place of `old`. Unless `old` is there just once, a ValueError."""
    if "\r\n" in text:  # The model was shown plain line ends.
        old, new = (each.replace("\r\n", "\n").replace("\n", "\r\n") for each in (old, new))
    if not old or old not in text:
        raise ValueError("`old` is not in the file. Read the file, and copy the lines exactly.")
    if text.count(old) > 1:
        raise ValueError(f"`old` is there {text.count(old)} times. Add a neighbouring line to it.")
    return text.replace(old, new)


def fitted(text, old, new):
    """`old` as the file has it, and `new` indented to match, if only its spaces were wrong.

    If `old` is right as it is, or doesn't fit just one run of whole lines, both stay as they are.
    """
    lines = text.replace("\r\n", "\n").split("\n")
    squeezed = ["".join(line.split()) for line in lines]
    wanted = ["".join(line.split()) for line in old.strip().split("\n")]
    starts = [n for n in range(len(lines)) if squeezed[n : n + len(wanted)] == wanted]
    if old in "\n".join(lines) or len(starts) != 1:
        return old, new
    found = "\n".join(lines[starts[0] : starts[0] + len(wanted)])
    margin = os.path.commonprefix(re.findall(r"^[ \t]*(?=\S)", found, re.MULTILINE))
    return found, indent(dedent(new).strip("\n"), margin)


def edited(text, old, new):
    return replace_once(text, *fitted(text, old, new))


def edit_file(path: str, old: str, new: str) -> str:
    """Change a file: replace the text `old` with `new`."""
    save(path, edited(read(path), old, new))
    return f"Changed {path}."


def write_file(path: str, content: str) -> str:
    """Create a new file."""
    if read(path):
        return f"Error: {path} is there already. Use edit_file."
    save(path, content)
    return f"Created {path}."


def preview(call):
    """The diff that a call to edit_file would make. For any other call, or a bad one, ""."""
    if call.name != "edit_file":
        return ""
    try:
        before = read(path := call.arguments["path"])
        after = edited(before, call.arguments["old"], call.arguments["new"])
    except Exception:
        return ""  # The call itself will fail, and tell the model why.
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm="")
    return "\n".join(lines) + "\n"


def undo(history):
    """Take back the newest change, unless the file has changed since. Return whether you did."""
    if not history:
        return False
    file, before, after = history[-1]
    unchanged = file.exists() and file.read_bytes() == after
    if unchanged and before is None:
        file.unlink()
    elif unchanged:
        write_safely(file, before)
    history.pop()  # Last, so that you can try again after a failed write.
    return unchanged


TOOLS = [tool(edit_file, risky=True), tool(write_file, risky=True)]
