"""The few hundred tokens of a project that answer a question. No chat model takes part."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from lessonkit.codemap.clues import code_names, paths
from lessonkit.codemap.counting import counts
from lessonkit.codemap.embeddings import is_fetched
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import role_of
from lessonkit.codemap.searching import search
from lessonkit.codemap.splitting import passages
from lessonkit.codemap.words import stems, word_scores, words

SIZE = 1100  # Characters without indentation: about 300 tokens.
PARAGRAPH = 300
CLOSE = 2.5  # Points. A passage that trails the best by more is not worth the model's time.
REFERS_BACK = re.compile(
    r"(?i)^(and|but|what about|how about|why\W*$)|\b(it|its|that|they|them|those|this|one)\b"
)


class Evidence(NamedTuple):
    excerpts: list[Piece]
    note: str = ""  # What the search had to do without.
    summary: str = ""  # What they come to, where code can tell.

    def blocks(self) -> Iterator[tuple[str, str]]:
        """Each excerpt's path, and what a model sees of it. A function's parts stand together."""
        for (path, title), group in groupby(self.excerpts, lambda piece: (piece.path, piece.title)):
            first, *others = group
            text = first.text
            for above, piece in pairwise([first, *others]):
                indent = piece.text.removesuffix(piece.text.lstrip())
                text += f"\n{indent}..." if piece.start - above.end > 2 else ""
                text += f"\n{piece.text}"
            text = text if first.kind == "prose" else textwrap.dedent(text)
            yield path, f"From {title + ' in ' if title else ''}{path}:\n{text}"

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [*(text for _, text in self.blocks()), self.summary]))


def evidence(question: str, code: CodeMap, earlier: str = "", size: int = SIZE) -> Evidence:
    """About `size` characters that bear on a question. `earlier` is the question before it."""
    question, earlier = question[-2000:], earlier[-2000:]
    query = f"{question} {earlier}" if follows_on(question, code) else question
    named = _named(query, code)
    calls, summary = _callers(named[0], code, size // 4) if named else ([], "")
    size -= sum(map(_size, calls))
    pieces, note = named, ""
    if {piece.kind for piece in named} != {"function"} or not code_names(query):
        found, note = search(query, code, meaning=not named and is_fetched())
        if not (named or is_fetched()):  # An answer doesn't wait for a download.
            note = "Searched by words and names only. Run `lessonkit search` once to add meaning."
        close = [each.piece for each in found[:8] if each.points >= found[0].points - CLOSE]
        pieces = [*named, *(_widened(passage, code, size) for passage in close)]
    shown: list[Piece] = []
    for piece in pieces:
        room = size - sum(map(_size, shown))
        if room > PARAGRAPH // 2 and not _repeats(piece, shown) and not _is_overload(piece):
            room = room if piece in named else min(room, size // 2)
            shown += _trimmed(piece, question, query, room)
    shown += _fitting(_constants(shown, query, code), size // 4)
    shown += [call for call in calls if not _repeats(call, shown)]
    files = [clue.place for clue in paths(question, code, 1) if isinstance(clue.place, str)]
    for path in files[:1]:  # A small model can't count.
        summary += f"\n{json.dumps(counts(path, code.sandbox.shown(path)), ensure_ascii=False)}"
    shown = [code.shown(piece) for piece in shown]
    return Evidence(shown, f"{note} {code.left_out()}".strip(), summary.strip())


def follows_on(message: str, code: CodeMap) -> bool:
    """Whether a message leans on the one before, as "And on a Mac?" does.

    It names nothing, and either has a pronoun or shares hardly a word with the project.
    """
    if _named(message, code) or any(paths(message, code, 1)):
        return False
    known = (word for word in words(message)[:20] if code.matching_files(word, ["code", "docs"], 1))
    return bool(REFERS_BACK.search(message)) or len(list(islice(known, 3))) < 3


def _named(question: str, code: CodeMap) -> list[Piece]:
    """The definitions of the first two names in a question. `URL` may be a constant, or a word."""
    found = [code.definitions(name) for name in code_names(question)]
    short = len(words(question)) <= 2  # "Who calls parse?"
    for word in re.findall(r"\b\w{3,}", question)[:50]:
        kind = "constant" if word.isupper() else "function" if short else ""
        found.append([piece for piece in code.definitions(word) if piece.kind == kind])
    named = []
    for pieces in found:
        own = [piece for piece in pieces if role_of(piece.path) == "code"] or pieces
        homes = [list(group) for _, group in groupby(own, lambda piece: (piece.path, piece.owner))]
        if 0 < len(homes) <= 3:
            named.append(max(homes[0], key=_size))  # Of overloads, the one that does the work.
    return list(dict.fromkeys(named))[:2]


def _callers(named: Piece, code: CodeMap, room: int) -> tuple[list[Piece], str]:
    """The lines that use a definition, as far as they fit, and a sentence that lists the users."""
    found = [p.part(line, line) for p, line in code.callers(named.names[0]) if p != named]
    uses = [use for use in found if role_of(use.path) == "code"] or found
    users = list(dict.fromkeys(f"`{use.title or use.path}`" for use in uses))
    more = f", and {len(users) - 6} more" if users[6:] else ""
    summary = f"`{named.names[0]}` is used by {' and by '.join(users[:6])}{more}."
    return _fitting(uses[:6], room), summary if users else ""


def _widened(passage: Piece, code: CodeMap, size: int) -> Piece:
    """The whole function round a passage, if that is short."""
    whole = code.at(passage.path, passage.end)
    return whole if whole and whole.kind == "function" and _size(whole) <= size else passage


def _trimmed(piece: Piece, question: str, query: str, room: int) -> list[Piece]:
    """The piece or, if it doesn't fit, its paragraphs that suit the question best."""
    if _size(piece) + len(piece.remark) <= room:
        return passages(piece, room)
    ends = piece.docstring.stop
    halves = [piece.part(0, ends - 1), piece.part(ends, piece.end)] if ends else [piece]
    parts = [part for half in halves for part in passages(half, PARAGRAPH)]
    texts = [part.text for part in parts]
    scores = {}
    for part, own, wider in zip(
        parts, word_scores(question, texts), word_scores(query, texts), strict=True
    ):
        does = part.start >= ends > 0  # Code says what happens, where a docstring may not.
        fails = bool(re.search(r"\b(raise|except|throw|catch)\b", part.text))
        scores[part] = own + wider / 2 + 0.5 * does + 0.5 * fails
    worthwhile = [part for part in parts if scores[part] > 0.3 or part == parts[0]]
    best = _fitting(sorted(worthwhile, key=lambda part: -scores[part]), room)
    return sorted(best, key=lambda part: part.start)


