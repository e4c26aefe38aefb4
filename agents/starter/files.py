"""Lesson 02: tools that read the project, but not its secrets, and nothing outside it."""

import os
from pathlib import Path

from lessonkit.course.safety import is_private

from . import guard
from .tools import tool

project = Path()  # The agent moves into the project's folder as it starts.
SKIPPED = ("__pycache__", "node_modules", "venv")  # So is every folder that starts with a dot.
PAGE_LINES = 80


def stays_inside(root, path):
    """Whether the path really leads to somewhere in `root`."""
    return False  # TODO: exercise 02.1


def may_open(path):
    """Whether the path is in the project, has no secret's name, and git doesn't ignore it."""
    if not stays_inside(project, path) or is_private(project, path):
        return False
    return not guard.is_secret((project / path).resolve())


def paths():
    """The project's own files, without those that the agent may not open."""
    found = []
    for folder, folders, names in os.walk(project):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in SKIPPED]
        folders[:] = [name for name in folders if may_open(Path(folder, name))]
        found += [Path(folder, name) for name in names]
    return sorted(path.as_posix() for path in found if path.is_file() and may_open(path))


def text_of(path):
    """A file's text. A binary file has none, and nor has one that the agent may not open."""
    if not may_open(path):
        return ""
    text = (project / path).read_text(encoding="utf-8-sig", errors="replace")
    return "" if "\0" in text else text


def page(text, start, count):
    """`count` lines from line `start`, and then `[more from line N]` if there are more."""
    return text  # TODO: exercise 02.2


def list_files() -> str:
    """List the project's files."""
    return "\n".join(paths())


def read_file(path: str, start_line: int = 1) -> str:
    """Read one file of the project."""
    # TODO: return text that starts with "Error" unless `may_open(path)` and the file exists.
    # Otherwise return one page of its text.
    return "Error: read_file is not written yet."


def search_code(pattern: str) -> str:
    """Find the lines that hold some text."""
    # TODO: go through `paths()`, and return `path:number: line` for the first 20 such lines.
    return "Error: search_code is not written yet."


TOOLS = [tool(list_files), tool(read_file), tool(search_code)]
