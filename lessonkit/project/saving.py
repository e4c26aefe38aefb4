"""Text back to bytes, saved as the file was."""

from collections import Counter
from contextlib import suppress

from lessonkit.errors import ToolError
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.project.text import decode, lines


def saved_like(old: bytes, text: str) -> bytes:
    """`text`, saved as `old` was: the same encoding, byte order mark and line ends."""
    old_text, encoding = decode(old) or ("", "utf-8")
    # Python's UTF-16 and UTF-32 read either byte order, but write only one.
    for mark, codec in (("", encoding), ("\ufeff", f"{encoding}-be")):
        with suppress(LookupError):
            if (mark + old_text).encode(codec, errors="replace") == old:
                break
    else:
        raise ToolError("That file mixes encodings, and saving it would damage it.")
    try:
        return (mark + _with_line_ends(old_text, text)).encode(codec)
    except UnicodeEncodeError:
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
