"""The few numbered excerpts that the model is shown, and that the user gets with or without it."""

from dataclasses import dataclass

from lessonkit.actions.locate.from_report import PRIORS
from lessonkit.codemap.clues import AT_LINE
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.ranking import Ranked
from lessonkit.codemap.words import word_scores

COUNT = 5
TOO_CLOSE, NEAR = 0.3, 2.0  # Points behind the first lead, in another file and in its own.
MOST_LINES, WIDEST = 24, 200


@dataclass(frozen=True, kw_only=True)
class Lead(Piece):
    why: str
    points: float
    marked: tuple[int, ...]  # the lines that the report points to

    def numbered(self) -> list[tuple[int, str]]:
        return [(n, line[:WIDEST]) for n, line in enumerate(self.lines, self.start) if line.strip()]

    def __str__(self) -> str:
        # The note stands beside its line: a small model can't look a number up.
        notes = dict.fromkeys(self.marked, "  <- the report points here")
        lines = [f"{n} {line}{notes.get(n, '')}" for n, line in self.numbered()]
        return "\n".join([f"# {self.path}", *lines])


def leads_from(suspects: list[Ranked], report: str) -> list[Lead]:
    """Up to five leads, the likeliest first. Each file gets one before any gets a second."""
    first_in_file: dict[str, Ranked] = {}
    for suspect in suspects:
        first_in_file.setdefault(suspect.piece.path, suspect)
    chosen = list(first_in_file.values())[:COUNT]
    chosen += [suspect for suspect in suspects[: 2 * COUNT] if suspect not in chosen]
    return [_lead(each, report) for each in sorted(chosen[:COUNT], key=lambda each: -each.points)]


def front_runners(suspects: list[Ranked], report: str) -> list[Lead]:
    """Those that are too close to call. Shown more, a small model chooses nearly at random."""
    close = []
    for suspect in suspects[:20]:
        same_file = suspect.piece.path == suspects[0].piece.path
        if suspects[0].points - suspect.points <= (NEAR if same_file else TOO_CLOSE):
            close.append(suspect)
    return [_lead(each, report) for each in close[:3]]


def _lead(suspect: Ranked, report: str) -> Lead:
    """The whole piece or, of a long one, the part that the clues or the report's words point to."""
    piece, points, clues = suspect
    last = max(0, len(piece.lines) - MOST_LINES)
    if lines := [clue.line for clue in clues if clue.line]:
        skip = min(last, max(0, lines[0] - piece.start - MOST_LINES * 2 // 3))
    else:
        scores, prose = word_scores(report, list(piece.lines)), piece.docstring
        scores = [0 if number in prose else 0.1 + s for number, s in enumerate(scores, piece.start)]
        skip = max(range(last + 1), key=lambda n: sum(scores[n : n + MOST_LINES]))
    part = piece.part(piece.start + skip, piece.start + skip + MOST_LINES - 1)
    why = min(clues, key=lambda clue: (not clue.line, clue.why in PRIORS)).why
    marked = tuple(clue.line for clue in clues if clue.why == AT_LINE)
    return Lead(**vars(part), why=why, points=points, marked=marked)
