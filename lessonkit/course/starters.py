"""Tell a learner's attempt from the code that they were given. Only an attempt can fail."""

import ast
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lessonkit.course.lab import find_lesson
from lessonkit.paths import material

# A learner's copy is never updated, so it may hold the starters of an earlier release.
RELEASED = Path(__file__).with_name("released_starters.txt")


def fingerprint(code: str | bytes) -> str:
    """A digest of what code defines. Layout, comments and a call such as `hint()` don't count."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return "unfinished"
    tree.body = [each for each in tree.body if not is_only_a_remark(each)]
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest()[:12]


def is_only_a_remark(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("check" | "hint" | "solution" | "print"))):
            return True
    return False


def is_changed(code: str | bytes, *given: str | bytes) -> bool:
    """Whether code differs from all that was `given`, and from every released starter."""
    return fingerprint(code) not in [*map(fingerprint, given), *RELEASED.read_text("ascii").split()]


def is_attempt(exercise: str, code: str) -> bool:
    """Whether the code of a cell is more than this exercise's starter."""
    cells = exercise_cells(find_lesson(exercise[:2]))
    return is_changed(code, *("".join(cell["source"]) for name, cell in cells if name == exercise))


def exercise_cells(notebook: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each exercise of a notebook: its name and its cell."""
    for cell in json.loads(notebook.read_bytes())["cells"]:
        for tag in cell["metadata"].get("tags", []):
            if tag.startswith("exercise-"):
                yield tag.removeprefix("exercise-"), cell


def versions_of(name: str) -> list[Path]:
    """The course's own files of this name in an agent: the starter's, then any finished one."""
    files = (material("agents") / kind / name for kind in ("starter", "reference"))
    return [file for file in files if file.is_file()]


def is_edited(file: Path) -> bool:
    """Whether a file of an agent holds the learner's own code."""
    given = (each.read_bytes() for each in versions_of(file.name))
    return file.is_file() and is_changed(file.read_bytes(), *given)
