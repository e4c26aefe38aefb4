"""Tools that change files, and leave alone every byte that they weren't asked to change."""

import ast
import codecs
import re
import warnings
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher, get_close_matches

from lessonkit.paths import write_whole
from lessonkit.tools.sandbox import Sandbox
from lessonkit.tools.text import decode, lines
from lessonkit.tools.tool import Tool, ToolError, tool

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
CODING_LINE = re.compile(rb"(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")


def edit_tools(sandbox: Sandbox, save: Callable[[str, bytes], None] | None = None) -> list[Tool]:
    """`write_file` and `edit_file`. `save(path, data)` takes over the writing, and may refuse."""

    @tool(changes=True)
    def write_file(path: str, content: str) -> str:
        """Create a file, or replace all of one."""
        name, file = sandbox.relative(path), sandbox.resolve(path)
        old_text = sandbox.read(name) if file.exists() else ""
        old = file.read_bytes() if file.exists() else b""
        content = content.removeprefix("\ufeff")
        # A file that we couldn't parse before may be for a newer Python than ours.
        if name.lower().endswith(".py") and parse(old_text) and (fault := syntax_fault(content)):
            raise ToolError(f"{name} was not changed, because it would not parse: {fault}.")
        data = saved_like(old, content)
        if file.exists() and data == old:
            raise ToolError(f"That leaves {name} as it was. Change something.")
        if save:
            save(name, data)
        else:
            write_whole(file, data)
        return f"Wrote {name}."

    @tool(changes=True)
    def edit_file(path: str, old: str, new: str) -> str:
        """Replace `old`, which must occur exactly once in the file, with `new`."""
        text, old = sandbox.read(path), old.replace("\r\n", "\n")
        if not old or text.count(old) > 1:
            raise ToolError("`old` fits several places. Add a neighbouring line to it.")
        if old not in text:
            close = get_close_matches(old.strip().split("\n")[0], text.split("\n")[:5000], n=1)
            hint = f" The nearest line is: {close[0]}" if close else ""
            raise ToolError(f"`old` is not in {path}. Copy it exactly, without line numbers.{hint}")
        return str(write_file(path, text.replace(old, new)))

    return [write_file, edit_file]


def saved_like(old: bytes, text: str) -> bytes:
    """`text`, saved as `old` was: the same encoding, byte order mark and line ends."""
    if not old:
        return text.encode()
    mark = next((mark for mark in BYTE_ORDER_MARKS if old.startswith(mark)), b"")
    old_text, detected = decode(old) or ("", "utf-8")
    encoding = BYTE_ORDER_MARKS.get(mark, detected)
    if old.isascii() and b"\0" not in old:  # Any encoding fits, so take the one that Python will.
        declared = CODING_LINE.match(old)
        encoding = declared[1].decode() if declared else "utf-8"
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
    for _, i, i_end, j, j_end in SequenceMatcher(None, was, now).get_opcodes():
        new_ends += [ends[max(min(i + n, i_end - 1), 0)] or usual for n in range(j_end - j) if ends]
    if now and ends and not ends[-1]:
        new_ends[-1] = ""
    return "".join(map(str.__add__, now, new_ends)) if ends else text


def syntax_fault(text: str) -> str | None:
    """Compiling finds more than parsing does, such as a `return` outside a function."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<text>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return (
            f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else repr(error)
        )
    return None


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
