"""All that a project holds, apart from what its tools have made or fetched."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

MAX_FILES = 100_000
CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
LEFT_OUT = CACHES | {".git", ".hg", ".svn", ".tox", ".nox", "node_modules", ".ipynb_checkpoints"}


def walk_where(
    root: Path, enters: Callable[[str], bool], everything: bool = False, name_the_rest: bool = False
) -> Iterator[str]:
    """The paths below `root`, in the folders that `enters` accepts. A folder ends with `/`.

    Folders come before their files. Links are listed and not followed.
    With `name_the_rest`, a folder such as `.git` is listed, but not entered. Caches never are.
    """
    for folder, folders, files in os.walk(root):
        here, rest = Path(folder), set[str]()
        if not everything:
            rest = {name for name in folders if is_passed_over(here / name)} | LEFT_OUT
        unlisted = CACHES if name_the_rest else rest
        prefix = "" if here == root else f"{here.relative_to(root).as_posix()}/"
        yield from (f"{prefix}{name}/" for name in folders if name not in unlisted)
        yield from (prefix + name for name in files if name not in unlisted)
        plain = [name for name in folders if name not in rest and not is_link(here / name)]
        folders[:] = [name for name in plain if enters(prefix + name)]


def walk(root: Path, everything: bool = False, name_the_rest: bool = False) -> Iterator[str]:
    """The same in every folder, and with no `/` at the end."""
    paths = walk_where(root, lambda folder: True, everything, name_the_rest)
    return (path.removesuffix("/") for path in paths)


def is_left_out(root: Path, path: Path) -> bool:
    """Whether `walk` passes over this path below `root`."""
    return any(is_passed_over(step) for step in (path, *path.parents) if root in step.parents)


def is_passed_over(folder: Path) -> bool:
    return folder.name in LEFT_OUT or is_environment(folder)


def is_environment(folder: Path) -> bool:
    """Whether it is a virtual environment, or a conda environment."""
    return any(os.path.lexists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))


def is_link(path: Path) -> bool:
    """A Windows junction is no symlink to Python, but it resolves to another place."""
    return path.is_symlink() or (path.is_dir() and path.resolve() != path)
