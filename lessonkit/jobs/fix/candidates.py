"""A patch that has not been tested yet, as a few changed lines."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.codemap.pieces import Piece
from lessonkit.project.syntax import parse


class Change(NamedTuple):
    """The lines of `piece`'s file from `start` up to `stop` give way to `lines`."""

    piece: Piece
    start: int
    stop: int
    lines: tuple[str, ...]

    @classmethod
    def between(cls, piece: Piece, old: str, new: str, first_line: int = 1) -> Self:
        """The change from one text to another, without the lines that both start or end with."""
        was, now = old.split("\n"), new.split("\n")
        head, tail, shortest = 0, 0, min(len(was), len(now))
        while head < shortest and was[head] == now[head]:
            head += 1
        while tail < shortest - head and was[-1 - tail] == now[-1 - tail]:
            tail += 1
        lines = tuple(now[head : len(now) - tail])
        return cls(piece, first_line + head, first_line + len(was) - tail, lines)

    @property
    def is_inside_its_piece(self) -> bool:
        return self.piece.start <= self.start and self.stop <= self.piece.end + 1


@dataclass(frozen=True)
class Candidate:
    suspect: Suspect
    changes: tuple[Change, ...]
    by: str  # "edits" or "model"
    odds: float = 1.0  # how likely it is, beside others from the same source
    doubt: str = ""  # why it should be distrusted even if the tests pass
    is_probe: bool = False  # It is tried only to see whether its line matters.

    @property
    def size(self) -> int:
        return sum(max(len(each.lines), each.stop - each.start) for each in self.changes)

    def joined_with(self, other: Self) -> Self | None:
        """Both at once. None if they change the same lines."""
        for a, b in ((a, b) for a in self.changes for b in other.changes):
            if a.piece.path == b.piece.path and a.start <= b.stop - 1 and b.start <= a.stop - 1:
                return None
        return replace(self, changes=self.changes + other.changes, doubt=self.doubt or other.doubt)


def applied(text: str, changes: Iterable[Change], first_line: int = 1) -> str:
    lines = text.split("\n")
    for change in sorted(changes, key=lambda change: -change.start):
        lines[change.start - first_line : change.stop - first_line] = change.lines
    return "\n".join(lines)


def tree_of(text: str) -> ast.Module | None:
    """The syntax of a piece's text, which may be indented. Its first line is line 2."""
    return parse(("if True:\n" if text[:1].isspace() else "\n") + text)
