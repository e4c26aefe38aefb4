"""Add the imports that new code needs, so that a model has only the code to write."""

import re
import sys
import typing
from collections.abc import Callable, Sequence

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from lessonkit.codemap.pieces import Piece, outline
from lessonkit.errors import ToolError
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.syntax import parse

FindImport = Callable[[str], str | None]  # from a name to the statement that imports it


def with_imports(
    old: str, new: str, path: str, offered: Sequence[Piece], find: FindImport | None = None
) -> str:
    """`new`, with an import for each name that it has begun to use and doesn't define.

    A model invents the project's modules, so `find` comes before what it has `offered`.
    """
    if language_of(path) is not PYTHON:
        return _inserted(new, path, [piece.text for piece in offered if _is_needed(piece, new)])
    wanted = []
    for name in sorted(undefined_names(new) - undefined_names(old)):
        is_module = name in sys.stdlib_module_names and re.search(rf"\b{name}\.\w", new)
        offers = [_only(name, piece.text) for piece in offered if name in piece.names]
        standard = [text for text in offers if text.split()[1] in sys.stdlib_module_names]
        choices = [*standard, is_module and f"import {name}", find and find(name), *offers]
        choices += [f"from typing import {name}"] * (name in typing.__all__)
        if not (statement := next(filter(None, choices), None)):
            raise ToolError(f"`{name}` is not defined.")
        wanted.append(statement)
    return _inserted(new, path, list(dict.fromkeys(wanted)))


def undefined_names(text: str) -> set[str]:
    messages = Checker(tree).messages if (tree := parse(text)) else []
    return {str(m.message_args[0]) for m in messages if isinstance(m, UndefinedName)}


def _only(name: str, statement: str) -> str:
    """An import of this name alone. Its other names might hide the file's own."""
    start = re.match(r"\s*((?:from \S+ )?import)", statement)
    part = re.search(rf"([\w.]+ as )?\b{name}\b[\w.]*", statement[start.end() :]) if start else None
    return f"{start[1]} {part[0]}" if start and part else statement.strip()


def _is_needed(offer: Piece, text: str) -> bool:
    """Whether it has a word that the code uses, and that no import of the file has."""
    imports = [piece for piece in outline(offer.path, text) if piece.kind == "import"]
    imported = {"import", "from", "use", "const", "require"}.union(*(p.words for p in imports))
    return bool((offer.words - imported) & set(re.findall(r"\w+", text)))


def _inserted(text: str, path: str, imports: list[str]) -> str:
    """They go after the imports at the top, or else before the first definition."""
    if not imports:
        return text
    lines, found = text.split("\n"), outline(path, text)
    first = next((p for p in found if p.kind not in ("import", "lines")), None)
    above = [p for p in found if not first or p.end < first.start]
    if ends := [p.end for p in above if p.kind == "import" and not p.text[0].isspace()]:
        return "\n".join([*lines[: ends[-1]], *imports, *lines[ends[-1] :]])
    is_python = language_of(path) is PYTHON
    below = found[0] if is_python or not first else first
    at = below.start - 1 - len(below.remark.splitlines()) * (below.start > 3)
    while is_python and at and lines[at][:1].isspace():  # It is inside an `if` or a `try`.
        at -= 1
    return "\n".join([*lines[:at], *imports, *[""] * (1 + is_python), *lines[at:]])
