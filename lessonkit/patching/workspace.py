"""A throwaway copy of a project, and the changes that have been made to it."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from typing import Self

from lessonkit.errors import LessonkitError
from lessonkit.patching.applying import apply_changes, store
from lessonkit.patching.diffs import file_diff
from lessonkit.process import scratch_folder
from lessonkit.project.repository import Repository

Changes = Mapping[str, bytes]  # a path inside the project, and the file's new bytes
MAX_FILES = 100_000
LARGE, ROOM_FOR_LARGE = 10_000_000, 2_000_000_000  # bytes in one file, and in all such files
LEFT_OUT = {
    *(".git", ".hg", ".svn", ".tox", ".nox", "node_modules", "__pycache__"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"),
}


class Workspace:
    """Use it in a `with` block, or call `close()`. Only `apply()` writes to the project."""

    def __init__(self, project: str | Path) -> None:
        self.project = Path(project).expanduser().resolve()
        if not self.project.is_dir():
            raise LessonkitError(f"{project} is not a folder.", "Name one with --project.")
        names = list(_walk(self.project))
        self._stack = ExitStack()
        scratch = self._stack.enter_context(scratch_folder())
        # pytest looks upwards for settings. This keeps it from finding a stranger's.
        (scratch / "pytest.ini").touch()
        self._repository = Repository.around(self.project)
        top = self._repository.top if self._repository else self.project
        self._inside = self.project.relative_to(top)
        self._git = scratch / (top.name or "project") / ".git"
        self.root = self._git.parent / self._inside
        self.root.mkdir(parents=True)
        self.changes: dict[str, bytes] = {}
        self.skipped = _too_large(self.project, names)
        self.skipped += [n for n in names if n not in self.skipped and not self._copy(n)]
        self._originals: dict[str, bytes | None] = {}
        if self._repository:
            self._repository.lend(self._git)
        self._stamps = self._take_stamps()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def original(self, path: str) -> bytes | None:
        """The file as it was when it was copied, or None if there was none."""
        if path not in self._originals:
            file = self.root / path
            self._originals[path] = file.read_bytes() if file.is_file() else None
        return self._originals[path]

    def left_out(self, path: str) -> bool:
        """Whether the path is in a part of the project that was not copied."""
        steps = [Path(path), *Path(path).parents[:-1]]
        return path in self.skipped or any(
            step.name in LEFT_OUT or _is_environment(self.project / step) for step in steps
        )

    def put(self, changes: Changes) -> None:
        """Make the copy differ from the project by exactly these changes."""
        wanted = {path: data for path, data in changes.items() if data != self.original(path)}
        for path in {*wanted, *self.changes}:
            data = wanted.get(path, self.original(path))
            store(self.root / path, data)
            self._stamps.pop(path, None)
            if data is not None:
                self._stamps[path] = _stamp(self.root / path)
                self._stamps |= {folder.as_posix(): (0, 0) for folder in Path(path).parents[:-1]}
        self.changes = wanted

    def touched(self) -> list[str]:
        """The paths that a test run has made, changed or removed in the copy."""
        now = self._take_stamps()
        return sorted(p for p in {*now, *self._stamps} if now.get(p) != self._stamps.get(p))

    def tidy(self) -> list[str]:
        """Undo what a test run did to the copy. Returns the paths that it had touched."""
        touched = self.touched()
        for path in touched:
            if path == ".git" and self._repository:
                self._repository.lend(self._git)
                continue
            _remove(self.root / path)
            if path in self.changes or self._originals.get(path) is not None:
                store(self.root / path, self.changes.get(path, self.original(path)))
            elif path in self._stamps:
                self._copy(path)
        if touched:
            self._stamps = self._take_stamps()
        return touched

    def diff(self) -> str:
        changes = sorted(self.changes.items())
        return "".join(file_diff(p, self.original(p), new, self._inside) for p, new in changes)

    def apply(self) -> None:
        """Write all the changes to the project, or none."""
        apply_changes(self.project, {p: (self.original(p), new) for p, new in self.changes.items()})

    def _copy(self, name: str) -> bool:
        source, copy = self.project / name, self.root / name
        try:
            if _is_link(source):
                target = Path(os.path.realpath(source))
                if target.is_relative_to(self.project):
                    target = self.root / target.relative_to(self.project)
                copy.symlink_to(target, source.is_dir())
            elif source.is_dir():
                copy.mkdir()
            elif source.is_file():
                shutil.copy2(source, copy)
            else:
                return False
        except OSError:
            return False
        return True

    def _take_stamps(self) -> dict[str, tuple[int, int]]:
        stamps = {name: _stamp(self.root / name) for name in _walk(self.root, everything=True)}
        if self._repository:  # One stamp for it all. Even `git status` rewrites the index.
            files = [name for name in _walk(self._git, everything=True) if name != "index"]
            stamps = {name: stamp for name, stamp in stamps.items() if not name.startswith(".git/")}
            stamps[".git"] = len(files), sum(_stamp(self._git / name)[1] for name in files)
        return stamps


def _walk(root: Path, everything: bool = False) -> Iterator[str]:
    """Folders come before their files. Links are listed and not followed."""
    count = 0
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        if not everything:
            folders[:] = [f for f in folders if f not in LEFT_OUT and not _is_environment(here / f)]
            files = [name for name in files if name not in LEFT_OUT]
        count += len(files)
        if count > MAX_FILES and not everything:
            raise LessonkitError(
                f"{root} holds more than {MAX_FILES:,} files.",
                "Name a smaller folder with --project.",
            )
        prefix = "" if here == root else f"{here.relative_to(root).as_posix()}/"
        yield from (prefix + name for name in [*folders, *files])
        folders[:] = [name for name in folders if not _is_link(here / name)]


def _too_large(root: Path, names: list[str]) -> list[str]:
    """The largest files, for which the copy has no room."""
    sizes = sorted((size, name) for name in names if (size := _stamp(root / name)[0]) > LARGE)
    totals = accumulate(size for size, _ in sizes)
    return [name for (_, name), total in zip(sizes, totals, strict=True) if total > ROOM_FOR_LARGE]


def _is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def _is_link(path: Path) -> bool:
    """A Windows junction is no symlink to Python, but it resolves to another place."""
    return path.is_symlink() or (path.is_dir() and path.resolve() != path)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return (0, 0) if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        path.unlink()
