"""A quick look at a candidate: only the tests that it may matter to."""

from collections.abc import Sequence
from pathlib import Path

from lessonkit.errors import ToolError
from lessonkit.jobs.fix.candidates import Candidate, applied
from lessonkit.patching.checks import checked_bytes
from lessonkit.patching.referee import Referee
from lessonkit.patching.workspace import Changes
from lessonkit.testing.failures import read
from lessonkit.testing.results import Results, function_of


class Screen:
    """Runs tests on candidates that are laid over the referee's best patch so far, the `base`.

    Its runs keep compiled modules in the folder `bytecode`. The referee's runs trust none.
    """

    def __init__(self, referee: Referee, bytecode: Path) -> None:
        self.referee, self.base, self._bytecode = referee, referee.best, bytecode
        self._texts: dict[str, str] = {}
        before = self.base.verdict.results
        # Many edits make an endless loop. The first run has every module to compile.
        self._patience, self._is_first = 2 + 3 * (before.seconds - before.hung_for), True

    def text(self, path: str) -> str:
        """A file as it is in the base."""
        if path not in self._texts:
            self._texts[path] = read(self.referee.workspace.sandbox, path)
        return self._texts[path]

    def changes(self, candidate: Candidate) -> Changes | None:
        """The files with the candidate in them. None if one won't compile or can't be saved."""
        changes = dict(self.base.changes)
        for path in {change.piece.path for change in candidate.changes}:
            text = applied(self.text(path), (c for c in candidate.changes if c.piece.path == path))
            old = changes.get(path) or self.referee.workspace.original(path) or b""
            try:
                changes[path] = checked_bytes(path, old, text)
            except ToolError:
                return None
        return changes

    def run(self, candidate: Candidate, tests: Sequence[str]) -> Results:
        """The results of these tests with the candidate. Empty if it can't be tried."""
        if not (changes := self.changes(candidate)):
            return Results()
        suite, space = self.referee.suite, self.referee.workspace
        functions = list(dict.fromkeys(map(function_of, tests)))
        timeout, self._is_first = None if self._is_first else self._patience, False
        space.put(changes)
        results = suite.run(functions, timeout=timeout, bytecode=self._bytecode)
        space.put(self.base.changes)
        return results.with_ids_of(self.base.verdict.results.only(tests))
