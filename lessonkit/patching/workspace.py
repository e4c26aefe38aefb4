"""A throwaway copy of a project, and the changes that have been made to it."""

import os
import shutil
import stat
import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from itertools import accumulate, count, islice
from pathlib import Path
from typing import Self

from lessonkit.confine import Confinement, Runner
from lessonkit.confine.policy import Access
from lessonkit.confine.variables import link
from lessonkit.errors import LessonkitError
from lessonkit.patching.patch import Patch
from lessonkit.paths import write_whole
from lessonkit.process import scratch_folder
from lessonkit.project.ignoring import Ignored, with_its_folders
from lessonkit.project.private import PrivateData
from lessonkit.project.repository import Repository
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.secrets import secrets_in
from lessonkit.project.walking import MAX_FILES, is_left_out, is_link, walk, walk_where
from lessonkit.testing.environment import Python, find_environment

Changes = Mapping[str, bytes]  # a path inside the project, and the file's new bytes
LARGE, ROOM_FOR_LARGE = 10_000_000, 2_000_000_000  # bytes in one file, and in all such files


class Workspace:
    """Use it in a `with` block, or call `close()`. Nothing here writes to the project.

    The project's secrets and ignored data are not copied, unless `confinement` allows them.
    An ignored file is also copied if the user's `task` names it.
    """

    def __init__(
        self,
        project: str | Path,
        python: Python = None,
        confinement: Confinement | None = None,
        task: str = "",
    ) -> None:
        self.project = Path(project).expanduser().resolve()
        if not self.project.is_dir():
            raise LessonkitError(f"{project} is not a folder.", "Name one with --project.")
        self.confinement = confinement or Confinement()
        self._private = self.confinement.private or PrivateData(Sandbox(self.project))
        self._private.before_command()
        self._private.sandbox.admit_named_in(task)
        self._opened = self._opened_data()
        found = walk_where(self.project, lambda folder: not self._is_private(folder))
        names = [name.removesuffix("/") for name in islice(found, MAX_FILES + 1)]
        if len(names) > MAX_FILES:
            cure = "Name a smaller folder with --project."
            raise LessonkitError(f"{self.project} holds more than {MAX_FILES:,} files.", cure)
        self.environment = find_environment(self.project, python)
        self._stack, self._repository = ExitStack(), Repository.around(self.project)
        self._scratch = self._stack.enter_context(scratch_folder())
        self.root, self._git, self._inside = self._lay_out()
        self.changes: dict[str, bytes] = {}
        self._originals: dict[str, bytes | None] = {}
        self._clock = count(int(time.time()) + 1)
        self._secrets = secrets_in(self.project)
        self._withheld = {
            name
            for name in self._secrets.files
            if not self.confinement.allows(self.project / name, self.project)
        }
        # A private folder is there, but empty, so that a test can still write its results in it.
        empty = [name for name in names if self._is_empty_in_copy(name)]
        names = sorted([*empty, *(name for name in names if not self._is_withheld(name))])
        self.skipped = _too_large(self.project, names)
        self.skipped += [n for n in names if n not in self.skipped and not self._copy(n)]
        self._link_what_is_allowed()
        if self._repository:
            self._repository.lend(self._git)
        self._stamps = self._take_stamps()

    @cached_property
    def runner(self) -> Runner:
        """What runs commands in the copy, confined to it."""
        python, paths = self.environment.python, {self._git: Access.WRITE}
        paths = {self._scratch: Access.READ} | (paths if self._repository else {})
        return Runner(
            self.project, python, self.confinement, self.root, self._secrets, paths, self._private
        )

    @cached_property
    def sandbox(self) -> Sandbox:
        """The copy as a model may see it. The project's own rules say what git ignores."""
        sandbox = Sandbox(self.root)
        sandbox.ignored = Ignored(self.project)
        sandbox.named = set(self._private.sandbox.named)
        return sandbox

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
        not_walked = is_left_out(self.project, self.project / path)
        return not_walked or path in self.skipped or self._is_withheld(path)

    @property
    def patch(self) -> Patch:
        """How the copy differs from the project."""
        return Patch({path: (self.original(path), new) for path, new in self.changes.items()})

    def use(self, patch: Patch) -> None:
        """Make the copy differ from the project by exactly this patch, which deletes no file."""
        self.put({path: new for path, (_, new) in patch.files.items() if new is not None})

    def put(self, changes: Changes) -> None:
        """Make the copy differ from the project by exactly these files."""
        wanted = {path: data for path, data in changes.items() if data != self.original(path)}
        for path in {*wanted, *self.changes}:
            data = wanted.get(path, self.original(path))
            self._store(path, data)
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
                _remove(self._git)
                self._repository.lend(self._git)
                continue
            _remove(self.root / path)
            if path in self.changes or self._originals.get(path) is not None:
                self._store(path, self.changes.get(path, self.original(path)))
            elif path in self._stamps:
                self._copy(path)
        if touched:
            self._link_what_is_allowed()
            self._stamps = self._take_stamps()
        return touched

    def diff(self) -> str:
        return self.patch.git_diff(self._inside)

    def _lay_out(self) -> tuple[Path, Path, Path]:
        """The copy's folder, its .git, and its place in the repository.

        As much of the folders above is mirrored as it takes for `../data` to be an allowed path.
        """
        top = self._repository.top if self._repository else self.project
        near = [path for path in self.confinement.allow if path.anchor == top.anchor]
        common = Path(os.path.commonpath([top, *near]))
        mirror = self._scratch / "copy" / common.name
        root = mirror / self.project.relative_to(common)
        root.mkdir(parents=True)
        # pytest looks upwards for settings. This keeps it from finding a stranger's.
        (self._scratch / "pytest.ini").touch()
        return root, mirror / top.relative_to(common) / ".git", self.project.relative_to(top)

    def _link_what_is_allowed(self) -> None:
        paths = [path for path in self.confinement.allow if path.anchor == self.project.anchor]
        above = [up for up in self.project.parents if any(map(up.is_relative_to, paths))]
        paths += [path for folder in above for path in folder.glob("*") if path.name != ".git"]
        for path in sorted(paths):
            link(Path(os.path.normpath(self.root / os.path.relpath(path, self.project))), path)

    def _opened_data(self) -> set[str]:
        """The paths in the project that the user named or allowed, and the folders above them."""
        allowed = [path.resolve() for path in self.confinement.allow]
        inside = [p.relative_to(self.project) for p in allowed if p.is_relative_to(self.project)]
        names = [*self._private.sandbox.named, *(path.as_posix() for path in inside)]
        return {step for name in names for step in with_its_folders(name)}

    def _is_private(self, name: str) -> bool:
        if name in self._opened or not self._private.covers(name):
            return False
        return not self.confinement.allows(self.project / name, self.project)

    def _is_empty_in_copy(self, name: str) -> bool:
        return (
            name in self._private.found
            and self._is_private(name)
            and (self.project / name).is_dir()
        )

    def _is_withheld(self, name: str) -> bool:
        return self._is_private(name) or not self._withheld.isdisjoint(with_its_folders(name))

    def _store(self, path: str, data: bytes | None) -> None:
        """Each version gets its own second: Python takes a .pyc of the same second to be fresh."""
        store(self.root / path, data)
        if data is not None:
            os.utime(self.root / path, (moment := next(self._clock), moment))

    def _copy(self, name: str) -> bool:
        source, copy = self.project / name, self.root / name
        try:
            if is_link(source):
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
        stamps = {name: _stamp(self.root / name) for name in walk(self.root, everything=True)}
        if self._repository:  # One stamp for it all. Even `git status` rewrites the index.
            files = [name for name in walk(self._git, everything=True) if name != "index"]
            stamps = {name: stamp for name, stamp in stamps.items() if not name.startswith(".git/")}
            stamps[".git"] = len(files), sum(_stamp(self._git / name)[1] for name in files)
        return stamps


def store(file: Path, data: bytes | None) -> None:
    """Make a file of the copy hold `data`, or be gone."""
    if data is None:
        file.unlink(missing_ok=True)
    else:
        write_whole(file, data)


def _too_large(root: Path, names: list[str]) -> list[str]:
    """The largest files, for which the copy has no room."""
    sizes = sorted((size, name) for name in names if (size := _stamp(root / name)[0]) > LARGE)
    totals = accumulate(size for size, _ in sizes)
    return [name for (_, name), total in zip(sizes, totals, strict=True) if total > ROOM_FOR_LARGE]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return (0, 0) if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        path.unlink()
