"""Which lines two versions of a file share, in time that grows only with their length."""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import count

SHORT = 1000  # lines. On a long table, difflib's own search takes minutes.


class LineMatcher(SequenceMatcher[str]):
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        if max(len(self.old), len(self.new)) <= SHORT:
            return super().get_matching_blocks()
        return [*self._shared_runs(), Match(len(self.old), len(self.new), 0)]

    def _shared_runs(self) -> Iterator[Match]:
        old, new, i, j = self.old, self.new, 0, 0
        while i < len(old) and j < len(new):
            size, most = 0, min(len(old) - i, len(new) - j)
            while size < most and old[i + size] == new[j + size]:
                size += 1
            yield Match(i, j, size)
            i, j = self._next_agreement(i + size, j + size)

    def _next_agreement(self, i: int, j: int) -> tuple[int, int]:
        """The nearest place from which both have the same three lines, or else their ends."""
        in_old: dict[tuple[str, ...], int] = {}
        in_new: dict[tuple[str, ...], int] = {}
        for step in count():
            old, new = (
                tuple(self.old[i + step : i + step + 3]),
                tuple(self.new[j + step : j + step + 3]),
            )
            in_old.setdefault(old, i + step)
            in_new.setdefault(new, j + step)
            if old in in_new or new in in_old:
                break
        shared = old if old in in_new else new
        return in_old[shared], in_new[shared]
