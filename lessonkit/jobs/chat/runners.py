"""Run a chat's commands and tests. They have the user's own rights only if the user read them."""

import re
from collections import Counter
from copy import copy
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lessonkit.codemap.roles import is_test
from lessonkit.confine import Confinement, Level, Runner
from lessonkit.jobs.chat.comparing import Comparison, run_as_a_test
from lessonkit.jobs.chat.read_version import ReadVersion
from lessonkit.patching.patch import Patch
from lessonkit.project.private import PrivateData
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.secrets import secrets_in
from lessonkit.testing.blocked import blocked_tests
from lessonkit.testing.environment import find_environment
from lessonkit.testing.failures import describe_failures
from lessonkit.testing.results import Results
from lessonkit.testing.runner import OtherCheckout, pytest_with
from lessonkit.testing.stand_ins import variables_of

COMPLAINT = re.compile(r"(?m)^.{0,300}(not ok|FAIL|✖|●|\berror[:\[]|\w\.[a-z]+[:(]\d+\W\d)")


class Tested(NamedTuple):
    summary: str  # for the user
    failures: str = ""  # for the model
    failed: tuple[str, ...] = ()  # the names of pytest's tests that are in `failures`
    broken: tuple[str, ...] = ()  # the tests that fail, and did not before the change
    shown_by: tuple[str, ...] = ()  # those that pass, and fail without the change
    counts: bool = True  # False if they could not run in full, or ran another checkout's code


class Runners:
    def __init__(
        self,
        sandbox: Sandbox,
        python: str | Path | None,
        confinement: Confinement,
        test_command: str | None = None,
    ) -> None:
        self.sandbox, self.test_command = sandbox, test_command
        self.environment = find_environment(sandbox.root, python)
        self.private = PrivateData(sandbox)
        self._confinement = copy(confinement)
        self._confinement.private = self.private
        self.command_was_read = False  # Set before each command.
        self._wrote_unread = False
        self._read_version: ReadVersion | None = None
        self._made: dict[bool, Runner] = {}

    @property
    def confinement(self) -> Confinement:
        """The user's options, with what this chat knows by now of its data and its programs."""
        if self._read_version:
            self._confinement.known_programs = self._read_version.known_programs()
        return self._confinement

    @property
    def wrote_unread(self) -> bool:
        """Whether tests would run code that nobody has read. Set it before that code is written."""
        return self._wrote_unread

    @wrote_unread.setter
    def wrote_unread(self, value: bool) -> None:
        if value:  # What is about to be written may be a .gitignore.
            self.private.before_command()
        if value and not self._wrote_unread and self.confinement.level == Level.GUARD:
            if self.has_tests() and not self.test_command:
                self._read_version = ReadVersion(self.sandbox, self.environment, self._confinement)
            self._confinement.known_programs = []
        self._wrote_unread = value

    def get(self, confined: bool) -> Runner:
        root = self.sandbox.root
        self.private.before_command()
        rights = self.confinement if confined else Confinement([root], level=Level.OFF)
        if confined in self._made:
            self._made[confined].hide(secrets_in(root))  # There may be new ones.
        else:
            self._made[confined] = Runner(
                root, self.environment.python, rights, private=self.private
            )
        return self._made[confined]

    def for_command(self) -> Runner:
        was_read, self.command_was_read = self.command_was_read, False
        return self.get(confined=not was_read)

    def has_tests(self) -> bool:
        tests = (path for path in self.sandbox.files() if path.endswith(".py") and is_test(path))
        return bool(self.test_command) or any(tests)

    def run_tests(self, confined: bool, changes: Patch | None = None, target: str = "") -> Tested:
        """A failure is left out if it is the same without `changes`, or is due to confinement."""
        runner = self.get(confined)
        try:
            if self.test_command:
                return _run_command(runner, f"{self.test_command} {target}".strip(), changes)
            return self._run_pytest(runner, changes, target)
        except OtherCheckout as error:
            return Tested(str(error), counts=False)

    def _run_pytest(self, runner: Runner, changes: Patch | None, target: str) -> Tested:
        results = self._results(runner, target)
        if refusal := results.programs.refusal():
            return Tested(f"The tests could not run in full. {refusal}", counts=False)
        blocked = _blocked(runner, results)
        counted, same, still, shown_by = results.without(blocked), list[str](), list[str](), []
        if changes:
            with Comparison(runner, changes) as compare:
                same, still = compare.failed_before(counted)
                if len(same + still) == len(counted.failed) and not results.ended:
                    shown_by = compare.witnesses(counted.passed)
        new = tuple(name for name in counted.failed if name not in same)
        summary = f"Tests: {results.summary()}."
        if same:
            summary += f" {len(same)} failed in the same way before this change."
        for option, count in Counter(blocked.values()).items():
            summary += f"\n{count} failed only because the tests ran confined. Start with {option}"
        if results.ended and not results.failed:  # pytest itself failed, and its output says why.
            summary += f"\n{results.output.strip()[-600:]}"
        failures = runner.masked(describe_failures(self.sandbox, results, new))
        broken = tuple(name for name in new if name not in still)
        summary = f"{summary}\n{failures}".strip()
        return Tested(summary, failures, new, broken, tuple(shown_by), not results.ended)

    def _results(self, runner: Runner, target: str) -> Results:
        """Under the guard, unread code may start the programs that the user's own code starts."""
        results, version = pytest_with(runner, target or None), self._read_version
        if not (results.programs.refused and version and not version.is_tested):
            return results
        version.test()
        return pytest_with(runner, target or None, known_programs=self.confinement.known_programs)


def _run_command(runner: Runner, command: str, changes: Patch | None) -> Tested:
    """Of a failure, the model gets what the runner or compiler printed from its first complaint."""
    results = run_as_a_test(runner, command)
    shown_by, same = list[str](), list[str]()
    if changes:
        with Comparison(runner, changes, command) as compare:
            shown_by, (same, _) = compare.witnesses(results.passed), compare.failed_before(results)
    if results.passed:
        return Tested(f"Tests: `{command}` passes.", shown_by=tuple(shown_by))
    if same:
        return Tested(f"Tests: `{command}` failed in the same way before.", counts=False)
    output = results.tests[results.failed[0]].message.removeprefix("Error: ")
    status, _, output = output.partition("\n")
    start = first.start() if (first := COMPLAINT.search(output)) else max(0, len(output) - 1500)
    said = re.sub(r"\n\s*\n", "\n", output[start : start + 1500]).strip()
    last = output.rpartition("\n")[2][-300:]  # It may say what confinement has blocked.
    summary = f"`{command}` fails. {status}\n{said}" + f"\n...\n{last}" * (last not in said)
    brief = re.sub(r"(?<!\w)/\S+/", "", said)[:600]  # Folders would fill a small model's prompt.
    return Tested(summary, brief or status, broken=(f"`{command}`",))


def _blocked(runner: Runner, results: Results) -> dict[str, str]:
    if runner.confinement.level == Level.OFF or not results.failed:
        return {}
    again = partial(pytest_with, runner, only=results.failed, watch=True)
    return blocked_tests(again(), runner, lambda chosen: again(variables=variables_of(chosen)))
