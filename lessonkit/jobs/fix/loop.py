"""The `loop` strategy: the model reads, edits and tests as it sees fit. It suits large models."""

from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Step
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.fix.job import Job
from lessonkit.patching.patch import Patch
from lessonkit.patching.referee import Referee
from lessonkit.patching.suite import OutOfTime
from lessonkit.patching.verdict import Verdict
from lessonkit.testing.results import Outcome
from lessonkit.tools.editing import edit_tools
from lessonkit.tools.files import file_tools
from lessonkit.tools.tool import Tool, tool

STEPS = 12
SYSTEM = (
    "You fix bugs in a Python project. Read the code, make the smallest edit that fixes the "
    "cause, then run the tests. Never change a test."
)


def loop(job: Job) -> str:
    """Let the model work until the tests pass or it stops. Returns why it ended."""
    referee, space, page = job.referee, job.referee.workspace, job.model.page

    def still_failing(*_: object) -> str | None:
        verdict = referee.offer(space.changes)
        return (
            None
            if verdict.fixed
            else f"It is not fixed yet.\n{describe(verdict, referee, page // 4)}"
        )

    agent = Agent(
        job.model,
        fixer_tools(referee, page),
        SYSTEM,
        max_steps=job.max_steps or STEPS,
        time_limit=referee.suite.seconds_left(),
        approve=lambda use: True,  # It is only a copy.
        check=still_failing,
    )
    run = agent.start(_brief(job, page))
    for event in agent.play(run):
        job.partial = referee.best
        if isinstance(event, Step):
            job.count(event)
        elif event.result is not None:
            outcome = event.result.partition("\n")[0][:120] if event.name != "read_file" else ""
            job.progress(
                f"{event.name} {event.arguments.get('path', '')}".strip()
                + f": {outcome}" * bool(outcome)
            )
            if referee.best.verdict.fixed:
                return "fixed"
    verdict, job.partial = referee.offer(space.changes), referee.best
    if not verdict.fixed and run.stop == "error":
        raise LessonkitError(*str(run.error).partition("\n")[::2])
    return run.stop


def fixer_tools(referee: Referee, page: int = 20_000) -> list[Tool]:
    """Tools that read, edit and test the referee's copy of the project."""
    space, sandbox = referee.workspace, referee.workspace.sandbox

    def save(patch: Patch) -> None:
        changes = {path: new or b"" for path, (_, new) in patch.files.items()}
        if why := referee.objection(changes):
            raise ToolError(why)
        space.put({**space.changes, **changes})

    @tool
    def run_tests() -> str:
        """Run the project's tests, and see which still fail."""
        try:
            return describe(referee.offer(space.changes), referee, page)
        except OutOfTime:
            raise ToolError("The time is up.") from None

    readers = [each for each in file_tools(sandbox, page) if each.name != "analyze_code"]
    return [*readers, *edit_tools(sandbox, save), run_tests]


def describe(verdict: Verdict, referee: Referee, page: int) -> str:
    """A test run as a model needs it: which tests fail, where and why."""
    if verdict.fixed:
        return "The tests pass."
    lines = [verdict.objection or verdict.results.summary()]
    for name in [*verdict.broken, *verdict.remaining][:8]:
        outcome = verdict.results.tests.get(name, Outcome())
        label = "BROKEN BY YOUR CHANGE" if name in verdict.broken else outcome.status.upper()
        where = " > ".join(f"{path}:{line}" for path, line in outcome.frames[-4:])
        lines += [
            f"{label} {name}",
            *(f"  {text}" for text in (where, outcome.message[:400]) if text),
        ]
    return referee.workspace.runner.masked("\n".join(lines))[:page]  # An id may hold a value.


def _brief(job: Job, page: int) -> str:
    referee, space = job.referee, job.referee.workspace
    sources = [path for path in space.sandbox.files() if path.endswith(".py")]
    parts = [
        job.task,
        f"Make the failing tests pass.\n{describe(referee.best.verdict, referee, page // 2)}",
        f"Files: {', '.join(sources)}" if len(sources) <= 30 else "",
        job.objection and f"You already made this change:\n{space.shown_diff()[:page]}",
        job.objection and f"A reviewer rejected it: {job.objection}\nReplace it with a real fix.",
    ]
    return "\n\n".join(filter(None, parts))
