"""Text back to bytes, saved as the file was."""

import codecs
from collections import Counter

from lessonkit.errors import ToolError
from lessonkit.project.masking import unmasked
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.project.text import decode, lines, text_of

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def saved_like(old: bytes, text: str, path: str = "") -> bytes:
    """`text`, saved as `old` was: the same encoding, byte order mark and line ends.

    If it was written from the masked text of the file at `path`, it gets its credentials back.
    """
    text = unmasked(text, text_of(old) or "", path) if path else text
    if not old:
        return text.encode()
    mark = next((mark for mark in BYTE_ORDER_MARKS if old.startswith(mark)), b"")
    old_text, detected = decode(old) or ("", "utf-8")
    encoding = BYTE_ORDER_MARKS.get(mark, detected)
    try:
        if mark + old_text.encode(encoding, errors="replace") != old:
            raise ToolError("That file mixes encodings, and saving it would damage it.")
        return mark + _with_line_ends(old_text, text).encode(encoding)
    except (UnicodeEncodeError, LookupError):
        raise ToolError(f"That file is saved as {encoding}. Use only ASCII in new text.") from None


def _with_line_ends(old_text: str, text: str) -> str:
    """An unchanged line keeps its own end. A new one takes that of the line in its place."""
    old = lines(old_text)
    was, now = ([line.rstrip("\r\n") for line in side] for side in (old, lines(text)))
    ends = [line[len(body) :] for line, body in zip(old, was, strict=True)]
    usual = Counter(filter(None, ends)).most_common(1)[0][0] if any(ends) else "\n"
    new_ends = []
    for _, i, i_end, j, j_end in LineMatcher(was, now).get_opcodes():
        new_ends += [ends[max(min(i + n, i_end - 1), 0)] or usual for n in range(j_end - j) if ends]
    if now and ends and not ends[-1]:
        new_ends[-1] = ""
    return "".join(map(str.__add__, now, new_ends)) if ends else text
