"""Rename a definition, or a Python parameter or attribute, across files. No model is asked."""

import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lessonkit.actions.rename_python import python_places
from lessonkit.actions.rename_tokens import token_places
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.codemap.roles import role_of
from lessonkit.errors import ToolError
from lessonkit.patching.patch import Patch
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import Sandbox

COMPOUND = re.compile(r"_|[a-z][A-Z]")


class Renamed(NamedTuple):
    patch: Patch
    undecided: list[str]  # `path:line: text` for each mention that was left, and may mean it


def rename(
    sandbox: Sandbox,
    piece: Piece,
    old: str,
    new: str,
    patch: Patch | None = None,
    python: Path | None = None,
) -> Renamed:
    """`patch`, and then `new` for each `old` that means the definition `piece`.

    A `ToolError` says why if that would change what some name means.
    """
    patch, language, texts = patch or Patch(), language_of(piece.path), {}
    if not (language and old in piece.names):
        raise ToolError(f"{piece.path} defines no `{old}` in a language that I can read.")
    if new == old or not new.isidentifier():
        raise ToolError(f"`{new}` can't be its new name.")
    for path in sorted({*sandbox.files(), *patch.paths}):
        with suppress(ToolError):  # It is binary, or too large.
            if re.search(rf"\b({re.escape(old)}|{new})\b", text := patch.text(sandbox, path)):
                texts[path] = text
    # By path, line and column: whether the name there means `piece`. The rest are undecided.
    find = python_places if language is PYTHON else token_places
    places = find(sandbox.root, texts, piece, old, new)
    if not any(means_it for (path, *_), means_it in places.items() if path == piece.path):
        raise ToolError(f"I can't find where {piece.path} defines `{old}`. Does it parse?")
    is_unique, undecided = _is_unique(piece, old, texts, places), []
    for path, text in texts.items():
        rows = text.split("\n")
        for number, row in enumerate(rows, start=1):
            for found in reversed(list(re.finditer(rf"(?<![\w$]){re.escape(old)}(?![\w$])", row))):
                means_it = places.get((path, number, found.start()))
                if piece.kind == "parameter" and means_it is None:
                    means_it = _is_the_parameter(piece, path, number, found, text)
                if means_it or (is_unique and _goes_by_its_name(path, found, piece)):
                    edited = rows[number - 1]
                    rows[number - 1] = edited[: found.start()] + new + edited[found.end() :]
                elif means_it is None:
                    undecided.append(f"{path}:{number}: {row.strip()[:100]}")
        if "\n".join(rows) != text:
            patch = patch.with_text(sandbox, path, "\n".join(rows))
    if PurePosixPath(piece.path).stem == old:
        undecided.append(f"{piece.path}: the file's own name")
    return Renamed(patch, list(dict.fromkeys(undecided)))


def _is_the_parameter(
    piece: Piece, path: str, line: int, mention: re.Match[str], text: str
) -> bool | None:
    """Its own docs describe it. Elsewhere, only a keyword near its function's name may be it."""
    before, after = mention.string[: mention.start()], mention.string[mention.end() :]
    if path == piece.path and line in piece.docstring:
        return bool(COMPOUND.search(mention[0]) or re.match(r"[:=`*]| \(| :", after)) or None
    is_keyword = after.startswith(("=", "'", '"')) and not before.endswith(".")
    return None if is_keyword and any(name in text for name in piece.owner.split(".")) else False


def _is_unique(
    piece: Piece, old: str, texts: dict[str, str], places: dict[tuple[str, int, int], bool]
) -> bool:
    """Whether nothing else is known to have the name. Any library may have a `get`."""
    if piece.kind == "parameter" or (piece.owner and not COMPOUND.search(old)):
        return False
    renamed = {(path, line) for path, line, _ in places}
    code = [p for path in texts if language_of(path) for p in outline(path, texts[path])]
    defined = [p for p in code if old in p.names and p.kind != "import"]
    return all(places.values()) and all(
        any((p.path, line) in renamed for line in range(p.start, p.end + 1)) for p in defined
    )


def _goes_by_its_name(path: str, mention: re.Match[str], piece: Piece) -> bool:
    """Whether the word alone shows that a mention is the name. A plain one may be English."""
    before, after = mention.string[: mention.start()], mention.string[mention.end() :]
    is_prose = not language_of(path) and role_of(path) == "docs"  # A changelog keeps its history.
    if not (is_prose or language_of(path) is language_of(piece.path)):
        return False
    if COMPOUND.search(mention[0]):  # In quotes by itself, it may be a key in stored data.
        return not (before.endswith(("'", '"')) and after.startswith(("'", '"')))
    is_code = is_prose and (after.startswith(("(", "`")) or "import " in before)
    return is_code or before.lstrip().startswith((">>> ", "... "))
