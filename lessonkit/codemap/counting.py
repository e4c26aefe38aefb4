"""Count a file's lines, functions, classes and TODOs."""

import io
import re
import tokenize
from collections import Counter

from lessonkit.codemap.pieces import outline
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.syntax import syntax_fault
from lessonkit.project.text import lines

TODO = re.compile(r"\b(TODO|FIXME)\b")
CHECKED = 200_000  # Characters. A syntax tree can take 600 times the memory of its text.


def counts(path: str, text: str) -> dict[str, object]:
    """The counts by name. Functions are counted only in valid code of a known language."""
    rows = lines(text)
    about: dict[str, object] = {"path": path, "lines": len(rows), "functions": None}
    plain = about | {"todos": sum(bool(TODO.search(row)) for row in rows)}
    language = language_of(path)
    if not language or (language is not PYTHON and len(text) > CHECKED):
        return plain
    if len(text) <= CHECKED and (fault := syntax_fault(text, path)):
        return plain | {"error": f"Not valid {language.name}: {fault}"}
    if language is not PYTHON:
        found = outline(path, text)
        types = {piece.title for piece in found if piece.kind in ("class", "type")}
        return plain | {
            "functions": sum(p.kind == "function" for p in found),
            "classes": len(types),
        }
    seen: Counter[str] = Counter()
    try:
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.NAME and token.string in ("def", "class"):
                seen[token.string] += 1
            elif token.type == tokenize.COMMENT and TODO.search(token.string):
                seen["todo"] += 1
    except (SyntaxError, tokenize.TokenError) as error:
        return plain | {"error": f"Not valid Python: {error}"}
    return about | {"functions": seen["def"], "classes": seen["class"], "todos": seen["todo"]}
