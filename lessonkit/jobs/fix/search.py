"""Try candidates, and keep the one that is likeliest to be right. The first green may not be."""

import ast
import math
import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.jobs.fix.candidates import Candidate, applied, tree_of
from lessonkit.jobs.fix.screening import Screen
from lessonkit.patching.diffs import file_diff
from lessonkit.patching.doubts import doubts, side
from lessonkit.patching.referee import Patch
from lessonkit.testing.results import Outcome, Place, Results

FIRST_TESTS = 4  # of the failing ones. A candidate that mends none of them is dropped.
HALF_FIXES = 2


class Leader(NamedTuple):
    patch: Patch
    candidate: Candidate
    doubts: list[str]

    @property
    def merit(self) -> tuple[float, ...]:
        return _merit(len(self.patch.verdict.mended), self.doubts, self.candidate)

    @property
    def makes_sense_alone(self) -> bool:
        """Only tests speak for a simple edit. So none that runs its function may still fail."""
        its_own = self.candidate.suspect.failing
        return self.candidate.by == "model" or set(self.patch.verdict.remaining).isdisjoint(its_own)


class Search:
    """One round, for the tests that the screen's base leaves failing."""

    def __init__(self, screen: Screen, suspects: list[Suspect], tests: str) -> None:
        """`tests` is the source of the failing tests."""
        self.screen, self.suspects, self.tests = screen, suspects, tests
        self.before = screen.base.verdict.results
        self.leader: Leader | None = None  # It has been judged by the referee.
        self.tried = 0
        self.levers = Counter[Place]()  # lines where an edit has made a failing test pass
        self.half_fixes: list[Candidate] = []  # They take a failing test further, but not through.
        self._seen: set[tuple[object, ...]] = set()
        self._broken: list[str] = []  # tests that only the referee's run has seen break

    @property
    def has_sure_fix(self) -> bool:
        return bool(self.leader and self.leader.patch.verdict.fixed and not self.leader.doubts)

    def try_out(self, candidate: Candidate) -> str:
        """What came of a candidate, alone and then beside each half fix, in words."""
        leader, said = self.leader, self._try(candidate)
        for half in self.half_fixes if said in ("no better", "gets further") else []:
            if both := candidate.joined_with(half):
                together = self._try(both)
                said = f"{together}, with an earlier edit" if self.leader is not leader else said
            if self.leader is not leader:
                break
        return said

    def _try(self, candidate: Candidate) -> str:
        if refusal := self._not_worth_a_run(candidate):
            return refusal
        self.tried += 1
        failing, base = candidate.suspect.failing, self.screen.base.verdict
        if not all("::" in name for name in failing):  # A file that doesn't import.
            return "not tried" if candidate.is_probe else self._judge(candidate, math.inf)
        first = self.screen.run(candidate, failing[:FIRST_TESTS])
        if not set(first.passed) & set(failing):
            return self._note_progress(candidate, first)
        change = candidate.changes[0]
        self.levers[change.piece.path, min(change.start, change.piece.end)] += 1
        if candidate.is_probe:
            return "its line matters"
        if broken := self._breaks(candidate):
            return f"breaks {broken}"
        return self._judge(
            candidate,
            len(base.mended) + len(base.remaining) - len(set(first.failed) & set(failing)),
        )

    def _not_worth_a_run(self, candidate: Candidate) -> str | None:
        key: list[object] = []
        for change in candidate.changes:
            piece = change.piece
            if change.is_inside_its_piece and piece.kind == "function":
                if not (syntax := _syntax(applied(piece.text, [change], piece.start))):
                    return "no code that parses"
                self._seen.add((piece, _syntax(piece.text)))
                key += [piece, syntax]
            elif not self.screen.changes(candidate):
                return "no code that parses"
            else:
                key += change
        if tuple(key) in self._seen or not any(
            c.lines or c.stop > c.start for c in candidate.changes
        ):
            return "a repeat"
        self._seen.add(tuple(key))
        return None

    def _breaks(self, candidate: Candidate) -> str | None:
        """A passing test that runs the changed code, and now fails."""
        guards = [*self._broken, *candidate.suspect.passing]
        failed = self.screen.run(candidate, guards).failed if guards else []
        return next((name for name in failed if name in guards), None)

    def _note_progress(self, candidate: Candidate, after: Results) -> str:
        if not any(_further(self.before.tests.get(n), o) for n, o in after.tests.items()):
            return "no better"
        alone = len(candidate.changes) == 1 and not candidate.doubt
        if alone and len(self.half_fixes) < HALF_FIXES and not self._breaks(candidate):
            self.half_fixes.append(candidate)
        return "gets further"

    def _judge(self, candidate: Candidate, may_mend: float) -> str:
        """Ask the referee, unless the candidate could not take the lead whatever it said."""
        referee, base = self.screen.referee, self.screen.base
        if not (changes := self.screen.changes(candidate)):
            return "no code that parses"
        found = self._doubts(candidate)
        if self.leader and _merit(may_mend, found, candidate) <= self.leader.merit:
            return "no better than the best so far"
        verdict = referee.judge(changes)
        referee.workspace.put(base.changes)
        self._broken += [name for name in verdict.broken[:3] if "::" in name]
        if verdict.harmless and set(verdict.mended) > set(base.verdict.mended):
            new = Leader(Patch(changes, verdict), candidate, found)
            self.leader = new if not self.leader or new.merit > self.leader.merit else self.leader
        return f"{verdict}, but doubtful" if verdict.fixed and found else str(verdict)

    def _doubts(self, candidate: Candidate) -> list[str]:
        diff = ""
        for change in candidate.changes:
            old = self.screen.text(change.piece.path)
            diff += file_diff(change.piece.path, old.encode(), applied(old, [change]).encode())
        found = [*filter(None, [candidate.doubt]), *doubts(diff, self.tests)]
        was, now = (set(re.findall(r"(\w+)\(", " ".join(side(diff, mark)))) for mark in "-+")
        for piece in (suspect.piece for suspect in self.suspects[:5]):
            if piece.kind == "function" and piece.names[0] in was - now:
                found.append(f"It goes round {piece}, which may be where the bug is.")
        return found


@lru_cache(maxsize=32)
def _syntax(text: str) -> int | None:
    """The same number for texts that differ only in comments and layout."""
    tree = tree_of(text)
    return hash(ast.unparse(tree)) if tree else None


def _merit(mended: float, doubts: list[str], candidate: Candidate) -> tuple[float, ...]:
    """More tests mended, then fewer doubts, then a smaller change, then a likelier place."""
    return mended, -len(doubts), -candidate.size, candidate.suspect.score


def _further(before: Outcome | None, after: Outcome) -> bool:
    """Whether a test that still fails now does so at a later line, or no longer with a crash."""
    if not (before and before.frames and after.frames):
        return False
    was, now = ((o.frames[0], o.message.startswith("AssertionError")) for o in (before, after))
    return now > was
