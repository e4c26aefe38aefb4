"""Give a project's copy a Git repository of its own, for tests that ask Git."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple, Self

# The objects are borrowed, and the rest belongs to other checkouts or is large.
NOT_COPIED = ("objects", "worktrees", "modules", "lfs", "logs")


def git(folder: Path, *arguments: str) -> bytes | None:
    """What a git command printed. None if it failed, or if there is no git."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True)
    except OSError:
        return None
    return None if done.returncode else done.stdout


class Repository(NamedTuple):
    top: Path  # the checkout's top folder
    own: Path  # its HEAD and index
    shared: Path  # its objects, refs and settings: another folder, for a linked worktree

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        found = git(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
        paths = [(folder / os.fsdecode(line)).resolve() for line in (found or b"").splitlines()]
        return cls(*paths) if len(paths) == 3 and folder.is_relative_to(paths[0]) else None

    def lend(self, target: Path) -> None:
        """Make `target` a .git folder with the same history. Nothing in it leads a write back."""
        shutil.rmtree(target, ignore_errors=True)
        for source in dict.fromkeys([self.shared, self.own]):
            for entry in source.iterdir():
                if entry.name in (*NOT_COPIED, "commondir", "gitdir", "config.worktree"):
                    continue
                if entry.is_dir():
                    shutil.copytree(entry, target / entry.name, dirs_exist_ok=True)
                elif entry.is_file():
                    target.mkdir(exist_ok=True)
                    shutil.copy2(entry, target)
        (target / "objects/info").mkdir(parents=True)
        (target / "objects/info/alternates").write_bytes(os.fsencode(self.shared / "objects"))
        for setting in (["--unset", "core.worktree"], ["core.bare", "false"]):
            git(target.parent.parent, "config", "--file", str(target / "config"), *setting)
