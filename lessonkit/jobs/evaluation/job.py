"""Work through a suite, saving after every task and going on from what was saved."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError
from lessonkit.jobs.evaluation.agent_command import AgentCommand
from lessonkit.jobs.evaluation.formats import Question
from lessonkit.jobs.evaluation.history import tasks_from_git
from lessonkit.jobs.evaluation.judging import why_it_cannot_run
from lessonkit.jobs.evaluation.outside import find_agent
from lessonkit.jobs.evaluation.scores import ANOTHER_FILE, Scores, Setup
from lessonkit.jobs.evaluation.suites import Outsider, attempt
from lessonkit.jobs.evaluation.tasks import Task, digest, load_bug, load_tasks, name_in_course
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.model.reply import Message
from lessonkit.paths import home


def evaluate(
    suite: str = "fix",
    model: Model | Callable[[], Model] | None = None,
    *,
    tasks: str | Path | None = None,
    from_git: str | Path | None = None,
    agent: str | Path | None = None,
    agent_command: str | None = None,
    agent_home: str | Path | None = None,
    limit: int | None = None,
    strategy: str | None = None,
    max_steps: int | None = None,
    time_limit: float = 300,
    results: str | Path | None = None,
    progress: Callable[[str], object] | None = None,
    python: str | Path | None = None,
    confinement: Confinement | None = None,
) -> Scores:
    """Score a model on a folder of tasks: by default, the course's reporting tasks.

    `from_git` makes the tasks from the small fixes in that repository's history instead.
    `agent` is the folder of a learner's agent, which then takes the place of lessonkit's.
    So does any program that `agent_command` starts, with `agent_home` as its home folder's files.
    `time_limit` is in seconds, for each task. After Ctrl-C you get the tasks that were finished.
    The tasks' tests, the model's code and an outside agent all run confined.
    """
    _check_options(suite, strategy, limit=limit, max_steps=max_steps, time_limit=time_limit)
    tell, confinement = progress or (lambda line: None), confinement or Confinement()
    if own := _outsider(agent, agent_command, agent_home, confinement):
        if suite == "investigate" or strategy or max_steps:
            cure = "Use the ask, fix or change suite, and leave out --strategy and --max-steps."
            raise LessonkitError("Your agent chooses its own steps, and writes no report.", cure)
        strategy = _label(own)
    if from_git and (tasks or suite not in ("fix", "investigate")):
        cure = "Leave out --from-git to use --tasks, or the ask or change suite."
        raise LessonkitError("--from-git makes tasks of its own, which are bugs.", cure)
    if from_git:
        folders = tasks_from_git(from_git, limit, tell, python, confinement)
        everything = [load_bug(folder, suite) for folder in folders]
    else:
        everything = load_tasks(suite, tasks, tell)
    for task in everything:
        task.chosen_python, task.confinement = python, confinement
    if own or suite in ("fix", "change"):
        pythons = dict.fromkeys(str(task.environment) for task in everything[:limit])
        tell("\n".join([*pythons, str(confinement)]))
    chosen = None if strategy == "edits" else _open(model)
    skipped = {task.name: why for task in everything[:limit] if (why := why_it_cannot_run(task))}
    planned = [task for task in everything[:limit] if task.name not in skipped]
    for name, why in skipped.items():
        tell(f"Skipped {name}: {why}")
    setup = Setup(
        suite=suite,
        model=chosen.name if chosen else "no model",
        source=digest(chosen.key) if chosen else "",
        context_tokens=chosen.context_tokens if chosen else 0,
        tool_mode=chosen.tool_mode if chosen else "auto",
        strategy=strategy,
        max_steps=max_steps,
        time_limit=time_limit,
    )
    name = digest(setup.model_dump(), [(task.name, task.fingerprint) for task in planned])
    path = Path(results or home() / "evals" / f"{suite}-{name}.json").expanduser()
    with _alone(path):
        saved = _resume(path, setup, everything)
        if not results and saved.total == len(planned):
            saved.results = []  # Asking again for a finished run means a new run.
        saved.planned = len({task.name for task in planned} | {r.task for r in saved.results})
        saved.skipped, saved.tasks = skipped, "" if from_git else name_in_course(tasks)
        saved.save(path)  # If it can't be written, say so before any work is done.
        tell(f"Results: {path}")
        with suppress(KeyboardInterrupt):
            _work(planned, chosen, own, saved, path, tell)
    by_name = {result.task: result for result in saved.results}
    finished = [by_name[task.name] for task in planned if task.name in by_name]
    return saved.model_copy(update={"planned": len(planned), "results": finished})


def _outsider(
    folder: str | Path | None,
    command: str | None,
    settings: str | Path | None,
    confinement: Confinement,
) -> Outsider | None:
    """The agent that takes the place of lessonkit's, if one was named."""
    if command is None:
        if settings:
            raise LessonkitError("--agent-home is for --agent-command.", "Add that, or drop this.")
        return find_agent(folder) if folder else None
    if folder:
        raise LessonkitError("One run scores one agent.", "Give --agent or --agent-command.")
    return AgentCommand(command, settings, confinement)


