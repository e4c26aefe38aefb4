"""The tools that edit. In a chat they write nothing: a reply's edits add up to one patch."""

import re
from dataclasses import replace
from pathlib import Path

from lessonkit.actions.renaming.by_name import the_one
from lessonkit.actions.renaming.rename import Renamed
from lessonkit.actions.renaming.rename import rename as rename_in_project
from lessonkit.agent.run import ToolUse
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import is_definition, pieces_of
from lessonkit.patching.patch import Patch
from lessonkit.tools.editing import edit_tools
from lessonkit.tools.tool import Tool, tool

ONE_MORE = "To rename one of them too, give `rename` its path:line as the name."


class Proposals:
    """The edits that wait for approval. Each one starts from the files as the last left them."""

    def __init__(self, code: CodeMap, python: Path) -> None:
        self.code, self.python = code, python
        self.patches: list[Patch] = []  # Each holds all the earlier ones too.
        self.uses: list[ToolUse] = []  # the calls that made them
        self.old_names: dict[str, str] = {}  # by the new name, for each rename of this chat
        self.warnings: list[str] = []  # for the user, if they are written

    def so_far(self) -> Patch:
        return self.patches[-1] if self.patches else Patch()

    def succeed(self) -> list[str]:
        """Note that they are written. Returns the warnings that come with them."""
        for use in self.uses:
            use.approved = True
        warnings = self.warnings
        self.clear()
        return warnings

    def fail(self, reason: str) -> None:
        """Drop them all. The model is told the reason for each call, in place of "Wrote"."""
        for use in self.uses:
            use.result, use.ok = reason, False
        self.clear()

    def clear(self) -> None:
        self.patches.clear()
        self.uses, self.warnings = [], []

    def tools(self) -> list[Tool]:
        @tool
        def rename(name: str, new_name: str) -> str:
            """If the user asks for that, rename a definition or a `Class.member`, with its uses."""
            old, new = name.rpartition(":")[2].rpartition(".")[2], new_name.rpartition(".")[2]
            if old.isdecimal() and new in self.old_names:
                return self.add(Renamed(self._with_a_mention_renamed(name, new), []))
            piece, sandbox = self._definition(name), self.code.sandbox
            renamed = rename_in_project(sandbox, piece, old, new, self.so_far(), self.python)
            self.old_names[new] = old
            return self.add(renamed)

        editing = edit_tools(self.code.sandbox, self.patches.append, self.so_far)
        return [*(replace(each, changes=False) for each in editing), rename]

    def add(self, renamed: Renamed) -> str:
        """Take the patch of a rename or a deletion. Returns the words for the model."""
        said = f"Changed {', '.join(self.so_far().reversed().then(renamed.patch).paths)}."
        self.patches.append(renamed.patch)
        if not (left := renamed.undecided):
            return said
        check = f"Check these {len(left)}, which keep the old name:"
        self.warnings.append("\n  ".join([check, *left[:100]]))
        return "\n".join([said, check, *left[:15], ONE_MORE])

    def _with_a_mention_renamed(self, place: str, new: str) -> Patch:
        """The edits so far, and the new name in the line `path:number`."""
        written, _, number = place.rpartition(":")
        sandbox, old = self.code.sandbox, self.old_names[new]
        path, at = sandbox.relative(written), int(number) - 1
        lines, mention = self.so_far().text(sandbox, path).split("\n"), rf"\b{re.escape(old)}\b"
        if not (0 <= at < len(lines) and re.search(mention, lines[at])):
            raise ToolError(f"{place} has no `{old}`.")
        lines[at] = re.sub(mention, new, lines[at])
        return self.so_far().with_text(sandbox, path, "\n".join(lines))

    def _definition(self, name: str) -> Piece:
        """What a name means. The map doesn't know what earlier edits have added or moved."""
        self.code.update()
        patch, (path, _, title) = self.so_far(), name.rpartition(":")
        edited = [
            piece
            for each in patch.paths
            for piece in pieces_of(each, patch.text(self.code.sandbox, each))
            if path in ("", each) and is_definition(piece) and title in (piece.title, *piece.names)
        ]
        others = [piece for piece in self.code.definitions(title) if piece.path not in patch.files]
        return edited[0] if len(edited) == 1 and (path or not others) else the_one(name, self.code)
