"""`Patch`: a change to some files. It is built up in memory, and `Checkpoints` writes it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lessonkit.errors import ToolError
from lessonkit.patching.checks import checked_bytes
from lessonkit.patching.diffs import file_diff, readable_diff, readable_lines
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.project.notebooks import as_cells
from lessonkit.project.sandbox import Sandbox, plain_text


@dataclass(frozen=True)
class Patch:
    """Each path's old and new bytes, where None is no file. An empty patch is false."""

    files: Mapping[str, tuple[bytes | None, bytes | None]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.files)

    def __hash__(self) -> int:
        return hash(frozenset(self.files.items()))

    @property
    def paths(self) -> list[str]:
        return sorted(self.files)

    def text(self, sandbox: Sandbox, path: str) -> str:
        """The file after this patch, as a model may see it. Empty if there is no such file."""
        name = sandbox.relative(path)
        text = plain_text(self._data(sandbox, name) or b"", name)
        return sandbox.masks.put_on(as_cells(text, name), name)

    def with_text(self, sandbox: Sandbox, path: str, text: str) -> "Patch":
        """This patch, and then the file with an edit of its `text()`.

        If the edit would do damage, a `ToolError` tells the model why.
        """
        name, file = sandbox.relative(path), sandbox.resolve(path)
        old = self._data(sandbox, name)
        if file.exists() and not os.access(file, os.W_OK):
            raise ToolError(f"{name} is read-only.")
        return self.then(Patch({name: (old, checked_bytes(name, old, text, sandbox.masks))}))

    def then(self, later: "Patch") -> "Patch":
        """Both patches as one. A file that ends as it began is left out."""
        files = dict(self.files)
        for path, (old, new) in later.files.items():
            files[path] = files[path][0] if path in files else old, new
        return Patch({path: (old, new) for path, (old, new) in files.items() if old != new})

    def reversed(self) -> "Patch":
        return Patch({path: (new, old) for path, (old, new) in self.files.items()})

    def diff(self, masked: bool = False) -> str:
        """A unified diff to read. For a model, ask for it with the credentials `masked`."""
        return "".join(readable_diff(path, *self.files[path], masked) for path in self.paths)

    def git_diff(self, inside: Path = Path()) -> str:
        """A diff that `git apply` takes. `inside` is the project's place in its repository."""
        return "".join(file_diff(path, *self.files[path], inside) for path in self.paths)

    def changed_lines(self) -> tuple[list[str], list[str]]:
        """The lines that it removes, and those that it adds, without their ends."""
        removed, added = [], []
        for path in self.paths:
            old, new = (readable_lines(path, data) for data in self.files[path])
            for kind, i, i_end, j, j_end in LineMatcher(old, new).get_opcodes():
                if kind != "equal":
                    removed += [line.rstrip("\n") for line in old[i:i_end]]
                    added += [line.rstrip("\n") for line in new[j:j_end]]
        return removed, added

    def _data(self, sandbox: Sandbox, name: str) -> bytes | None:
        if name in self.files:
            return self.files[name][1]
        return sandbox.read_bytes(name) if sandbox.resolve(name).exists() else None
