"""Code as rows that can be compared, whatever their spacing, quotes and comments.

A model's reply is often only a part of a program, which no parser takes. So this reads
just the strings, the comments and the indentation, which our languages have in common.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from lessonkit.project.languages import language_of

COMMENTS = {"#": r"#.*", "//": r"//.*|/\*(?s:.*?)\*/"}
STRING = r'''"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\''''
HEADER = re.compile(r"\s*(@|#\[|(async )?def |class )")  # One row, however many lines it takes.
GOES_ON = {")", "]", "}", "{", "else", "elif", "except", "finally", "catch"}


@dataclass(frozen=True)
class Row:
    """A line of code. A long string or signature makes it several lines."""

    code: str
    key: tuple[str, ...]  # its tokens
    above: tuple[str, ...] = ()  # the blank lines and comments before it
    remark: str = ""  # the comment at its end

    @property
    def margin(self) -> str:
        return indent(self.code)

    @property
    def comments(self) -> list[str]:
        return [line.strip() for line in (*self.above, self.remark) if line.strip()]

    @property
    def is_decorator(self) -> bool:
        return self.key[:1] == ("@",) or self.key[:2] == ("#", "[")

    @property
    def is_docstring(self) -> bool:
        return bool(re.fullmatch(r"""(?s)\s*[ru]?(\"\"\"|''')((?!\1).)*\1""", self.code))


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def rows_of(text: str, path: str) -> list[Row]:
    """The rows, from which `text_from` gives the same text. The last holds only what follows."""
    language = language_of(path)
    comment = COMMENTS[language.comment] if language else "(?!)"
    pattern = rf"(?P<comment>{comment})|{STRING if language else '(?!)'}|\w+|\n|\S"
    rows: list[Row] = []
    key: list[str] = []
    above: list[str] = []
    start = end = depth = 0
    for token in re.finditer(pattern, text + "\n"):
        if token[0] == "\n" and not (depth > 0 and language and HEADER.match(text, start)):
            if key:
                rows.append(Row(text[start:end], (*key,), (*above,), text[end : token.start()]))
            above = [] if key else [*above, *text[start : token.start()].split("\n")]
            key, start, depth = [], token.end(), 0
        elif token[0] != "\n" and not token["comment"]:
            depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
            key.append(token[0].replace("'", '"'))
            end = token.end()
    return [*rows, Row("", (), (*above, *text[start:].split("\n")) if key else (*above,))]


def text_from(rows: Sequence[Row]) -> str:
    lines = (
        line for row in rows for line in (*row.above, *[row.code + row.remark][: len(row.key)])
    )
    return "\n".join(lines)


def statement_end(rows: Sequence[Row], start: int) -> int:
    """Where the statement at `start` stops: after its block, and any `else` or closing bracket."""
    end, width = start + 1, len(rows[start].margin)
    while end < len(rows) and rows[end].key:
        row, is_level = rows[end], len(rows[end].margin) == width
        goes_on = row.key[0] in GOES_ON or rows[end - 1].is_decorator
        if not (len(row.margin) > width or (is_level and goes_on)):
            break
        end += 1
    return end


def statements(rows: Sequence[Row]) -> Iterator[list[Row]]:
    start = 0
    while start < len(rows) and rows[start].key:
        yield list(rows[start : (end := statement_end(rows, start))])
        start = end


def step_of(rows: Sequence[Row]) -> str:
    """One level of indentation, as these rows have it."""
    code = [row for row in rows if row.key]  # After a comma, a line may be aligned to a bracket.
    pairs = ((a.margin, b.margin) for a, b in pairwise(code) if a.key[-1] not in (",", "\\"))
    return next((b[len(a) :] for a, b in pairs if b != a and b.startswith(a)), "    ")


def indented(rows: Sequence[Row], margin: str, step: str | None = None) -> list[Row]:
    """The rows, moved so that the first has this margin. The inside of a string stays as it is."""
    base, own = rows[0].margin, step_of(rows)

    def moved(line: str) -> str:
        depth = indent(line)
        if not line.strip() or not depth.startswith(base):
            return margin[: max(0, len(margin) + len(depth) - len(base))] + line.lstrip(" \t")
        return margin + depth[len(base) :].replace(own, step or own) + line.lstrip(" \t")

    def row_moved(row: Row) -> Row:
        lines = row.code.split("\n")
        count = len(lines) if HEADER.match(row.code) or row.is_docstring else 1
        code = [line and moved(line) for line in lines[:count]] + lines[count:]
        above = tuple(moved(line) if line.strip() else line for line in row.above)
        return replace(row, code="\n".join(code), above=above)

    return [row_moved(row) for row in rows]
