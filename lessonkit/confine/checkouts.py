"""The other checkouts of a project that its Python imports from: worktrees, clones and copies.

`startup/imports.py` turns those imports to the folder that is being tested.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from lessonkit.confine.interpreter import Interpreter
from lessonkit.project.private import PrivateData
from lessonkit.project.repository import Repository
from lessonkit.project.walking import walk_where

# Any two projects may both have these.
COMMON = re.compile(
    r"(^|/)(tests?|docs?|examples?|scripts|build|setup|conftest|noxfile|test_\w+)\b"
)
# Such a command keeps its Python from reading our variables, so we can't see what it imports.
ISOLATED = re.compile(r"python[\w.]*['\"]?( -\w+)*? -[bBOqsuv]*[IE]|\benv -i|PYTHONPATH=.* -B\b")
MOST_COMPARED = 2000  # paths


class Checkouts:
    """`folder` is where commands run: the `project`, or a copy of it."""

    def __init__(self, project: Path, folder: Path) -> None:
        self.project, self.folder = project, folder
        self.ignored_sources: list[Path] = []  # libraries in the project's ignored folders
        self._others: dict[Path, Path] = {}  # a checkout's folder, and the project's twin of it
        self._sources: list[Path] = []  # what is imported from them
        self._kept: list[Path] = []  # These may lie in a checkout, but are no part of it.

    def add(self, python: Interpreter, private: PrivateData) -> list[Path]:
        """Take in where a Python imports from. Returns the folders that it must use instead."""
        self._kept += [path.resolve() for path in python.installed]
        for source in (path.resolve() for path in python.sources):
            if pair := _checkout_of(source, self.project):
                self._others[pair[0]] = pair[1]
                self._sources.append(source)
            elif not source.is_relative_to(self.project):
                self._kept.append(source)
            elif private.covers(source.relative_to(self.project).as_posix()):
                self.ignored_sources.append(source)
        return [own for path in self._sources if (own := _twin(path, self._others)).exists()]

    def holds(self, source: Path) -> bool:
        return source in self._sources

    def twins(self) -> dict[Path, Path]:
        """For each folder, the one that takes its place. Empty if no import needs turning."""
        if not self._others and self.folder == self.project:
            return {}
        kept = [*self._kept, *self.ignored_sources, *self._others.values(), self.folder]
        twins = {path: path for path in kept} | self._others | {self.project: self.folder}
        for other, own in self._others.items():
            if self.project.is_relative_to(own):
                twins[other / self.project.relative_to(own)] = self.folder
        return twins

    def variables(self, startup: Path) -> dict[str, str]:
        """With these, a Python that skips `startup` leaves a file for each module it imports."""
        if not self._others:
            return {}
        return {"PYTHONPYCACHEPREFIX": str(startup / "compiled"), "PYTHONDONTWRITEBYTECODE": ""}

    def fault(self, startup: Path, command: str = "") -> str:
        """Why a run says nothing about the project's own code. Empty if all is well."""
        wrong = next(self._imported_from(startup / "compiled"), None)
        if not wrong and self._sources and ISOLATED.search(command):
            wrong = self._sources[0]
        if not wrong:
            return ""
        return (
            f"This run doesn't count: its Python imports from {wrong}, which is another checkout. "
            f"Leave PYTHONPATH as it is, or give {self.project} an environment of its own."
        )

    def _imported_from(self, compiled: Path) -> Iterator[Path]:
        twins = self.twins()
        for other in self._others:
            mirror = compiled / other.relative_to(other.anchor)
            for file in mirror.rglob("*.pyc"):
                folder = other / file.parent.relative_to(mirror)
                if _twin(folder, twins) != folder and "site-packages" not in folder.parts:
                    yield folder


def _twin(path: Path, twins: dict[Path, Path]) -> Path:
    """The path that takes this one's place, or else itself. The nearest listed folder decides."""
    for folder in (path, *path.parents):
        if folder in twins:
            return twins[folder] / path.relative_to(folder)
    return path


def _checkout_of(source: Path, project: Path) -> tuple[Path, Path] | None:
    """The other checkout that holds `source`, if it is in one, and the project's own."""
    own = Repository.around(project)
    other = own and Repository.around(source if source.is_dir() else source.parent)
    if own and other and own.top != other.top and _are_related(own, other, project):
        return other.top, own.top
    if source.is_relative_to(project):
        return None
    above = [up for up in project.parents if own and up.is_relative_to(own.top)]
    return next(_look_alikes(source, [project, *above]), None)


def _are_related(own: Repository, other: Repository, project: Path) -> bool:
    """Whether they are worktrees of one repository, or clones that still share some code."""
    if own.shared == other.shared:
        return True
    if not own.first_commits() & other.first_commits():
        return False
    return any((own.top / name).exists() for name in _modules(other.top, project))


def _look_alikes(source: Path, tops: list[Path]) -> Iterator[tuple[Path, Path]]:
    """A copy may have no history. It is known by having most of the same modules."""
    folder = source if source.is_dir() else source.parent
    modules = _modules(source, tops[0]) if source.is_dir() else [source.name]
    for other in reversed([folder, *folder.parents]):
        for top in tops:
            twin = top / folder.relative_to(other)
            if twin != folder and twin.is_dir():
                shared = [name for name in modules if (twin / name).exists()]
                if len(shared) > len(modules) / 2:
                    yield other, top


def _modules(folder: Path, project: Path) -> list[str]:
    def enters(name: str) -> bool:
        return folder / name != project and not COMMON.search(name)

    names = islice(walk_where(folder, enters), MOST_COMPARED)
    return [name for name in names if name.endswith(".py") and not COMMON.search(name)]
