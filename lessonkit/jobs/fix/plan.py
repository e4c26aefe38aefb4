"""Make failing tests pass, on a copy of the project. The tests decide, never the model."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from lessonkit.actions.locate.from_tests import source_of_test
from lessonkit.actions.review import Review, review_patch
from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError
from lessonkit.jobs.fix.guided import edits, guided
from lessonkit.jobs.fix.job import Job
from lessonkit.jobs.fix.loop import loop
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.model.faults import ContextFull
from lessonkit.patching.checkpoints import Checkpoints
from lessonkit.patching.doubts import doubts
from lessonkit.patching.referee import Patch, Referee
from lessonkit.patching.suite import OutOfTime
from lessonkit.patching.workspace import Changes, Workspace
from lessonkit.project.sandbox import Sandbox

STRATEGIES: dict[str, Callable[[Job], str]] = {"guided": guided, "loop": loop, "edits": edits}
TIME_LIMIT = 600.0
REVIEW_ROUNDS = 3


@dataclass
class Fix:
    fixed: bool = False
    applied: bool = False
    diff: str = ""  # When not `fixed`, the best partial patch, or the one that was rejected.
    attempts: int = 0  # patches that were tested
    stop: str = "running"
    model: str = ""
    mended: list[str] = field(default_factory=list)
    remaining: list[str] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    error: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    blocking: list[str] = field(default_factory=list)  # broken by a patch that mended all the rest
    set_aside: dict[str, str] = field(default_factory=dict)  # tests that didn't count, and why
    by: str = ""  # who made the fix: "model", or "edits" if it took only simple edits
    doubts: list[str] = field(default_factory=list)  # reasons to distrust it
    confinement: str = ""  # the level that the tests ran at
    changes: Changes = field(default_factory=dict)  # the diff, as each file's new bytes

    def __repr__(self) -> str:
        return f"Fix(fixed={self.fixed}, stop={self.stop!r}, attempts={self.attempts})"


def fix(
    project: str | Path = ".",
    model: Model | Callable[[], Model] | None = None,
    *,
    task: str = "",
    tests: str | Sequence[str] | None = None,
    guard: str | Sequence[str] | None = None,
    strategy: str = "guided",
    apply: bool = False,
    review: bool = False,
    max_steps: int | None = None,
    test_timeout: float | None = None,
    time_limit: float | None = TIME_LIMIT,
    python: str | Path | None = None,
    progress: Callable[[str], object] | None = None,
    confinement: Confinement | None = None,
) -> Fix:
    """Find a patch that makes the failing tests pass. Only `apply` writes to the project.

    `tests` are the ones to mend. Those in `guard` must still pass if they passed before.
    They run confined, in a copy. `model` may be a function that opens one: it is called only if
    there is something to fix.
    """
    _check_options(strategy, max_steps=max_steps, test_timeout=test_timeout, time_limit=time_limit)
    deadline = time.monotonic() + min(time_limit, 1e6) if time_limit else None
    confinement = confinement or Confinement()
    result, tell, job = Fix(confinement=confinement.level), progress or (lambda line: None), None
    with ExitStack() as stack:
        try:
            if undone := Checkpoints(Sandbox(project)).recover():
                tell(f"An earlier --apply was cut short. Put back: {', '.join(undone)}")
            space = stack.enter_context(Workspace(project, python, confinement))
            space.sandbox.admit_named_in(task)
            if left_out := ", ".join(space.skipped[:5]):
                tell(f"Not copied (too large, special or unreadable): {left_out}")
            tell("Running the tests.")
            referee = Referee(
                space, tests, guard=guard, test_timeout=test_timeout, deadline=deadline
            )
            tell(f"Before: {referee.before.summary()}.")
            if not referee.before.failed:
                result.set_aside = referee.set_aside
                result.stop = "set_aside" if result.set_aside else "already_green"
                return result
            job = Job(referee, _opener(model), task, max_steps, tell)
            result.stop = _attempt(job, STRATEGIES[strategy], review, result)
        except KeyboardInterrupt:
            result.stop = "interrupted"
        except (OutOfTime, TimeoutError):
            result.stop = "time_limit"
        except ContextFull as error:
            result.stop, result.error = "context_full", str(error)
        except LessonkitError as error:
            if not (
                job and job.referee.attempts + job.samples
            ):  # Nothing to keep, and the set-up is at fault.
                raise
            result.stop, result.error = "error", str(error)
        if job:
            _conclude(job, result, apply, review)
    return result


def _opener(model: Model | Callable[[], Model] | None) -> Callable[[], Model]:
    return (lambda: model) if isinstance(model, Model) else model or real_model


def _attempt(job: Job, strategy: Callable[[Job], str], review: bool, result: Fix) -> str:
    """Fix, review, and hand the objection back. The reviewer sees only patches that pass."""
    referee = job.referee
    for _ in range(REVIEW_ROUNDS):
        stop = strategy(job)
        if not (review and referee.best.verdict.fixed):
            return stop
        result.reviews.append(verdict := _review(job))
        if verdict.approved is not False:
            return stop
        result.diff, job.objection = referee.workspace.diff(), verdict.reason
        job.samples, job.authors, job.doubts = 0, [], []
        referee.reject(f"The reviewer rejected this patch: {verdict.reason}")
    return "rejected"


def _failed_tests(job: Job) -> str:
    """The source of the first tests that failed."""
    sandbox, before = job.referee.workspace.sandbox, job.referee.before
    sources = (source_of_test(sandbox, name, before.tests[name]) for name in before.failed[:3])
    return "\n\n".join(dict.fromkeys(sources))


def _review(job: Job) -> Review:
    space = job.referee.workspace
    space.put(job.referee.best.changes)
    verdict = review_patch(
        space.shown_diff(),
        job.model,
        task=job.task,
        tests=_failed_tests(job),
        project=space.root,
        time_limit=job.referee.suite.seconds_left(),
    )
    for step in verdict.run.steps:
        job.count(step)
    if verdict.run.stop == "error":
        raise LessonkitError(*str(verdict.run.error).partition("\n")[::2])
    word = {True: "approves", False: "objects", None: "gave no verdict"}[verdict.approved]
    job.progress(f"The reviewer {word}: {verdict.reason}")
    return verdict


def _conclude(job: Job, result: Fix, apply: bool, review: bool) -> None:
    referee, space = job.referee, job.referee.workspace
    space.tidy()
    changes, verdict = _worth_showing(job)
    space.put(changes)
    result.fixed, result.mended, result.remaining = verdict.fixed, verdict.mended, verdict.remaining
    result.attempts = max(job.tried, referee.attempts)
    result.model = job.model.label if "model" in vars(job) else ""
    result.prompt_tokens, result.completion_tokens = job.prompt_tokens, job.completion_tokens
    result.blocking = [] if result.fixed else referee.blocking
    result.set_aside = referee.set_aside
    result.changes, result.diff = changes, space.diff() or result.diff
    if result.stop == "interrupted":
        return
    if not result.fixed:
        result.stop = "rejected" if job.objection and not changes else result.stop
        if not referee.before.failed:  # They all turned out to be flaky.
            result.stop = "set_aside"
        return
    result.stop = "error" if result.stop == "error" else "fixed"
    result.by = "edits" if set(job.authors) == {"edits"} else "model"
    result.doubts = list(dict.fromkeys([*job.doubts, *_doubts(job)]))
    if apply and result.stop == "fixed":
        result.error = _apply(space, result, review)
        result.applied = not result.error


def _worth_showing(job: Job) -> Patch:
    """A whole fix, doubted or not. A part of one only if there is no reason to doubt it."""
    referee = job.referee
    if referee.best.verdict.fixed:
        return referee.best
    if job.partial and job.partial.verdict.harmless:
        referee.workspace.put(job.partial.changes)
        if not _doubts(job):
            return job.partial
    return referee.no_patch()


def _doubts(job: Job) -> list[str]:
    """About the patch that is in the copy."""
    return doubts(job.referee.workspace.shown_diff(), _failed_tests(job))


def _apply(space: Workspace, result: Fix, review: bool) -> str | None:
    """Write the patch to the project, or else say why not."""
    if review and not (result.reviews and result.reviews[-1].approved):
        return "The reviewer gave no verdict, so nothing was written. Read the diff yourself."
    if result.doubts:
        return "The patch is doubtful, so nothing was written. If it is right, use `git apply`."
    try:
        space.apply()
    except LessonkitError as error:
        return str(error)
    return None


def _check_options(strategy: str, **limits: float | None) -> None:
    if strategy not in STRATEGIES:
        raise LessonkitError(f"There is no strategy {strategy!r}.", "Use guided, loop or edits.")
    for name, value in limits.items():
        if value is not None and not value > 0:
            raise LessonkitError(
                f"The {name.replace('_', ' ')} can't be {value}.", "Give a number above 0."
            )
