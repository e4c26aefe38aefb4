"""A pytest plugin that writes down which of the project's lines each test runs.

coverage.py can't do this job: the project's environment may not have it, nothing may be installed
there, and its fast tracer is compiled for one version of Python.
"""

from __future__ import annotations

import sys
from collections.abc import Generator
from types import FrameType
from typing import Any

import pytest
from lessonkit_results import ORDERS, clock, write
from lessonkit_values import PAUSES, described, is_projects

FIRST, SECONDS = ORDERS["trace"]
LINES_A_TEST = 50_000  # By then a test is going round a loop, and tracing would only slow it.
CALLS_A_TEST = 1_000
EXPLAINERS = ("_saferepr", "_call_reprcompare", "safe_repr")  # They word a failed assertion.
started: list[float] = []


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    started.append(clock())
    yield
    if clock() - started[0] > SECONDS and len(started) >= FIRST:
        item.session.shouldstop = "traced enough"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    earlier, tracer = sys.gettrace(), Tracer(item.nodeid, len(started) <= FIRST)
    sys.settrace(tracer.on_call)
    yield
    sys.settrace(earlier)
    tracer.report()


# A fixture runs the project's code too.
pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call


class Tracer:
    def __init__(self, test: str, with_values: bool) -> None:
        self.test, self.events, self.explaining = test, 0, False
        self.calls_to_describe = CALLS_A_TEST if with_values else 0
        self.lines: set[tuple[str, int]] = set()
        self.running: dict[FrameType, str] = {}
        self.calls: dict[tuple[str, int], str] = {}  # each function's last call, in words

    def on_call(self, frame: FrameType, event: str, value: object) -> Any:
        code = frame.f_code
        if self.explaining:  # A `__repr__` that runs only because the test failed is no cause.
            return None
        if not is_projects(code):
            self.explaining = code.co_name in EXPLAINERS
            return self.on_explanation if self.explaining else None
        if self.calls_to_describe and code.co_name.isidentifier() and not code.co_flags & PAUSES:
            self.calls_to_describe -= 1
            self.running[frame] = f"{code.co_name}({variables(frame, code.co_varnames)})"
        return self.on_line

    def on_explanation(self, frame: FrameType, event: str, value: object) -> Any:
        self.explaining = event != "return"
        return self.on_explanation

    def on_line(self, frame: FrameType, event: str, value: Any) -> Any:
        code = frame.f_code
        if event == "line":
            self.lines.add((code.co_filename, frame.f_lineno))
            self.events += 1
            if self.events == LINES_A_TEST:
                sys.settrace(None)
                self.report()  # The test may never return.
        elif frame in self.running and event == "return":
            call = self.running.pop(frame)
            self.calls[code.co_filename, code.co_firstlineno] = f"{call} returned {brief(value)}"
        elif frame in self.running and value[0] is not StopIteration:
            call, own = (
                self.running.pop(frame),
                variables(frame, code.co_varnames[code.co_argcount :]),
            )
            ending = f"met {value[0].__name__}" + f" with {own}" * bool(own)
            self.calls[code.co_filename, code.co_firstlineno] = f"{call} {ending}"
        return self.on_line

    def report(self) -> None:
        calls = [[*place, words] for place, words in self.calls.items()]
        write("traced", test=self.test, lines=list(self.lines), calls=calls)


def variables(frame: FrameType, names: tuple[str, ...]) -> str:
    known = [name for name in names if name in frame.f_locals and name not in ("self", "cls")]
    return ", ".join(f"{name}={brief(frame.f_locals[name])}" for name in known[:6])


def brief(value: object) -> str:
    return f"{described(value, with_attributes=False):.100}"
