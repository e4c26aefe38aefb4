"""The few numbered excerpts that the model is shown, and that the user gets with or without it."""

from dataclasses import dataclass

from lessonkit.actions.locate.from_report import PRIORS
from lessonkit.codemap.clues import AT_LINE
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.ranking import Ranked
from lessonkit.codemap.slips import slips
from lessonkit.codemap.words import word_scores

COUNT = 5
TOO_CLOSE, NEAR = 0.3, 2.0  # Points behind the first lead, in another file and in its own.
MOST_LINES = 24
WIDEST = 200


@dataclass(frozen=True)
class Lead:
    """An excerpt that the model is shown, and why it was chosen."""

    path: str
    start_line: int
    lines: tuple[str, ...]
    why: str
    points: float
    doubts: tuple[tuple[int, str], ...] = ()

    @property
    def end_line(self) -> int:
        return self.start_line + len(self.lines) - 1

    def numbered(self) -> list[tuple[int, str]]:
        return [(n, line) for n, line in enumerate(self.lines, self.start_line) if line.strip()]

    def __str__(self) -> str:
        # A doubt stands beside its line: a small model can't look a number up.
        notes = {n: f"  # SUSPECT: {doubt}" for n, doubt in self.doubts}
        lines = [f"{n} {line}{notes.get(n, '')}" for n, line in self.numbered()]
        return "\n".join([f"# {self.path}", *lines])


def leads_from(suspects: list[Ranked], report: str, code: CodeMap) -> list[Lead]:
    """Up to five leads, the likeliest first. Each file gets one before any gets a second."""
    first_in_file: dict[str, Ranked] = {}
    for suspect in suspects:
        first_in_file.setdefault(suspect.piece.path, suspect)
    chosen = list(first_in_file.values())[:COUNT]
    chosen += [suspect for suspect in suspects[: 2 * COUNT] if suspect not in chosen]
    best = sorted(chosen[:COUNT], key=lambda suspect: -suspect.points)
    return [excerpt(suspect, report, code) for suspect in best]


def front_runners(suspects: list[Ranked]) -> list[Ranked]:
    """Those that are too close to call. Shown more, a small model chooses nearly at random."""
    close = []
    for suspect in suspects[:20]:
        same_file = suspect.piece.path == suspects[0].piece.path
        if suspects[0].points - suspect.points <= (NEAR if same_file else TOO_CLOSE):
            close.append(suspect)
    return close[:3]


def within(leads: list[Lead], size: int) -> list[Lead]:
    """The first lead, and those of the others that fit with it in `size` characters."""
    shown = leads[:1]
    for lead in leads[1:]:
        if sum(len(str(each)) for each in [*shown, lead]) <= size:
            shown.append(lead)
    return shown


def excerpt(suspect: Ranked, report: str, code: CodeMap) -> Lead:
    """The whole piece or, of a long one, the part that the clues or the report's words point to."""
    piece, points, clues = suspect
    doubts = [(clue.line, "the report points here") for clue in clues if clue.why == AT_LINE]
    doubts += slips(piece, lambda name: code.meant_by(name, piece))
    lines = [line[:WIDEST] for line in piece.text.split("\n")]
    last = max(0, len(lines) - MOST_LINES)
    if marked := [clue.line for clue in clues if clue.line]:
        skip = min(last, max(0, marked[0] - piece.start - MOST_LINES * 2 // 3))
    else:
        scores, prose = word_scores(report, lines), piece.docstring
        scores = [0 if number in prose else 0.1 + s for number, s in enumerate(scores, piece.start)]
        skip = max(range(last + 1), key=lambda n: sum(scores[n : n + MOST_LINES]))
    start, shown = piece.start + skip, tuple(lines[skip:][:MOST_LINES])
    inside = tuple(doubt for doubt in doubts if start <= doubt[0] < start + len(shown))
    why = min(clues, key=lambda clue: (not clue.line, clue.why in PRIORS)).why
    return Lead(piece.path, start, shown, why, points, inside)
