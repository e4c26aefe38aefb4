"""Read another tool's settings, which may be missing, huge or no file at all."""

from contextlib import suppress
from pathlib import Path

from lessonkit.project.text import MAX_FILE_BYTES, text_of


def settings_text(file: Path) -> str:
    """The file's text, or nothing if it can't be read. It is not masked, so show it to no model."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
            return text_of(file.read_bytes()) or ""
    return ""
