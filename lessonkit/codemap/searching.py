"""The passages that fit a question, by its names, its words and its meaning.

The points were fitted to the tuning questions of benchmarks/indexing.py and of `eval`.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, get_args

from lessonkit.codemap import clues
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.meaning import Counted, is_small, similar
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.ranking import Clue, Ranked, rank
from lessonkit.codemap.roles import Role, role_of
from lessonkit.codemap.splitting import PASSAGE, passages
from lessonkit.codemap.words import pairs_of, stems, word_scores
from lessonkit.errors import LessonkitError

CANDIDATES = 150  # Pieces.
MEANING = 12.8  # Points for a cosine of 1.
KINDS = {"constant": 0.7, "function": 0.45, "class": -1.2}
PARTLY = (
    "Searched all files by words and names, and {:,} passages by meaning. "
    "`lessonkit search --all` embeds the rest."
)


class Found(NamedTuple):
    passages: list[Ranked]
    note: str  # What the search had to do without. Empty if it used everything.


def search(
    query: str,
    code: CodeMap,
    *,
    meaning: bool = True,
    prefer_docs: bool = False,
    counted: Counted | None = None,
) -> Found:
    """The passages that fit a query, best first."""
    found, note = _for_passages(list(_by_words(query, code, prefer_docs)), query), ""
    try:
        if meaning and code.files():
            near, embedded = similar(query, code, [each.piece for each in rank(found)], counted)
            found = _with_weak_words_halved(found, query)
            found += [Clue(p, MEANING * near[p], "means much the same") for p in near]
            found += [_shape(passage) for passage in near]
            if embedded < sum(code.files().values()) and not is_small(code):
                note = PARTLY.format(embedded)
    except LessonkitError as error:
        note = f"Searched by words and names only. {error}"
    return Found(_varied(rank(found)), note)


def _by_words(query: str, code: CodeMap, prefer_docs: bool) -> Iterator[Clue]:
    yield from clues.piece_words(query, code, 3.0, "shares words", get_args(Role))
    yield from clues.file_words(query, code, 1.3, "its file shares words", get_args(Role))
    yield from clues.names(query, code, 2.1)
    yield from clues.literals(query, code, 3.0)
    yield from clues.paths(query, code, 4.0)
    # A test or an old release note has a question's words, and seldom its answer.
    worth = {"docs": 2.5 if prefer_docs else 0.7, "code": 0.0}
    yield from (Clue(path, worth.get(role_of(path), -1.9), "its role") for path in code.files())


def _for_passages(found: list[Clue], query: str) -> list[Clue]:
    """The clues again, with each of the best pieces replaced by its passages."""
    handed_down = [clue for clue in found if isinstance(clue.place, str)]
    parts = []
    for piece, _, its_clues in rank(found)[:CANDIDATES]:
        for passage in passages(piece):
            parts.append(passage)
            handed_down += [c._replace(place=passage) for c in its_clues if c.place == piece]
    texts = [f"{part.title}\n{part.text}" for part in parts]
    scores = zip(parts, word_scores(query, texts), word_scores(query, texts, pairs_of), strict=True)
    for part, single, paired in scores:
        handed_down += [Clue(part, single + paired / 2, "shares words itself"), _shape(part)]
    return handed_down


def _with_weak_words_halved(found: list[Clue], query: str) -> list[Clue]:
    """The clues, with half the points for words if the best passages share only one of several.

    The best match by words gets full points, however weak it is. But one word in common is often
    chance: the answer uses other words than the question, and meaning is the better guide.
    """
    asked, best = stems(query), [each.piece for each in rank(found)[:5]]
    if len(asked) < 2 or any(len(asked & stems(f"{p.title} {p.text}")) > 1 for p in best):
        return found
    return [c._replace(points=c.points / 2) if "shares words" in c.why else c for c in found]


def _shape(passage: Piece) -> Clue:
    """A passage of a few words matches easily, and says little."""
    short = 0.7 * math.log(min(len(passage.text) / PASSAGE, 1))
    return Clue(passage, short + KINDS.get(passage.kind, 0), "its kind and length")


def _varied(ranked: list[Ranked]) -> list[Ranked]:
    """A second passage of one function or section gives way to the first of another."""
    seen: Counter[tuple[str, str]] = Counter()
    lowered = []
    for each in ranked:
        whole = each.piece.path, each.piece.title
        lowered.append(each._replace(points=each.points - min(seen[whole], 2)))
        if each.piece.title:
            seen[whole] += 1
    return sorted(lowered, key=lambda each: -each.points)
