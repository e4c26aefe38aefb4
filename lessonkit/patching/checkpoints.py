"""The one way to write to a project: all files or none, with a checkpoint to undo each turn.

A project's folder in lessonkit's home holds `TIME.json` for each turn. While files are written it
holds `writing.json` too, and while a command runs, `command.json`. `recover` looks for those two.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from itertools import accumulate
from pathlib import Path

from filelock import FileLock, Timeout

from lessonkit import stored
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.patching.checkpoint_record import BY_HAND, Checkpoint
from lessonkit.patching.patch import Patch
from lessonkit.patching.snapshots import Changes, State, restore, same, snapshot, state_of
from lessonkit.patching.undoing import keep_copies, moved_back, remove_sealed, way_back
from lessonkit.paths import DRAFTS, home, kept_for
from lessonkit.process import in_case_we_are_killed
from lessonkit.project.ignoring import Ignored
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.secrets import has_secret_name
from lessonkit.project.walking import is_left_out, walk

MOST_KEPT = 200_000_000  # bytes, for all projects together
LONGEST_COMMAND = 120  # seconds
KEPT = "What was removed or overwritten is kept in"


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
        self.folder = kept_for(self.root, "checkpoints")
        self._turns = [Checkpoint()]
        self.last_applied = Patch()
        self.last_recorded = Checkpoint()  # what the last command changed
        self._has_changed_files = False
        self._seen: dict[str, State | None] = {}  # each file as the model last saw it
        self._began = time.time_ns()

    def begin_turn(self) -> None:
        self._turns.append(Checkpoint(in_a_chat=True))

    def turn_patch(self) -> Patch:
        return self._turns[-1].patch()

    def chat_patch(self) -> Patch:
        """All that these turns have changed and not undone."""
        return reduce(Patch.then, (turn.patch() for turn in self._turns))

    def not_in_the_patch(self) -> list[str]:
        """The other files that they have changed: ignored, secret or too large, and links."""
        paths = set[str]()
        for turn in self._turns:
            paths |= set(turn.changed_files()) - set(turn.patch().paths)
        return sorted(paths)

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
            self.last_applied = patch
            self._seen |= {path: changes[path][1] for path in known}

    @contextmanager
    def recording(self) -> Iterator[Checkpoint]:
        """Add to the turn whatever changes during the block. Afterwards the result holds that."""
        turn, file, step = self._turns[-1], self.folder / "command.json", Checkpoint()
        self.last_recorded = step
        with self._locked():
            before, private = self._snapshot()
            # A private file is copied to the disk only once it has changed.
            unwritten = {p: before[p]._replace(data=None) for p in private if before[p].is_file}
            files: Changes = {path: (state, None) for path, state in (before | unwritten).items()}
            replace(turn, files=files, private=private).save(file)
            # After a kill, this file's time says when the command was ended.
            os.utime(file, (latest := time.time() + LONGEST_COMMAND, latest))
            try:
                with in_case_we_are_killed("touch", str(file)):
                    yield step
            finally:
                os.utime(file)
                step.add(self._since(before, private))
                self._record(turn, step)
                file.unlink()

    def undo(self) -> list[str]:
        """Take back all of the last turn that changed anything. Returns a line about each file."""
        kept = home() / "undone" / datetime.now().strftime("%Y-%m-%d-%H%M%S-%f")
        with self._locked():
            if not (file := self._last_turn()):
                return []
            turn = Checkpoint.load(file)
            with moved_back(turn, self.root) as said:
                changes, remarks = way_back(turn, self.root)
                keep_copies(self.root, changes, kept)
                with self._writing(changes):
                    file.unlink()
            remove_sealed(self.root, changes)
        self._turns = [each for each in self._turns if each.began != turn.began]
        self._turns = self._turns or [Checkpoint(in_a_chat=True)]
        self._seen |= {path: old for path, (_, old) in changes.items()}
        for path in Checkpoint(changes).changed_files():
            said.append(f"Restored {path}." if changes[path][1] else f"Removed {path}.")
        if kept.exists():
            remarks.append(f"{KEPT} {kept}")
        return [*said, *remarks] or ["That turn is undone. No file had to change."]

    def _last_turn(self) -> Path | None:
        """This chat's own. If it has changed nothing, that of an earlier chat or of a `fix`."""
        own = {turn.began for turn in self._turns}
        for file in sorted(self.folder.glob("[0-9]*.json"), reverse=True):
            if int(file.stem) in own:
                return file
            if not self._has_changed_files and (
                int(file.stem) < self._began or not Checkpoint.load(file).in_a_chat
            ):
                return file
        return None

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
        turn = Checkpoint.load(file) if file.exists() else replace(start, files={}, private=[])
        self._record(turn, done)

    def _snapshot(self, earlier: Iterable[str] = ()) -> tuple[dict[str, State], list[str]]:
        """The whole project, and which of its paths are ignored or secret."""
        ignored, paths = Ignored(self.root), set(walk(self.root, name_the_rest=True))
        # A folder that has become an environment is no longer walked, but its files are there.
        unlisted = (p for p in set(earlier) - paths if is_left_out(self.root, self.root / p))
        paths |= {path for path in unlisted if state_of(self.root / path)}
        if (ours := home().resolve()).is_relative_to(self.root):
            paths = {path for path in paths if not (self.root / path).is_relative_to(ours)}
        private = {path for path in paths if has_secret_name(path) or path in ignored}
        states = snapshot(self.root, paths - private, private)
        private |= {path for path, state in states.items() if state.is_sealed}
        return states, sorted(private & states.keys())

    def _since(self, before: dict[str, State], private: list[str]) -> Checkpoint:
        after, private_now = self._snapshot(before)
        # An environment that has been damaged is walked now, but its files are not new.
        opened = [p for p, old in before.items() if old.is_sealed and p in after]
        inside = tuple(f"{path}/" for path in opened if not after[path].is_sealed)
        after = {path: state for path, state in after.items() if not path.startswith(inside)}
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
        self._has_changed_files |= bool(turn.files) and turn in self._turns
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
