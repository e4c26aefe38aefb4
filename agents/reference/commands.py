"""Lesson 13: run a command. Until lesson 17 confines it, it can do whatever you can."""

import os
import signal
import subprocess
import threading
from collections import deque
from contextlib import suppress
from subprocess import DEVNULL, PIPE, STDOUT

from .tools import tool


def start(command):
    """A running command, in a group of its own, with no input and all its output on one pipe."""
    pipes = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT}
    return subprocess.Popen(command, shell=True, errors="replace", start_new_session=True, **pipes)


def kill(process):
    """End a command, and all that it started."""
    if os.name == "nt":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


def run_command(command: str, seconds: int = 60) -> str:
    """Run a shell command in the project's folder."""
    process = start(command)
    timer = threading.Timer(int(seconds), kill, [process])
    try:
        timer.start()
        output = "".join(deque(process.stdout, maxlen=30))
        status = process.wait()
    finally:  # After Ctrl-C too.
        timer.cancel()
        kill(process)
    verdict = "It succeeded." if status == 0 else "It failed, or ran out of time."
    return f"{verdict}\n{output}[exit status {status}]"


TOOLS = [tool(run_command, risky=True)]
