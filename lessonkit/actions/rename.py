"""Rename a function, method, class or constant across files. No model is asked."""

import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from lessonkit.actions.rename_python import python_places
from lessonkit.actions.rename_tokens import token_places
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import role_of
from lessonkit.errors import ToolError
from lessonkit.patching.patch import Patch
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import Sandbox


class Renamed(NamedTuple):
    patch: Patch
    undecided: list[str]  # `path:line: text` for each mention that was left, and may mean it


def rename(
    sandbox: Sandbox, piece: Piece, old: str, new: str, patch: Patch | None = None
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
    # Where nothing else has the name, the examples in docs and comments mean this definition.
    is_unique, undecided = not piece.owner and all(places.values()), []
    for path, text in texts.items():
        rows = text.split("\n")
        for number, row in enumerate(rows, start=1):
            for found in reversed(list(re.finditer(rf"(?<![\w$]){re.escape(old)}(?![\w$])", row))):
                means_it = places.get((path, number, found.start()))
                if means_it or (is_unique and _is_example(path, found)):
                    edited = rows[number - 1]
                    rows[number - 1] = edited[: found.start()] + new + edited[found.end() :]
                elif means_it is None:
                    undecided.append(f"{path}:{number}: {row.strip()[:100]}")
        if "\n".join(rows) != text:
            patch = patch.with_text(sandbox, path, "\n".join(rows))
    if PurePosixPath(piece.path).stem == old:
        undecided.append(f"{piece.path}: the file's own name")
    return Renamed(patch, list(dict.fromkeys(undecided)))


def _is_example(path: str, mention: re.Match[str]) -> bool:
    """Whether a mention is in a doctest, or is code in the docs. A changelog keeps its history."""
    before, after = mention.string[: mention.start()], mention.string[mention.end() :]
    is_code = not language_of(path) and (after.startswith(("(", "`")) or "import " in before)
    is_doctest = before.lstrip().startswith((">>> ", "... "))
    return role_of(path) != "history" and (is_doctest or (is_code and role_of(path) == "docs"))
