"""Other processes: an MCP server with a time limit, and a function's way into a sandbox."""

import os
import pickle
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from lessonkit.course.safety import private_paths
from lessonkit.errors import LessonkitError
from lessonkit.process import family_of, kill_tree

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt")
# What the sandbox runs: a new Python, which is handed a function and prints what it returns.
CHILD = "import pickle, sys; sys.path += sys.argv[1:]; print(pickle.load(sys.stdin.buffer)())"


def start_server(command: str) -> subprocess.Popen[bytes]:
    """A running program, with a pipe to its input and one from its output."""
    words = shlex.split(command.replace("\\", "/"))  # Windows takes either kind of slash.
    words[0] = shutil.which(words[0]) or words[0]  # On Windows, `npx` is really npx.cmd.
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@contextmanager
def time_limit(server: subprocess.Popen[bytes], seconds: float) -> Iterator[None]:
    """If the block takes longer, the MCP server is ended, and a LessonkitError says so."""
    is_late = threading.Event()

    def end() -> None:
        is_late.set()
        kill_tree(server.pid, family_of(server.pid))

    timer = threading.Timer(seconds, end)
    try:
        timer.start()
        yield
    finally:
        timer.cancel()
        if is_late.is_set():
            cause = f"The MCP server gave no answer in {seconds} seconds, so it was ended."
            raise LessonkitError(cause, "If it needs longer, raise SECONDS in mcp.py.")


def readable_for(project: Path, agent: Path) -> list[Path]:
    """The system, the agent, its Python and the project's, and the project's history."""
    own = [path for path in (project / ".git", project / ".venv") if not path.is_symlink()]
    base = (project / ".venv/bin/python").resolve().parent.parent
    pythons = [sys.prefix, sys.base_prefix, *(base for _ in base.glob("lib/python3*/os.py"))]
    return [*(Path(str(each)) for each in [*SYSTEM, *pythons]), agent, *own]


def call_inside(
    walls: Sequence[str | Path],
    function: Callable[[], object],
    agent: Path,
    env: Mapping[str, str],
    is_secret: Callable[[Path], bool],
) -> str:
    """What a function returns, as text, behind bubblewrap's `walls`. Secret files are shut."""
    command = list(walls)
    with private_paths(Path.cwd(), is_secret) as private:
        for path in private:
            if path.is_dir():
                command += ["--tmpfs", path, "--remount-ro", path]
            else:
                command += ["--ro-bind", os.devnull, path]
        command += [sys.executable, "-I", "-B", "-X", "utf8", "-c", CHILD, agent.parent]
        done = subprocess.run(command, input=pickle.dumps(function), env=env, capture_output=True)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace")[-300:])
    return done.stdout.decode(errors="replace").rstrip()
