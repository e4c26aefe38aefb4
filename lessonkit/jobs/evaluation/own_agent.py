"""Give a task to a learner's agent in place of lessonkit's, and mark it by the same rules."""

import json
from pathlib import Path
from typing import Any

from lessonkit.errors import LessonkitError
from lessonkit.jobs.evaluation.changing import Request, fault_in
from lessonkit.jobs.evaluation.confined_agent import run_confined_agent
from lessonkit.jobs.evaluation.marking import Mark, mark_answer, mark_patch
from lessonkit.jobs.evaluation.outside import Ended
from lessonkit.jobs.evaluation.questions import Question
from lessonkit.jobs.evaluation.scores import Result, Setup
from lessonkit.jobs.evaluation.tasks import Bug, Task, digest
from lessonkit.model.chat import Model
from lessonkit.patching.diffs import file_diff
from lessonkit.patching.rules import is_protected
from lessonkit.process import scratch_folder
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.results import Results
from lessonkit.testing.runner import pytest_with


def edition_of(agent: Path, suite: str, *others: object) -> str:
    """The agent's name and a digest of its code, so that two versions never share a score."""
    if suite == "investigate" or any(others):
        cure = "Use the ask, fix or change suite, and leave out --strategy and --max-steps."
        raise LessonkitError("Your own agent chooses its own steps, and writes no report.", cure)
    return f"{agent.name} {digest([file.read_bytes() for file in sorted(agent.rglob('*.py'))])}"


def attempt_with(agent: Path, task: Task, model: Model, setup: Setup) -> Result:
    goal = task.goal
    with task.workspace() as copy, scratch_folder() as scratch:
        log = scratch / "log.jsonl"
        options = ["--project", str(copy.root), "--log", str(log), "--tool-mode", model.tool_mode]
        options += [] if isinstance(goal, Question) else ["--yes"]
        arguments = [_in_words(task), *options]
        ended = run_confined_agent(agent, arguments, model, copy, scratch, setup.time_limit)
        record = _last_record(log)
        stop = _stop(ended, record)
        changes = _changes(copy.root, task.project)
        if stop == "error":
            mark: Mark = ("failed", ended.err.strip()[-300:])
        elif isinstance(goal, Question):
            mark = mark_answer(ended.out, goal) if stop == "answered" else ("failed", "no answer")
        elif isinstance(goal, Request):
            why = fault_in(copy, goal) if changes else "no change"
            mark = ("failed" if why else "passed", why)
        else:
            mark = _mark_fix(changes, task, goal)
    return Result(
        task=task.name,
        fingerprint=task.fingerprint,
        kind=goal.kind,
        outcome=mark[0],
        why=mark[1],
        stop=stop,
        answer=ended.out.strip(),
        diff="".join(file_diff(p, _read(task.project / p), data) for p, data in changes.items()),
        log=[line[:400] for line in ended.err.splitlines()[-100:]],
        **{key: record[key] for key in ("prompt_tokens", "completion_tokens") if key in record},
    )


def _in_words(task: Task) -> str:
    if isinstance(task.goal, Question):
        earlier = [f"{message['role']}: {message['content']}" for message in task.history]
        return "\n".join([*earlier, task.goal.ask])
    if isinstance(task.goal, Request):
        return task.goal.request
    return f"Fix this bug, and leave the tests as they are. {task.goal.report}"


def _last_record(log: Path) -> dict[str, Any]:
    """The stop and the costs that the agent logged. One that keeps no log has none."""
    try:
        entry = json.loads((_read(log) or b"").splitlines()[-1])
        costs = {key: int(entry[key]) for key in ("prompt_tokens", "completion_tokens")}
        return {"stop": str(entry["stop"]), **costs}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _stop(ended: Ended, record: dict[str, Any]) -> str:
    if "Traceback (most recent call last)" in ended.err:
        return "crashed"
    by_status = {None: "time_limit", 0: "answered", 2: "error"}
    return by_status.get(ended.status) or str(record.get("stop", "no_answer"))


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _changes(copy: Path, project: Path) -> dict[str, bytes]:
    files = {path: (copy / path).read_bytes() for path in Sandbox(copy).files()}
    return {path: data for path, data in files.items() if data != _read(project / path)}


def _mark_fix(changes: dict[str, bytes], task: Task, bug: Bug) -> Mark:
    """Only its changes to the code are marked, on a fresh copy, so that it can't alter a test."""
    code = {path: data for path, data in changes.items() if not is_protected(path, Results())}
    if not code:
        return "failed", "it changed no code"
    with task.workspace() as fresh:
        fresh.put(code)
        visible = pytest_with(fresh.runner, bug.tests)
    if visible.ended or visible.failed or not visible.passed:
        return "failed", "the visible tests still fail"
    return mark_patch(code, task)
