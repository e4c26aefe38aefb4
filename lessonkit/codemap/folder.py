"""The folder that holds one project's map and vectors, and the lock that its users share."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from lessonkit import stored
from lessonkit.errors import LessonkitError
from lessonkit.paths import kept_for, write_whole

VERSION = 2
Progress = Callable[[str], object]


class About(BaseModel):
    """An `index.json`."""

    version: int = VERSION
    root: str = ""
    model: str = ""  # a checksum of the embedding model that made the vectors
    seal: str = ""  # a checksum of their files, and empty while they are open

    def save(self, folder: Path) -> None:
        write_whole(folder / "index.json", self.model_dump_json().encode())

    @classmethod
    def load(cls, folder: Path) -> "About":
        """What the folder says of itself. If that is lost, it is as good as new."""
        try:
            return stored.load(folder / "index.json", cls, "an index", "", VERSION)
        except stored.Newer as error:
            cure = "Upgrade lessonkit, or delete that folder to index the project again."
            raise LessonkitError(error.cause, cure) from error
        except LessonkitError:
            return cls()


def folder_for(root: Path) -> Path:
    return kept_for(root, "indexes")


@contextmanager
def locked(root: Path, progress: Progress) -> Iterator[Path]:
    """The folder for the project at `root`, which no other process changes meanwhile."""
    folder = folder_for(root)
    lock = FileLock(folder.with_suffix(".lock"), is_singleton=True)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            progress("Waiting for another lessonkit, which is indexing this project")
            lock.acquire()
        try:
            if not About.load(folder).root:
                About(root=root.as_posix().encode(errors="replace").decode()).save(folder)
                _prune(folder)
            yield folder
        finally:
            lock.release()
    except OSError as error:
        raise unusable(folder, error) from error


def unusable(folder: Path, error: Exception) -> LessonkitError:
    return LessonkitError(
        f"Could not use the search index in {folder}: {error}",
        "Check that the disk has room and that you may write there, then try again. "
        "The index is safe to delete.",
    )


def _prune(own: Path) -> None:
    """Remove the indexes of projects that are gone, such as the lessons' scratch copies."""
    for folder in own.parent.glob("*/"):
        with suppress(OSError, LessonkitError):  # Includes the timeout of a lock that is in use.
            if folder != own and not Path(About.load(folder).root).exists():
                with FileLock(folder.with_suffix(".lock"), timeout=0):
                    shutil.rmtree(folder)
                folder.with_suffix(".lock").unlink()
