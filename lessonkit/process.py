"""Run a command that may hang, flood or leave children behind."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil

from lessonkit.stopping import check_stop

OUTPUT_LIMIT = 1_000_000
# Its input ends when lessonkit does, however that comes about.
CLEANER = """import sys, time
sys.stdin.read()
killed_at = time.time()
from lessonkit.process import clean_up
clean_up(*sys.argv[1:], killed_at)"""


class Finished(NamedTuple):
    output: bytes  # only its end, after a flood
    limit: str | None  # "time" or "memory", if one of them ended the command
    status: int


def run_limited(
    command: Sequence[str], folder: Path, env: Mapping[str, str], seconds: float
) -> Finished:
    """What the command printed and how it ended. None of its children outlives it."""
    output = bytearray()
    with started(command, folder, env, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT) as child:
        reader = threading.Thread(target=_keep_end, args=(child.stdout, output), daemon=True)
        reader.start()
        limit = supervise(child.pid, lambda wait: _has_ended(child, wait), seconds)
    reader.join(1)
    return Finished(bytes(output), limit, child.returncode)


@contextmanager
def started(
    command: Sequence[str], folder: Path, env: Mapping[str, str], **pipes: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A process with its output on a pipe. It and its children end when the block does.

    It has no terminal, so a program that wants to ask for something fails and does not wait.
    """
    child = subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        bufsize=0,
        stdout=subprocess.PIPE,
        start_new_session=True,
        **pipes,
    )
    try:
        with in_case_we_are_killed("process", str(child.pid)):
            yield child
    finally:
        kill_tree(child.pid, family_of(child.pid) if child.poll() is None else [])
        child.wait()


def supervise(pid: int, has_ended: Callable[[float], bool], seconds: float) -> str | None:
    """The limit that a process met: "time", "memory" or None. Its whole tree is then ended."""
    deadline, half_the_memory = time.monotonic() + seconds, psutil.virtual_memory().total / 2
    family: set[psutil.Process] = set()
    try:
        while not has_ended(0.2):
            living = family_of(pid)
            family.update(living)  # Once a parent is gone, nothing leads to its children.
            check_stop()
            if time.monotonic() > deadline:
                return "time"
            with suppress(psutil.Error):
                if any(member.memory_info().rss > half_the_memory for member in living):
                    return "memory"
        return None
    except BaseException:
        family.update(family_of(pid))
        raise
    finally:
        kill_tree(pid, family)


def family_of(pid: int) -> list[psutil.Process]:
    """A process and its descendants, as they are now. Empty if it has gone."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


def kill_tree(pid: int, family: Iterable[psutil.Process]) -> None:
    """End the process group that `pid` leads, and its `family`: some may have left the group."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    for member in family:
        with suppress(psutil.Error):
            member.kill()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed even if lessonkit is killed."""
    folder = tempfile.TemporaryDirectory(prefix="lessonkit-", ignore_cleanup_errors=True)
    with in_case_we_are_killed("folder", folder.name), folder:
        yield Path(folder.name).resolve()


def clean_up(kind: str, name: str, killed_at: float) -> None:
    """What the cleaner does after lessonkit was killed."""
    if kind == "process":
        kill_tree(int(name), family_of(int(name)))
    elif kind == "touch":
        os.utime(name, (killed_at, killed_at))
    else:
        for _ in range(3):  # A test may still be writing there, until its own cleaner ends it.
            shutil.rmtree(name, ignore_errors=True)
            time.sleep(0.5)


@contextmanager
def in_case_we_are_killed(kind: str, name: str) -> Iterator[None]:
    """No `finally` runs after `kill -9`, so a small process stands by in a session of its own."""
    with subprocess.Popen(
        [sys.executable, "-S", "-P", "-c", CLEANER, kind, name],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as cleaner:
        try:
            yield
        finally:
            cleaner.kill()


def _has_ended(child: subprocess.Popen[bytes], wait: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(wait)
    return child.returncode is not None


def _keep_end(pipe: IO[bytes], output: bytearray) -> None:
    with pipe:
        while chunk := pipe.read(65_536):
            output += chunk
            del output[:-OUTPUT_LIMIT]
