"""A quick look at a candidate: only the tests that it may matter to, in a warm process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lessonkit.errors import ToolError
from lessonkit.jobs.fixer.candidates import Candidate, applied
from lessonkit.jobs.fixer.locating import read
from lessonkit.patching.referee import Referee
from lessonkit.patching.workspace import Changes
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.saving import saved_like
from lessonkit.project.syntax import syntax_fault
from lessonkit.testing.results import Results, function_of
from lessonkit.testing.warm import WarmTests, warm_tests


class Screen:
    """Runs tests on candidates that are laid over the referee's best patch so far, the `base`."""

    def __init__(self, referee: Referee, warm: WarmTests | None) -> None:
        self.referee, self.base, self.warm = referee, referee.best, warm
        self._texts: dict[str, str] = {}
        before, suite = self.base.verdict.results, referee.suite
        failing = [name for name in self.base.verdict.remaining if "::" in name][:3]
        self._patience = min(suite.timeout, 2 + 3 * (before.seconds - before.hung_for))
        # With nothing changed, the tests must fail there as they do in a new process. They run
        # twice, because the first run brings in the modules that they import late.
        control, self._tests_write = None, False
        for _ in range(2):
            control = warm.run([], failing, self._patience) if warm and failing else None
            self._tests_write |= bool(referee.workspace.tidy())
            if not control or control.ended:
                break
        if not control or set(control.with_ids_of(before).failed) < set(failing):
            self.warm = None
        elif not control.ended:
            self._patience = 1 + 5 * control.seconds

    def text(self, path: str) -> str:
        """A file as it is in the base."""
        if path not in self._texts:
            self._texts[path] = read(Sandbox(self.referee.workspace.root), path)
        return self._texts[path]

    def changes(self, candidate: Candidate) -> Changes | None:
        """The files with the candidate in them. None if one won't compile or can't be saved."""
        changes = dict(self.base.changes)
        for path in {change.piece.path for change in candidate.changes}:
            text = applied(self.text(path), (c for c in candidate.changes if c.piece.path == path))
            try:
                changes[path] = saved_like(self.referee.workspace.original(path) or b"", text)
            except ToolError:
                return None
            if syntax_fault(text):
                return None
        return changes

    def run(self, candidate: Candidate, tests: Sequence[str], guarding: bool = False) -> Results:
        """The results of these tests. When they are only `guarding`, one failure is enough."""
        suite, space = self.referee.suite, self.referee.workspace
        swaps, results = self.warm and candidate.swaps(), None
        if self.warm and swaps:
            seconds = min(suite.timeout if guarding else self._patience, suite.seconds_left())
            results = self.warm.run(swaps, tests, seconds, stop_at_failure=guarding)
            if self._tests_write:
                space.tidy()
        if not results and not guarding and (changes := self.changes(candidate)):
            space.put(changes)
            results = suite.run(list(map(function_of, tests)))
            space.put(self.base.changes)
        return (results or Results()).with_ids_of(self.base.verdict.results.only(tests))


@contextmanager
def screen_for(referee: Referee) -> Iterator[Screen]:
    suite, space = referee.suite, referee.workspace
    space.put(referee.best.changes)
    seconds = min(suite.timeout, suite.seconds_left())
    with warm_tests(space.root, suite.targets, suite.python, space.project, seconds) as warm:
        yield Screen(referee, warm)
