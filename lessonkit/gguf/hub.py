"""Download `OWNER/REPO:QUANT` from Hugging Face.

The hub's own download starts a file again after Ctrl-C, and these files have many gigabytes.
"""

import contextlib
import hashlib
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

import httpx2
from filelock import FileLock

from lessonkit.errors import LessonkitError
from lessonkit.gguf.files import name_of
from lessonkit.kind import download_folder
from lessonkit.paths import home
from lessonkit.project.text import printable

# Not models: its part for images, statistics, and draft models.
NO_MODEL = re.compile(r"(?i)mmproj|imatrix\.gguf|(^|/)(mtp|eagle3|dflash)-")
BLOCK = 2**20
Advance = Callable[[int], object]  # Hears of each further number of bytes.


class File(NamedTuple):
    name: str
    url: str
    size: int
    sha256: str | None


def model_file(spec: str) -> Path | None:
    """The first file of the model, if it is downloaded."""
    return min(download_folder(spec).glob("*.gguf"), default=None)


def download(spec: str, bar: bool) -> Path:
    """The model's first file. A download goes on from an earlier try, and can be stopped."""
    folder = download_folder(spec)
    files, licence = _look_up(spec)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if done := model_file(spec):  # By another process, just now.
            return done
        draft = Path(f"{folder}.part")
        draft.mkdir(exist_ok=True)
        total = sum(file.size for file in files)
        _check_disk(spec, total, draft)
        about = f"{name_of(files[0].name)}: {total / 2**30:.1f} GB, licence {licence}"
        print(printable(f"Downloading {about}. If it stops, it goes on later."), file=sys.stderr)
        with (_bar if bar else _lines)(total) as advance:
            for file in files:
                _fetch(file, draft / file.name, advance)
        for left_over in {*draft.iterdir()} - {draft / file.name for file in files}:
            left_over.unlink()
        shutil.rmtree(folder, ignore_errors=True)  # The user may have deleted only its files.
        draft.rename(folder)
    return folder / files[0].name


def _look_up(spec: str) -> tuple[list[File], str]:
    """The files of the model, in order, and its licence."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import HfApi, hf_hub_url

    repository, _, quant = spec.partition(":")
    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
    try:
        about = hub.model_info(repository, files_metadata=True, timeout=30)
    except Exception as error:  # The hub and its HTTP client each have their own kinds.
        raise _failed(f"Could not look up {repository} on Hugging Face", error) from error
    listed = {each.rfilename: each for each in about.siblings or []}
    files = []
    for path in _choose(sorted(listed), quant, repository):
        url = hf_hub_url(repository, path, revision=about.sha, endpoint=hub.endpoint)
        size, lfs = listed[path].size, listed[path].lfs
        files.append(File(PurePath(path).name, url, size or 0, lfs.sha256 if lfs else None))
    return files, (about.card_data and about.card_data.license) or "not stated"


def _choose(paths: list[str], quant: str, repository: str) -> list[str]:
    """The parts of the model with `quant` in its name. Q4_K_M is taken before UD-Q4_K_M."""
    paths = [path for path in paths if path.endswith(".gguf") and not NO_MODEL.search(path)]
    names = sorted({name_of(path) for path in paths})
    whole_word = re.compile(rf"(?i)(?<![a-z0-9]){re.escape(quant)}(?!\w)")
    if not (fitting := [name for name in names if whole_word.search(PurePath(name).name)]):
        cure = "Name a repository with .gguf files. Its name often ends in -GGUF."
        if names:
            cure = f"It has: {', '.join(PurePath(name).name for name in names[:40])}."
        raise LessonkitError(f"{repository} has no GGUF model with {quant} in its name.", cure)
    best = min(fitting, key=lambda name: len(PurePath(name).name))
    same = [path for path in paths if name_of(path) == best]
    return [f"{best}.gguf"] if f"{best}.gguf" in same else same  # Some have it whole and in parts.


def _check_disk(spec: str, total: int, draft: Path) -> None:
    needed = (total - sum(file.stat().st_size for file in draft.iterdir())) / 2**30
    free = shutil.disk_usage(draft).free / 2**30
    if needed > free:
        raise LessonkitError(
            f"{spec} needs {needed:.1f} GB of disk, and {home()} has {free:.1f} GB free.",
            "Free some room, choose a smaller model, or set LESSONKIT_HOME to another disk.",
        )


def _fetch(file: File, path: Path, advance: Advance) -> None:
    """Add to `path` what it lacks, and check the whole."""
    checksum = hashlib.sha256()
    with path.open("a+b") as saved:
        saved.seek(0)
        while block := saved.read(BLOCK):
            checksum.update(block)
            advance(len(block))
        for block in _blocks(file, saved.tell()):
            saved.write(block)
            checksum.update(block)
            advance(len(block))
    if path.stat().st_size != file.size or file.sha256 not in (None, checksum.hexdigest()):
        path.unlink()
        cause = f"{file.name} arrived damaged, or was changed during the download."
        raise LessonkitError(cause, "Run this again, to download it anew.")


def _blocks(file: File, have: int) -> Iterator[bytes]:
    """The file's bytes after the first `have`. It connects again while that brings more."""
    from huggingface_hub import get_token

    headers = {"Accept-Encoding": "identity"}
    if token := get_token():  # httpx2 drops it when it is sent on to another host.
        headers["Authorization"] = f"Bearer {token}"
    while have < file.size:
        start = have
        headers["Range"] = f"bytes={have}-"
        try:
            with httpx2.stream(
                "GET", file.url, headers=headers, follow_redirects=True, timeout=30
            ) as response:
                # A mirror may send the whole file, whatever was asked for.
                place = have if response.raise_for_status().status_code == 206 else 0
                for block in response.iter_bytes():
                    new = block[have - place :]
                    place, have = place + len(block), have + len(new)
                    yield new
            if have == start:
                raise httpx2.ReadError("the file ends too soon")
        except httpx2.HTTPError as error:
            if have == start:
                raise _failed(f"The download of {file.name} broke off", error) from error


def _failed(what: str, error: Exception) -> LessonkitError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    reason = f"status {status}" if status else str(error).partition("\n")[0] or type(error).__name__
    cure = "Check your connection and proxy, then run this again. What has arrived is kept."
    if status in (401, 403, 404):
        cure = "Check the name. If its page asks you to accept a licence, do so, and set HF_TOKEN."
    return LessonkitError(f"{what}: {reason}.", cure)


@contextlib.contextmanager
def _bar(total: int) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    columns = *Progress.get_default_columns(), DownloadColumn(binary_units=True)
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        yield partial(progress.advance, progress.add_task("Downloading", total=total))


@contextlib.contextmanager
def _lines(total: int) -> Iterator[Advance]:
    """Progress for a log, a notebook, or a terminal whose last line is in use."""
    done, due = 0, time.monotonic() + 2

    def advance(count: int) -> None:
        nonlocal done, due
        done += count
        if time.monotonic() > due:
            due = time.monotonic() + 10
            print(f"Downloaded {done / 2**30:.2f} of {total / 2**30:.2f} GB.", file=sys.stderr)

    yield advance
