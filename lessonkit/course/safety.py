"""What a learner's agent borrows, so that it is safe from its first stage.

Learners' files import these names, and nothing updates those files. So the names must stay.
"""

import errno
import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path

from lessonkit.errors import LessonkitError
from lessonkit.paths import overwrite
from lessonkit.project.ignoring import Ignored
from lessonkit.project.masking import masked_output
from lessonkit.project.private import PrivateData
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.secrets import has_secret_name, secret_files, secrets_in
from lessonkit.project.walking import walk

unsaved: set[Path] = set()  # The files that `write_safely` could not write, when it last tried.


def is_private(project: Path, path: str | Path) -> bool:
    """Whether a path in the project has a secret's name, or git ignores it, or it links to such."""
    root = project.resolve()
    named, real = Path(os.path.normpath(root / path)), (root / path).resolve()
    ending = "/" if real.is_dir() else ""
    inside = [each for each in {named, real} if each != root and each.is_relative_to(root)]
    names = [each.relative_to(root).as_posix() + ending for each in inside]
    return any(has_secret_name(name) or name in _ever_ignored(root) for name in names)


def paths_below(root: Path, may_open: Callable[[Path], bool], skipped: Container[str]) -> list[str]:
    """The sorted files that `may_open` accepts. No skipped folder is entered, nor a hidden one."""
    found = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in skipped]
        folders[:] = [name for name in folders if may_open(Path(folder, name))]
        found += [Path(folder, name) for name in names]
    return sorted(path.as_posix() for path in found if path.is_file() and may_open(path))


@contextmanager
def private_paths(project: Path, is_secret: Callable[[Path], bool]) -> Iterator[list[Path]]:
    """The files and folders to shut for the command in this block: secrets, and ignored data.

    `is_secret` is the agent's own rule, which may know of more files than lessonkit does.
    """
    root = project.resolve()
    data = _ever_ignored(root).data
    data.before_command()
    more = [name for name in walk(root) if not is_private(root, name) and is_secret(root / name)]
    found = {(root / name).resolve() for name in [*secret_files(root), *data.found, *more]}
    found = {path for path in found if path.exists() and root in path.parents}
    found.discard(root / ".git")  # Commands may read the history.
    try:
        yield sorted(path for path in found if found.isdisjoint(path.parents))
    finally:
        data.after_command()


def without_secrets(project: Path, output: str) -> str:
    """What a program printed, with a mask in the place of each password, key or token."""
    return masked_output(output, secrets_in(project.resolve()).values)


def write_safely(file: Path, data: bytes) -> None:
    """Write a file, and keep its permissions. After an OSError, the old file is still whole."""
    unsaved.add(file)
    if file.exists() and not os.access(file, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(file))
    try:
        overwrite(file.resolve(), data)
    except LessonkitError as error:
        raise OSError(error.cause) from error
    unsaved.remove(file)


def append_safely(file: Path, data: bytes) -> None:
    """Add to the end of a file. After an OSError, no part of `data` is left there."""
    size = file.stat().st_size if file.exists() else 0
    try:
        with file.open("ab") as opened:
            opened.write(data)
    except OSError as error:
        with suppress(OSError):
            os.truncate(file, size)
        raise OSError(f"Could not write {file}: {error.strerror}.") from error


class _EverIgnored:
    """What git ignores now, or did earlier in this run. So editing a .gitignore opens nothing."""

    def __init__(self, root: Path) -> None:
        self.root, self.sandbox = root, Sandbox(root)
        self.versions = [self.sandbox.ignored]
        self.stamps: dict[Path, tuple[int, int] | None] = {}

    @cached_property
    def data(self) -> PrivateData:
        return PrivateData(self.sandbox)

    def __contains__(self, name: str) -> bool:
        rules = [self.root / folder / ".gitignore" for folder in Path(name).parents]
        stamps = {file: _stamp(file) for file in rules}
        if any(self.stamps.get(file, stamp) != stamp for file, stamp in stamps.items()):
            self.versions.append(Ignored(self.root))
        self.stamps |= stamps
        return any(name in version for version in self.versions)


_ever_ignored = cache(_EverIgnored)


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None
