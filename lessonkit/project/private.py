"""The data that git ignores. `read_file` doesn't open it, and so confined code doesn't either."""

import os
from contextlib import suppress
from pathlib import Path

from lessonkit.project.built import is_built
from lessonkit.project.ignoring import Ignored, with_its_folders
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.secrets import has_secret_name
from lessonkit.project.walking import is_link, walk, walk_where

Identity = tuple[int, int]  # A file's number and its time of change. A move keeps both.


class PrivateData:
    """The private files and folders of a sandbox's project.

    What was private once stays so, whatever then happens to its folder or to `.gitignore`.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.root = sandbox, sandbox.root
        self.found: dict[str, Identity | None] = {}
        self._made: dict[str, Identity | None] = {}  # ignored too, but made by our own commands
        self.before_command()

    def covers(self, name: str) -> bool:
        """Whether a path is private, or is inside a private folder."""
        return any(step in self.found for step in with_its_folders(name))

    def before_command(self) -> None:
        """Ignored data that is new or changed since the last command is the user's."""
        for name in [name for name in self.found if not self._identity(name)]:  # It is gone.
            del self.found[name]
            self.sandbox.ignored.remembered.discard(name)
        self._made = {name: was for name, was in self._made.items() if self._identity(name) == was}
        new = [name for name in self._ignored_data() if name not in self._made]
        self._keep_private([*self.found, *new])

    def after_command(self) -> None:
        """Ignored data that is new now is the command's work, unless it was only moved."""
        lost = {was for name, was in self.found.items() if was and self._identity(name) != was}
        if lost:
            everything = walk(self.root, everything=True)
            self._keep_private([name for name in everything if self._identity(name) in lost])
        self._made = {name: self._identity(name) for name in self._ignored_data()}

    def _keep_private(self, names: list[str]) -> None:
        self.found |= {name: self._identity(name) for name in names}
        self.sandbox.ignored.remembered.update(names)

    def _ignored_data(self) -> list[str]:
        """What is not known to be private yet. An ignored folder is one entry, and isn't read."""
        ignored = Ignored(self.root)

        def enters(folder: str) -> bool:
            is_package = os.path.lexists(self.root / folder / "__init__.py")  # code, and maybe data
            return folder not in self.found and (is_package or f"{folder}/" not in ignored)

        data = []
        for name in walk_where(self.root, enters):
            bare = name.removesuffix("/")
            if bare in self.found or name not in ignored or has_secret_name(name):
                continue
            if _holds_data(self.root / name):
                data.append(bare)
        return data

    def _identity(self, name: str) -> Identity | None:
        with suppress(OSError):
            status = os.lstat(f"{self.root}/{name}")
            return status.st_ino, status.st_mtime_ns
        return None


def _holds_data(path: Path) -> bool:
    """A link holds none: what it leads to has a rule of its own."""
    with suppress(OSError):
        if is_link(path) or is_built(path):
            return False
        if path.is_dir():
            with os.scandir(path) as entries:
                return any(entries)
        return path.is_file()
    return False
