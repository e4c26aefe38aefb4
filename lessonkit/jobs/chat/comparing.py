"""Run tests in a copy of the project, with a change and without it.

A test may fail only because it is in the copy. So it is run there with the change too.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from copy import copy
from functools import cached_property

from lessonkit.codemap.pieces import pieces
from lessonkit.codemap.roles import is_test, role_of
from lessonkit.confine import Level, Runner
from lessonkit.patching.definitions import changed_in
from lessonkit.patching.patch import Patch
from lessonkit.patching.workspace import Workspace, store
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.failures import read
from lessonkit.testing.printed import gist, has_no_new_failure
from lessonkit.testing.results import EVERYTHING, Outcome, Results, file_of, function_of
from lessonkit.testing.runner import pytest_with
from lessonkit.testing.usual import sets_up_the_tests
from lessonkit.tools.commands import command_tool

KEPT = ("test", "docs", "history")  # These stay new while the code is old.
FOR_JAVA = re.compile(r"^(\.[/\\])?(mvn|gradle)w?(?= )")
FOR_NODE = re.compile(r"\b(npm|npx|pnpm|yarn|bun)\b")


class Comparison(ExitStack):
    """Use it in a `with` block. A `command` runs all the tests at once, so it is one test."""

    def __init__(self, runner: Runner, changes: Patch, command: str | None = None) -> None:
        super().__init__()
        self.runner, self.changes, self.command = runner, changes, command

    @cached_property
    def space(self) -> Workspace:
        confinement, root = copy(self.runner.confinement), self.runner.project
        if self.command and (root / "node_modules").is_dir():  # It is not copied.
            confinement.allow = [*confinement.allow, root / "node_modules"]
        return self.enter_context(Workspace(root, self.runner.python, confinement))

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
        code = [path for path in self.changes.paths if role_of(path) not in KEPT]
        if self.command:  # Or a script that became `exit 0` would seem to mend the tests.
            code = [path for path in code if not sets_up_the_tests(path)]
        changed = [name for name in passed if file_of(name) in self.changes.paths]
        others = [name for name in passed if file_of(name) not in self.changes.paths]
        for tests in (changed, others) if code else ():
            failed = {*self._run(tests, without=code).failed}
            unimported = [name for name in tests if failed & {file_of(name), EVERYTHING}]
            failing = [*(name for name in tests if name in failed), *self._using_it(unimported)]
            if found := self._run(failing, without=[]).passed:
                return found
        return []

    def _using_it(self, tests: list[str]) -> list[str]:
        """When a file can't be imported, only its tests that use the changed code say anything."""
        changed = [piece for piece in changed_in(self.changes) if not is_test(piece.path)]
        names, using = {name for piece in changed for name in piece.names}, set()
        for path in set(map(file_of, tests)):
            defined = pieces(path, read(Sandbox(self.space.project), path))
            using |= {(path, *piece.names) for piece in defined if names & {*piece.uses}}
        return [t for t in tests if (file_of(t), function_of(t).rpartition("::")[2]) in using]

    def _run(self, tests: Sequence[str], without: Collection[str]) -> Results:
        if not tests:
            return Results()
        for path, (old, new) in self.changes.files.items():
            file = self.space.root / path
            if file.resolve() == file and not file.is_dir():  # A link may lead back to the project.
                store(file, old if path in without else new)
        if not self.command:
            return pytest_with(self.space.runner, only=tests)
        return run_as_a_test(self.space.runner, self.command)

    def _fails_alike(self, name: str, in_copy: Results, in_project: Results) -> bool:
        if name not in in_copy.failed:
            return False
        there = gist(in_copy.tests[name].message, self.space.root)
        here = gist(in_project.tests[name].message, self.space.project)
        if self.command:
            return has_no_new_failure(here, there)
        return here.partition("\n")[0] == there.partition("\n")[0]


def run_as_a_test(runner: Runner, command: str) -> Results:
    if FOR_NODE.search(command):  # With CI set, Vitest and react-scripts don't wait for changes.
        runner = copy(runner)
        runner.added_variables = runner.added_variables | {"CI": "true"}
    has_network = runner.confinement.level == Level.OFF or runner.confinement.allow_network
    # Maven would try to download files that it can do without, and then fail.
    line = command if has_network else FOR_JAVA.sub(r"\g<0> --offline", command)
    output, ok = command_tool(lambda: runner, page=10**5).run({"command": line})
    return Results({f"`{command}`": Outcome("passed" if ok else "failed", output)}, None)
