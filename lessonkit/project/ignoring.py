"""What Git ignores in a project. A `.gitignore` counts even where there is no repository."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from lessonkit.project.repository import Repository, git
from lessonkit.project.text import text_of

# A file's patterns, and what to put before a path to make it start from that file's folder.
Rules = tuple[GitIgnoreSpec, str]
# On these systems `LOCAL.yaml` opens local.yaml, and git ignores case too.
FOLD: Callable[[str], str] = str.lower if sys.platform in ("darwin", "win32") else str


class Ignored:
    """`path in Ignored(root)`. A path starts from `root`, and a folder's ends with `/`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._folders: dict[str, bool] = {"": False}
        self._specs: dict[str, GitIgnoreSpec] = {}

    def __contains__(self, path: str) -> bool:
        return self._matches(path) and path not in self._tracked

    def refresh(self) -> None:
        """Read the project's own `.gitignore` files again, in case one has changed."""
        self._folders, self._specs = {"": False}, {}

    def _matches(self, path: str) -> bool:
        """The nearest file that mentions a path decides, unless its folder is ignored."""
        folder = _folder_of(path)
        if folder not in self._folders:
            self._folders[folder] = self._matches(folder)
        if self._folders[folder]:
            return True
        for spec, relative in self._rules_for(path):
            if (verdict := spec.check_file(FOLD(relative)).include) is not None:
                return verdict
        return False

    def _rules_for(self, path: str) -> Iterator[tuple[GitIgnoreSpec, str]]:
        """The nearest first, each with the path as it is from there."""
        folder = path
        while folder:
            folder = _folder_of(folder)
            if folder not in self._specs:
                self._specs[folder] = _spec(_patterns(self.root / folder / ".gitignore"))
            yield self._specs[folder], path.removeprefix(folder)
        yield from ((spec, prefix + path) for spec, prefix in self._outer_rules)

    @cached_property
    def _outer_rules(self) -> list[Rules]:
        """Those of the folders above, up to the repository's top, then its own and the user's."""
        if not (repository := Repository.around(self.root)):
            return []
        top = repository.top
        files = [(up / ".gitignore", up) for up in self.root.parents if up.is_relative_to(top)]
        files += [(repository.shared / "info/exclude", top), (_users_file(top), top)]
        rules = []
        for file, folder in files:
            prefix = "".join(f"{part}/" for part in self.root.relative_to(folder).parts)
            # The user chose this project, so a pattern that covers all of it doesn't count.
            kept = [
                p for p in _patterns(file) if not (prefix and _spec((p,)).match_file(FOLD(prefix)))
            ]
            rules.append((_spec(tuple(kept)), prefix))
        return rules

    @cached_property
    def _tracked(self) -> set[str]:
        """Git never ignores a file that it tracks. These match a pattern, with their folders."""
        listed = git(self.root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        paths = [os.fsdecode(path) for path in (listed or b"").split(b"\0")]
        return {path[: end.end()] for path in paths for end in re.finditer("/|$", path)}


def _folder_of(path: str) -> str:
    return path[: path.rstrip("/").rfind("/") + 1]


def _users_file(top: Path) -> Path:
    if chosen := git(top, "config", "--path", "core.excludesFile"):
        return top / os.fsdecode(chosen.rstrip(b"\r\n"))
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")


def _patterns(file: Path) -> tuple[str, ...]:
    with suppress(OSError):
        if file.is_file():
            return tuple((text_of(file.read_bytes()) or "").split("\n"))
    return ()


@lru_cache(maxsize=1024)
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(map(FOLD, filter(_is_pattern, patterns)))


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line of .gitignore, where pathspec raises."""
    with suppress(ValueError, re.error):
        return GitIgnoreSpec.from_lines([line]) is not None
    return False
