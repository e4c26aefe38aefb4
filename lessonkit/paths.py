"""Where lessonkit's files are, and how to replace one safely."""

import hashlib
import os
import shutil
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs

from lessonkit.errors import LessonkitError

PACKAGE = Path(__file__).parent
DRAFTS = f".{'[0-9a-f]' * 32}.tmp"  # what a kill leaves of `write_whole`


def home() -> Path:
    """The folder for settings, indexes, memory and models. It may not exist yet."""
    chosen = os.environ.get("LESSONKIT_HOME")
    return Path(chosen or platformdirs.user_data_dir("lessonkit", False)).expanduser().absolute()


def kept_for(root: Path, kind: str) -> Path:
    """Where things of one kind, such as `indexes`, are kept for a project: outside its files."""
    return home() / kind / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def material(name: str) -> Path:
    """A folder such as `notebooks` or `tasks`: inside an installed wheel, or in the checkout."""
    installed = PACKAGE / "material" / name
    return installed if installed.exists() else PACKAGE.parent / name


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that a kill or a full disk leaves the old one or the new one, never half."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                if path.exists():
                    if sys.platform != "win32":
                        with suppress(PermissionError):
                            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
                    shutil.copystat(path, draft)
                    os.utime(draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LessonkitError(
            f"Could not write {path}: {error.strerror}.",
            "Check that the disk has room and that you may write to that folder.",
        ) from error


def overwrite(path: Path, data: bytes) -> None:
    """Write one of the user's files. It keeps its owner, its permissions and its hard links."""
    if not (path.exists() and _must_stay_in_place(path.stat())):
        write_whole(path, data)
        return
    old = path.read_bytes()
    try:
        _write_in_place(path, data)
    except BaseException:
        with suppress(OSError):  # It gets at least as far as the write that failed.
            _write_in_place(path, old)
        raise


def _write_in_place(path: Path, data: bytes) -> None:
    """Nothing is cut off until the end, so the old contents always have room to come back."""
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()


def _must_stay_in_place(file: os.stat_result) -> bool:
    """A new file in its place would have no links, and only root could give it to another user."""
    if sys.platform == "win32" or os.geteuid() == 0:
        return file.st_nlink > 1
    is_ours = file.st_uid == os.geteuid() and file.st_gid in (os.getegid(), *os.getgroups())
    return file.st_nlink > 1 or not is_ours
