"""What the project's files hold, and a safe way to take a change back for a moment."""

import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lessonkit.actions import new_tests
from lessonkit.codemap.map import MAX_BYTES, CodeMap
from lessonkit.codemap.roles import role_of
from lessonkit.course.borrowed.terminal import note
from lessonkit.course.safety import is_private
from lessonkit.patching.definitions import changed_in
from lessonkit.patching.patch import Patch
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.syntax import what_runs
from lessonkit.project.text import text_of
from lessonkit.project.walking import walk_where

# From a path to its bytes. Of a large file it has only the size and the time.
Snapshot = dict[str, bytes | tuple[int, int]]
ASIDE = ".my-agent-aside-"  # The start of the name of `taken_back`'s folder.


def snapshot() -> Snapshot:
    """What each file below the current folder holds, but for private files and links."""
    found: Snapshot = {}
    for path in walk_where(root := Path.cwd(), lambda folder: not is_private(root, folder)):
        if path.startswith(ASIDE):
            continue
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

    No file is written over. Each is moved to a hidden folder in the project, and then moved back.
    It stays in that folder after a hard kill, or if somebody saves another version meanwhile.
    """
    with ExitStack() as undo:
        for name in ("SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: sys.exit(1)))
        aside = Path(tempfile.mkdtemp(prefix=ASIDE, dir=Path.cwd()))
        undo.callback(_tidy, aside)
        for path in paths:
            old, file = before.get(path), Path(path)
            if isinstance(old, tuple) or file.is_dir() or file.resolve() != Path.cwd() / path:
                continue
            kept, spare = aside / "with-the-change" / path, aside / "without" / path
            for each in (file, kept, spare):
                each.parent.mkdir(parents=True, exist_ok=True)
            if old is not None:
                spare.write_bytes(old)
                if file.exists():
                    shutil.copymode(file, spare)
            undo.callback(_put_back, file, kept, spare, old)
            if file.exists():
                file.rename(kept)
            _move(spare, file)
        yield


def _put_back(file: Path, kept: Path, spare: Path, old: bytes | None) -> None:
    """Move `kept` back, unless `file` is no longer the `old` version that stood in for it."""
    if spare.exists():  # We were stopped before it could stand in.
        spare.unlink()
    elif file.exists():
        file.rename(spare)  # First, so that a save can't come between the look and the removal.
        if spare.read_bytes() in (old, _bytes_in(kept)):
            spare.unlink()
        else:
            _move(spare, file)
    _move(kept, file)


def _move(source: Path, target: Path) -> None:
    """Move a file, if it is there and nothing is at `target`."""
    try:
        os.link(source, target)  # Unlike a rename, this never replaces a file.
    except OSError:
        if source.exists() and not target.exists():  # Some disks have no links.
            source.rename(target)
    else:
        source.unlink()


def _tidy(aside: Path) -> None:
    if any(path.is_file() for path in aside.rglob("*")):
        tell_of_files_set_aside()
    else:
        shutil.rmtree(aside)


def tell_of_files_set_aside() -> None:
    """Name each file that `taken_back` could not move back, in this run or in an earlier one."""
    for file in sorted(Path().glob(f"{ASIDE}*/**/*")):
        if file.is_file():
            path = Path(*file.parts[2:])
            note(f"! Another version of {path} is in {file}. Move it back, or delete it.")


def _bytes_in(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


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
