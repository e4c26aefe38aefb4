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
from lessonkit.testing.choice import Choice
from lessonkit.testing.environment import find_environment
from lessonkit.testing.failures import describe_failures
from lessonkit.testing.printed import complaint_in, could_not_start
from lessonkit.testing.results import EVERYTHING, Results
from lessonkit.testing.runner import OtherCheckout, pytest_with
from lessonkit.testing.stand_ins import variables_of
from lessonkit.wording import some

NOT_TESTED = "could not run, before this change or after it, so the change is not tested."
INSTALL = "Install what is missing, or name another Python with --python. {}"
OTHER_COMMAND = "If the tests run in another way, start with --test-command COMMAND."
LET_THROUGH = "It ran confined. If it works in your terminal, try --allow PATH or --allow-network."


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
        self.sandbox, self.environment = sandbox, find_environment(sandbox.root, python)
        self.choice = Choice(sandbox, self.environment.python, test_command)
        self.test_command = self.choice.command  # None stands for pytest.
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
                tested = self._run_command(runner, f"{self.test_command} {target}".strip(), changes)
            else:
                tested = self._run_pytest(runner, changes, target)
        except OtherCheckout as error:
            return Tested(str(error), counts=False)
        cautions = self.choice.cautions(changes.files) if changes else []
        return tested._replace(summary="\n".join([tested.summary, *cautions]))

    def _run_command(self, runner: Runner, command: str, changes: Patch | None) -> Tested:
        """Of a failure, the model gets what was printed from the first complaint on."""
        results = run_as_a_test(runner, command)
        shown_by, same = list[str](), list[str]()
        if changes:
            with Comparison(runner, changes, command) as compare:
                shown_by = compare.witnesses(results.passed)
                same, _ = compare.failed_before(results)
        if results.passed:
            return Tested(f"Tests: `{command}` passes.", shown_by=tuple(shown_by))
        message = results.tests[results.failed[0]].message.removeprefix("Error: ")
        status, _, output = message.partition("\n")
        said, last = complaint_in(output), output.rpartition("\n")[2][-300:]
        told = f"{status}\n{said}".strip()
        if last not in said:  # It may say what confinement has blocked.
            told += f"\n...\n{last}"
        if not same:
            brief = re.sub(r"(?<!\w)/\S+/", "", said)[:600]  # Folders would fill a small prompt.
            return Tested(f"`{command}` fails. {told}", brief or status, broken=(f"`{command}`",))
        if not could_not_start(message):
            old = "failed in the same way before this change, so it shows nothing about it."
            return Tested(f"Tests: `{command}` {old} {told}", counts=False)
        cures = ["Install what it needs."]
        if "python" in command:
            cures = [INSTALL.format(self.environment)]
        if runner.confinement.level != Level.OFF:
            cures.append(LET_THROUGH)
        cures.append(OTHER_COMMAND)
        return Tested("\n".join([f"`{command}` {NOT_TESTED} {told}", *cures]), counts=False)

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
        unstarted = [name for name in same if _never_started(name, results)]
        if old := len(same) - len(unstarted):
            summary += f" {old} failed in the same way before this change."
        if unstarted:
            summary += f"\n{self._why_not_started(unstarted, results)}"
        for option, count in Counter(blocked.values()).items():
            summary += f"\n{count} failed only because the tests ran confined. Start with {option}"
        if results.ended and not results.failed:  # pytest itself failed, and its output says why.
            summary += f"\n{results.output.strip()[-600:]}"
            if "No module named" in results.output:
                summary += f"\n{INSTALL.format(self.environment)}"
        if not results.tests and self.has_tests():
            summary += f"\npytest ran none of the test files. {OTHER_COMMAND}"
        failures = runner.masked(describe_failures(self.sandbox, results, new))
        broken = tuple(name for name in new if name not in still)
        summary = f"{summary}\n{failures}".strip()
        counts = not (results.ended or (unstarted and not results.passed))
        return Tested(summary, failures, new, broken, tuple(shown_by), counts)

    def _why_not_started(self, names: list[str], results: Results) -> str:
        first = "The tests" if names[0] == EVERYTHING else names[0]
        which = some([first, *names[1:]], 1)
        error = results.tests[names[0]].message.strip()[-300:]
        return (
            f"{which} could not run, before this change or after it, so a break there "
            f"would not be seen:\n{error}\n{INSTALL.format(self.environment)}\n{OTHER_COMMAND}"
        )

    def _results(self, runner: Runner, target: str) -> Results:
        """Under the guard, unread code may start the programs that the user's own code starts."""
        results, version = pytest_with(runner, target or None), self._read_version
        if not (results.programs.refused and version and not version.is_tested):
            return results
        version.test()
        return pytest_with(runner, target or None, known_programs=self.confinement.known_programs)


def _never_started(name: str, results: Results) -> bool:
    """A file that didn't import has no `::` in its name."""
    return "::" not in name or could_not_start(results.tests[name].message.partition("\n")[0])


def _blocked(runner: Runner, results: Results) -> dict[str, str]:
    if runner.confinement.level == Level.OFF or not results.failed:
        return {}
    again = partial(pytest_with, runner, only=results.failed, watch=True)
    return blocked_tests(again(), runner, lambda chosen: again(variables=variables_of(chosen)))
