"""What Git says has changed, and as much of it as a model may see."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lessonkit.agent.run import Source
from lessonkit.errors import ToolError
from lessonkit.patching.diffs import readable_diff
from lessonkit.project.repository import git, git_without_filters
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.text import MAX_FILE_BYTES
from lessonkit.wording import some

RAW = "diff --raw -z --no-abbrev --no-renames --relative --ignore-submodules=dirty"
ENTRY = re.compile(rb":\d+ \d+ (\w+) (\w+) (\w)\0([^\0]*)\0")
STATES = {"A": "new", "D": "deleted", "U": "in conflict"}
UNTRACKED = "not in Git"


class Changed(NamedTuple):
    path: str
    state: str
    old: str = ""  # Git's name for the old contents, if there are any
    new: str = ""  # and for the new, unless they are only on the disk


def changed(root: Path, which: Sequence[str], paths: Sequence[str] = ()) -> list[Changed] | None:
    """The files of `git diff WHICH -- PATHS`. None if Git fails."""
    listed = git_without_filters(root, "--literal-pathspecs", *RAW.split(), *which, "--", *paths)
    if listed is None:
        return None
    found = []
    for *contents, letter, path in ENTRY.findall(listed):
        old, new = (each.decode() if each.strip(b"0") else "" for each in contents)
        found.append(Changed(os.fsdecode(path), STATES.get(letter.decode(), "changed"), old, new))
    return found


def untracked(root: Path, paths: Sequence[str] = ()) -> list[Changed]:
    command = ["--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard"]
    listed = (git(root, *command, "--", *paths) or b"").split(b"\0")[:-1]
    return [Changed(os.fsdecode(path), UNTRACKED) for path in listed]


def everything(root: Path) -> list[Changed]:
    """All that differs from the last commit, whether it is staged or not."""
    files = changed(root, ["HEAD"])
    if files is None:  # There is no commit yet.
        files = [each._replace(new="") for each in changed(root, ["--cached"]) or []]
    return files + untracked(root)


def contents(sandbox: Sandbox, file: Changed) -> tuple[bytes | None, bytes | None]:
    """Its old and new bytes. If a model may not read the file, a `ToolError` says so."""
    name = sandbox.relative(file.path)
    if name != file.path or (name in sandbox.ignored and name not in sandbox.named):
        raise ToolError(f"{file.path} is a link, or is private.")
    old, new = (
        git(sandbox.root, "cat-file", "blob", each) if each else None
        for each in (file.old, file.new)
    )
    if (file.old and old is None) or (file.new and new is None):
        raise ToolError(f"{name} is a submodule.")
    if not file.new and file.state != "deleted":
        new = sandbox.read_bytes(name)
    if max(len(old or b""), len(new or b"")) > MAX_FILE_BYTES:
        raise ToolError(f"{name} is over 10 MB.")
    return old, new


def diff(sandbox: Sandbox, files: Sequence[Changed], page: int) -> str:
    """Their diff in about `page` characters, with credentials masked. The rest are only named."""
    sandbox.ignored.refresh()
    text, closed, left = "", list[str](), list[str]()
    for file in files:
        if left:
            left.append(file.path)
            continue
        try:
            part = readable_diff(file.path, *contents(sandbox, file), masked=True)
        except ToolError:
            closed.append(file.path)
            continue
        if len(text + part) > page:
            part = part[: page - len(text)]
            part = part[: part.rfind("\n") + 1]
            left.append(file.path)
        text += part
    if closed:
        text += f"[Changed too, but not for you to read: {some(closed)}.]\n"
    if left:
        text += f"[Cut: there is more in {some(left)}. Ask for `git diff HEAD PATH`.]\n"
    return text.rstrip("\n")


def sources_in(diff: str) -> Iterator[Source]:
    """The lines of today's files that a diff shows."""
    for part in re.split(r"(?m)^\+\+\+ b/", diff)[1:]:
        path = part.partition("\n")[0].rstrip("\t")
        for start, size in re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*) @@", part):
            end = int(start) + int(size or 1) - 1
            if end >= int(start):
                yield Source(path=path, start_line=int(start), end_line=end)
