"""Add the imports that new code needs, so that a model has only the code to write."""

import ast
import pkgutil
import re
import sys
import sysconfig
import typing
from collections.abc import Callable, Sequence
from pathlib import Path

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from lessonkit.codemap.pieces import Piece, outline
from lessonkit.errors import ToolError
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.syntax import parse

FindImport = Callable[[str], str | None]  # from a name to the statement that imports it
SOURCE = re.compile(r"""["']([^"']+)["']""")  # of an import in JavaScript or Go


def with_imports(
    old: str, new: str, path: str, offered: Sequence[Piece], find: FindImport | None = None
) -> str:
    """`new`, with the imports that a reply has `offered`, and those that it has left out."""
    if language_of(path) is not PYTHON:
        for statement in (each for piece in offered for each in _one_source_each(piece.text)):
            new = _with_other_import(new, path, statement)
        return new
    for piece in offered:
        new = _inserted(new, path, _lacking(piece, outline(path, new)))
    wanted = []
    for name in sorted(undefined_names(new) - undefined_names(old)):
        if standard := _standard_imports(name, new):
            wanted += standard
        elif found := find and find(name):
            wanted.append(found)
        elif name in typing.__all__:
            wanted.append(f"from typing import {name}")
        else:
            raise ToolError(f"`{name}` is not defined.")
    return _inserted(new, path, wanted)


def undefined_names(text: str) -> set[str]:
    messages = Checker(tree).messages if (tree := parse(text)) else []
    return {str(m.message_args[0]) for m in messages if isinstance(m, UndefinedName)}


def _lacking(offer: Piece, pieces: Sequence[Piece]) -> list[str]:
    """The parts of a Python import that the file doesn't have. None may hide one of its names."""
    outer = [piece for piece in pieces if not piece.owner]
    known = {part: name for piece in outer for part, name in _parts(piece).items()}
    defined = {name for piece in outer if piece.kind != "import" for name in piece.names}
    parts, lacking, own_names = _parts(offer), [], ["", *re.split(r"[/.]", offer.path)]
    for part, name in parts.items():
        rivals = [each for each in known if known[each] == name and name != "*"]
        if name in defined and part.split()[1].partition(".")[0] not in own_names:
            raise ToolError(f"The file defines `{name}` itself, so leave out `{part}`.")
        if name in defined or any(_is_the_same(part, rival) for rival in rivals):
            continue
        if rivals and not all(re.fullmatch(r"import [\w.]+", each) for each in [part, *rivals]):
            raise ToolError(f"The file has `{rivals[0]}`. Use that, and leave out `{part}`.")
        lacking.append(part)
    return [offer.text] if len(lacking) == len(parts) and ";" not in offer.text else lacking


def _parts(piece: Piece) -> dict[str, str]:
    """An import as one statement for each of its names, with that name."""
    found = {}
    for node in ast.walk(piece.tree) if piece.kind == "import" else []:
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = ast.unparse(node).partition("import ")[0]
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                found[f"{start}import {ast.unparse(alias)}"] = name
    return found


def _is_the_same(offered: str, known: str) -> bool:
    """`from shop.cart import Cart` is the same as `from .cart import Cart`."""
    is_relative = known.startswith("from .")
    return offered == known or (is_relative and offered.endswith(re.sub(r"from \.+", ".", known)))


def _standard_imports(name: str, text: str) -> list[str]:
    """What `name.x` needs, if it is a standard module. `import urllib` has no `urllib.parse`."""
    found = set()
    uses = re.findall(rf"(?<![\w.]){name}\.([\w.]+)", text)
    for use in uses if name in sys.stdlib_module_names else []:
        module = [name]
        for part in use.split("."):
            folder = Path(sysconfig.get_path("stdlib"), *module)
            if part not in (each.name for each in pkgutil.iter_modules([str(folder)])):
                break
            module.append(part)
        found.add(f"import {'.'.join(module)}")
    return sorted(found)


def _one_source_each(statement: str) -> list[str]:
    """Go's `import (...)` as several statements. Any other stays as it is."""
    if not statement.startswith("import ("):
        return [statement]
    return [f"import {each}" for each in re.findall(r"""(?:[\w.]+ )?"[^"]+\"""", statement[8:])]


def _with_other_import(text: str, path: str, statement: str) -> str:
    """An import that only adds names to one of the file's takes its place."""
    words, names = set(re.findall(r"\w+", statement)), _imported_by(statement)
    for piece in (each for each in outline(path, text) if each.kind == "import"):
        if not names & (has := _imported_by(piece.text)):
            continue
        if names <= has and words <= piece.words:
            return text
        if has <= names and piece.words <= words:
            return text.replace(piece.text, statement, 1)
        raise ToolError(f"The file has `{piece.text}`. Change that with SEARCH and REPLACE.")
    return _inserted(text, path, [statement])


def _imported_by(statement: str) -> set[str]:
    """The names that an import brings in. Go's have only a source, such as "math/rand"."""
    names = re.findall(r"(\w+|[\w.:]+\*)(?=\s*[,}=;]| from\b)", SOURCE.sub("''", statement))
    return set(names or SOURCE.findall(statement))


def _inserted(text: str, path: str, imports: list[str]) -> str:
    """They go after the imports at the top, or else before the first definition."""
    if not imports:
        return text
    lines, found = text.split("\n"), outline(path, text)
    first = next((p for p in found if p.kind not in ("import", "lines")), None)
    above = [p for p in found if not first or p.end < first.start]
    ends = [p.end for p in above if p.kind == "import" and not p.text[0].isspace()]
    if ends and imports[0].startswith("from __future__"):  # Python wants it first.
        ends = [found[0].start - 1]
    if ends:
        return "\n".join([*lines[: ends[-1]], *imports, *lines[ends[-1] :]])
    is_python = language_of(path) is PYTHON
    if not found:
        return "\n".join([*lines[:-1], *imports, ""])
    below = found[0] if is_python or not first else first
    at = below.start - 1 - len(below.remark.splitlines()) * (below.start > 3)
    while is_python and at and lines[at][:1].isspace():  # It is inside an `if` or a `try`.
        at -= 1
    return "\n".join([*lines[:at], *imports, *[""] * (1 + is_python), *lines[at:]])
