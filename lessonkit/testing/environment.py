"""Find the Python that a project's tests run with."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonkit.confine.interpreter import interpreter
from lessonkit.confine.levels import level_in_force
from lessonkit.errors import LessonkitError
from lessonkit.project.repository import Repository
from lessonkit.project.walking import is_environment

PYTEST = ("lib/*/site-packages/pytest", "Lib/site-packages/pytest")


class Environment(NamedTuple):
    python: Path
    origin: str  # why it was taken, in words

    def __str__(self) -> str:
        return f"Python: {self.python} ({self.origin})."


Python = str | Path | Environment | None  # a program, an environment's folder, or one found earlier


def find_environment(project: Path, chosen: Python = None) -> Environment:
    """`chosen`, else the project's or its workspace's, else an activated one, else lessonkit's."""
    if isinstance(chosen, Environment):
        return chosen
    if chosen:
        return Environment(_named(chosen), "from --python")
    for folder, origin in _candidates(project):
        if python := _python_in(folder):
            return Environment(python, origin)
    origin = "lessonkit's own: no other was found"
    for folder in (Path(os.environ.get(name, "")) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")):
        if folder.is_absolute() and (python := _python_in(folder)):
            # One with no pytest is meant for other work: conda activates `base` in every terminal.
            if _has_pytest(python, folder):
                return Environment(python, "the activated environment")
            origin = "lessonkit's own: the activated environment has no pytest"
    return Environment(Path(sys.executable), origin)


def _candidates(project: Path) -> Iterator[tuple[Path, str]]:
    yield from ((folder, "the project's environment") for folder in _environments_in(project))
    for workspace in _workspaces(project):
        for folder in _environments_in(workspace):
            if folder != Path(sys.prefix).resolve():  # The course's folder is no workspace.
                yield folder, "the environment of the workspace above"


def _has_pytest(python: Path, folder: Path) -> bool:
    if any(any(folder.glob(pattern)) for pattern in PYTEST):
        return True
    with suppress(LessonkitError):  # It may share the packages of another Python.
        found = interpreter(python, folder, level_in_force())
        return any((each / "pytest").is_dir() for each in [*found.installed, *found.sources])
    return False


def _workspaces(project: Path) -> Iterator[Path]:
    """The folders above that are in the project's repository, or that have a pyproject.toml."""
    repository = Repository.around(project)
    for folder in project.parents:
        if Path.home().resolve().is_relative_to(folder):
            return
        in_repository = repository and folder.is_relative_to(repository.top)
        if in_repository or (not repository and (folder / "pyproject.toml").is_file()):
            yield folder


def _environments_in(folder: Path) -> list[Path]:
    found = filter(is_environment, folder.glob("*/"))
    return sorted(found, key=lambda each: (each.name != ".venv", each.name != "venv", each.name))


def _named(chosen: str | Path) -> Path:
    path = Path(chosen).expanduser()
    found = _python_in(path) or shutil.which(str(path))
    if not found:
        raise LessonkitError(
            f"There is no Python at {chosen}.",
            "Give --python the path of a Python, or of a virtual environment's folder.",
        )
    return Path(found).parent.resolve() / Path(found).name  # Its own link leaves the environment.


def _python_in(folder: Path) -> Path | None:
    places = (folder / "bin/python", folder / "Scripts/python.exe", folder / "python.exe")
    return next((path for path in places if path.is_file()), None)
