"""Real packages to be scored on: source archives, unpacked and never built."""

import hashlib
import io
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urljoin

import httpx2

from lessonkit.errors import LessonkitError
from lessonkit.paths import home

INDEX = "https://pypi.org/simple/"
RELEASE = re.compile(r"(?:(npm|Debian):)?(@?\w[\w./-]*)==([0-9][\w.+!~-]*)")


def source_of(release: str, progress: Callable[[str], object] = print) -> Path:
    """The folder with the source of a release, such as `click==8.1.7`. It is fetched only once."""
    if not (named := RELEASE.fullmatch(release)):
        raise LessonkitError(f"{release!r} names no release.", "Write it like click==8.1.7.")
    registry, name, version = named[1] or "PyPI", named[2], named[3]
    plain = re.sub(r"[-_./@:]+", "-", release.partition("==")[0]).lower()
    folder = home() / "packages" / f"{plain}-{version}"
    if folder.is_dir():
        return folder
    progress(f"Fetching the source of {name} {version} from {registry}, into {folder}.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            if registry == "npm":
                _run(draft, "npm", "pack", "--ignore-scripts", f"{name}@{version}")
                data = next(Path(draft).iterdir()).read_bytes()
            elif registry == "Debian":
                _run(draft, "apt-get", "download", f"{name}={version}")
                data = _run(draft, "dpkg-deb", "--fsys-tarfile", next(Path(draft).iterdir()).name)
            else:
                data = _download(plain, version)
            _unpack(data, Path(draft).resolve() / "files").rename(folder)
    except (httpx2.HTTPError, tarfile.TarError, ValueError, OSError) as error:
        raise LessonkitError(
            f"Could not fetch {release}: {error}",
            f"Check its name and your connection, or unpack its source archive as {folder}.",
        ) from error
    return folder


def _run(folder: str, program: str, *arguments: str) -> bytes:
    command = [shutil.which(program) or program, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    if done.returncode:
        raise ValueError(done.stderr.decode(errors="replace").strip()[:300])
    return done.stdout


def _unpack(data: bytes, folder: Path) -> Path:
    """Write the archive's plain files, and return the innermost folder that holds them all."""
    parents = []
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for member in archive:  # Before 3.11.4, Python's `extractall` has no safe filter.
            path = (folder / member.name).resolve()
            if not path.is_relative_to(folder):
                raise ValueError(f"the archive wants to write outside its folder: {member.name!r}")
            is_source = member.isfile() and not member.name.startswith("./usr/share/doc/")
            if is_source and (content := archive.extractfile(member)):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
                path.chmod(0o755 if member.mode & 0o100 else 0o644)
                parents.append(path.parent)
    return Path(os.path.commonpath(parents))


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
