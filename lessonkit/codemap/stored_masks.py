"""The masks in the map on disk, which outlives a chat and so can't use that chat's numbers.

There, `<masked:2>` is the second credential of its file. No write accepts a mask of that form.
"""

from dataclasses import replace

from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.project.masking import MASK, Values, covered
from lessonkit.project.notebooks import as_cells
from lessonkit.project.sandbox import Sandbox


def with_stored_masks(text: str, path: str) -> str:
    return covered(text, path, _stored_masks)


def with_chat_masks(piece: Piece, sandbox: Sandbox) -> Piece:
    """A piece of the map as a model should see it: with the masks that `read_file` shows."""
    if "<masked:" not in piece.text:
        return piece
    try:
        text = as_cells(sandbox.read(piece.path), piece.path)
    except ToolError:
        return piece
    stored = with_stored_masks(text, piece.path)
    if piece.text not in stored:  # The file has changed, so its credentials may have moved.
        return piece
    shown = sandbox.masks.put_on(text, piece.path)
    in_chat = dict(zip(MASK.findall(stored), MASK.findall(shown), strict=True))
    return replace(piece, text=MASK.sub(lambda found: in_chat[found[0]], piece.text))


def _stored_masks(values: Values) -> list[str]:
    return [f"<masked:{number}>" for number in range(1, len(values) + 1)]