def _label(agent: Outsider) -> str:
    """Its name and a digest, so that two versions of an agent never share a score."""
    if isinstance(agent, AgentCommand):
        return agent.label
    return f"{agent.name} {digest([file.read_bytes() for file in sorted(agent.rglob('*.py'))])}"


def _work(
    planned: list[Task],
    model: Model | None,
    agent: Outsider | None,
    saved: Scores,
    path: Path,
    tell: Callable[[str], object],
) -> None:
    # A server's fault says nothing about the model, so such a task gets another go.
    done = {result.task for result in saved.results if result.stop != "error"}
    if kept := sum(task.name in done for task in planned):
        tell(f"Resuming: {kept} of {len(planned)} were done before.")
    for number, task in enumerate(planned, start=1):
        if task.name in done:
            continue
        tell(f"[{number}/{len(planned)}] {task.name}")
        result = attempt(task, model, agent, saved.setup, _turn_before(task, planned, saved))
        if result.stop == "interrupted":
            return
        saved.results = [*(old for old in saved.results if old.task != task.name), result]
        saved.save(path)
        tell(f"  {result.outcome} ({result.stop}, {result.seconds:.0f} s) {result.why}".rstrip())


def _turn_before(task: Task, planned: list[Task], saved: Scores) -> list[Message]:
    """For a follow-up: the question before it, and this model's own answer to that."""
    asked = {each.name: each.goal for each in planned if isinstance(each.goal, Question)}
    if task.name not in asked or not (before := asked[task.name].follows):
        return []
    answer = next(result.answer for result in saved.results if result.task == before)
    turn = {"user": asked[before].ask, "assistant": answer or "(No answer.)"}
    return [{"role": role, "content": text} for role, text in turn.items()]


def _open(model: Model | Callable[[], Model] | None) -> Model:
    chosen = model() if callable(model) else model or real_model()
    if not chosen.kind.real:
        raise LessonkitError(
            f"A score for {chosen.label} would measure no model.",
            "Run `lessonkit setup` at a terminal, or name a server with --base-url.",
        )
    return chosen


def _resume(path: Path, setup: Setup, tasks: list[Task]) -> Scores:
    saved = Scores.load(path) if path.exists() else None
    if saved is None or not saved.results:
        return Scores(setup=setup, planned=0, results=[])
    for name, was in saved.setup:
        if was != (now := getattr(setup, name)):
            change = "another server" if name == "source" else f"{name} {was}, not {now}"
            raise LessonkitError(f"{path} holds results for {change}.", ANOTHER_FILE)
    known = {task.name: task.fingerprint for task in tasks}
    for result in saved.results:
        if known.get(result.task) != result.fingerprint:
            cause = f"{path} holds a result for {result.task}, which has changed or is missing."
            raise LessonkitError(cause, ANOTHER_FILE)
    return Scores(setup=setup, planned=0, results=saved.results)


def _alone(path: Path) -> AbstractContextManager[object]:
    """The lock on a file of results, for a `with` block."""
    try:
        return FileLock(home() / "evals" / f"{digest(str(path.resolve()))}.lock").acquire(timeout=0)
    except Timeout as error:
        cure = "Wait for it, or name another file with --results."
        raise LessonkitError(f"Another evaluation is writing to {path}.", cure) from error


def _check_options(suite: str, strategy: str | None, **limits: float | None) -> None:
    if suite not in ("ask", "investigate", "fix", "change"):
        cure = "Use ask, investigate, fix or change."
        raise LessonkitError(f"There is no suite {suite!r}.", cure)
    if strategy not in (None, "guided", "loop") and (suite, strategy) != ("fix", "edits"):
        cure = "Use guided or loop."
        raise LessonkitError(f"The {suite} suite has no strategy {strategy!r}.", cure)
    for name, value in limits.items():
        if value is not None and not 0 < value < math.inf:
            cause = f"The {name.replace('_', ' ')} can't be {value}."
            raise LessonkitError(cause, "Give a number above 0.")
