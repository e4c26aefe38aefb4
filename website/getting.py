"""How a reader gets the course: the repository's public address, and a download."""

import json
import os
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

DOWNLOAD = "lessonkit.zip"
PUBLIC_HOSTS = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org")
REMOTE = re.compile(
    r"(?:(?:https?|ssh|git)://)? (?:[^/]*@)?"  # The user and the password are never kept.
    r"(?P<host>[a-z0-9.-]+) (?::\d+/|[:/]) (?P<path>[\w.-]+ (?:/[\w.-]+)+) /?",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# What to take from a folder that is no clone, where git can't say which files are the course's.
PARTS = """README.md CHANGELOG.md CONTRIBUTING.md start.py conftest.py pyproject.toml
requirements.txt requirements-dev.txt .gitignore .gitattributes .ci .devcontainer .github agents
benchmarks docs hub lessonkit notebooks sample_project scripts tasks tests website"""


def repository(course: Path) -> str | None:
    """The address of the repository's public page, from the workflow or else from git."""
    if name := os.environ.get("GITHUB_REPOSITORY"):
        event = os.environ.get("GITHUB_EVENT_PATH")
        if event and json.loads(Path(event).read_bytes()).get("repository", {}).get("private"):
            return None
        return public_page(f"{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/{name}")
    if not is_clone(course):
        return None
    command = ["git", "remote", "get-url", "origin"]
    return public_page(subprocess.run(command, cwd=course, capture_output=True, text=True).stdout)


def public_page(remote: str) -> str | None:
    """The web page for a git address. None for a folder, or a host that may be private."""
    found = REMOTE.fullmatch(remote.strip())
    if not found or ":" not in remote or found["host"].lower() not in PUBLIC_HOSTS:
        return None
    return f"https://{found['host'].lower()}/{found['path'].removesuffix('.git')}"


def is_clone(course: Path) -> bool:
    """False too for a folder inside another project's clone, which git would answer for."""
    return (course / ".git").exists()


def pack(course: Path, archive: Path) -> None:
    """Write the course's files, as they are now, into one folder in a zip file."""
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for name in course_files(course):
            file = course / name
            if file.is_file() and not file.is_symlink():  # A link may lead to a private file.
                packed.write(file, f"{archive.stem}/{name}")


def course_files(course: Path) -> list[str]:
    """The files that git tracks. Outside a clone: the course's parts, less what git ignores."""
    if is_clone(course):
        return listed(course, "ls-files", "-z")
    with tempfile.TemporaryDirectory() as empty:
        subprocess.run(["git", "init", "--quiet", "--bare", empty], check=True)
        place = [f"--git-dir={empty}", "--work-tree=."]
        wanted = ["--others", "--exclude-standard", "--exclude=.env*", *PARTS.split()]
        return listed(course, *place, "ls-files", "-z", *wanted)


def listed(course: Path, *arguments: str) -> list[str]:
    names = subprocess.check_output(["git", *arguments], cwd=course, encoding="utf-8")
    return names.split("\0")[:-1]
