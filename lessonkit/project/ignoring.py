"""What Git ignores in a project. A `.gitignore` counts even where there is no repository."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path

from pathspec import GitIgnoreSpec

from lessonkit.project.repository import Repository, git
from lessonkit.project.text import text_of

# A file's patterns. Then what a path must lose, and what it must gain, to start from that folder.
Rules = tuple[GitIgnoreSpec, str, str]
# On these systems `LOCAL.yaml` opens local.yaml, and git ignores case too.
FOLD: Callable[[str], str] = str.lower if sys.platform in ("darwin", "win32") else str


class Ignored:
    """`path in Ignored(root)`. A path starts from `root`, and a folder's ends with `/`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.remembered: set[str] = set()  # These stay ignored, whatever the rules say by now.
        self._folders: dict[str, bool] = {"": False}
        self._rules: dict[str, list[Rules]] = {}

    def __contains__(self, path: str) -> bool:
        if self.remembered and not self.remembered.isdisjoint(with_its_folders(path)):
            return True
        return self._matches(path) and path not in self._tracked

    def refresh(self) -> None:
        """Read the project's own `.gitignore` files again, in case one has changed."""
        self._folders, self._rules = {"": False}, {}

    def _matches(self, path: str) -> bool:
        """The nearest file that mentions a path decides, unless its folder is ignored."""
        folder = _folder_of(path)
        if folder not in self._folders:
            self._folders[folder] = self._matches(folder)
        if self._folders[folder]:
            return True
        for spec, start, prefix in self._rules_in(folder):
            verdict = spec.check_file(FOLD(prefix + path.removeprefix(start))).include
            if verdict is not None:
                return verdict
        return False

    def _rules_in(self, folder: str) -> list[Rules]:
        """All that apply in a folder, the nearest first."""
        if folder not in self._rules:
            patterns = _patterns(self.root / folder / ".gitignore")
            above = self._rules_in(_folder_of(folder)) if folder else self._outer_rules
            self._rules[folder] = [(_spec(patterns), folder, ""), *above] if patterns else above
        return self._rules[folder]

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
            rules.append((_spec(tuple(kept)), "", prefix))
        return rules

    @cached_property
    def _tracked(self) -> set[str]:
        """Git never ignores a file that it tracks. These match a pattern, with their folders."""
        listed = git(self.root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        paths = [os.fsdecode(path) for path in (listed or b"").split(b"\0")]
        return {path[: end.end()] for path in paths for end in re.finditer("/|$", path)}


def with_its_folders(path: str) -> Iterator[str]:
    """`a`, `a/b` and `a/b/c`, for `a/b/c`."""
    return accumulate(path.split("/"), lambda folder, part: f"{folder}/{part}")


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
