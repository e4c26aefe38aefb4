"""All that a project holds, apart from what its tools have made or fetched."""

import os
from collections.abc import Iterator
from pathlib import Path

MAX_FILES = 100_000
LEFT_OUT = {
    *(".git", ".hg", ".svn", ".tox", ".nox", "node_modules", "__pycache__"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"),
}


def walk(root: Path, everything: bool = False) -> Iterator[str]:
    """Folders come before their files. Links are listed and not followed."""
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        if not everything:
            folders[:] = [f for f in folders if f not in LEFT_OUT and not is_environment(here / f)]
            files = [name for name in files if name not in LEFT_OUT]
        prefix = "" if here == root else f"{here.relative_to(root).as_posix()}/"
        yield from (prefix + name for name in [*folders, *files])
        folders[:] = [name for name in folders if not is_link(here / name)]


def is_left_out(root: Path, path: Path) -> bool:
    """Whether `walk` passes over this path below `root`."""
    steps = (step for step in (path, *path.parents) if root in step.parents)
    return any(step.name in LEFT_OUT or is_environment(step) for step in steps)


def is_environment(folder: Path) -> bool:
    """Whether it is a virtual environment, or a conda environment."""
    return any(os.path.lexists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))


def is_link(path: Path) -> bool:
    """A Windows junction is no symlink to Python, but it resolves to another place."""
    return path.is_symlink() or (path.is_dir() and path.resolve() != path)
