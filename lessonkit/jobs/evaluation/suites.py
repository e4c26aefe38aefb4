"""Give one task to the job that its suite measures, and mark what comes back."""

from typing import Any

from lessonkit.agent.run import Run
from lessonkit.errors import LessonkitError
from lessonkit.jobs.ask import ask
from lessonkit.jobs.chat import Chat
from lessonkit.jobs.evaluation.changing import Request, fault_in
from lessonkit.jobs.evaluation.marking import Mark, cites, mark_answer, mark_patch, mark_report
from lessonkit.jobs.evaluation.questions import Question
from lessonkit.jobs.evaluation.real_fix import is_the_real_fix
from lessonkit.jobs.evaluation.scores import Result, Setup
from lessonkit.jobs.evaluation.tasks import Bug, Task
from lessonkit.jobs.fix import fix
from lessonkit.jobs.investigate import investigate
from lessonkit.model.chat import Model
from lessonkit.testing.results import file_of


def attempt(task: Task, model: Model | None, setup: Setup) -> Result:
    if model is None:  # Only the simple edits go without one.
        assert isinstance(task.goal, Bug)
        return _fix(task, task.goal, None, setup)
    if isinstance(task.goal, Question):
        return _ask(task, task.goal, model, setup)
    if isinstance(task.goal, Request):
        return _change(task, task.goal, model, setup)
    return (_fix if setup.suite == "fix" else _investigate)(task, task.goal, model, setup)


def _ask(task: Task, question: Question, model: Model, setup: Setup) -> Result:
    options = _given(strategy=setup.strategy, max_steps=setup.max_steps)
    options |= {"history": task.history, "time_limit": setup.time_limit}
    run = ask(question.ask, task.project, model, **options)
    mark: Mark = ("failed", run.error or "no finished answer")
    if run.stop == "answered":
        mark = mark_answer(run.answer or "", question)
    cited = cites(run.sources, question) if question.places else None
    return _result(task, mark, run.stop, answer=run.answer, cited=cited, **_record(run))


def _investigate(task: Task, bug: Bug, model: Model, setup: Setup) -> Result:
    options = _given(strategy=setup.strategy, max_steps=setup.max_steps)
    found = investigate(bug.report, task.project, model, time_limit=setup.time_limit, **options)
    if found.report is None:
        mark: Mark = ("failed", found.run.error or "no report")
        return _result(task, mark, found.stop, answer=found.run.answer, **_record(found.run))
    mark = mark_report(found.report.file, found.report.line, bug)
    return _result(task, mark, found.stop, report=found.report.model_dump(), **_record(found.run))


def _fix(task: Task, bug: Bug, model: Model | None, setup: Setup) -> Result:
    log, options = list[str](), _given(strategy=setup.strategy, max_steps=setup.max_steps)
    options |= {"time_limit": setup.time_limit, "progress": log.append}
    options |= {"python": task.environment.python, "confinement": task.confinement}
    options |= {"tests": bug.tests, "guard": list(dict.fromkeys(map(file_of, bug.tests)))}
    done = fix(task.project, model, task="" if bug.tests else bug.report, **options)
    if done.stop == "already_green" and not bug.tests:
        cure = "A task needs a visible test that its bug makes fail."
        raise LessonkitError(f"The tests of {task.project} pass as they are.", cure)
    mark: Mark = ("failed", done.error or "the visible tests still fail")
    if done.stop == "fixed":  # A doubted patch is marked too, and its result has the doubts.
        mark = mark_patch(done.changes, task)
    elif done.stop == "set_aside":
        mark = ("failed", "; ".join(f"{name} {why}" for name, why in done.set_aside.items()))
    same = done.fixed and is_the_real_fix(done.changes, task) if bug.tests else None
    kept = ("diff", "attempts", "by", "doubts", "prompt_tokens", "completion_tokens")
    details = {name: getattr(done, name) for name in kept}
    return _result(task, mark, done.stop, log=log, same_as_real=same, **details)


def _change(task: Task, request: Request, model: Model, setup: Setup) -> Result:
    options = _given(strategy=setup.strategy, max_steps=setup.max_steps)
    options |= {"python": task.environment.python, "confinement": task.confinement}
    with task.workspace() as copy:
        chat = Chat(copy.root, model, time_limit=setup.time_limit, **options)
        run = chat.say(request.request, lambda approval: approval.kind != "command", unread=True)
        diff = chat.changes.chat_patch().diff()
        why = fault_in(copy, request) if diff else run.error or "no change"
    mark: Mark = ("failed" if why else "passed", why)
    return _result(task, mark, run.stop, answer=run.answer, diff=diff, **_record(run))


def _given(**options: Any) -> dict[str, Any]:
    """An option that wasn't set is left to the job's own default."""
    return {name: value for name, value in options.items() if value is not None}


def _record(run: Run) -> dict[str, Any]:
    log = []
    for step in run.steps:
        log += [f"{use} -> {use.result}" for use in step.calls]
        log += [f"{step.raw[:200]} -> {step.feedback}"] if step.feedback else []
    return {
        "tool_mode": run.learned.tool_mode or "",
        "log": [line[:400] for line in log],
        "prompt_tokens": sum(step.prompt_tokens for step in run.steps),
        "completion_tokens": sum(step.completion_tokens for step in run.steps),
    }


def _result(task: Task, mark: Mark, stop: str, **details: Any) -> Result:
    details |= {"task": task.name, "fingerprint": task.fingerprint, "kind": task.goal.kind}
    return Result(outcome=mark[0], why=mark[1], stop=stop, **details)
