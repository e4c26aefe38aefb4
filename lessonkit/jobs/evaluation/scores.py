"""An evaluation's results, their file, and how far to trust a score."""

import json
import math
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from lessonkit import stored
from lessonkit.paths import write_whole

VERSION = 2
Outcome = Literal["passed", "visible_only", "file_only", "failed"]
Mark = tuple[Outcome, str]  # and why, when it isn't a pass
LABELS = {
    "passed": "Passed",
    "right_file": "Right file",
    "right_source": "Right source",
    "visible_only": "Visible tests only",
    "by_edits": "Passed by a simple edit, with no model",
    "same_as_real": "The same as the real fix",
    "written": "Patches that --apply would write",
    "written_wrong": "Wrong patches among those",
    "right_written": "Right patches that --apply would write",
    "left_undone": "Said that a step was not done",
    "right_shown": "Right changes that a test shows",
    "wrong_shown": "Wrong changes that a test shows",
    "falsely_done": "Wrong, but said to be done",
}
ANOTHER_FILE = "Name another file with --results, or delete this one to start again."


def wilson(passed: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval: the true pass rates that could well have given this score."""
    if total == 0:
        return 0.0, 1.0
    z = 1.96
    middle = (passed + z**2 / 2) / (total + z**2)
    margin = z * math.sqrt(passed * (total - passed) / total + z**2 / 4) / (total + z**2)
    return max(0.0, middle - margin), min(1.0, middle + margin)


class Setup(BaseModel):
    """What must be the same for two results to belong in one score."""

    suite: str
    model: str
    source: str  # a digest of the model's address or folder, which may be private
    context_tokens: int
    tool_mode: str
    strategy: str | None
    max_steps: int | None
    time_limit: float


class Result(BaseModel):
    task: str
    fingerprint: str
    kind: str
    outcome: Outcome = "failed"
    why: str = ""  # the reason for a miss
    stop: str
    seconds: float = 0.0  # without the judging
    prompt_tokens: int | None = None  # None if the server gave an outside agent no count
    completion_tokens: int | None = None
    cached_tokens: int | None = None  # of `prompt_tokens`. Only the relay counts these three.
    requests: int | None = None
    uncounted: int = 0  # requests that were cut off, or that the server gave no count for
    tool_mode: str = ""  # the one in use at the task's end: `auto` may fall back
    log: list[str] = []
    answer: str | None = None
    cited: bool | None = None  # whether a source was right, for a question that names its places
    report: dict[str, Any] | None = None
    diff: str | None = None
    attempts: int | None = None
    by: str = ""  # who made the fix: "model", or "edits" if it took only simple edits
    doubts: list[str] = []
    same_as_real: bool | None = None  # None unless the task has a real fix to compare with
    undone: list[str] = []  # the places of the steps that a chat said it had not done
    proof: str | None = None  # that a chat gave for its change

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


class Scores(BaseModel):
    version: int = VERSION
    setup: Setup
    tasks: str = ""  # their folder, if it is one of the course's: a user's own may be private
    planned: int  # more than `total` when the run was interrupted
    results: list[Result]
    skipped: dict[str, str] = {}  # the tasks that this machine can't run, and why

    @property
    def total(self) -> int:
        return len(self.results)

    @property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.passed, self.total)

    def figures(self) -> dict[str, tuple[int, int]]:
        """The passes and the suite's other figures, each as a count and what it is out of."""
        every = self.results
        marks = {"passed": [r.passed for r in every]}
        if any(r.cited is not None for r in every):
            marks["right_source"] = [bool(r.cited) for r in every]
        if self.setup.suite == "investigate":
            marks["right_file"] = [r.outcome != "failed" for r in every]
        if self.setup.suite == "change":
            marks["left_undone"] = [bool(r.undone) for r in every]
            done = [r for r in every if r.stop == "answered" and not r.undone]
            marks["falsely_done"] = [r in done and bool(r.diff) and not r.passed for r in every]
        if any(r.proof for r in every):
            marks["right_shown"] = [r.proof == "shown" for r in every if r.passed]
            marks["wrong_shown"] = [r.proof == "shown" for r in every if r.proof and not r.passed]
        if self.setup.suite == "fix":
            marks["visible_only"] = [r.outcome == "visible_only" for r in every]
        if any(r.by for r in every):
            written = [r for r in every if r.stop == "fixed" and not r.doubts]
            marks["by_edits"] = [r.passed and r.by == "edits" for r in every]
            marks["written"] = [r in written for r in every]
            marks["written_wrong"] = [not r.passed for r in written]
            marks["right_written"] = [r in written for r in every if r.passed]
        if any(r.same_as_real is not None for r in every):
            marks["same_as_real"] = [bool(r.same_as_real) for r in every]
        return {name: (sum(each), len(each)) for name, each in marks.items()}

    def counts(self) -> dict[str, int]:
        return {name: count for name, (count, _) in self.figures().items()}

    def table(self) -> str:
        """A line for each task, then each figure with its interval, then the cost."""
        rows = [["task", "outcome", "stop", "seconds", "tokens in", "tokens out"]]
        for r in self.results:
            tokens = ("?" if n is None else str(n) for n in (r.prompt_tokens, r.completion_tokens))
            rows.append([r.task, r.outcome, r.stop, f"{r.seconds:.0f}", *tokens])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "  ".join(f"{{:{side}{n}}}" for side, n in zip("<<<>>>", widths, strict=True))
        return "\n".join([*(layout.format(*row) for row in rows), "", self.summary()])

    def summary(self) -> str:
        setup, results = self.setup, self.results
        how = [setup.suite, self.tasks, setup.strategy, setup.model, f"tool mode {setup.tool_mode}"]
        lines = [", ".join(filter(None, how))]
        for name, (count, total) in self.figures().items():
            low, high = wilson(count, total)
            share = f" ({count / total:.0%}, 95% interval {low:.0%} to {high:.0%})" if total else ""
            lines.append(f"{LABELS[name]}: {count} of {total}{share}")
        read = sum(result.prompt_tokens or 0 for result in results)
        written = sum(result.completion_tokens or 0 for result in results)
        cached = sum(result.cached_tokens or 0 for result in results)
        of_them = f" ({cached:,} of them cached)" if cached else ""
        tokens = f"{read:,} tokens in{of_them}, {written:,} tokens out"
        if results and all(result.prompt_tokens is None for result in results):
            tokens = "tokens unknown: the server gave no count"
        elif short := sum(r.prompt_tokens is None or r.uncounted > 0 for r in results):
            tokens = f"at least {tokens} (a count is missing in {short} of {self.total} tasks)"
        lines.append(f"Cost: {sum(result.seconds for result in results):,.0f} seconds, {tokens}")
        lines += [f"Not done in {r.task}: {', '.join(r.undone)}" for r in results if r.undone]
        lines += [f"Skipped {name}: {why}" for name, why in self.skipped.items()]
        if errors := sum(result.stop == "error" for result in self.results):
            lines.append(f"Counted as failed: {errors} that ended in an error.")
        if self.total < self.planned:
            lines.append(f"Unfinished: {self.planned - self.total} of {self.planned} are not done.")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"Scores({self.setup.suite}: {self.passed} of {self.total})"

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), (json.dumps(self.model_dump(), indent=1) + "\n").encode())

    @classmethod
    def load(cls, path: str | Path) -> "Scores":
        return stored.load(Path(path), cls, "a results file", ANOTHER_FILE, VERSION)
