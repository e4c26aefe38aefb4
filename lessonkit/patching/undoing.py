"""The way back from a turn. Undo never destroys bytes that may exist nowhere else.

What the turn moved is moved back. All else that undo removes or overwrites is copied first.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from lessonkit.errors import LessonkitError
from lessonkit.patching.checkpoint_record import Checkpoint
from lessonkit.patching.snapshots import Changes, restore, same, state_of


@contextmanager
def moved_back(turn: Checkpoint, root: Path) -> Iterator[list[str]]:
    """Move back what has no copy, such as a large file or a `.git`. An error reverses that."""
    with ExitStack() as on_error:
        said = []
        for source, target in _moves(turn):
            if not same(state_of(root / source), turn.files[source][1]):
                continue
            if (root / target).resolve() != root / target or (root / target).exists():
                cause = (
                    f"Nothing was undone, because {target} is now {source}, and its place is taken."
                )
                raise LessonkitError(cause, "Move it back yourself, and try /undo again.")
            for folder in reversed((root / target).parents):
                if not folder.exists():
                    folder.mkdir()
                    on_error.callback(folder.rmdir)
            (root / source).rename(root / target)
            on_error.callback((root / target).rename, root / source)
            said.append(f"Moved {source} back to {target}.")
        yield said
        on_error.pop_all()


def way_back(turn: Checkpoint, root: Path) -> tuple[Changes, list[str]]:
    """The changes that undo a turn, and a line about each private file that has to be left.

    Logs and builds change all the time. If any other file has to be left, this raises.
    """
    changes: Changes = {}
    left = []
    for path, (old, new) in sorted(turn.files.items()):
        now = state_of(root / path)
        if now and not new and not _is_spelled_so(root, Path(path)):
            now = None
        if old and new and now and old.mode == new.mode:
            old = old._replace(mode=now.mode)  # A later `chmod` is the user's.
        if same(now, old) and (not (now and old) or now.mode == old.mode):
            continue
        is_folder_again = now and old and now.is_folder and old.is_folder
        if not (same(now, new) or is_folder_again):
            why, cure = "has changed since", "Take back your own edit, and try /undo again."
        elif old and old.data is None and not same(now, old):
            why = "was too large to copy, or you edited it during that turn"
            cure = "Use git or a backup."
        elif new and new.is_sealed and not (old or _is_in_a_new_folder(turn, path)):
            left.append(f"Left {path} as it is: undo doesn't reach into such a folder.")
            continue
        else:
            changes[path] = (new if new and new.is_sealed else now), old
            continue
        if path not in turn.private or (not now and _is_a_copied_history(turn, path)):
            raise LessonkitError(f"Nothing was undone, because {path} {why}.", cure)
        left.append(f"Left {path} as it is: it {why}." if now else f"{path} is gone, with no copy.")
    return changes, left


def keep_copies(root: Path, changes: Changes, place: Path) -> None:
    """Put in `place` all that these changes would remove or overwrite."""
    for path, (now, old) in changes.items():
        if not now or same(now, old) or not (now.is_file or now.is_sealed):
            continue
        place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (place / path).parent.mkdir(parents=True, exist_ok=True)
        if now.is_sealed:
            shutil.copytree(root / path, place / path, symlinks=True)
        else:
            shutil.copy2(root / path, place / path)


def remove_sealed(root: Path, changes: Changes) -> None:
    """Remove each `.git` and the like that has been copied, and the folders that it empties."""
    made = {p: (now, old) for p, (now, old) in changes.items() if now and now.is_folder and not old}
    for path, (now, _) in made.items():
        if now.is_sealed:
            shutil.rmtree(root / path, ignore_errors=True)
    restore(root, dict(made))


def _moves(turn: Checkpoint) -> Iterator[tuple[str, str]]:
    """Each new place and old place of something that the turn moved, and that has no copy."""
    places = {new.inode: (path, new) for path, (_, new) in turn.files.items() if new}
    for path, (old, _) in sorted(turn.files.items()):
        if old and old.data is None and old.inode and old.inode in places:
            source, moved = places[old.inode]
            # The number of a deleted file is used again, so the time or the name must fit too.
            has_its_name = old.is_sealed and PurePosixPath(source).name == PurePosixPath(path).name
            is_it = same(old, moved) and (moved.modified == old.modified or has_its_name)
            if is_it and source != path:
                yield source, path


def _is_in_a_new_folder(turn: Checkpoint, path: str) -> bool:
    folder = str(PurePosixPath(path).parent)
    return folder in turn.files and not turn.files[folder][0]


def _is_a_copied_history(turn: Checkpoint, path: str) -> bool:
    """Whether it is a `.git`, and the turn made another. Undo would part that from its files."""
    made = (PurePosixPath(other).name for other, (old, _) in turn.files.items() if not old)
    return PurePosixPath(path).name == ".git" and ".git" in made


def _is_spelled_so(root: Path, path: Path) -> bool:
    """On macOS and Windows, a.py still opens after `mv a.py A.py`."""
    steps = [path, *path.parents[:-1]]
    return all(step.name in os.listdir(root / step.parent) for step in steps)  # noqa: PTH208