def _constants(shown: list[Piece], query: str, code: CodeMap) -> Iterator[Piece]:
    """The values of the constants that the excerpts use, where the question may be about them."""
    code_shown = [piece for piece in shown if piece.kind != "prose"]
    names = {name: p for p in code_shown for name in re.findall(r"(?<![.\w])[A-Z_]\w+", p.text)}
    for name, user in names.items():
        if name.isupper() and stems(name) & stems(query):
            match code.meant_by(name, user):
                case [only] if only.kind == "constant" and not _repeats(only, shown):
                    yield only


def _fitting(pieces: Iterable[Piece], room: int) -> list[Piece]:
    kept = []
    for piece in pieces:
        if _size(piece) <= room:
            kept.append(piece)
            room -= _size(piece)
    return kept


def _size(piece: Piece) -> int:
    """What it costs to show: its characters without indentation, and something for its heading."""
    return len(" ".join(piece.text.split())) + 20


def _repeats(piece: Piece, shown: list[Piece]) -> bool:
    """Whether it overlaps an excerpt, or is that one's twin, like `send` in an async class."""
    twins = any(piece.names == each.names != () and piece.owner != each.owner for each in shown)
    overlaps = (
        each.start <= piece.end and piece.start <= each.end
        for each in shown
        if each.path == piece.path
    )
    return twins or any(overlaps)


def _is_overload(piece: Piece) -> bool:
    return bool(re.match(r"\s*@[\w.]*overload\b", piece.text))
