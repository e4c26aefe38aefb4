"""One `Checkpoint`: what a turn did to each path."""

import base64
import json
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path

from lessonkit import stored
from lessonkit.patching.patch import Patch
from lessonkit.patching.snapshots import Changes, State, same
from lessonkit.paths import write_whole

BY_HAND = "Check the project's files by hand, and delete that file."


@dataclass
class Checkpoint:
    files: Changes = field(default_factory=dict)
    private: list[str] = field(default_factory=list)  # ignored or secret, and changed by a command
    began: int = field(default_factory=time.time_ns)
    version: int = 2
    in_a_chat: bool = False  # or else by `fix --apply`

    @classmethod
    def load(cls, file: Path) -> "Checkpoint":
        return stored.load(file, cls, "a checkpoint", BY_HAND, version=2)

    def save(self, file: Path) -> None:
        text = json.dumps(vars(self), default=lambda data: base64.b64encode(data).decode())
        write_whole(file, text.encode())

    def add(self, later: "Checkpoint") -> None:
        for path, (old, new) in later.files.items():
            first, last = self.files.pop(path, (old, old))
            if not same(last, old):  # The user's own edit came in between, and undo would lose it.
                first = State(stat.S_IFREG, None)
            if not same(first, new) or (first and new and first.mode != new.mode):
                self.files[path] = first, new
        self.private = sorted(self.files.keys() & {*self.private, *later.private})

    def changed_files(self) -> list[str]:
        """The paths of all that it changed, but for folders."""
        pairs = sorted(self.files.items())
        return [path for path, sides in pairs if any(s and not s.is_folder for s in sides)]

    def patch(self) -> Patch:
        """What it did to ordinary files."""
        files = {}
        for path in self.files.keys() - self.private:
            old, new = self.files[path]
            if all(not s or (s.is_file and s.data is not None) for s in (old, new)):
                files[path] = old.data if old else None, new.data if new else None
        return Patch().then(Patch(files))
