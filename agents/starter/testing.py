"""Lesson 08: the tests say whether the code works, test by test. The model doesn't."""

import json
import os
import shutil
import subprocess
import sys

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
    # TODO: start from the lesson's outcomes. Keep the report in a TemporaryDirectory, and make it
    # with run([*pytest_command(), f"--junitxml={report}"]). Name each test with name_of(case). The
    # words for one that did not pass are f"{case[0].tag}: {case[0].text}".
    raise NotImplementedError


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
    # TODO: this is the lesson's is_fixed, but it names the tests that stand in the way.
    return []


def describe(names, outcomes):
    """What went wrong in the first few of these tests, in words for the model."""
    # TODO: for the first three, give the name and the outcome, or say that the test is gone. Keep
    # each one short, with budget.shorten(text, 800).
    return ""


def run_tests() -> str:
    """Run the project's tests."""
    # TODO: get outcomes(), and compare them with `earlier` by not_passing. Then add to `earlier`
    # the tests that it lacks. The first line is PASSED if some test passed and not_passing found
    # none, and otherwise FAILED. Below it goes what `describe` says.
    raise NotImplementedError


TOOLS = []  # TODO: [tool(run_tests, risky=True)], because a test can do anything that you can.
