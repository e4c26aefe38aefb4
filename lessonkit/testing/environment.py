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
from lessonkit.testing.managers import managed_environments
from lessonkit.testing.usual import manage_py

PACKAGES = ("lib/*/site-packages", "Lib/site-packages")


class Environment(NamedTuple):
    python: Path
    origin: str  # why it was taken, in words

    def __str__(self) -> str:
        return f"Python: {self.python} ({self.origin})."


Python = str | Path | Environment | None  # a program, an environment's folder, or one found earlier


def find_environment(project: Path, chosen: Python = None) -> Environment:
    """`chosen`, else the project's, an activated one, one such as Poetry's, or lessonkit's."""
    if isinstance(chosen, Environment):
        return chosen
    if chosen:
        return Environment(_named(chosen), "from --python")
    workspaces = list(_workspaces(project))
    for folder, origin in _candidates(project, workspaces):
        if python := _python_in(folder):
            return Environment(python, origin)
    activated = _activated()
    # One with no test runner is meant for other work: conda activates `base` in every terminal.
    able = [each for each in activated if _can_test(each, project)]
    managed = _managed(project, workspaces)
    if managed and not any(map(_was_chosen, able)):
        return managed
    if able and (python := _python_in(able[0])):
        return Environment(python, "the activated environment")
    why = "the activated environment has no pytest" if activated else "no other was found"
    return Environment(Path(sys.executable), f"lessonkit's own: {why}")


def _candidates(project: Path, workspaces: list[Path]) -> Iterator[tuple[Path, str]]:
    yield from ((folder, "the project's environment") for folder in _environments_in(project))
    for workspace in workspaces:
        for folder in _environments_in(workspace):
            if folder != Path(sys.prefix).resolve():  # The course's folder is no workspace.
                yield folder, "the environment of the workspace above"


def _activated() -> list[Path]:
    folders = (Path(os.environ.get(name, "")) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    return [folder for folder in folders if folder.is_absolute() and _python_in(folder)]


def _was_chosen(activated: Path) -> bool:
    """Not so conda's `base`, or the environment that was activated to start lessonkit."""
    is_base = (activated / "condabin").exists()
    return not is_base and activated.resolve() != Path(sys.prefix).resolve()


def _managed(project: Path, workspaces: list[Path]) -> Environment | None:
    """The one that a tool such as Poetry keeps. Of several, the first that can run the tests."""
    for owner in [project, *workspaces]:
        found = list(managed_environments(owner.resolve()))
        if len(found) > 1:
            found.sort(key=lambda pair: not _can_test(pair[0], project))
        for folder, tool in found:
            if python := _python_in(folder):
                return Environment(python, f"{tool}'s environment")
    return None


def _can_test(folder: Path, project: Path) -> bool:
    """Whether an environment has pytest, or Django for a project that uses it."""
    runners = ["pytest", "django"] if manage_py(project) else ["pytest"]
    if any(any(folder.glob(f"{place}/{name}")) for place in PACKAGES for name in runners):
        return True
    if python := _python_in(folder):
        with suppress(LessonkitError):  # It may share the packages of another Python.
            found = interpreter(python, folder, level_in_force())
            places = [*found.installed, *found.sources]
            return any((place / name).is_dir() for place in places for name in runners)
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
