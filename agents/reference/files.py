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
    return (root / path).resolve().is_relative_to(root.resolve())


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
    lines = text.splitlines()
    shown = lines[start - 1 : start - 1 + count]
    if start + count <= len(lines):
        shown.append(f"[more from line {start + count}]")
    return "\n".join(shown)


def list_files() -> str:
    """List the project's files."""
    return "\n".join(paths())


def read_file(path: str, start_line: int = 1) -> str:
    """Read one file of the project."""
    if not may_open(path):
        return "Error: that path is outside the project, or private. Use one from list_files."
    if not (project / path).is_file():
        return "Error: there is no such file. Use a path from list_files."
    return page(text_of(path), max(int(start_line), 1), PAGE_LINES) or "There is no text there."


def search_code(pattern: str) -> str:
    """Find the lines that hold some text."""
    found = [
        f"{path}:{number}: {line.strip()[:200]}"
        for path in paths()
        for number, line in enumerate(text_of(path).splitlines(), 1)
        if pattern in line
    ]
    return "\n".join(found[:20]) or "No line holds that. Try a shorter pattern."


TOOLS = [tool(list_files), tool(read_file), tool(search_code)]
