"""Delete a definition that nothing uses. No model is asked."""

from pathlib import Path

from lessonkit.actions.rename import Renamed
from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.patching.patch import Patch
from lessonkit.project.sandbox import Sandbox


def delete(
    sandbox: Sandbox, piece: Piece, patch: Patch | None = None, python: Path | None = None
) -> Renamed:
    """`patch`, and then the project without the definition `piece`."""
    if piece.kind not in ("function", "constant") or piece.names[1:]:
        raise ToolError("Only a function, or a constant that is set by itself, can be deleted.")
    patch = patch or Patch()
    lines = patch.text(sandbox, piece.path).split("\n")
    above = "\n".join(lines[: piece.start - 1 - len(piece.remark.splitlines())]).rstrip("\n")
    text = "\n".join([above, *lines[piece.end :]]).lstrip("\n")
    return Renamed(patch.with_text(sandbox, piece.path, text), [])
