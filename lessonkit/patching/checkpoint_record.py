"""One `Checkpoint`: what a turn did to each path, and the way back."""

import base64
import json
import os
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path

from lessonkit import stored
from lessonkit.errors import LessonkitError
from lessonkit.patching.patch import Patch
from lessonkit.patching.snapshots import Changes, State, same, state_of
from lessonkit.paths import write_whole

BY_HAND = "Check the project's files by hand, and delete that file."


@dataclass
class Checkpoint:
    files: Changes = field(default_factory=dict)
    private: list[str] = field(default_factory=list)  # ignored or secret, and changed by a command
    began: int = field(default_factory=time.time_ns)
    version: int = 1

    @classmethod
    def load(cls, file: Path) -> "Checkpoint":
        return stored.load(file, cls, "a checkpoint", BY_HAND)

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

    def patch(self) -> Patch:
        """What it did to ordinary files."""
        files = {}
        for path in self.files.keys() - self.private:
            old, new = self.files[path]
            if all(not s or (s.is_file and s.data is not None) for s in (old, new)):
                files[path] = old.data if old else None, new.data if new else None
        return Patch().then(Patch(files))

    def way_back(self, root: Path) -> tuple[Changes, list[str]]:
        """The changes that undo it, and a line about each private file that has to be left.

        Logs and builds change all the time. If any other file has to be left, this raises.
        """
        changes: Changes = {}
        left = []
        for path, (old, new) in sorted(self.files.items()):
            now = state_of(root / path)
            if now and not new and not _is_spelled_so(root, Path(path)):
                now = None
            if old and new and now and old.mode == new.mode:
                old = old._replace(mode=now.mode)  # A later `chmod` is the user's.
            if same(now, old) and (not (now and old) or now.mode == old.mode):
                continue
            if not same(now, new):
                why, cure = "has changed since", "Take back your own edit, and try /undo again."
            elif old and old.data is None and not same(now, old):
                why = "was too large to copy, or you edited it during that turn"
                cure = "Use git or a backup."
            else:
                changes[path] = now, old
                continue
            if path not in self.private:
                raise LessonkitError(f"Nothing was undone, because {path} {why}.", cure)
            left.append(f"Left {path} as it is: it {why}.")
        return changes, left


def _is_spelled_so(root: Path, path: Path) -> bool:
    """On macOS and Windows, a.py still opens after `mv a.py A.py`."""
    steps = [path, *path.parents[:-1]]
    return all(step.name in os.listdir(root / step.parent) for step in steps)  # noqa: PTH208
