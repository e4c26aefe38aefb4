"""The checks that every write of every job passes."""

from lessonkit.errors import ToolError
from lessonkit.project.sandbox import shown_text
from lessonkit.project.saving import saved_like
from lessonkit.project.syntax import parse, syntax_fault


def checked_bytes(path: str, old: bytes | None, text: str) -> bytes:
    """The bytes to save for `text`, an edit of what a model was shown of the file."""
    old_text, text = shown_text(old or b"", path), text.removeprefix("\ufeff")
    # A file that we couldn't parse before may be for a newer Python than ours.
    if path.lower().endswith(".py") and parse(old_text) and (fault := syntax_fault(text)):
        raise ToolError(f"{path} was not changed, because it would not parse: {fault}.")
    data = saved_like(old or b"", text, path)
    if data == old:
        raise ToolError(f"That leaves {path} as it was. Change something.")
    return data
