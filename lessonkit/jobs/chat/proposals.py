"""The tools that edit. In a chat they write nothing: a reply's edits add up to one patch."""

from dataclasses import replace
from pathlib import Path

from lessonkit.actions.renaming.by_name import the_one
from lessonkit.actions.renaming.rename import Renamed
from lessonkit.actions.renaming.rename import rename as rename_in_project
from lessonkit.agent.run import ToolUse
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.patching.definitions import is_definition, pieces_of
from lessonkit.patching.patch import Patch
from lessonkit.tools.editing import edit_tools
from lessonkit.tools.tool import Tool, tool


class Proposals:
    """The edits that wait for approval. Each one starts from the files as the last left them."""

    def __init__(self, code: CodeMap, python: Path) -> None:
        self.code, self.python = code, python
        self.patches: list[Patch] = []  # Each holds all the earlier ones too.
        self.uses: list[ToolUse] = []  # the calls that made them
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
            piece, sandbox = self._definition(name), self.code.sandbox
            return self.add(rename_in_project(sandbox, piece, old, new, self.so_far(), self.python))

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
        return "\n".join([said, check, *left[:15]])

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
