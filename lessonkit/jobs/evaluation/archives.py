"""Real packages to be scored on: source archives from PyPI, unpacked and never built."""

import hashlib
import io
import re
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urljoin

import httpx2

from lessonkit.errors import LessonkitError
from lessonkit.paths import home

INDEX = "https://pypi.org/simple/"
RELEASE = re.compile(r"([A-Za-z0-9][\w.-]*)==([0-9][\w.+!-]*)")


def source_of(release: str, progress: Callable[[str], object] = print) -> Path:
    """The folder with the source of a release, such as `click==8.1.7`. It is fetched only once."""
    if not (named := RELEASE.fullmatch(release)):
        raise LessonkitError(f"{release!r} names no release.", "Write it like click==8.1.7.")
    name, version = re.sub(r"[-_.]+", "-", named[1]).lower(), named[2]
    folder = home() / "packages" / f"{name}-{version}"
    if folder.is_dir():
        return folder
    progress(f"Fetching the source of {name} {version} from PyPI, into {folder}.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            with tarfile.open(fileobj=io.BytesIO(_download(name, version))) as archive:
                _unpack(archive, Path(draft).resolve())
            [top] = Path(draft).iterdir()
            top.rename(folder)
    except (httpx2.HTTPError, tarfile.TarError, ValueError) as error:
        raise LessonkitError(
            f"Could not fetch {release}: {error}",
            f"Check its name and your connection, or unpack its source archive as {folder}.",
        ) from error
    return folder


def _unpack(archive: tarfile.TarFile, folder: Path) -> None:
    """Write the archive's plain files. Before 3.11.4, Python's `extractall` has no safe filter."""
    for member in archive:
        path = (folder / member.name).resolve()
        if not path.is_relative_to(folder):
            raise ValueError(f"the archive wants to write outside its folder: {member.name!r}")
        if member.isfile() and (content := archive.extractfile(member)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.read())
            path.chmod(0o755 if member.mode & 0o100 else 0o644)


def _download(name: str, version: str) -> bytes:
    accept = {"Accept": "application/vnd.pypi.simple.v1+json"}
    with httpx2.Client(follow_redirects=True, timeout=120) as client:
        page = client.get(f"{INDEX}{name}/", headers=accept).raise_for_status()
        for file in page.json()["files"]:
            if file["filename"].endswith(f"-{version}.tar.gz"):
                data = client.get(urljoin(str(page.url), file["url"])).raise_for_status().content
                if hashlib.sha256(data).hexdigest() != file["hashes"]["sha256"]:
                    raise ValueError("the archive was damaged on its way")
                return data
    raise ValueError("PyPI has no source archive of that version")
