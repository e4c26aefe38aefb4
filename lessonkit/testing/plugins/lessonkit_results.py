"""A pytest plugin that writes down each test's result, one JSON object a line.

The plugins in this folder run in the project's own Python, which may be older than lessonkit's
and has only pytest. They write as they go, so a crash loses nothing that came before it.
"""

from __future__ import annotations

import _thread
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

# Tests may replace `open` or the clock, so take hold of them first.
ORDERS = json.loads(Path(os.environ["LESSONKIT_ORDERS"]).read_text(encoding="utf-8"))
LOG = Path(ORDERS["log"]).open("ab", buffering=0)  # noqa: SIM115
clock, sleep, dumps = time.time, time.sleep, json.dumps
# Whatever the project's `addopts` say, every test runs, once, in this process, and none waits.
SWITCHES = ("stepwise", "stepwise_skip", "stepwise_reset", "lf", "looponfail", "usepdb", "trace")
EVERY_TEST = dict(dict.fromkeys(SWITCHES, False), maxfail=0, numprocesses=0, dist="no")


def write(event: str, **fields: object) -> None:
    LOG.write(dumps({"event": event, "time": clock(), **fields}).encode() + b"\n")


def function_of(test: str) -> str:
    file, colons, name = test.partition("::")
    return file + colons + name.partition("[")[0]


def frames_of(error: BaseException) -> list[tuple[str, int]]:
    frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno or 1))
    return frames[-100:]


def causes(error: BaseException | None) -> str:
    """The system's errors that were turned into this one, such as a refused connection."""
    found = []
    for _ in range(10):
        error = error and (error.__cause__ or error.__context__)
        found += [str(error)[:500]] if isinstance(error, OSError) else []
    return "\n".join(found)


def write_error(test: str, error: BaseException) -> None:
    # pytest wraps what a test file or a conftest.py raised while it was imported.
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error
    if isinstance(error, pytest.FixtureLookupError):
        message = f"fixture {error.argname!r} not found"
    else:
        message = "".join(traceback.format_exception_only(type(error), error)).strip()
    write("error", test=test, message=message[:2000], frames=frames_of(error), causes=causes(error))


def watch_the_clock(seconds: float) -> None:
    """Say where a hanging test is, just before lessonkit ends it."""
    sleep(max(seconds - 1, seconds / 2))
    stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
    write("hanging", frames=[(f.f_code.co_filename, line) for f, line in stack][100::-1])


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    write("running", test=".")
    # Not a `threading.Thread`: some suites check that no thread of that kind is left over.
    _thread.start_new_thread(watch_the_clock, (ORDERS["deadline"] - clock(),))
    outcome = yield
    if outcome.excinfo and not isinstance(outcome.excinfo[1], pytest.UsageError):
        write_error(".", outcome.excinfo[1])
        write("result", test=".", status="failed")
    write("running", test=None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    write("running", test=".")


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    vars(config.option).update(EVERY_TEST)
    yield


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if item.nodeid not in ORDERS["skip"]]
    if ORDERS["only"] is not None:
        by_name: dict[str, list[pytest.Item]] = {}
        for item in items:  # A function's name stands for all its cases.
            for name in {item.nodeid, function_of(item.nodeid)}:
                by_name.setdefault(name, []).append(item)
        items[:] = dict.fromkeys(i for name in ORDERS["only"] for i in by_name.get(name, []))


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        write("result", test=report.nodeid or ".", status=report.outcome)


def pytest_collection_finish(session: Any) -> None:
    plugins = session.config.pluginmanager.get_plugins()
    holders = [item.module for item in session.items if isinstance(item, pytest.Function)]
    files = {getattr(module, "__file__", None) for module in [*plugins, *holders]}
    write(
        "collected",
        tests=[item.nodeid for item in session.items],
        files=[file for file in files if isinstance(file, str)],
        modules=[name for name in list(sys.modules) if "." not in name],
    )


def pytest_runtest_logstart(nodeid: str) -> None:
    write("running", test=nodeid)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed or report.skipped or (report.passed and report.when == "call"):
        write("result", test=report.nodeid, status=report.outcome)


def pytest_runtest_logfinish() -> None:
    write("running", test=None)


def pytest_exception_interact(node: Any, call: Any) -> None:
    write_error(node.nodeid or ".", call.excinfo.value)


def pytest_sessionfinish(exitstatus: int) -> None:
    write("finished", status=int(exitstatus))
