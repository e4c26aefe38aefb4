"""Run the project's tests, and tell the failures that a change caused from those it found."""

import re
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lessonkit.codemap.roles import is_test
from lessonkit.confine import Level, Runner
from lessonkit.errors import ToolError
from lessonkit.patching.patch import Patch
from lessonkit.patching.workspace import Workspace, store
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.blocked import blocked_tests
from lessonkit.testing.results import Results
from lessonkit.testing.runner import pytest_with
from lessonkit.testing.stand_ins import variables_of

MOST_TOLD = 3  # failures that the model is shown


class Tested(NamedTuple):
    summary: str  # for the user
    failures: dict[str, str]  # for the model, by the name of each test that has begun to fail


def has_tests(sandbox: Sandbox) -> bool:
    return any(path.endswith(".py") and is_test(path) for path in sandbox.files())


def run_tests(runner: Runner, changes: Patch | None = None, target: str | None = None) -> Tested:
    """Run pytest in the project.

    A failure is left out if it is the same without `changes`, or if confinement causes it.
    """
    results = pytest_with(runner, target)
    blocked = _blocked(runner, results)
    counted = results.without(blocked)
    old = _failed_before(runner, changes, counted) if changes and counted.failed else []
    new = [name for name in counted.failed if name not in old]
    summary = f"Tests: {results.summary()}."
    if old:
        summary += f" {len(old)} failed in the same way before this change."
    for option, count in Counter(blocked.values()).items():
        summary += f"\n{count} failed only because the tests ran confined. Start with {option}"
    failures = {name: runner.masked(_describe(runner.folder, name, results)) for name in new[:200]}
    if results.ended and not results.failed:  # pytest itself failed, and only its output says why
        summary += f"\n{results.output.strip()[-600:]}"
    return Tested(f"{summary}\n{in_brief(failures)}".strip(), failures)


def in_brief(failures: dict[str, str]) -> str:
    more = ["More tests fail."] if len(failures) > MOST_TOLD else []
    return "\n".join([*list(failures.values())[:MOST_TOLD], *more])


def _blocked(runner: Runner, results: Results) -> dict[str, str]:
    if runner.confinement.level == Level.OFF or not results.failed:
        return {}
    again = partial(pytest_with, runner, only=results.failed, watch=True)
    return blocked_tests(again(), runner, lambda chosen: again(variables=variables_of(chosen)))


def _failed_before(runner: Runner, changes: Patch, now: Results) -> list[str]:
    root = runner.project
    with Workspace(root, runner.python, runner.confinement) as copy:
        for path, (old, _) in changes.files.items():
            file = copy.root / path
            if file.is_file() and file.resolve() == file:  # A link may lead back to the project.
                store(file, old)
        before = pytest_with(copy.runner, only=now.failed)
    return [
        name
        for name in now.failed
        if name in before.failed
        and _gist(before.tests[name].message, copy.root) == _gist(now.tests[name].message, root)
    ]


def _gist(message: str, root: Path) -> str:
    """A failure's first line, without the paths and addresses that differ from run to run."""
    return re.sub(r"0x\w+|lessonkit-\w+", "", message.replace(str(root), "").partition("\n")[0])


def _describe(root: Path, name: str, results: Results) -> str:
    outcome = results.tests[name]
    lines = [f"{name} fails:"]
    for path, number in outcome.frames[-1:]:
        with suppress(ToolError):
            source = Sandbox(root).shown(path).split("\n")[number - 1 : number]
            lines += [f"    {line.strip()[:200]}" for line in source]
    return "\n".join([*lines, outcome.message.partition("\n")[0][:300]])
