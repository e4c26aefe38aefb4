"""What a test run showed, test by test. Nothing here reads pytest's printed words."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from lessonkit.confine.programs import Programs
from lessonkit.project.walking import is_left_out

Place = tuple[str, int]  # a path inside the project, and a line
EVERYTHING = "."  # stands for all tests, when pytest didn't get as far as listing them
ENDINGS = {
    "time": "did not finish in time",
    "memory": "used more than half of this machine's memory",
    "early": "stopped before the end",
}


class Repeat(NamedTuple):
    """A test's call of the project, made again after the test."""

    call: str
    gave: str
    tested: str  # the call as the test made it, where `call` may have one argument changed


@dataclass
class Outcome:
    status: str = "not run"  # or "passed", "failed" (an error too), "skipped" (an xfail too)
    message: str = ""
    frames: list[Place] = field(default_factory=list)  # the traceback, innermost last
    lines: set[Place] = field(default_factory=set)  # what it ran, when traced
    calls: dict[Place, str] = field(default_factory=dict)  # each function's last call, in words
    causes: str = ""  # the errors that led to the one in `message`
    wanted: set[tuple[str, str]] = field(default_factory=set)  # when watched: ("path", "/a/b")
    repeats: list[Repeat] = field(default_factory=list)  # with `neighbours`


@dataclass
class Results:
    """`tests` is keyed by pytest's ids. A file that didn't import is one failed entry."""

    tests: dict[str, Outcome] = field(default_factory=dict)
    ended: str | None = "early"  # a key of ENDINGS, or None for a run that came to its end
    unfinished: str | None = None  # the test that was running then
    output: str = ""
    seconds: float = 0.0
    in_tests: float = 0.0  # those of the seconds that came after start-up and collection
    hung_for: float = 0.0  # seconds; 0 if the run was merely slow, with no one test to blame
    test_files: set[str] = field(default_factory=set)  # with conftests and other plugins
    modules: set[str] = field(default_factory=set)  # the top-level names that were imported
    programs: Programs = field(default_factory=Programs)  # under the guard: started, and refused

    def named(self, status: str) -> list[str]:
        return [name for name, outcome in self.tests.items() if outcome.status == status]

    @property
    def failed(self) -> list[str]:
        return self.named("failed")

    @property
    def passed(self) -> list[str]:
        return self.named("passed")

    def summary(self) -> str:
        statuses = ("failed", "passed", "skipped", "not run")
        counts = [f"{len(self.named(s))} {s}" for s in statuses if self.named(s)]
        ending = f"; the run {ENDINGS[self.ended]}" if self.ended else ""
        return (", ".join(counts) or "no tests") + ending

    def mask(self, masked: Callable[[str], str]) -> None:
        """Pass all that the tests said through `masked`."""
        self.output = masked(self.output)
        self.programs.refused = {masked(c): p for c, p in self.programs.refused.items()}
        for outcome in self.tests.values():
            outcome.message = outcome.message and masked(outcome.message)
            outcome.calls = {place: masked(words) for place, words in outcome.calls.items()}

    def ending(self, name: str) -> tuple[object, ...]:
        """How a test ended, in a form that is equal for two runs that went the same way."""
        outcome = self.tests.get(name, Outcome())
        where = outcome.frames[:1] if name != self.unfinished else []
        error = re.findall(r"(?m)^[\w.]+(?=:|$)", outcome.message)[:1]
        return outcome.status, error, where

    def without(self, names: Collection[str]) -> Self:
        """The results, less these tests and the tests in these files."""
        kept = {n: o for n, o in self.tests.items() if n not in names}
        return replace(self, tests={n: o for n, o in kept.items() if file_of(n) not in names})

    def only(self, names: Collection[str]) -> Self:
        return replace(self, tests={name: self.tests[name] for name in names if name in self.tests})

    def with_ids_of(self, earlier: "Results") -> Self:
        """The results, with each new case of a test function in the place of one that is gone.

        A case's id may be random, or come from the code that a patch has changed.
        """
        gone: dict[str, list[str]] = {}
        for name in earlier.tests:
            if name not in self.tests:
                gone.setdefault(function_of(name), []).append(name)
        ids = {}
        for name in self.tests:
            if name not in earlier.tests and (places := gone.get(function_of(name))):
                ids[name] = places.pop(0)
        tests = {ids.get(name, name): outcome for name, outcome in self.tests.items()}
        return replace(
            self, tests=tests, unfinished=ids.get(self.unfinished or "", self.unfinished)
        )


