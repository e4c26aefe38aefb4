"""The one splitter: any file to pieces, and a long piece to passages."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from lessonkit.codemap.headings import headings
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.codemap.roles import PROSE, role_of
from lessonkit.project.languages import PYTHON, language_of, suffix_of

PASSAGE = 700  # Characters, not counting indentation: about 160 tokens.
CELL = re.compile(r'"source"\s*:\s*')


def split(path: str, text: str) -> list[Piece]:
    """Every line that isn't blank, in order. Only a definition may be longer than a passage."""
    suffix = suffix_of(path)
    if suffix == ".ipynb":
        return list(_cells(path, text))
    if suffix in PROSE:
        return list(_sections(path, text, markdown=suffix not in (".rst", ".txt")))
    language = language_of(path)
    # Vendored JavaScript is large, often minified, and not what anyone asks about.
    parsed = language is PYTHON or (language and role_of(path) != "vendored")
    return list(_code(path, text, outline(path, text) if parsed else []))


def passages(piece: Piece, most: int = PASSAGE) -> list[Piece]:
    """A piece and the comment above it, in parts of at most `most` characters."""
    above = piece.remark.split("\n") if piece.remark else []
    lines, top = [*above, *piece.text.split("\n")], piece.start - len(above)
    found = []
    for first, last in _pack(lines, most):
        text = "\n".join(lines[first : last + 1])
        start, end = min(top + first, piece.end), min(top + last, piece.end)
        for part in _halve(text, most) if first == last else [text]:
            found.append(Piece(piece.path, piece.kind, piece.names, start, end, part, piece.owner))
    return found


def _code(path: str, text: str, statements: list[Piece]) -> Iterator[Piece]:
    """The definitions, and whatever stands between them."""
    lines, done = text.split("\n"), 0

    def between(stop: int) -> list[Piece]:
        gap = "\n".join(lines[done:stop])
        return passages(Piece(path, "lines", (), done + 1, stop, gap)) if gap.strip() else []

    for piece in statements:
        # In minified code, a thousand definitions would each hold the same long line.
        repeats = piece.end <= done and len(piece.text) > PASSAGE
        if piece.names and piece.kind not in ("import", "lines") and not repeats:
            remarked = piece.remark.count("\n") + 1 if piece.remark else 0
            yield from between(piece.start - 1 - remarked)
            yield piece
            done = piece.end
    yield from between(len(lines))


def _sections(path: str, text: str, markdown: bool) -> Iterator[Piece]:
    lines = text.split("\n")
    titles = {0: ""} | headings(lines, markdown)
    starts = sorted(titles)
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        section = "\n".join(lines[start:stop])
        yield from passages(
            Piece(path, "prose", (), start + 1, stop, section, titles[start][-200:])
        )


def _cells(path: str, text: str) -> Iterator[Piece]:
    """A notebook's cells, without their outputs, numbered by the lines of its JSON."""
    line, at = 1, 0
    for cell in CELL.finditer(text):
        line, at = line + text.count("\n", at, cell.end()), cell.end()
        with suppress(ValueError, TypeError, RecursionError):
            source, stop = json.JSONDecoder().raw_decode(text, at)
            last = line + text.count("\n", at, stop)  # Jupyter gives each line a line of its own.
            code = "".join(source).encode(errors="replace").decode()
            for piece in _code(path, code, outline(path, code)):
                start, end = min(line + piece.start, last), min(line + piece.end, last)
                yield replace(piece, start=start, end=end)


def _pack(lines: list[str], most: int) -> Iterator[tuple[int, int]]:
    """The first and last line of each passage. A full one ends with a paragraph where it can."""
    sizes = {number: size for number, line in enumerate(lines) if (size := len(line.strip()))}
    held: list[int] = []
    total = 0
    for number, size in sizes.items():
        while held and total + size > most:
            ends = [i + 1 for i, n in enumerate(held) if n + 1 not in sizes]
            full = bool(ends) and sum(sizes[n] for n in held[: ends[-1]]) >= most // 3
            cut = ends[-1] if full else len(held)
            yield held[0], held[cut - 1]
            held = held[cut:]
            total = sum(sizes[n] for n in held)
        held.append(number)
        total += size
    if held:
        yield held[0], held[-1]


def _halve(line: str, most: int) -> list[str]:
    """One long line in parts that fit, cut between words where it can be."""
    if len(line.strip()) <= most:
        return [line] if line.strip() else []
    middle = len(line) // 2
    cut = line.rfind(" ", middle // 2, middle) + 1 or middle
    return _halve(line[:cut], most) + _halve(line[cut:], most)
