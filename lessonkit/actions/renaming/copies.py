"""Half a rename: a reply that adds an old definition under a new name, and leaves its uses."""

import json
import re

from lessonkit.codemap.pieces import Piece
from lessonkit.patching.definitions import end_of, is_definition, pieces_of
from lessonkit.patching.replacing import bare_lines
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.syntax import what_runs

USE_RENAME = (
    "That only adds a copy of `{}`. To rename it with all its uses, reply only:\n"
    "<tool_call>{}</tool_call>\nIf a copy is meant, send it again."
)


def half_a_rename(old: str, new: str, path: str, request: str) -> str:
    """Words for the model, if the file has gained a copy and the request has both its names."""
    words = set(re.findall(r"\w+", request))
    before, after = _named(old, path, words), _named(new, path, words)
    kept, known = {piece.title for piece in after}, {piece.title for piece in before}
    for copy in (piece for piece in after if piece.title not in known):
        for piece in (piece for piece in before if piece.title in kept):
            renamed = re.sub(rf"\b{re.escape(piece.names[0])}\b", copy.names[0], before[piece])
            if piece.owner == copy.owner and _code(renamed, path) == _code(after[copy], path):
                names = {"name": f"{path}:{piece.title}", "new_name": copy.names[0]}
                call = json.dumps([{"name": "rename", "arguments": names}])
                return USE_RENAME.format(piece.title, call)
    return ""


def _named(text: str, path: str, words: set[str]) -> dict[Piece, str]:
    """The definitions whose names are among these words, each with its whole text."""
    pieces, lines = pieces_of(path, text) if language_of(path) else [], text.split("\n")
    found = [piece for piece in pieces if is_definition(piece) and piece.names[0] in words]
    return {p: "\n".join(lines[p.start - 1 : end_of(p, pieces, lines)]) for p in found}


def _code(text: str, path: str) -> list[str]:
    return what_runs(text) if language_of(path) is PYTHON else bare_lines(text)
