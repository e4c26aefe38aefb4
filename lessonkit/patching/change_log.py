"""The changes that a chat has made, with the bytes to take each one back. It needs no git."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lessonkit.errors import ToolError
from lessonkit.patching.diffs import file_diff
from lessonkit.paths import write_whole
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.text import text_of


class ChangedMeanwhile(ToolError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} has changed meanwhile, so nothing was written. Look again.")


@dataclass(frozen=True)
class Change:
    path: str
    before: bytes | None  # None for a new file
    after: bytes
    new_folders: tuple[Path, ...] = ()

    def diff(self) -> str:
        """A unified diff to read, whatever the file's encoding and line ends."""
        old, new = ((text_of(data) or "").encode() for data in (self.before or b"", self.after))
        if old == new:
            return f"{self.path}: {'new and empty' if self.before is None else 'the same text'}\n"
        return file_diff(self.path, None if self.before is None else old, new)


class ChangeLog:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.turns: list[list[Change]] = [[]]
        self._seen: dict[str, bytes | None] = {}  # each file as the model last saw it
        self._began = time.time()
        self._proposal: Change | None = None

    def next_turn(self) -> None:
        self.turns.append([])
        self._proposal = None

    def saw(self, path: str) -> None:
        """Note that the model is being shown this file."""
        with suppress(ToolError, OSError):
            self._seen[self.sandbox.relative(path)] = self._bytes(path)

    def is_stale(self, path: str) -> bool:
        """Whether someone has changed the file since the model saw it, or since the chat began."""
        if path in self._seen:
            return self._bytes(path) not in (self._seen[path], None)
        file = self.sandbox.resolve(path)
        return file.exists() and file.stat().st_mtime > self._began

    def require_seen(self, path: str) -> None:
        if self.is_stale(path):
            raise ChangedMeanwhile(path)

    def propose(self, path: str, data: bytes) -> None:
        """Hold the change that would give the file these bytes. Nothing is written yet."""
        file = self.sandbox.resolve(path)
        if file.exists() and not os.access(file, os.W_OK):
            raise ToolError(f"{path} is read-only.")
        missing = tuple(folder for folder in file.parents if not folder.exists())
        self._proposal = Change(path, self._bytes(path), data, missing)

    def take_proposal(self) -> Change | None:
        proposal, self._proposal = self._proposal, None
        return proposal

    def apply(self, change: Change) -> None:
        """Write a change, unless the file is no longer what its diff showed."""
        if not self._holds(change.path, change.before):
            raise ChangedMeanwhile(change.path)
        if not self.is_stale(change.path):
            self._seen[change.path] = change.after
        try:
            write_whole(self.sandbox.resolve(change.path), change.after)
        finally:  # Ctrl-C may come just after the write.
            if self._holds(change.path, change.after):
                self.turns[-1].append(change)

    def diff(self) -> str:
        """All that the chat has changed and not undone."""
        first: dict[str, bytes | None] = {}
        last: dict[str, bytes] = {}
        for change in (change for turn in self.turns for change in turn):
            first.setdefault(change.path, change.before)
            last[change.path] = change.after
        changed = [path for path in sorted(last) if first[path] != last[path]]
        return "".join(Change(path, first[path], last[path]).diff() for path in changed)

    def undo(self) -> list[str]:
        """Take back the last turn that changed anything. Returns a line about each file."""
        turn = next((turn for turn in reversed(self.turns) if turn), [])
        said = {}
        while turn:
            said[turn[-1].path] = self._take_back(turn[-1])
            turn.pop()
        return [said[path] for path in sorted(said)]

    def _take_back(self, change: Change) -> str:
        if not self._holds(change.path, change.after):
            return f"Left {change.path} as it is: it has changed since."
        file = self.sandbox.resolve(change.path)
        if change.before is not None:
            write_whole(file, change.before)
            self._seen[change.path] = change.before
            return f"Restored {change.path}."
        file.unlink()
        with suppress(OSError):  # A folder that holds anything else stays.
            for folder in change.new_folders:
                folder.rmdir()
        return f"Removed {change.path}."

    def _holds(self, path: str, data: bytes | None) -> bool:
        try:
            return self.sandbox.relative(path) == path and self._bytes(path) == data
        except (ToolError, OSError):  # It has become a link, say.
            return False

    def _bytes(self, path: str) -> bytes | None:
        file = self.sandbox.resolve(path)
        return file.read_bytes() if file.is_file() else None
