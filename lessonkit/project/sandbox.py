"""The one gate between a model's paths and the disk."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from lessonkit.errors import LessonkitError, ToolError
from lessonkit.project.ignoring import Ignored
from lessonkit.project.masks import Masks
from lessonkit.project.notebooks import as_cells
from lessonkit.project.secrets import has_secret_name
from lessonkit.project.text import MAX_FILE_BYTES, text_of
from lessonkit.project.walking import MAX_FILES, is_environment

JUNK = re.compile(r"\..*|__pycache__|node_modules|site-packages|venv|.*\.egg-info")


class Sandbox:
    """A project folder, without its secrets."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()
        if not self.root.is_dir():
            raise LessonkitError(
                f"There is no folder {root}.", "Name your project's folder, with --project DIR."
            )
        self.ignored = Ignored(self.root)
        self.named: set[str] = set()  # files that the user named: git may ignore them
        self.masks = Masks()

    def resolve(self, path: str | Path) -> Path:
        """Where a path really leads, after `..` and links, if a tool may go there."""
        name = str(path).replace("\\", "/")
        named = Path(os.path.normpath(self.root / name))
        try:
            # Merely looking at \\host\share would make Windows log in to that host.
            real = named if named.drive != self.root.drive else (self.root / name).resolve()
        except (OSError, ValueError, RuntimeError):
            raise ToolError(f"{name!r} is not a usable path. Use one from list_files.") from None
        if not real.is_relative_to(self.root):
            raise ToolError(f"{name} is outside the project. Use a path from list_files.")
        inside = [p.relative_to(self.root) for p in (named, real) if p.is_relative_to(self.root)]
        ending = "/" if os.path.isdir(real) else ""
        if any(has_secret_name(each.as_posix() + ending) for each in inside):
            raise ToolError(f"{name} may hold secrets, so no tool opens it. Use other files.")
        return real

    def relative(self, path: str | Path) -> str:
        """The path as tools show it: from the project's top, with `/`."""
        return self.resolve(path).relative_to(self.root).as_posix()

    def admit_named_in(self, message: str) -> None:
        """Let the model see each file whose path is in the user's own message."""
        path = r"""`([^`]+)`|"([^"]+)"|([\w./\\~-]*[./][\w-]+)"""
        # In Chinese or Japanese, no space stands between a path and the words round it.
        for words in [*re.findall(path, message), *re.findall(path, message, re.ASCII)]:
            with suppress(ToolError, OSError):
                if self.resolve("".join(words)).is_file():
                    self.named.add(self.relative("".join(words)))

    def shown(self, path: str | Path) -> str:
        """A text file as a model may see it: with its credentials masked."""
        return self.masks.put_on(self.read(path), self.relative(path))

    def editable(self, path: str | Path) -> str:
        """The same, but a notebook comes as its cells."""
        name = self.relative(path)
        return self.masks.put_on(as_cells(self.read(path), name), name)

    def read(self, path: str | Path) -> str:
        """A text file's true contents, with `\\n` line ends."""
        name = self.relative(path)
        return plain_text(self._bytes_of(name), name)

    def read_bytes(self, path: str | Path) -> bytes:
        return self._bytes_of(self.relative(path))

    def _bytes_of(self, name: str) -> bytes:
        file = self.root / name
        try:
            if file.is_dir():
                raise ToolError(f"{name} is a folder. Use list_files to see what it holds.")
            if not file.exists():
                raise ToolError(f"There is no file {name}. {self._suggest(name)}")
            if not file.is_file():
                raise ToolError(f"{name} is not an ordinary file. Choose a text file.")
            if self._is_hidden(name):
                raise ToolError(f"Git ignores {name}, so it opens only if the user names it.")
            if file.stat().st_size > MAX_FILE_BYTES:
                raise ToolError(f"{name} is over 10 MB. Choose a smaller file.")
            return file.read_bytes()
        except OSError as error:
            raise ToolError(f"{name} can't be read: {error.strerror}.") from None

    def files(self, directory: str | Path = ".") -> list[str]:
        """Every file under a folder, less what git ignores and what hidden or junk folders hold."""
        top = self.resolve(directory)
        if not top.is_dir():
            raise ToolError(f'There is no folder {self.relative(top)}. Use "." for the project.')
        self.ignored.refresh()
        prefix = "".join(f"{part}/" for part in top.relative_to(self.root).parts)
        found = set(islice(self._walk(top, prefix), MAX_FILES + 1))
        if len(found) > MAX_FILES:
            raise ToolError(f"The project has over {MAX_FILES:,} files. Choose a smaller folder.")
        named = (name for name in self.named if (self.root / name).is_relative_to(top))
        return sorted(found.union(name for name in named if self._is_file(name)))

    def _walk(self, folder: Path, prefix: str) -> Iterator[str]:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                name = prefix + entry.name + ("/" if is_folder else "")
                if has_secret_name(name) or name in self.ignored:
                    continue
                if is_folder:
                    path = folder / entry.name
                    junk = JUNK.fullmatch(entry.name) or is_environment(path)
                    # A junction on Windows passes for a plain folder until it is resolved.
                    if not junk and (os.name != "nt" or path.resolve() == path):
                        yield from self._walk(path, name)
                elif self._is_file(name) if entry.is_symlink() else entry.is_file():
                    yield name

    def _is_hidden(self, name: str) -> bool:
        return name in self.ignored and name not in self.named

    def _is_file(self, name: str) -> bool:
        """Whether a name, which may be a link's, leads to a file that may be read."""
        try:
            target = self.relative(name)
            return not self._is_hidden(target) and (self.root / target).is_file()
        except (ToolError, OSError):
            return False

    def _suggest(self, name: str) -> str:
        files = self.files()
        base = name.rsplit("/", 1)[-1].lower()
        close = [file for file in files if file.rsplit("/", 1)[-1].lower() == base]
        close = close[:3] or get_close_matches(name, files[:2000], n=2)
        return f"Did you mean {' or '.join(close)}?" if close else "Use list_files to find it."


def plain_text(data: bytes, name: str) -> str:
    if (text := text_of(data)) is None:
        raise ToolError(f"{name} is a binary file. Choose a text file.")
    return text
