"""Bytes to text, as people save it, and text made safe to show."""

import io
import re
import tokenize
from contextlib import suppress
from functools import lru_cache

MAX_FILE_BYTES = 10_000_000
# A terminal's escape, bell and backspace fill a saved log, and chardet takes them for binary.
AS_SPACES = bytes.maketrans(b"\x1b\a\b", b"   ")
UNSEEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"  # control characters, and half a surrogate pair
    r"|[\u2028-\u202e\u2066-\u2069]"  # marks that break or reorder a line
    r"|[\xad\u200b\u2060-\u2064\u3164\ufeff\U000e0000-\U000e007f]"  # characters with no width
    r"|(?<![^ -~\n])[\u200c-\u200f]"  # and those that only emoji and other scripts need
    r"|[^\S -~\n\t](?=#)"  # a space that a shell takes for a letter, so that no comment starts
)


@lru_cache(maxsize=4)  # A file is saved in the encoding that it was just read in.
def decode(data: bytes) -> tuple[str, str] | None:
    """The text, with its own line ends, and its encoding. None for a binary file.

    What Python could read as source is read as Python would. chardet names any other encoding.
    """
    if b"\0" not in data:
        with suppress(SyntaxError, ValueError, LookupError):
            declared, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            return data.decode(declared), declared
    import chardet

    encoding = chardet.detect(
        data.translate(AS_SPACES),
        prefer_superset=True,
        max_bytes=MAX_FILE_BYTES,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )["encoding"]
    return (data.decode(encoding, errors="replace"), encoding) if encoding else None


def text_of(data: bytes) -> str | None:
    """The text with `\\n` line ends. None for a binary file."""
    decoded = decode(data)
    return decoded[0].replace("\r\n", "\n").replace("\r", "\n") if decoded else None


def lines(text: str) -> list[str]:
    """Lines with their ends, counted as editors do: `str.splitlines` also splits at form feeds."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def without_terminal_codes(log: str) -> str:
    """A log without its colours and cursor movements, and with `\\n` line ends."""
    from rich.text import Text

    log = log.replace("\r\n", "\n").replace("\r", "\n")
    return Text.from_ansi(log).plain if "\x1b" in log else log


def printable(text: str) -> str:
    """The text with the characters spelled out that would act on a terminal or a page."""
    return UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