def file_of(test: str) -> str:
    return test.partition("::")[0]


def function_of(test: str) -> str:
    """A test's id without its case: `test_a.py::test_b` for `test_a.py::test_b[1-2]`."""
    file, colons, name = test.partition("::")
    return file + colons + name.partition("[")[0]


def read_log(log: bytes, root: Path, limit: str | None, now: float) -> Results:
    """Put the plugins' events together. `limit` is the one that ended the process, if any."""

    @cache
    def inside(file: str) -> str | None:
        path = root / file
        # An environment may be inside the project, and what is installed there is no part of it.
        found = path.is_relative_to(root) and file[:1] != "<" and not is_left_out(root, path)
        return path.relative_to(root).as_posix() if found else None

    def places(pairs: Iterable[Place]) -> list[Place]:
        return [(path, line) for file, line in pairs if (path := inside(file)) and line]

    results, hanging, starts = Results(), [], list[float]()
    wanted: dict[str, set[tuple[str, str]]] = {}
    for line in log.splitlines():
        event: Any = None  # A kill may cut the last line short.
        with suppress(ValueError):
            event = json.loads(line)
        match event:
            case {"event": "collected", "tests": tests, "files": files, "modules": modules}:
                results.tests = {name: Outcome() for name in tests} | results.tests
                results.test_files = {path for path in map(inside, files) if path}
                results.modules, results.unfinished, starts = set(modules), None, []
            case {"event": "running", "test": test, "time": started}:
                results.unfinished = test
                starts.append(started)
            case {"event": "result", "test": test, "status": status}:
                outcome = results.tests.setdefault(test, Outcome())
                # Set-up, teardown and each subtest report apart: one failure settles it.
                if outcome.status != "failed":
                    outcome.status = status
            case {"event": "error", "test": test, "message": message, "frames": frames}:
                outcome = results.tests.setdefault(test, Outcome())
                if not outcome.message:
                    outcome.message, outcome.frames = message, places(frames)
                    outcome.causes = event.get("causes", "")
            case {"event": "wanted", "test": test, "kind": kind, "what": what}:
                wanted.setdefault(test, set()).add((kind, what))
            case {"event": "traced", "test": test, "lines": lines, "calls": calls}:
                outcome = results.tests.setdefault(test, Outcome())
                outcome.lines.update(places(lines))
                outcome.calls |= {at: words for f, n, words in calls for at in places([(f, n)])}
            case {"event": "called", "test": test, "call": call, "gave": gave, "tested": tested}:
                results.tests.setdefault(test, Outcome()).repeats.append(Repeat(call, gave, tested))
            case {"event": "hanging", "frames": frames}:
                hanging = places(frames)
            case {"event": "finished", "status": 0 | 1 | 5}:
                results.ended = None
    for name in results.failed + results.named("skipped") if wanted else []:
        results.tests[name].wanted = wanted.get(name, set()) | wanted.get(EVERYTHING, set())
    results.in_tests = starts[-1] - starts[0] if starts else 0.0
    if results.ended and limit:
        results.ended = limit
        if starts and now - starts[-1] >= results.in_tests:
            results.hung_for = now - starts[-1]
    if results.unfinished is not None:
        outcome = results.tests.setdefault(results.unfinished, Outcome())
        results.ended = results.ended or "early"
        if outcome.status != "failed":
            outcome.status, outcome.frames = "failed", hanging
            outcome.message = f"It {ENDINGS[results.ended]}."
    return results
