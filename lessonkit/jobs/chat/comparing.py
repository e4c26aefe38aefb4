"""Run tests in a copy of the project, with a change and without it.

A test may fail only because it is in the copy. So it is run there with the change too.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from lessonkit.codemap.roles import is_test
from lessonkit.confine import Runner
from lessonkit.patching.patch import Patch
from lessonkit.patching.workspace import Workspace, store
from lessonkit.testing.results import EVERYTHING, Outcome, Results, file_of
from lessonkit.testing.runner import pytest_with
from lessonkit.tools.commands import command_tool


class Comparison:
    """A `command` runs all the tests at once, so it counts as one test."""

    def __init__(self, space: Workspace, changes: Patch, command: str | None) -> None:
        self.space, self.changes, self.command = space, changes, command

    def failed_before(self, now: Results) -> tuple[list[str], list[str]]:
        """Of the tests that fail now: those that did so in the same way, and in another way."""
        before = self._run(now.failed, without=self.changes.paths)
        old = [name for name in now.failed if name in before.failed]
        same = [name for name in old if self._fails_alike(name, before, now)]
        others = [name for name in old if name not in same]
        after = self._run(others, without=[])
        return same, [name for name in others if self._fails_alike(name, after, now)]

    def witnesses(self, passed: Sequence[str]) -> list[str]:
        """Those of the tests that fail without the change. The changed ones are the likeliest."""
        code = [path for path in self.changes.paths if not is_test(path)]
        changed = [name for name in passed if file_of(name) in self.changes.paths]
        others = [name for name in passed if file_of(name) not in self.changes.paths]
        for tests in (changed, others) if code else ():
            failed = {*self._run(tests, without=code).failed}
            failing = [name for name in tests if failed & {name, file_of(name), EVERYTHING}]
            if found := self._run(failing, without=[]).passed:
                return sorted(found, key=self._is_new, reverse=True)
        return []

    def _is_new(self, test: str) -> bool:
        old, _ = self.changes.files.get(file_of(test), (None, None))
        return test.rpartition("::")[2].partition("[")[0].encode() not in (old or b"")

    def _run(self, tests: Sequence[str], without: Collection[str]) -> Results:
        if not tests:
            return Results()
        for path, (old, new) in self.changes.files.items():
            file = self.space.root / path
            if file.resolve() == file and not file.is_dir():  # A link may lead back to the project.
                store(file, old if path in without else new)
        if not self.command:
            return pytest_with(self.space.runner, only=tests)
        _, ok = command_tool(lambda: self.space.runner).run({"command": self.command})
        return Results({tests[0]: Outcome("passed" if ok else "failed")}, None)

    def _fails_alike(self, name: str, here: Results, there: Results) -> bool:
        return name in here.failed and _gist(here.tests[name].message, self.space.root) == _gist(
            there.tests[name].message, self.space.project
        )


@contextmanager
def comparison(runner: Runner, changes: Patch, command: str | None = None) -> Iterator[Comparison]:
    confinement, packages = copy(runner.confinement), runner.project / "node_modules"
    if command and packages.is_dir():  # They are not copied.
        confinement.allow = [*confinement.allow, packages]
    with Workspace(runner.project, runner.python, confinement) as space:
        yield Comparison(space, changes, command)


def _gist(message: str, root: Path) -> str:
    """A failure's first line, without the paths and addresses that differ from run to run."""
    return re.sub(r"0x\w+|lessonkit-\w+", "", message.replace(str(root), "").partition("\n")[0])
