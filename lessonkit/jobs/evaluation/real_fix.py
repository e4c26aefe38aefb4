"""Mark a patch against the real fix that its task was made from."""

from lessonkit.actions.locate.from_tests import source_of_test
from lessonkit.codemap.pieces import pieces
from lessonkit.jobs.evaluation.reverting import statements
from lessonkit.jobs.evaluation.scores import Outcome
from lessonkit.jobs.evaluation.tasks import Bug, Task
from lessonkit.patching.diffs import file_diff
from lessonkit.patching.doubts import special_case
from lessonkit.patching.rules import is_protected
from lessonkit.patching.suite import is_within
from lessonkit.patching.workspace import Changes
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.text import text_of
from lessonkit.testing import results
from lessonkit.testing.runner import pytest_with

WHOLE_SUITE = 600.0  # seconds


def mark_against_real_fix(changes: Changes, task: Task) -> tuple[Outcome, str]:
    """A pass is the real fix, or a change in the same place that passes every test that it does."""
    assert isinstance(task.goal, Bug)
    if is_the_real_fix(changes, task):
        return "passed", ""
    mine, real = _code_in(changes, task), _real_fix(task)
    with task.workspace() as copy:  # It has the tests as they were, whatever the agent did.
        copy.put(mine)
        after = pytest_with(copy.runner, timeout=WHOLE_SUITE)
        copy.tidy()
        copy.put(real)
        wanted = pytest_with(copy.runner, timeout=WHOLE_SUITE)
    passed = set(after.with_ids_of(wanted).passed)
    missed = [name for name in wanted.passed if name not in passed]
    if not mine or any(is_within(name, task.goal.tests) for name in missed):
        return "failed", "the visible tests still fail"
    if missed:
        return "visible_only", f"{missed[0]} passes with the real fix, and not with this one"
    if not _places(mine, task) & _places(real, task):
        return "visible_only", f"the real fix is elsewhere, in {min(_places(real, task))}"
    sandbox = Sandbox(task.project)
    tests = "\n".join(source_of_test(sandbox, name, results.Outcome()) for name in task.goal.tests)
    if (copied := special_case(_diff(mine, task), tests)) and not special_case(
        _diff(real, task), tests
    ):
        return "visible_only", copied
    return "passed", ""


def is_the_real_fix(changes: Changes, task: Task) -> bool:
    """Whether the code is the same, apart from comments, docstrings, annotations and layout."""
    mine, real = _code_in(changes, task), _real_fix(task)
    return mine.keys() == real.keys() and all(
        statements(text_of(mine[path]) or "") == statements(text_of(real[path]) or "")
        for path in real
    )


def _real_fix(task: Task) -> dict[str, bytes]:
    paths = Sandbox(task.fixed).files()
    return _code_in({path: (task.fixed / path).read_bytes() for path in paths}, task)


def _code_in(files: Changes, task: Task) -> dict[str, bytes]:
    """Those of the files that are code, and differ from the task's project."""
    paths = [p for p in files if p.endswith(".py") and not is_protected(p, results.Results())]
    return {path: files[path] for path in paths if files[path] != _original(path, task)}


def _original(path: str, task: Task) -> bytes | None:
    return (task.project / path).read_bytes() if (task.project / path).is_file() else None


def _places(changes: dict[str, bytes], task: Task) -> set[str]:
    """The functions and constants that the changes touch. Other lines count as their file."""
    found = set()
    for path, data in changes.items():
        old, new = (
            pieces(path, text_of(side or b"") or "") for side in (_original(path, task), data)
        )
        different = {p.text for p in old} ^ {p.text for p in new}
        touched = [piece for piece in (*old, *new) if piece.text in different]
        found |= {str(p) if p.kind in ("function", "constant") else path for p in touched} or {path}
    return found


def _diff(changes: dict[str, bytes], task: Task) -> str:
    return "".join(file_diff(path, _original(path, task), data) for path, data in changes.items())
