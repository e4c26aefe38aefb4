"""The `loop` strategy: the model reads, edits and tests as it sees fit. It suits large models."""

from lessonkit.agent.loop import Event
from lessonkit.agent.run import Stop, ToolUse
from lessonkit.errors import ToolError
from lessonkit.jobs.fix.job import Job
from lessonkit.patching.patch import Patch
from lessonkit.patching.verdict import Verdict
from lessonkit.testing.failures import describe_failures
from lessonkit.tools.editing import edit_tools
from lessonkit.tools.files import file_tools
from lessonkit.tools.tool import tool

STEPS = 12
SYSTEM = (
    "You fix bugs in a Python project. Read the code, make the smallest edit that fixes the "
    "cause, then run the tests. Never change a test."
)


def loop(job: Job) -> Stop:
    """Let the model work until the tests pass or it stops."""
    referee, space, page = job.referee, job.referee.workspace, job.model.page

    def save(change: Patch) -> None:
        if why := referee.objection(change):
            raise ToolError(why)
        space.use(space.patch.then(change))

    @tool
    def run_tests() -> str:
        """Run the project's tests, and see which still fail."""
        try:
            return _described(referee.offer(space.patch), job)[:page]
        except TimeoutError:
            raise ToolError("The time is up.") from None

    def still_failing(*_: object) -> str | None:
        verdict = referee.offer(space.patch)
        return None if verdict.fixed else f"It is not fixed yet.\n{_described(verdict, job)[:page]}"

    def is_fixed(event: Event) -> bool:
        job.partial = referee.best
        if isinstance(event, ToolUse) and event.result is not None:
            first = "" if event.name == "read_file" else event.result.partition("\n")[0][:120]
            job.progress(f"{event.name} {event.arguments.get('path', '')}: {first}".strip(": "))
        return referee.best.verdict.fixed

    readers = [each for each in file_tools(space.sandbox, page) if each.name != "analyze_code"]
    tools = [*readers, *edit_tools(space.sandbox, save), run_tests]
    agent = job.agent(SYSTEM, job.max_steps or STEPS, tools)
    agent.check, agent.approve = still_failing, lambda use: True  # It is only a copy.
    stop = job.play(agent, agent.start(_task(job, page)), is_fixed)
    verdict, job.partial = referee.offer(space.patch), referee.best
    return Stop.FIXED if verdict.fixed else stop


def _described(verdict: Verdict, job: Job) -> str:
    """A test run as a model needs it: which tests fail, where and why."""
    if verdict.fixed:
        return "The tests pass."
    sandbox, results = job.referee.workspace.sandbox, verdict.results
    lines = [verdict.objection or results.summary()]
    if verdict.broken:
        lines += ["BROKEN BY YOUR CHANGE:", describe_failures(sandbox, results, verdict.broken)]
    if verdict.remaining:
        lines += ["Still to fix:", describe_failures(sandbox, results, verdict.remaining)]
    return job.referee.workspace.runner.masked("\n".join(lines))


def _task(job: Job, page: int) -> str:
    referee, space = job.referee, job.referee.workspace
    sources = [path for path in space.sandbox.files() if path.endswith(".py")]
    parts = [
        job.task,
        f"Make the failing tests pass.\n{_described(referee.best.verdict, job)[: page // 2]}",
        f"Files: {', '.join(sources)}" if len(sources) <= 30 else "",
        job.objection and f"You already made this change:\n{space.patch.diff(masked=True)[:page]}",
        job.objection and f"A reviewer rejected it: {job.objection}\nReplace it with a real fix.",
    ]
    return "\n\n".join(filter(None, parts))
