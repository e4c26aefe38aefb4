"""Decide by running tests whether a change is right. It is tried on a fresh copy of the project."""

import ast
import re
import shutil
import textwrap
from collections.abc import Mapping, Sequence

from lessonkit.actions.locate.from_tests import source_of_test
from lessonkit.codemap.pieces import Function, pieces
from lessonkit.jobs.evaluation.formats import Bug, Request
from lessonkit.jobs.evaluation.scores import Mark
from lessonkit.jobs.evaluation.tasks import Task
from lessonkit.patching.doubts import special_case
from lessonkit.patching.rules import is_protected
from lessonkit.patching.workspace import Workspace
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.syntax import what_runs
from lessonkit.project.text import text_of
from lessonkit.testing.results import Outcome, Results
from lessonkit.testing.runner import pytest_with

Files = Mapping[str, bytes]  # a path inside the project, and the file's new bytes
CHECK = "test_lessonkit_check.py"
WHOLE_SUITE = 600.0  # seconds


def mark_patch(changes: Files, task: Task) -> Mark:
    """Judge a fix for a bug. Only its changes to the code count, so that it can't alter a test."""
    assert isinstance(task.goal, Bug)
    if not (mine := _code_in(changes, task)):
        return "failed", "it changed no code"
    if is_the_real_fix(mine, task):
        return "passed", ""
    with task.workspace() as copy:
        if not _is_green(_run(copy, mine, task.goal.tests)):
            return "failed", "the visible tests still fail"
        if real := _real_fix(task):
            why = _lost(_run(copy, real), _run(copy, mine), "passes with the real fix")
            why = why or _unlike(mine, real, task, task.goal.tests)
            return ("visible_only" if why else "passed"), why
        shutil.copytree(task.hidden, copy.root, dirs_exist_ok=True)
        # Naming each file runs it whatever the project's settings would have collected.
        for file in task.hidden_tests():
            if not _is_green(results := pytest_with(copy.runner, file)):
                return "visible_only", f"the hidden {file} gave: {results.summary()}"
    return "passed", ""


def fault_in(changes: Files, task: Task) -> str:
    """Why the changes don't meet the task's request. Empty if they do."""
    assert isinstance(request := task.goal, Request)
    code, command = _code_in(changes, task), request.test_command
    if request.mentions:
        return _docstring_fault(_text(task, request.file), _text(task, request.file, code), request)
    body = textwrap.indent(request.check, "    ")
    check = request.check if command else f"def test_check():\n{body}\n"
    checked = {**changes, request.check_file or CHECK: check.encode()}
    with task.workspace() as copy:
        before, now = (_run(copy, files, command=command) for files in ({}, changes))
        if why := _lost(before, now, "passed before"):
            return why
        if now.without(before.failed).failed:
            return first_failure(now.without(before.failed))
        if request.check and not _is_green(ran := _run(copy, checked, [CHECK], command)):
            return first_failure(ran)
        if request.sabotage:
            if not request.check and request.file in code:
                return "the code under test was changed"
            broken = f"{_text(task, request.file, code)}\n{request.sabotage}".encode()
            caught = _run(copy, {**changes, request.file: broken}).without(before.tests).failed
            return "" if caught else "no new test fails on sabotaged code"
        tests = {path: data for path, data in changes.items() if path not in code}
        if request.tested and not _lost(now, _run(copy, tests, command=command), ""):
            return "no test fails without the change to the code"
    return ""


def why_it_cannot_run(task: Task) -> str:
    """What this machine lacks for a task in another language. Empty if nothing."""
    if task.missing or not (isinstance(task.goal, Request) and task.goal.test_command):
        return task.missing
    with task.workspace() as copy:
        results = _run(copy, {}, command=task.goal.test_command)
    advice = "Install its toolchain. If that is in your home folder, name it with --allow."
    return "" if _is_green(results) else f"{first_failure(results)}\n  {advice}"


def is_the_real_fix(changes: Files, task: Task) -> bool:
    """Whether the code is the same, apart from comments, docstrings, annotations and layout."""
    mine, real = _code_in(changes, task), _real_fix(task)
    return mine.keys() == real.keys() and all(
        what_runs(_text(task, path, mine)) == what_runs(_text(task, path, real)) for path in real
    )


def first_failure(results: Results) -> str:
    """A failing test and its error, or else what pytest printed last."""
    for name in results.failed:
        return f"{name} fails: {results.tests[name].message.strip()[-300:]}"
    return f"pytest gave {results.summary()}: {results.output.strip()[-300:]}"


def _run(copy: Workspace, files: Files, only: Sequence[str] = (), command: str = "") -> Results:
    """The tests' results with just these files changed. A `command` counts as one test."""
    copy.tidy()
    copy.put(files)
    if not command:
        return pytest_with(copy.runner, only, timeout=WHOLE_SUITE)
    output, _, status = copy.runner.run(["bash", "-c", command], WHOLE_SUITE)
    said = copy.runner.masked(output.decode(errors="replace"))
    return Results({"the test command": Outcome("failed" if status else "passed", said)}, None)


def _is_green(results: Results) -> bool:
    return bool(results.passed) and not results.failed and not results.ended


def _lost(wanted: Results, now: Results, when: str) -> str:
    """Words for a test that passes in `wanted` and not `now`. Empty if there is none."""
    passed = set(now.with_ids_of(wanted).passed)
    return next((f"{n} {when}, and not now" for n in wanted.passed if n not in passed), "")


def _real_fix(task: Task) -> Files:
    paths = Sandbox(task.fixed).files() if task.fixed.is_dir() else []
    return _code_in({path: (task.fixed / path).read_bytes() for path in paths}, task)


def _code_in(files: Files, task: Task) -> Files:
    """Those of the files that are no tests, and differ from the task's project."""
    paths = [path for path in files if not is_protected(path, Results())]
    return {path: files[path] for path in paths if files[path] != task.original(path)}


def _text(task: Task, path: str, changes: Files | None = None) -> str:
    data = changes[path] if changes and path in changes else task.original(path)
    return text_of(data or b"") or ""


def _unlike(mine: Files, real: Files, task: Task, shown: list[str]) -> str:
    """How a patch that passes every test shows that it is not what the maintainers meant."""
    if not _places(mine, task) & _places(real, task):
        return f"the real fix is elsewhere, in {min(_places(real, task))}"
    tests = "\n".join(source_of_test(Sandbox(task.project), name, Outcome()) for name in shown)
    copied, real_copies = (special_case(task.diff(files), tests) for files in (mine, real))
    return copied if copied and not real_copies else ""


def _places(changes: Files, task: Task) -> set[str]:
    """The functions and constants that the changes touch. Other lines count as their file."""
    found = set()
    for path in changes:
        old, new = pieces(path, _text(task, path)), pieces(path, _text(task, path, changes))
        different = {p.text for p in old} ^ {p.text for p in new}
        touched = [piece for piece in (*old, *new) if piece.text in different]
        found |= {str(p) if p.kind in ("function", "constant") else path for p in touched} or {path}
    return found


def _docstring_fault(old: str, new: str, request: Request) -> str:
    if what_runs(old) != what_runs(new):
        return "the code was changed too"
    tree = [p.tree for p in pieces(request.file, new) if p.name == request.function][-1]
    docstring = ast.get_docstring(next(n for n in ast.walk(tree) if isinstance(n, Function))) or ""
    missing = [word for word in request.mentions if not re.search(word, docstring, re.IGNORECASE)]
    return f"the docstring doesn't mention {missing[0]}" if missing else ""
