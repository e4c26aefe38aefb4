"""The one way to write to a project: all files or none, with a checkpoint to undo each turn.

A project's folder in lessonkit's home holds `TIME.json` for each turn. While files are written it
holds `writing.json` too, and while a command runs, `command.json`. `recover` looks for those two.
"""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate
from pathlib import Path

from filelock import FileLock, Timeout

from lessonkit import stored
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.patching.checkpoint_record import BY_HAND, Checkpoint
from lessonkit.patching.patch import Patch
from lessonkit.patching.snapshots import Changes, State, restore, same, snapshot, state_of
from lessonkit.paths import DRAFTS, home
from lessonkit.process import in_case_we_are_killed
from lessonkit.project.ignoring import Ignored
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.secrets import has_secret_name
from lessonkit.project.walking import is_left_out, walk

MOST_KEPT = 200_000_000  # bytes, for all projects together
LONGEST_COMMAND = 120  # seconds


class ChangedMeanwhile(ToolError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} has changed meanwhile, so nothing was written. Look again.")
        self.path = path


@dataclass
class OldJournal:
    """What earlier releases wrote during `fix --apply`: old and new bytes, in hexadecimal."""

    files: dict[str, tuple[str | None, str]]


class Checkpoints:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.root = sandbox, sandbox.root
        self.folder = home() / "checkpoints" / hashlib.sha256(bytes(self.root)).hexdigest()[:16]
        self._turns = [Checkpoint()]
        self._seen: dict[str, State | None] = {}  # each file as the model last saw it
        self._began = time.time_ns()

    def begin_turn(self) -> None:
        self._turns.append(Checkpoint())

    def turn_patch(self) -> Patch:
        return self._turns[-1].patch()

    def chat_patch(self) -> Patch:
        """All that these turns have changed and not undone."""
        return reduce(Patch.then, (turn.patch() for turn in self._turns))

    def saw(self, path: str) -> None:
        """Note that the model is being shown this file."""
        with suppress(ToolError):
            self._seen[self.sandbox.relative(path)] = state_of(self.sandbox.resolve(path))

    def require_seen(self, path: str) -> None:
        """Refuse a file that has changed since the model saw it, or else since the chat began."""
        if self._is_stale(path):
            raise ChangedMeanwhile(path)

    def apply(self, patch: Patch) -> None:
        """Write all of a patch. If a file is no longer what the diff showed, write nothing."""
        with self._locked():
            changes: Changes = {}
            for path, (old, new) in patch.files.items():
                file, now = self.root / path, state_of(self.root / path)
                if file.resolve() != file or not same(now, _file(old)):
                    raise ChangedMeanwhile(path)
                changes[path] = now, _file(new, now)
                for folder in (f for f in Path(path).parents if not (self.root / f).exists()):
                    changes[folder.as_posix()] = None, State(stat.S_IFDIR, b"")
            known = [path for path in patch.paths if not self._is_stale(path)]
            with self._writing(changes):
                self._record(self._turns[-1], Checkpoint(changes))
            self._seen |= {path: changes[path][1] for path in known}

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Add to the turn's checkpoint whatever changes in the project during the block."""
        turn, file = self._turns[-1], self.folder / "command.json"
        with self._locked():
            before, private = self._snapshot()
            # A private file is copied to the disk only once it has changed.
            unwritten = {p: before[p]._replace(data=None) for p in private if before[p].is_file}
            files: Changes = {path: (state, None) for path, state in (before | unwritten).items()}
            Checkpoint(files, private, turn.began).save(file)
            # After a kill, this file's time says when the command was ended.
            os.utime(file, (latest := time.time() + LONGEST_COMMAND, latest))
            try:
                with in_case_we_are_killed("touch", str(file)):
                    yield
            finally:
                os.utime(file)
                self._record(turn, self._since(before, private))
                file.unlink()

    def undo(self) -> list[str]:
        """Take back all of the last turn that changed anything. Returns a line about each file."""
        with self._locked():
            if not (file := max(self.folder.glob("[0-9]*.json"), default=None)):
                return []
            turn = Checkpoint.load(file)
            changes, remarks = turn.way_back(self.root)
            remarks += self._rescue(turn, changes)
            with self._writing(changes):
                file.unlink()
        self._turns = [each for each in self._turns if each.began != turn.began] or [Checkpoint()]
        self._seen |= {path: old for path, (_, old) in changes.items()}
        said = [
            f"Restored {path}." if old else f"Removed {path}."
            for path, (now, old) in changes.items()
            if any(state and state.kind != stat.S_IFDIR for state in (now, old))
        ]
        return [*said, *remarks] or ["That turn is undone. No file had to change."]

    def recover(self) -> list[str]:
        """Finish what a kill cut short. Returns the files that had to be put back."""
        old = home() / "applying" / f"{self.folder.name}.json"
        writing, command = self.folder / "writing.json", self.folder / "command.json"
        if not any(file.exists() for file in (old, writing, command)):
            return []
        with suppress(Timeout), self._lock(0):  # Whoever holds the lock is still at work.
            changes = Checkpoint.load(writing).files if writing.exists() else {}
            if old.exists():
                for path, sides in stored.load(old, OldJournal, "a journal", BY_HAND).files.items():
                    was, now = (None if side is None else bytes.fromhex(side) for side in sides)
                    changes[path] = _file(was), _file(now)
            put_back = self._roll_back(changes)
            if command.exists():
                self._record_killed(Checkpoint.load(command), command.stat().st_mtime)
            for file in (old, writing, command):
                file.unlink(missing_ok=True)
            return put_back
        return []

    def _record_killed(self, start: Checkpoint, ended: float) -> None:
        done = self._since({p: old for p, (old, _) in start.files.items() if old}, start.private)
        for path, (_, new) in list(done.files.items()):
            if new and max((s := (self.root / path).lstat()).st_mtime, s.st_ctime) > ended:
                del done.files[path]  # That is the user's work, after the kill.
        file = self.folder / f"{start.began}.json"
        self._record(
            Checkpoint.load(file) if file.exists() else Checkpoint(began=start.began), done
        )

    def _snapshot(self, earlier: Iterable[str] = ()) -> tuple[dict[str, State], list[str]]:
        """The whole project, and which of its paths are ignored or secret."""
        ignored, paths = Ignored(self.root), set(walk(self.root))
        # A folder that has become an environment is no longer walked, but its files are there.
        paths |= {p for p in set(earlier) - paths if is_left_out(self.root, self.root / p)}
        if (ours := home().resolve()).is_relative_to(self.root):
            paths = {path for path in paths if not (self.root / path).is_relative_to(ours)}
        private = {path for path in paths if has_secret_name(path) or path in ignored}
        states = snapshot(self.root, paths - private, private)
        return states, sorted(private & states.keys())

    def _since(self, before: dict[str, State], private: list[str]) -> Checkpoint:
        after, private_now = self._snapshot(before)
        changed = Checkpoint()
        changed.add(
            Checkpoint(
                {p: (before.get(p), after.get(p)) for p in before | after}, private + private_now
            )
        )
        return changed

    def _record(self, turn: Checkpoint, step: Checkpoint) -> None:
        """Save the turn with this step in it. The oldest checkpoints make room for it."""
        grown, file = replace(turn, files=dict(turn.files)), self.folder / f"{turn.began}.json"
        grown.add(step)
        if grown.files:
            grown.save(file)
        else:
            file.unlink(missing_ok=True)
        turn.files, turn.private = grown.files, grown.private
        with suppress(OSError):  # Another chat may be dropping them too.
            kept = sorted(self.folder.parent.glob("*/[0-9]*.json"), key=lambda f: f.name)[::-1]
            for each, total in zip(kept, accumulate(f.stat().st_size for f in kept), strict=True):
                if total > MOST_KEPT and each != file:
                    each.unlink()

    @contextmanager
    def _writing(self, changes: Changes) -> Iterator[None]:
        """Make the changes, and then run the block. If either fails, take them back."""
        Checkpoint(changes).save(journal := self.folder / "writing.json")
        try:
            restore(self.root, changes)
            yield
        except BaseException:
            self._roll_back(changes)
            journal.unlink()
            raise
        journal.unlink()

    def _roll_back(self, changes: Changes) -> list[str]:
        """Only what holds its new contents is put back. The rest is untouched, or the user's."""
        back: Changes = {}
        for path, (old, new) in changes.items():
            for draft in (self.root / path).parent.glob(DRAFTS):
                draft.unlink()
            now = state_of(self.root / path)
            if same(now, new) if now else old:
                back[path] = now, old
        restore(self.root, back)
        return [path for path, sides in sorted(back.items()) if any(s and s.is_file for s in sides)]

    def _rescue(self, turn: Checkpoint, changes: Changes) -> list[str]:
        """Copy the files that the turn moved in from elsewhere. They may be the only copies."""
        restored = {old.data for _, old in changes.values() if old}
        place = home() / "undone" / str(turn.began)
        for path, (now, old) in changes.items():
            is_older = now and now.is_file and now.modified < turn.began - 10**9
            if now and is_older and not old and (now.data is None or now.data not in restored):
                (place / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.root / path, place / path)
        return [f"Files that came from elsewhere are now in {place}."] if place.exists() else []

    def _is_stale(self, path: str) -> bool:
        now = state_of(self.root / path)
        if now and path in self._seen:
            return not same(now, self._seen[path])
        return bool(now and now.modified > self._began)

    def _lock(self, seconds: float) -> FileLock:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self.folder / "lock", timeout=seconds)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.recover()
            with self._lock(10):
                yield
        except Timeout:
            raise LessonkitError(
                "Another lessonkit is changing this project.", "Try again."
            ) from None
        except OSError as error:
            cause = f"Could not write {error.filename}: {error.strerror}."
            raise LessonkitError(cause, "Put that right, and try again.") from error


def _file(data: bytes | None, like: State | None = None) -> State | None:
    """A file with these contents."""
    return None if data is None else (like or State(stat.S_IFREG, b""))._replace(data=data)
