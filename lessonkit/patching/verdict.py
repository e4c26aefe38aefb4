"""Compare two test runs: what did a patch mend, and what did it break?"""

from dataclasses import dataclass, field

from lessonkit.testing.results import ENDINGS, EVERYTHING, Outcome, Results


@dataclass
class Verdict:
    mended: list[str] = field(default_factory=list)
    remaining: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    objection: str | None = None  # why the run can't be believed
    results: Results = field(default_factory=Results, repr=False)

    @property
    def harmless(self) -> bool:
        return not (self.broken or self.objection)

    @property
    def fixed(self) -> bool:
        return self.harmless and bool(self.mended) and not self.remaining

    def __str__(self) -> str:
        counts = (
            f"{len(self.mended)} mended, {len(self.remaining)} to go, {len(self.broken)} broken"
        )
        return self.objection or ("the tests pass" if self.fixed else counts)


def judge(before: Results, after: Results) -> Verdict:
    """Only "passed" counts: a test that is now skipped, or is gone, has not been mended."""

    def status(name: str) -> str:
        return after.tests.get(name, Outcome()).status

    verdict = Verdict(results=after)
    if after.ended:
        verdict.objection = f"The test run {ENDINGS[after.ended]}."
    for name in before.failed:
        tests = [name] if name in after.tests else _tests_in(name, after)
        if name not in tests:
            verdict.mended.append(name)  # A file that didn't import, and now does.
        for test in tests:
            (verdict.mended if status(test) == "passed" else verdict.remaining).append(test)
    # These came after a crash or a hang. Nobody knows how they did, so they may not fail now.
    verdict.remaining += [n for n in before.named("not run") if status(n) in ("failed", "not run")]
    verdict.broken = [name for name in before.passed if status(name) != "passed"]
    known = {*verdict.remaining, *verdict.broken}
    verdict.broken += [name for name in after.failed if name not in known]
    return verdict


def _tests_in(name: str, results: Results) -> list[str]:
    starts = ("",) if name == EVERYTHING else (f"{name}::", f"{name}/")
    return [test for test in results.tests if test.startswith(starts)] or [name]
