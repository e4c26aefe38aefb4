"""Lesson 08: the tests say whether the code works, test by test. The model doesn't."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from . import budget
from .tools import Tool, tool

PIPES = {"input": "", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
command = None  # From --test-command. The whole of it counts as one test.
earlier = {}  # The outcomes of this task's earlier runs.


def pytest_command():
    """The command that runs the tests, with the project's own Python if it has a .venv."""
    own = shutil.which("python", path=os.pathsep.join([".venv/bin", ".venv/Scripts"]))
    return [own or sys.executable, "-m", "pytest", "--tb=short", "--continue-on-collection-errors"]


def run(words, shell=False):
    """A program's exit status, and all that it printed. It saves no compiled files, as with -B."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1"}
    try:
        done = subprocess.run(words, shell=shell, env=env, timeout=600, **PIPES)
    except subprocess.TimeoutExpired:
        return 1, "The tests were still running after ten minutes."
    return done.returncode, done.stdout


def name_of(case):
    """A test's name, as in `test_tax::test_rate`. A file that can't be imported has no `::`."""
    return "::".join(filter(None, [case.get("classname"), case.get("name")]))


def pytest_outcomes():
    """From each test's name to "passed", or else to words such as "failure: assert 1 == 2".

    If pytest writes no report, there is one entry: {"pytest": "error: WHAT IT PRINTED"}.
    """
    with TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        _, printed = run([*pytest_command(), f"--junitxml={report}"])
        if not report.exists():
            return {"pytest": f"error: {printed}"}
        found = {}
        for case in ElementTree.parse(report).iter("testcase"):
            wrong = [each for each in case if each.tag in ("failure", "error", "skipped")]
            found[name_of(case)] = f"{wrong[0].tag}: {wrong[0].text}" if wrong else "passed"
        return found


def run_once(command):
    """The outcomes as JSON, because only text can come out of lesson 17's sandbox."""
    if not command:
        return json.dumps(pytest_outcomes())
    status, printed = run(command, shell=True)
    return json.dumps({command: f"failure: {printed}" if status else "passed"})


runner = Tool("run_tests", "", {}, run_once, risky=True)  # With --yes, it is put in the sandbox.


def outcomes():
    """Run the tests, and return their outcomes. If they may not run, an OSError says why."""
    text = runner.function(command=command)
    if text.startswith("Error"):
        raise OSError(text.removeprefix("Error: "))
    return json.loads(text)


def not_passing(before, after):
    """The sorted names of the tests that ran in `before` or in `after`, and don't pass in `after`.

    So a test counts if it is now gone or skipped, but not if it never was anything but skipped.
    From `before`, take only the names that have `::`. The others are no tests.
    """
    tests = [(name, outcome) for name, outcome in before.items() if "::" in name]
    ran = {name for name, outcome in [*tests, *after.items()] if not outcome.startswith("skipped")}
    return sorted(name for name in ran if after.get(name) != "passed")


def describe(names, outcomes):
    """What went wrong in the first few of these tests, in words for the model."""
    lines = [f"{name}: {outcomes.get(name, 'this test is gone')}" for name in names[:3]]
    return "\n\n".join(budget.shorten(line, 800) for line in lines)


def run_tests() -> str:
    """Run the project's tests."""
    now = outcomes()
    failed = not_passing(earlier, now)
    earlier.update(now | earlier)
    passed = list(now.values()).count("passed")
    verdict = "PASSED" if passed and not failed else "FAILED"
    return f"{verdict}\n{passed} passed, {len(failed)} failed.\n{describe(failed, now)}"


TOOLS = [tool(run_tests, risky=True)]
