"""Make failing tests pass, on a copy of the project. The tests decide, never the model."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from lessonkit.actions.project_agent import strategy_for
from lessonkit.actions.review import Review, review_patch
from lessonkit.agent.run import Run, Stop
from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.fix.guided import edits, guided
from lessonkit.jobs.fix.job import Job
from lessonkit.jobs.fix.loop import loop
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.patching.challenge import UNCHALLENGED, challenge
from lessonkit.patching.checkpoints import ChangedMeanwhile, Checkpoints
from lessonkit.patching.doubts import doubts
from lessonkit.patching.patch import Patch
from lessonkit.patching.referee import Referee
from lessonkit.patching.workspace import Changes, Workspace
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.environment import Python
from lessonkit.testing.failures import describe_failures

STRATEGIES: dict[str, Callable[[Job], Stop]] = {"guided": guided, "loop": loop, "edits": edits}
TIME_LIMIT = 600.0
REVIEW_ROUNDS = 3


@dataclass
class Fix:
    fixed: bool = False
    applied: bool = False
    diff: str = ""  # When not `fixed`, the best partial patch, or the one that was rejected.
    attempts: int = 0  # patches that were tested
    stop: Stop = Stop.RUNNING
    model: str = ""
    mended: list[str] = field(default_factory=list)
    remaining: list[str] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    error: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    blocking: list[str] = field(default_factory=list)  # broken by a patch that fixed all the rest
    set_aside: dict[str, str] = field(default_factory=dict)  # tests that didn't count, and why
    by: str = ""  # who made the fix: "model", or "edits" if it took only simple edits
    doubts: list[str] = field(default_factory=list)  # reasons to distrust it
    confinement: str = ""  # the level that the tests ran at
    changes: Changes = field(default_factory=dict)  # the diff, as each file's new bytes
    patch: Patch = field(default_factory=Patch)  # the same, with the old bytes too
    notes: list[str] = field(default_factory=list)  # what else it changes, and what it leaves
    run: Run = field(default_factory=lambda: Run(task="Make the tests pass.", model="no model"))

    def __repr__(self) -> str:
        return f"Fix(fixed={self.fixed}, stop={self.stop!r}, attempts={self.attempts})"


def fix(
    project: str | Path = ".",
    model: Model | Callable[[], Model] | None = None,
    *,
    task: str = "",
    tests: str | Sequence[str] | None = None,
    guard: str | Sequence[str] | None = None,
    strategy: str | None = None,
    apply: bool = False,
    review: bool = False,
    max_steps: int | None = None,
    test_timeout: float | None = None,
    time_limit: float | None = TIME_LIMIT,
    python: Python = None,
    progress: Callable[[str], object] | None = None,
    confinement: Confinement | None = None,
) -> Fix:
    """Find a patch that makes the failing tests pass. Only `apply` writes to the project.

    `tests` are the ones to fix. Those in `guard` must still pass if they passed before.
    They run confined, in a copy. `model` may be a function that opens one: it is called only if
    there is something to fix.
    """
    _check_options(strategy, max_steps=max_steps, test_timeout=test_timeout, time_limit=time_limit)
    deadline = time.monotonic() + min(time_limit, 1e6) if time_limit else None
    confinement = confinement or Confinement()
    result, tell, job = Fix(confinement=confinement.level), progress or (lambda line: None), None
    opener = (lambda: model) if isinstance(model, Model) else model or real_model
    with ExitStack() as stack:
        try:
            if undone := Checkpoints(Sandbox(project)).recover():
                tell(f"An earlier write was cut short. Put back: {', '.join(undone)}")
            space = stack.enter_context(Workspace(project, python, confinement, task))
            if left_out := ", ".join(space.skipped[:5]):
                tell(f"Not copied (too large, special or unreadable): {left_out}")
            tell("Running the tests.")
            referee = Referee(
                space, tests, guard=guard, test_timeout=test_timeout, deadline=deadline
            )
            tell(f"Before: {referee.before.summary()}.")
            result.set_aside, result.stop = referee.set_aside, Stop.ALREADY_GREEN
            if referee.before.failed:
                failures = describe_failures(space.sandbox, referee.before, referee.before.failed)
                result.run.task = f"{task or result.run.task}\n\n{failures}"
                job = Job(referee, opener, result.run, task, max_steps, tell)
                chosen = STRATEGIES[strategy or strategy_for(job.model, None)]
                result.stop = _attempt(job, chosen, review, result)
            if referee.set_aside and not referee.before.failed:  # Some are found flaky only later.
                result.stop = Stop.SET_ASIDE
        except KeyboardInterrupt:
            result.stop = Stop.INTERRUPTED
        except TimeoutError:
            result.stop = Stop.TIME_LIMIT
        except LessonkitError as error:
            if not (job and job.referee.attempts + len(job.run.steps)):
                raise  # There is nothing to keep, and the set-up is at fault.
            result.stop, result.run.error = Stop.ERROR, str(error)
        if job:
            _conclude(job, result)
    if apply and result.stop == Stop.FIXED:
        result.error = _apply(project, result, review)
        result.applied = not result.error
    result.run.stop, result.run.answer = result.stop, result.patch.diff(masked=True)
    result.run.warnings += result.doubts
    return result


def _attempt(job: Job, strategy: Callable[[Job], Stop], review: bool, result: Fix) -> Stop:
    """Fix, challenge, review, and hand the objection back. Only a patch that passes goes on."""
    referee = job.referee
    for _ in range(REVIEW_ROUNDS):
        stop = strategy(job)
        if stop == Stop.ERROR or not referee.best.verdict.fixed:
            return stop
        if referee.best.patch not in job.findings:
            job.findings[referee.best.patch] = challenge(referee, referee.best.patch)
        job.run.error = None
        if not review:
            return Stop.FIXED
        result.reviews.append(verdict := _review(job))
        if verdict.approved is not False:
            return Stop(verdict.run.stop)
        result.diff, job.objection = referee.workspace.diff(), verdict.reason
        job.replies, job.authors, job.doubts, job.partial = 0, [], [], None
        referee.reject(f"The reviewer rejected this patch: {verdict.reason}")
    return Stop.REJECTED


def _review(job: Job) -> Review:
    space, patch = job.referee.workspace, job.referee.best.patch
    space.use(patch)
    verdict = review_patch(
        patch.diff(masked=True),
        job.model,
        task=job.task,
        tests=job.failed_tests,
        project=space.root,
        time_limit=job.referee.suite.seconds_left(),
    )
    job.run.steps += verdict.run.steps
    job.run.error = verdict.run.error if verdict.run.stop == Stop.ERROR else None
    word = {True: "approves", False: "objects", None: "gave no verdict"}[verdict.approved]
    job.progress(f"The reviewer {word}: {verdict.reason}")
    return verdict


def _conclude(job: Job, result: Fix) -> None:
    """Fill in the result: a whole fix, doubted or not, or else a part of one with no doubt."""
    referee, space, steps = job.referee, job.referee.workspace, job.run.steps
    patch, verdict = (
        referee.best if referee.best.verdict.fixed else job.partial or referee.no_patch()
    )
    found = doubts(patch.diff(masked=True), job.failed_tests)
    if not verdict.fixed and (found or not verdict.harmless):
        patch, verdict = referee.no_patch()
    space.tidy()
    space.use(patch)
    result.patch, result.changes, result.diff = patch, space.changes, space.diff() or result.diff
    result.fixed, result.mended, result.remaining = verdict.fixed, verdict.mended, verdict.remaining
    result.attempts, result.error = max(job.tried, referee.attempts), job.run.error
    result.model = job.model.label if "model" in vars(job) else ""
    result.prompt_tokens = sum(step.prompt_tokens for step in steps)
    result.completion_tokens = sum(step.completion_tokens for step in steps)
    result.blocking = [] if result.fixed else referee.blocking
    if result.fixed:
        result.by = "edits" if set(job.authors) == {"edits"} else "model"
        challenged, result.notes = job.findings.get(patch, UNCHALLENGED)
        result.doubts = list(dict.fromkeys([*job.doubts, *found, *challenged]))
    if refusal := referee.suite.programs.refusal():
        result.notes = [*result.notes, refusal]
        result.error = result.error or (None if result.fixed else refusal)
    if result.stop not in (Stop.ERROR, Stop.INTERRUPTED):
        is_rejected = job.objection and not patch
        result.stop = Stop.FIXED if result.fixed else Stop.REJECTED if is_rejected else result.stop


def _apply(project: str | Path, result: Fix, review: bool) -> str | None:
    """Write the patch to the project, or else say why not."""
    if review and not (result.reviews and result.reviews[-1].approved):
        return "The reviewer gave no verdict, so nothing was written. Read the diff yourself."
    if result.doubts:
        return "The patch is doubtful, so nothing was written. If it is right, use `git apply`."
    try:
        Checkpoints(Sandbox(project)).apply(result.patch)
    except ChangedMeanwhile as error:
        return f"{error.path} changed meanwhile, so nothing was written. Run the fix again."
    except (LessonkitError, ToolError) as error:
        return str(error)
    return None


def _check_options(strategy: str | None, **limits: float | None) -> None:
    if strategy not in (None, *STRATEGIES):
        raise LessonkitError(f"There is no strategy {strategy!r}.", "Use guided, loop or edits.")
    for name, value in limits.items():
        if value is not None and not value > 0:
            raise LessonkitError(
                f"The {name.replace('_', ' ')} can't be {value}.", "Give a number above 0."
            )
