"""What the project's files hold, and a safe way to take a change back for a moment."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lessonkit.actions import new_tests
from lessonkit.codemap.map import MAX_BYTES, CodeMap
from lessonkit.codemap.roles import role_of
from lessonkit.course.safety import is_private, write_safely
from lessonkit.patching.definitions import changed_in
from lessonkit.patching.patch import Patch
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.syntax import what_runs
from lessonkit.project.text import text_of
from lessonkit.project.walking import walk_where

# From a path to its bytes. Of a large file it has only the size and the time.
Snapshot = dict[str, bytes | tuple[int, int]]


def snapshot() -> Snapshot:
    """What each file below the current folder holds, but for private files and links."""
    found: Snapshot = {}
    for path in walk_where(root := Path.cwd(), lambda folder: not is_private(root, folder)):
        if (file := Path(path)).is_file() and not file.is_symlink() and not is_private(root, path):
            try:
                size, time = file.stat().st_size, file.stat().st_mtime_ns
                found[path] = file.read_bytes() if size <= MAX_BYTES else (size, time)
            except OSError:  # We may not read it, or another program has just removed it.
                continue
    return found


@contextmanager
def taken_back(before: Snapshot, paths: Iterable[str]) -> Iterator[None]:
    """Inside the block, these files are as they were in `before`. Afterwards they are as now.

    That holds after Ctrl-C or a closed terminal too. A file that somebody saves meanwhile is kept.
    """
    with ExitStack() as undo:
        for name in ("SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: sys.exit(1)))
        for path in paths:
            old, file = before.get(path), Path(path)
            if not isinstance(old, tuple) and file.resolve() == Path.cwd() / path:
                now, mode = _bytes_in(file), file.stat().st_mode if file.exists() else 0
                undo.callback(_swap, file, old, now, mode)
                _swap(file, now, old)
        yield


def _bytes_in(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _swap(file: Path, expected: bytes | None, wanted: bytes | None, mode: int = 0) -> None:
    """None stands for no file. `mode` is for one that has to be made again."""
    if _bytes_in(file) != expected or expected == wanted:
        return
    if wanted is None:
        file.unlink()
        return
    write_safely(file, wanted)
    if mode and expected is None:
        file.chmod(mode)


def file_for_a_test(before: Snapshot, changed: Iterable[str]) -> str:
    """The file for a test of this change, which may be new. It is "" if no test could tell.

    None can if only docs, tests, comments or type hints have changed.
    """
    for path in changed:
        old, new = before.get(path), _bytes_in(Path(path))
        if isinstance(old, tuple) or not new or role_of(path) != "code" or not language_of(path):
            continue
        was, now = (text_of(data or b"") or "" for data in (old, new))
        if now and (language_of(path) is not PYTHON or what_runs(was) != what_runs(now)):
            subject = changed_in(Patch({path: (old, new)}))[0]
            return new_tests.test_file_for(CodeMap(Sandbox(Path.cwd())), subject)
    return ""
