"""What is at a path now, and how to put that back later: a file, a folder or a link."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import Base64Bytes

from lessonkit.paths import overwrite
from lessonkit.project.walking import CACHES, is_passed_over

ROOM = 50_000_000  # bytes of contents in one snapshot


class State(NamedTuple):
    mode: int  # as in `os.stat`. With no permissions in it, a file keeps those that it has.
    data: Base64Bytes | None  # a file's contents or a link's target. None if there is no copy.
    size: int = 0
    modified: int = 0  # in nanoseconds
    links: int = 1
    inode: int = 0  # A move keeps it.

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def is_file(self) -> bool:
        return self.kind == stat.S_IFREG

    @property
    def is_folder(self) -> bool:
        return self.kind == stat.S_IFDIR

    @property
    def is_sealed(self) -> bool:
        """Whether it is a folder that no snapshot looks into, such as `.git` or `node_modules`."""
        return self.is_folder and self.data is None


Changes = dict[str, tuple[State | None, State | None]]  # before and after. None is nothing there.


def state_of(file: Path) -> State | None:
    """None if nothing is there, or if the way there leads through a link."""
    return _state(file, ROOM) if os.path.realpath(file.parent) == str(file.parent) else None


def _state(file: Path, room: int) -> State | None:
    try:
        status = file.lstat()
    except OSError:
        return None
    data = b"" if stat.S_ISDIR(status.st_mode) else None
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            data = os.fsencode(os.readlink(file))  # noqa: PTH115  (Path would tidy it)
        elif stat.S_ISREG(status.st_mode) and status.st_size <= room:
            data = file.read_bytes()
    size, modified = status.st_size, status.st_mtime_ns
    return State(status.st_mode, data, size, modified, status.st_nlink, status.st_ino)


def snapshot(root: Path, *groups: Iterable[str]) -> dict[str, State]:
    """The paths as they are. The room goes to each group in turn, and to its small files first."""
    states, room = {}, ROOM
    for group in groups:
        found = {path: state for path in group if (state := _state(root / path, room=0))}
        for path, state in sorted(found.items(), key=lambda item: item[1].size):
            if state.is_file and state.size <= room:
                with suppress(OSError):
                    state, room = state._replace(data=(root / path).read_bytes()), room - state.size
            elif state.is_folder and is_passed_over(root / path):
                state = state._replace(data=None)
            states[path] = state
    return states


def same(one: State | None, other: State | None) -> bool:
    """Whether they hold the same. Where there is no copy to compare, the size and time decide."""
    if not (one and other):
        return one is other
    if one.is_sealed and other.is_sealed:
        return one.inode == other.inode
    if one.is_folder or other.is_folder:
        return one.kind == other.kind
    if one.data is None or other.data is None:
        return (one.kind, one.size, one.modified) == (other.kind, other.size, other.modified)
    return (one.kind, one.data) == (other.kind, other.data)


def restore(root: Path, changes: Changes) -> None:
    """Take each path from its first state to its second."""
    for path, (now, wanted) in sorted(changes.items(), reverse=True):  # a folder after its files
        if now and now.is_folder:
            if not (wanted and wanted.is_folder):
                for cache in CACHES:
                    shutil.rmtree(root / path / cache, ignore_errors=True)
                with suppress(OSError):  # A folder that holds anything else stays.
                    (root / path).rmdir()
        elif now and not (wanted and _is_same_file(now, wanted)):
            (root / path).unlink(missing_ok=True)
    for path, (_, wanted) in sorted(changes.items()):
        if wanted and wanted.data is not None:
            _make(root / path, wanted.mode, wanted.data)


def _is_same_file(now: State, wanted: State) -> bool:
    """If a hard link has taken a file's place, writing to it would change another file."""
    return now.is_file and wanted.is_file and (now.links == 1 or wanted.links > 1)


def _make(file: Path, mode: int, data: bytes) -> None:
    if file.resolve() != file:
        raise OSError(0, "it is now a link, or beyond one", str(file))
    file.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(mode):
        file.symlink_to(os.fsdecode(data))
        return
    if stat.S_ISDIR(mode):
        file.mkdir(exist_ok=True)
    else:
        overwrite(file, data)
    if stat.S_IMODE(mode) and mode != file.stat().st_mode:
        file.chmod(stat.S_IMODE(mode))
