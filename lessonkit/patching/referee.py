"""The one place that decides whether a patch is a fix. Strategies only propose."""

from collections.abc import Sequence
from typing import NamedTuple

from lessonkit.errors import LessonkitError
from lessonkit.patching import rules
from lessonkit.patching.patch import Patch
from lessonkit.patching.readiness import check_failures, check_run
from lessonkit.patching.suite import FLAKY, OLD_FAILURE, Suite, is_within
from lessonkit.patching.verdict import Verdict, judge
from lessonkit.patching.workspace import Workspace
from lessonkit.testing.results import Results
from lessonkit.testing.runner import TIMEOUT, Targets

RETRIED = 5  # When more tests than this break at once, the patch is to blame.


class Attempt(NamedTuple):
    patch: Patch
    verdict: Verdict


class Referee:
    """Runs the tests as it is made (`before`), and then for each new patch."""

    def __init__(
        self,
        workspace: Workspace,
        tests: Targets = None,
        *,
        guard: Targets = None,
        test_timeout: float | None = None,
        deadline: float | None = None,
    ) -> None:
        self.workspace = workspace
        self.suite = Suite(workspace, _list(tests), _list(guard), test_timeout, deadline)
        self.set_aside: dict[str, str] = {}  # the tests that don't count, each with the reason
        self.blocking: list[str] = []  # tests that broke under a patch that fixed all the failures
        self.attempts = 0
        self._verdicts: dict[Patch, Verdict] = {}
        self._first = self._first_run(adapt_timeout=test_timeout is None)
        self._tests_write = set(self.suite.written)
        self.best = self.no_patch()

    @property
    def before(self) -> Results:
        return self._first.without(self.set_aside)

    def objection(self, patch: Patch) -> str | None:
        """Why this patch is not even tested, worded for the model."""
        space = self.workspace
        for path, (_, new) in patch.files.items():
            if space.left_out(path):
                return f"{path} is not part of the project's own code. Fix that code."
            if why := rules.objection(
                path, space.original(path), new or b"", self._first, space.root
            ):
                return why
        return None

    def judge(self, patch: Patch) -> Verdict:
        """What this patch fixes and breaks. The copy is left with it in place."""
        if why := self.objection(patch):
            return Verdict(objection=why)
        self.workspace.use(patch)
        if not patch:
            return self.no_patch().verdict
        if patch not in self._verdicts:
            self.attempts += 1
            self._verdicts[patch] = self._test(patch)
        return self._verdicts[patch]

    def offer(self, patch: Patch) -> Verdict:
        """Judge this patch, and keep it as `best` if it fixes more and breaks nothing."""
        verdict = self.judge(patch)
        fixes_more = set(verdict.mended) > set(self.best.verdict.mended)
        if verdict.fixed or (verdict.harmless and fixes_more):
            self.best = Attempt(patch, verdict)
        return verdict

    def reject(self, why: str) -> None:
        """Strike out the best patch, for good, although the tests had nothing against it."""
        self.best.verdict.objection = why
        self.best = self.no_patch()

    def _first_run(self, adapt_timeout: bool) -> Results:
        suite = self.suite
        first = suite.run(tidy=False)
        if refusal := first.programs.refusal():  # A chat has written some of this code, unread.
            raise LessonkitError("The tests could not run in full.", refusal)
        if adapt_timeout and all("::" in name for name in first.tests):
            # Now that we know how long the suite takes, an endless loop need not cost minutes.
            suite.timeout = min(TIMEOUT, 10 + 5 * (first.seconds - first.hung_for))
        self.set_aside |= dict.fromkeys(self._old_failures(first), OLD_FAILURE)
        counted, python = first.without(self.set_aside), self.workspace.environment.python
        if not counted.failed:  # The test that shows the bug may have skipped itself.
            self.set_aside |= suite.blocked(first.named("skipped"), first)
        blocked = set(self.set_aside.values()) - {OLD_FAILURE}
        if first.unfinished not in self.set_aside and not blocked:
            check_run(counted, python)
        self.set_aside |= suite.not_the_codes_fault(counted.failed, first)
        check_failures(first.without(self.set_aside), self.workspace.root, python)
        suite.written.update(self.workspace.tidy())
        if first.unfinished in self.set_aside and first.unfinished not in suite.skip:
            suite.skip.append(first.unfinished)  # It hung or crashed, and others never ran.
            return self._first_run(adapt_timeout)
        for target in [*suite.tests, *suite.guards]:
            if not first.ended and not any(is_within(test, [target]) for test in first.tests):
                hint = "Check --tests and --guard: each must hold a test."
                raise LessonkitError(f"pytest ran no test in {target}.", hint)
        return first

    def _old_failures(self, first: Results) -> list[str]:
        suite = self.suite
        guarding = [name for name in first.failed if is_within(name, suite.guards)]
        if suite.tests:
            return [name for name in guarding if not is_within(name, suite.tests)]
        others = [
            n for n in first.failed + first.named("not run") if not is_within(n, suite.guards)
        ]
        return guarding if others else []  # With no others, fixing any of these is a fix.

    def _test(self, patch: Patch) -> Verdict:
        """A verdict that has held twice, wherever luck could have decided it."""
        suite, space = self.suite, self.workspace
        suite.written = set()
        after = suite.run().with_ids_of(self._first)
        verdict = self._compare(after)
        for path in suite.written - self._tests_write:
            if path.endswith(".py") and (space.root / path).exists():
                verdict.objection = f"The patched code rewrote {path} while it was tested."
        for command in after.programs.refused:
            verdict.objection = f"The patched code starts `{command}`. It may start no new program."
        if verdict.objection or not verdict.mended:
            return verdict
        if len(verdict.broken) <= RETRIED:
            flaky = suite.not_repeated(verdict.broken, after)
            self.set_aside |= dict.fromkeys(flaky, FLAKY)
            verdict = self._compare(after)
        if verdict.broken:
            self.blocking = self.blocking if verdict.remaining else verdict.broken
            return verdict
        # The patch is the fix only if the tests pass again with it, and fail again without it.
        fixed = [name for name in self.before.failed if name in verdict.mended]
        if unsteady := suite.not_repeated([name for name in fixed if name in after.tests], after):
            verdict.objection = f"{unsteady[0]} passed only once."
        space.use(Patch())
        flaky = suite.not_repeated(fixed, self._first)
        space.use(patch)
        if flaky:
            self.set_aside |= dict.fromkeys(flaky, FLAKY)
            self._verdicts.clear()
            self.best = self.no_patch()
            return Verdict(objection=f"{flaky[0]} {FLAKY}, with no patch.")
        return verdict

    def _compare(self, after: Results) -> Verdict:
        verdict = judge(self.before, after.without(self.set_aside))
        if verdict.mended and not self.suite.tests:
            guards = self.suite.guards
            verdict.remaining = [name for name in verdict.remaining if not is_within(name, guards)]
        return verdict

    def no_patch(self) -> Attempt:
        return Attempt(Patch(), judge(self.before, self.before))


def _list(targets: Targets) -> Sequence[str]:
    return [targets] if targets and isinstance(targets, str) else targets or []
