"""`run_command` reports a failure, keeps the end of a flood, and leaves no process."""

import sys
import time

import psutil
import pytest

from lessonkit.confine import Confinement, Level, Runner
from lessonkit.tools.commands import command_tool

CHILD = """import subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(90)"])
print(child.pid)
"""


@pytest.fixture
def run(project):
    def run(code, **limits):
        runner = Runner(project({"it.py": code}), confinement=Confinement(level=Level.OFF))
        tool = command_tool(lambda: runner, **limits)
        return tool.run({"command": f'"{sys.executable}" it.py'})

    return run


def is_alive(pid):
    for _ in range(100):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return False
        except psutil.NoSuchProcess:
            return False
        time.sleep(0.05)
    return True


def test_a_failure_has_its_status_and_plain_output(run):
    text, ok = run("import sys; print('\\x1b[31mred\\x1b[0m', file=sys.stderr); sys.exit(3)")
    assert (text, ok) == ("Error: It ended with exit status 3.\nred", False)


def test_a_flood_keeps_its_end(run):
    text, ok = run("print('x' * 3_000_000, 'the end')", page=500)
    assert ok and text.endswith("x the end") and "left out" in text and len(text) < 600


def test_it_gets_no_input_and_no_key(run, monkeypatch):
    monkeypatch.setenv("LESSONKIT_API_KEY", "made-up")
    code = "import os, sys; print(repr(sys.stdin.read()), 'LESSONKIT_API_KEY' in os.environ)"
    assert run(code).text == "'' False"


def test_a_child_ends_with_the_command(run):
    assert not is_alive(int(run(CHILD).text))


@pytest.mark.slow
def test_a_command_that_never_ends_is_stopped_with_its_child(run):
    text, ok = run(CHILD + "time.sleep(90)", seconds=3)
    assert not ok and "stopped after 3 seconds" in text
    assert not is_alive(int(text.split()[-1]))
