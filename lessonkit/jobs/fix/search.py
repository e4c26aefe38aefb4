"""Try candidates, and keep the one that is likeliest to be right. The first green may not be."""

from pathlib import Path
from typing import NamedTuple

from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.jobs.fix.job import Job
from lessonkit.patching.challenge import challenge
from lessonkit.patching.doubts import doubts
from lessonkit.patching.patch import Patch
from lessonkit.patching.referee import Attempt
from lessonkit.testing.results import Outcome, Results, function_of

FIRST_TESTS = 4  # of the failing ones. A candidate that fixes none of them is dropped.


class Candidate(NamedTuple):
    suspect: Suspect
    patch: Patch  # with all that earlier rounds have kept
    by: str  # "edits" or "model"
    doubt: str = ""  # why it should be distrusted even if the tests pass


class Leader(NamedTuple):
    attempt: Attempt
    candidate: Candidate
    doubts: list[str]

    def __str__(self) -> str:
        return f"{self.attempt.verdict}{', but doubtful' if self.doubts else ''}"

    def merit(self) -> tuple[int, int]:
        """More tests fixed, and then fewer doubts."""
        return len(self.attempt.verdict.mended), -len(self.doubts)


class Search:
    """One round, for the tests that the referee's best patch, the `base`, leaves failing.

    A candidate first meets only the tests that it may matter to. Those quick runs keep compiled
    modules in the folder `bytecode`. The referee's runs trust none.
    """

    def __init__(self, job: Job, bytecode: Path) -> None:
        self.job, self.base, self._bytecode = job, job.referee.best, bytecode
        self.before = self.base.verdict.results
        self.leader: Leader | None = None
        self.seen = {self.base.patch}
        self._patience: float | None = None  # The first run has every module to compile.
        self._broken: list[str] = []  # tests that only the referee's run has seen break

    @property
    def has_sure_fix(self) -> bool:
        return bool(self.leader and self.leader.attempt.verdict.fixed and not self.leader.doubts)

    def try_out(self, candidate: Candidate) -> Results:
        """Test a new candidate, and let it take the lead if it can. Returns the telling run."""
        self.seen.add(candidate.patch)
        self.job.tried += 1
        failing = candidate.suspect.failing
        if all("::" in name for name in failing):  # A file that doesn't import has no tests yet.
            first = self._run(candidate.patch, failing[:FIRST_TESTS])
            if not set(first.passed) & set(failing):
                return first
            if broken := self._breaks(candidate):
                return broken
        return self._judge(candidate)

    def _breaks(self, candidate: Candidate) -> Results | None:
        """The results of the passing tests that run the changed code, if one of them now fails."""
        guards = [*self._broken, *candidate.suspect.passing]
        results = self._run(candidate.patch, guards).only(guards) if guards else Results()
        return results if results.failed else None

    def is_half_fix(self, candidate: Candidate, after: Results) -> bool:
        """Whether a failing test still fails, but at a later line, or no longer with a crash."""

        def reach(outcome: Outcome) -> tuple[object, bool]:
            return outcome.frames[:1], outcome.message.startswith("AssertionError")

        again = [name for name in after.failed if name in self.before.failed]
        further = any(reach(after.tests[name]) > reach(self.before.tests[name]) for name in again)
        return further and not candidate.doubt and not self._breaks(candidate)

    def _run(self, patch: Patch, tests: list[str]) -> Results:
        suite, space = self.job.referee.suite, self.job.referee.workspace
        functions = list(dict.fromkeys(map(function_of, tests)))
        space.use(patch)
        results = suite.run(functions, timeout=self._patience, bytecode=self._bytecode)
        space.use(self.base.patch)
        self._patience = 2 + 3 * (self.before.seconds - self.before.hung_for)  # Edits may loop.
        return results.with_ids_of(self.before.only(tests))

    def _judge(self, candidate: Candidate) -> Results:
        referee, patch, leader = self.job.referee, candidate.patch, self.leader
        found = [candidate.doubt] if candidate.doubt else []
        back = Patch({path: (new, old) for path, (old, new) in self.base.patch.files.items()})
        found += doubts(back.then(patch).diff(masked=True), self.job.failed_tests)
        if leader and leader.attempt.verdict.fixed and len(found) >= len(leader.doubts):
            return Results()  # It could not take the lead, whatever the referee said.
        verdict = referee.judge(patch)
        self._broken += [name for name in verdict.broken[:3] if "::" in name]
        if verdict.harmless and set(verdict.mended) > set(self.base.verdict.mended):
            if verdict.fixed:
                self.job.findings[patch] = challenge(referee, patch, candidate.suspect.passing)
                found += self.job.findings[patch].doubts
            new = Leader(Attempt(patch, verdict), candidate, found)
            self.leader = max(leader or new, new, key=Leader.merit)
        referee.workspace.use(self.base.patch)
        return verdict.results
