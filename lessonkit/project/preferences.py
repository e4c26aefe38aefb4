"""What a user has chosen for one project. It is kept outside the project, where no model writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from lessonkit import stored
from lessonkit.paths import kept_for, write_whole

VERSION = 1


class Preferences(BaseModel):
    version: int = VERSION
    root: str = ""  # for whoever opens the file
    test_command: str | None = None
    allowed: list[str] = []  # patterns of commands that need no approval, such as `ruff *`


def file_for(root: Path) -> Path:
    return kept_for(root, "projects").with_suffix(".json")


def preferences_of(root: Path) -> Preferences:
    if not (path := file_for(root)).exists():
        return Preferences(root=str(root))
    cure = "Repair that file, or delete it."
    return stored.load(path, Preferences, "a project's preferences", cure, VERSION)


@contextmanager
def changing_preferences(root: Path) -> Iterator[Preferences]:
    """The preferences as they are now, saved afterwards. Another chat's changes are not lost."""
    with FileLock(file_for(root).with_suffix(".lock")):
        preferences = preferences_of(root)
        yield preferences
        write_whole(file_for(root), preferences.model_dump_json(indent=2).encode())
