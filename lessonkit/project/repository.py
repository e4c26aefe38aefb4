"""Ask Git about a project, and give its copy a repository of its own for tests that ask Git."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple, Self

# What makes up a history. The objects are borrowed. Hooks and the rest may hold credentials.
COPIED = ("HEAD", "index", "sharedindex.*", "refs", "packed-refs", "reftable", "shallow", "info")
COMMIT_HOOKS = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("post-index-change", "reference-transaction", "pre-auto-gc"),
)
HARMLESS_SETTINGS = (
    r"^(core\.(repositoryformatversion|filemode|ignorecase|symlinks|autocrlf|eol|excludesfile)"
    r"|extensions\.(objectformat|refstorage)|user\.(name|email)|init\.defaultbranch"
    r"|remote\..*\.(url|fetch)|branch\..*\.(remote|merge))$"
)


def git(folder: Path, *arguments: str) -> bytes | None:
    """What a git command printed. None if it failed, or if there is no git."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # Settings can name programs to run, and confined code may have written the settings.
    command = ["git", "-c", "core.fsmonitor=", *arguments]
    env["GIT_ALLOW_PROTOCOL"] = "none"
    try:
        done = subprocess.run(command, cwd=folder, env=env, input=b"", capture_output=True)
    except OSError:
        return None
    return None if done.returncode else done.stdout


def git_without_filters(folder: Path, *arguments: str) -> bytes | None:
    """The same, for a command that reads the files: Git would run filters and hooks."""
    found = git(folder, "config", "--null", "--name-only", "--get-regexp", r"^filter\.") or b""
    if b"=" in found:  # `-c` can't name such a setting.
        return None
    settings = [f"{os.fsdecode(name)}=" for name in found.split(b"\0")[:-1]]
    settings.append(f"core.hooksPath={os.devnull}")
    return git(folder, *(word for each in settings for word in ("-c", each)), *arguments)


def harmless_settings(folder: Path, *source: str) -> bytes:
    """A Git settings file with those in `source`, such as "--global", that hold no secret."""
    found = git(folder, "config", *source, "--null", "--get-regexp", HARMLESS_SETTINGS) or b""
    rows = []
    for entry in filter(None, found.split(b"\0")):
        name, _, value = entry.partition(b"\n")
        section, *middle, key = name.split(b".")
        heading = section + (b" " + _quoted(b".".join(middle)) if middle else b"")
        without_login = re.sub(rb"://[^/]*@", b"://", value)
        rows.append(b"[%s]\n\t%s = %s\n" % (heading, key, _quoted(without_login)))
    return b"".join(rows)


def _quoted(text: bytes) -> bytes:
    return b'"%s"' % re.sub(rb'(["\\\n])', rb"\\\1", text)


class Repository(NamedTuple):
    top: Path  # the checkout's top folder
    own: Path  # its HEAD and index
    shared: Path  # its objects, refs and settings: another folder, for a linked worktree

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        found = git(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
        paths = [(folder / os.fsdecode(line)).resolve() for line in (found or b"").splitlines()]
        return cls(*paths) if len(paths) == 3 and folder.is_relative_to(paths[0]) else None

    def first_commits(self) -> set[bytes]:
        """The commits with no parent. A clone has the same ones."""
        return set((git(self.top, "rev-list", "--max-parents=0", "HEAD") or b"").split())

    def hooks(self) -> list[str]:
        """The names of the hooks that a commit would run."""
        found = git(self.top, "rev-parse", "--git-path", "hooks") or b""
        folder = self.top / os.fsdecode(found.rstrip(b"\r\n"))
        return [name for name in COMMIT_HOOKS if os.access(folder / name, os.X_OK)]

    def object_folders(self) -> list[Path]:
        """Where its objects are kept: its own folder, and any that it borrows from."""
        folders = [self.shared / "objects"]
        for folder in folders:
            if (listed := folder / "info/alternates").is_file():
                rows = listed.read_bytes().splitlines()
                others = ((folder / os.fsdecode(row)).resolve() for row in rows)
                folders += [f for f in others if f.name == "objects" and f not in folders]
        return folders

    def lend(self, target: Path) -> None:
        """Make `target` a .git folder with the same history. Nothing in it leads a write back."""
        (target / "objects/info").mkdir(parents=True)
        (target / "objects/info/alternates").write_bytes(os.fsencode(self.shared / "objects"))
        settings = harmless_settings(self.top, "--file", str(self.shared / "config"))
        (target / "config").write_bytes(settings)
        for source in dict.fromkeys([self.shared, self.own]):
            for entry in (entry for pattern in COPIED for entry in source.glob(pattern)):
                if entry.is_dir():
                    shutil.copytree(entry, target / entry.name, dirs_exist_ok=True)
                else:
                    shutil.copy2(entry, target)
