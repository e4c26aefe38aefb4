"""One try at one task, by lessonkit or by an outside agent, and its mark."""

import time
from pathlib import Path
from typing import Any

from lessonkit.agent.run import Run
from lessonkit.errors import LessonkitError
from lessonkit.jobs.ask import ask
from lessonkit.jobs.chat import Chat
from lessonkit.jobs.evaluation.agent_command import AgentCommand
from lessonkit.jobs.evaluation.enclosure import Fields
from lessonkit.jobs.evaluation.formats import Bug, Question, Request
from lessonkit.jobs.evaluation.judging import Files, fault_in, is_the_real_fix, mark_patch
from lessonkit.jobs.evaluation.marking import cites, mark_answer, mark_report, why_unmarked
from lessonkit.jobs.evaluation.own_agent import run_own_agent
from lessonkit.jobs.evaluation.scores import Mark, Result, Setup
from lessonkit.jobs.evaluation.tasks import Task
from lessonkit.jobs.fix import fix
from lessonkit.jobs.investigate import investigate
from lessonkit.model.chat import Model
from lessonkit.model.reply import Message
from lessonkit.patching.suite import OLD_FAILURE
from lessonkit.testing.results import file_of

Outsider = Path | AgentCommand  # a learner's agent's folder, or any program


def attempt(
    task: Task, model: Model | None, agent: Outsider | None, setup: Setup, history: list[Message]
) -> Result:
    """`history` is the turn that a follow-up follows. Only the simple edits need no model."""
    goal, started = task.goal, time.monotonic()
    changes: Files = {}
    options = setup.model_dump(include={"strategy", "max_steps", "time_limit"}, exclude_none=True)
    if model and (agent or isinstance(goal, Request)):
        with task.workspace() as copy:
            if isinstance(agent, AgentCommand):
                fields = agent.run(_in_words(task, history), model, copy, setup.time_limit)
            elif agent:
                arguments = [_in_words(task, history), "--tool-mode", model.tool_mode]
                arguments += [] if isinstance(goal, Question) else ["--yes"]
                fields = run_own_agent(agent, arguments, model, copy, setup.time_limit)
            else:
                fields = _chat(task, copy.root, model, options)
            changes = task.changes_in(copy.root)
        if isinstance(agent, AgentCommand):
            changes = {path: data for path, data in changes.items() if not _is_a_note(path, task)}
        fields["diff"] = task.diff(changes)
    elif isinstance(goal, Question):
        run = ask(goal.ask, task.project, model, history=history, **options)
        fields = _fields_of(run) | {"cited": cites(run.sources, goal) if goal.places else None}
    elif isinstance(goal, Bug) and setup.suite == "investigate":
        found = investigate(goal.report, task.project, model, **options)
        report = found.report and found.report.model_dump()
        fields = _fields_of(found.run) | {"stop": found.stop, "report": report}
    else:
        fields, changes = _fix(task, model, options)
    result = Result(task=task.name, fingerprint=task.fingerprint, kind=goal.kind, **fields)
    result.seconds = round(time.monotonic() - started, 1)
    if result.stop != "interrupted":
        result.outcome, result.why = _mark(task, result, changes)
    if isinstance(goal, Bug) and goal.tests and setup.suite == "fix":
        result.same_as_real = result.passed and is_the_real_fix(changes, task)
    result.tool_mode = result.tool_mode or setup.tool_mode
    return result


def _mark(task: Task, result: Result, changes: Files) -> Mark:
    match task.goal:
        case Question() if result.stop == "answered":
            return mark_answer(result.answer or "", task.goal)
        case Bug() if result.report:
            return mark_report(result.report["file"], result.report["line"], task.goal)
        case Bug() if changes and result.stop != "error":
            return mark_patch(changes, task)
        case Request() if changes and result.stop != "error":
            why = fault_in(changes, task)
            return ("failed" if why else "passed"), why
    return "failed", why_unmarked(result.stop, result.why)


def _is_a_note(path: str, task: Task) -> bool:
    """Whether it is the agent's own file, as .aider.chat.history.md is: hidden, new and unasked."""
    top = path.partition("/")[0]
    return top[0] == "." and not (task.project / top).exists() and top not in _in_words(task, [])


def _in_words(task: Task, history: list[Message]) -> str:
    """The task as an outside agent is given it."""
    if isinstance(task.goal, Question):
        earlier = [f"{message['role']}: {message['content']}" for message in history]
        return "\n".join([*earlier, task.goal.ask])
    if isinstance(task.goal, Request):
        return task.goal.request
    return f"Fix this bug, and leave the tests as they are. {task.goal.report}"


def _chat(task: Task, root: Path, model: Model, options: dict[str, Any]) -> Fields:
    assert isinstance(task.goal, Request)
    options |= {"python": task.environment.python, "confinement": task.confinement}
    chat = Chat(root, model, test_command=task.goal.test_command or None, **options)
    run = chat.say(task.goal.request, lambda approval: approval.kind != "command", unread=True)
    undone = [step.place for step in run.plan if not step.done]
    return _fields_of(run) | {"undone": undone, "proof": run.proof}


def _fix(task: Task, model: Model | None, options: dict[str, Any]) -> tuple[Fields, Files]:
    assert isinstance(bug := task.goal, Bug)
    options |= {"python": task.environment.python, "confinement": task.confinement}
    options |= {"tests": bug.tests, "guard": list(dict.fromkeys(map(file_of, bug.tests)))}
    log, report = list[str](), "" if bug.tests else bug.report
    done = fix(task.project, model, task=report, progress=log.append, **options)
    if done.stop == "already_green" and not bug.tests:
        cure = "A task needs a visible test that its bug makes fail."
        raise LessonkitError(f"The tests of {task.project} pass as they are.", cure)
    kept = ("stop", "diff", "attempts", "by", "doubts", "prompt_tokens", "completion_tokens")
    fields = {name: getattr(done, name) for name in kept}
    fields |= {"log": log, "why": done.error or ""}
    if done.stop == "set_aside":
        reasons = [f"{name} {why}" for name, why in done.set_aside.items() if why != OLD_FAILURE]
        fields["why"] = f"no failing test could judge a patch: {'; '.join(reasons)}"
    # A doubted patch is marked too, and its result has the doubts.
    return fields, done.changes if done.stop == "fixed" else {}


def _fields_of(run: Run) -> Fields:
    log = []
    for step in run.steps:
        log += [f"{use} -> {use.result}" for use in step.calls]
        log += [f"{step.raw[:200]} -> {step.feedback}"] if step.feedback else []
    return {
        "stop": run.stop,
        "answer": run.answer,
        "why": run.error or "",
        "tool_mode": run.learned.tool_mode or "",
        "log": [line[:400] for line in log],
        "prompt_tokens": sum(step.prompt_tokens for step in run.steps),
        "completion_tokens": sum(step.completion_tokens for step in run.steps),
    }
