"""Lesson 02: tools that read the project, but not its secrets, and nothing outside it."""

from pathlib import Path

from lessonkit.course.safety import is_private, paths_below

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
    return paths_below(project, may_open, SKIPPED)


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
    return "Error: list_files is not written yet."  # TODO: `paths()`, with one on each line.


def read_file(path: str, start_line: int = 1) -> str:
    """Read one file of the project."""
    # TODO: return text that starts with "Error" unless `may_open(path)` and the file exists.
    # Otherwise return the page of `text_of(path)` that has PAGE_LINES lines from `start_line`.
    return "Error: read_file is not written yet."


def search_code(pattern: str) -> str:
    """Find the lines that hold some text."""
    # TODO: go through `paths()`, and read each with `text_of`. Return one text, with a line such as
    # `tax.py:2: RATE = 21` for each of the first 20 that you find. A file's first line is 1.
    # If you find none, say so in words, because an empty result tells the model nothing.
    return "Error: search_code is not written yet."


TOOLS = [tool(list_files), tool(read_file), tool(search_code)]
