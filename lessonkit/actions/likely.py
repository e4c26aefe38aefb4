"""Rank the definitions that a request may want changed. Each clue in the request gives points."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from lessonkit.actions.places import QUOTED, Places, Unclear
from lessonkit.codemap.pieces import Piece

Leads = dict[Piece, float]
NAMED = 5  # Words that only fit give fewer points than this.
SURE = 10  # for a name that is written as code
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]+")
SETS_UP = re.compile(r"(?i)[ck]onstru|__init__")
ERROR = re.compile(r"(?m)^[\w.]+(?:Error|Exception): ([^:\n]+)")


def likely(places: Places, mentioned: Collection[str] = ()) -> Leads:
    """The points of each, the likeliest first. The `mentioned` names may only be background."""
    points = defaultdict[Piece, float](float)
    for clues in (_named(places, mentioned), _quoted(places), _options(places)):
        for piece, more in dict(sorted(clues, key=lambda clue: clue[1])).items():
            points[piece] += more
    named = named_in(points)
    called = {each for p in named for name in p.uses for each in places.code.meant_by(name, p)}
    called -= {*named}
    owners, paths = [p.name for p in places.classes], [p.path for p in places.files]
    scores = places.code.matching(places.request, ["code"], 100)
    best = max(scores.values(), default=1)
    for piece, score in scores.items():
        if piece.kind == "function" or piece in points:
            is_near = piece in called or piece.path in paths or piece.owner in owners
            points[piece] += (2.9 + 2 * is_near) * score / best
    for piece in places.near if not (named or owners or paths) else []:
        points[piece] = SURE if piece.names else NAMED
    return dict(sorted(points.items(), key=lambda item: -item[1]))


def named_in(leads: Leads) -> list[Piece]:
    return [piece for piece, points in leads.items() if points >= NAMED]


def first(places: Places, leads: Leads) -> Piece:
    """The likeliest place. A function whose words only fit counts for less than a named class."""
    if not (found := [*named_in(leads), *places.classes, *places.files, *leads]):
        raise Unclear("That names nothing in the project.")
    words = [word for word, pieces in places.meanings.items() if found[0] in pieces]
    if words:  # If even the most exact of them has another meaning, the user is asked.
        places.one(min(words, key=lambda word: len(places.meanings[word])))
    return found[0]


def _named(places: Places, mentioned: Collection[str]) -> Iterator[tuple[Piece, float]]:
    """A plain word may be a name too. A short one, or a method's, is more often only English."""
    owners = [piece.name for piece in places.classes]
    for word, pieces in places.meanings.items():
        for piece in pieces:
            if piece.kind == "class" and SETS_UP.search(places.request):
                yield from ((maker, SURE) for maker in places.constructors(piece))
            if word in places.sure and piece.kind != "class":
                points = SURE if piece.kind == "function" else 6
            elif piece.kind == "function" and len(word) > 2:
                is_likely = piece.owner in owners if piece.owner else len(word) > 4
                points = NAMED if is_likely else 2
            else:
                continue
            yield piece, points * (0.7 if word in mentioned else 1)


def _quoted(places: Places) -> Iterator[tuple[Piece, float]]:
    """The functions that hold a message which the request quotes."""
    quotes = [found[0][1:-1].strip() for found in QUOTED.finditer(places.request)]
    for text in [each for each in quotes + ERROR.findall(places.request) if " " in each][:10]:
        holders = [p for p in places.code.containing(text, 10) if p.kind == "function"]
        holders = [p for p in holders if not any(text in p.part(n, n).text for n in p.docstring)]
        yield from ((piece, 8 / len(holders)) for piece in holders)


def _options(places: Places) -> Iterator[tuple[Piece, float]]:
    """For a request with a `--flag`, the function that has it, or else the most flags."""
    if flag := FLAG.search(places.request):
        users = places.code.matching("add_argument option flag help", ["code"], 50)
        flags = {p: re.findall(rf"""['"]({FLAG.pattern})['"]""", p.text) for p in users}
        parsers = [p for p in flags if p.kind == "function" and (flags[p] or "argparse" in p.words)]
        for piece in sorted(parsers, key=lambda p: (flag[0] in flags[p], len(flags[p])))[-1:]:
            yield piece, 12
