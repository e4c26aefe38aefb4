"""Try a function's new code on a few tests in milliseconds, without starting pytest again.

This only sorts out candidates. What ran while the modules were imported is not run again, so a
verdict always comes from a new process.
"""

import json
import os
import select
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from lessonkit.process import scratch_folder, started, supervise
from lessonkit.testing.results import Results, read_log
from lessonkit.testing.runner import pytest_command

NO_SWAP = 3  # a fork's exit status


class Swap(NamedTuple):
    path: str
    line: int  # where the function starts, with its decorators
    owner: str  # its class
    text: str


class WarmTests:
    """A pytest that has collected the tests, and waits. `warm_tests` makes one."""

    def __init__(self, process: subprocess.Popen[bytes], log: IO[bytes], root: Path) -> None:
        assert process.stdin and process.stdout
        self._requests, self._answers, self._log, self._root = (
            process.stdin,
            process.stdout,
            log,
            root,
        )

    def run(
        self,
        swaps: Sequence[Swap],
        tests: Sequence[str],
        seconds: float,
        stop_at_failure: bool = False,
    ) -> Results | None:
        """The tests' results with these functions swapped. None if it takes a new process."""
        request = {"swaps": [swap._asdict() for swap in swaps], "tests": tests}
        line, began = json.dumps(request | {"stop_at_failure": stop_at_failure}), time.time()
        self._log.read()
        try:
            self._requests.write(f"{line}\n".encode())
            limit = supervise(int(self._answers.readline()), self.has_answered, seconds)
            if int(self._answers.readline()) == NO_SWAP:
                return None
        except (OSError, ValueError):
            # Ask it no more: a status left unread would be taken for the next process to kill.
            self._requests.close()
            return None
        results = read_log(self._log.read(), self._root, limit, time.time())
        results.seconds = time.time() - began
        return results

    def has_answered(self, within: float) -> bool:
        return bool(select.select([self._answers], [], [], within)[0])

    def is_ready(self, within: float) -> bool:
        """Not if something else printed first: every answer would then be read a line late."""
        return self.has_answered(within) and self._answers.readline() == b"ready\n"


@contextmanager
def warm_tests(
    root: Path, targets: Sequence[str], python: Path, original: Path, seconds: float
) -> Iterator[WarmTests | None]:
    """None where there is no fork, as on Windows, or if collecting takes over `seconds`."""
    if not hasattr(os, "fork"):
        yield None
        return
    with scratch_folder() as scratch:
        command, env = pytest_command(
            root,
            scratch,
            python,
            targets,
            ["warm"],
            deadline=time.time() + 1e6,
            only=None,
            skip=[],
            original=original,
        )
        with (
            started(
                command, root, env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as process,
            (scratch / "log").open("rb") as log,
        ):
            warm = WarmTests(process, log, root)
            yield warm if warm.is_ready(seconds) else None
