"""Rank a project's code by a bug report. No model takes part.

The points were fitted to real reports. benchmarks/leads.py scores them on others.
"""

import math
import re
from collections.abc import Iterator

from lessonkit.codemap import clues
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.meaning import is_small, similar
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.ranking import Clue, Ranked, follow, rank
from lessonkit.codemap.roles import Role, role_of
from lessonkit.errors import LessonkitError

CODE: list[Role] = ["code"]
KINDS = {"function": 0.4, "constant": -0.8, "lines": -1.0}
PRIORS = LARGE, LONG = "its file is large", "its kind and length"  # True whatever the report says.
NOT_PROSE = re.compile(
    r"""\s{2}|\t|>>>|\.\.\. |In \[|File "|[+$]|(from|import|def|class) |[\w.\[\], ]+ = """
)
FENCED = re.compile(r"```.*?(```|\Z)", re.DOTALL)


def suspects(report: str, code: CodeMap, by_meaning: bool = True) -> tuple[list[Ranked], list[str]]:
    """The project's own pieces that a report points to, likeliest first, and notes for the user."""
    found = list(_clues(report, code))
    notes = [code.left_out()] if code.skipped else []
    # A traceback says more than meaning can, and a large project takes minutes to embed.
    has_a_line = any(clue.why == clues.AT_LINE for clue in found)
    if by_meaning and code.files() and is_small(code) and not has_a_line:
        try:
            found += _by_meaning(report, code)
        except LessonkitError as error:
            notes.append(f"The leads were found without retrieval. {error}")
    found += _priors(report, found, code)
    # The cause is often a call away from the symptom.
    called = follow(found, code)
    found += [*called, *_priors(report, called, code)]
    return [each for each in rank(found) if role_of(each.piece.path) == "code"], notes


def _by_meaning(report: str, code: CodeMap) -> Iterator[Clue]:
    near, _ = similar(report[:1000], code, [])
    nearest = [p for p in sorted(near, key=near.__getitem__, reverse=True)[:10] if p.names]
    for place, passage in enumerate(p for p in nearest if role_of(p.path) == "code"):
        if piece := code.at(passage.path, passage.end):
            yield Clue(piece, 1 / (place + 2), "found by retrieval")


def _clues(report: str, code: CodeMap) -> Iterator[Clue]:
    prose = prose_of(report)
    title = prose.partition("\n")[0]
    yield from clues.frames(report, code, 3.3)
    yield from clues.paths(report, code, 1.9)
    yield from clues.modules(report, code, 2.1)
    yield from clues.names(prose, code, 2.0)
    yield from clues.quotes(report, code, 1.2)
    yield from clues.copied_lines(report, code, 2.8)
    yield from clues.piece_words(report, code, 2.0, "shares words with the report", CODE)
    yield from clues.piece_words(prose, code, 2.7, "shares words with the description", CODE)
    yield from clues.piece_words(title, code, 0.8, "shares words with the title", CODE)
    yield from clues.file_words(prose, code, 1.0, "its file shares words with the report", CODE)
    yield from clues.file_words(title, code, 1.4, "its file shares words with the title", CODE)


def _priors(report: str, found: list[Clue], code: CodeMap) -> Iterator[Clue]:
    """Further clues for the places that have one. More code has room for more bugs."""
    pieces = {clue.place for clue in found if isinstance(clue.place, Piece)}
    paths, sizes = {piece.path for piece in pieces}, code.files()
    yield from clues.path_words(report, paths, 0.7)
    yield from (Clue(path, 0.3 * math.log(sizes[path]), LARGE) for path in paths)
    pinned = {clue.place for clue in found if clue.line}  # Any line may fail, or be quoted.
    for piece in pieces:
        length = 0.3 * math.log(piece.end - piece.start + 2)
        kind = "function" if piece in pinned else piece.kind
        yield Clue(piece, length + KINDS.get(kind, 0), LONG)


def prose_of(report: str) -> str:
    """The title and the sentences, without the code and the tracebacks between them."""
    lines = FENCED.sub("", report).split("\n")
    return "\n".join(line for line in lines if not NOT_PROSE.match(line))
