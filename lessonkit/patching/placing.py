"""Put the code of a model's reply in its place in a file. Every job does that in this one way."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lessonkit.codemap.pieces import Piece, outline
from lessonkit.errors import ToolError
from lessonkit.patching.imports import FindImport, with_imports
from lessonkit.patching.merging import Merge, without_gaps
from lessonkit.patching.replies import Code, Statement, code_in, text_in
from lessonkit.patching.rows import Row, indent, indented, rows_of, step_of, text_from
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.syntax import syntax_fault


class Unchanged(ToolError):
    """The reply leaves the code as it is."""


def place(
    text: str, piece: Piece, reply: str, merge: Merge | None = None, find: FindImport | None = None
) -> str:
    """The file's text with the reply's version of `piece`, and what that needs.

    The reply may hold a whole definition, or only its new lines. If `piece` spans several
    definitions, any of them may change. A `ToolError` tells the model why a reply is no use.
    """
    merge, path = merge or Merge(), piece.path
    if not (language_of(path) and text.strip()) or (
        piece.kind == "lines" and syntax_fault(text, path)
    ):
        return _changed(text, _as_lines(text, piece, reply, merge))
    code, defined = code_in(reply, path), outline(path, text)
    written = [each for s in code.statements for each in (s, *s.members) if each.name]
    inside = [p for p in defined if piece.start <= p.start and p.end <= piece.end and p.names]
    versions = [(p, v) for p in inside if p.kind != "import" and (v := _version(p, written))]
    new = text
    for old, version in reversed(versions):
        new = _replaced(new, old, merge.definition(_rows(old), version.rows))
    owner = piece.name if piece.kind == "class" else piece.owner
    fresh = [s for s in _not_in(defined, code, owner) if s not in dict(versions).values()]
    is_any, words = piece.kind in ("lines", "class"), _words(merge.request)
    asked = [s for s in fresh if s.head.kind != "constant" and (is_any or s.name in words)]
    if not (versions or asked):
        return _checked(text, _with_lines(text, piece, code, merge), path, code.imports, find)
    loose = [row for s in code.statements if not s.name for row in s.rows if row.key]
    if piece.kind == "lines" and {r.key for r in loose} & {r.key for r in _rows(piece)}:
        new = text_from(merge.part(rows_of(new, path), loose))  # It is a script, and no example.
    needed = _needed(fresh, [version.rows for _, version in versions], asked)
    new = _with_new(new, path, needed, piece if versions else None)
    return _checked(text, new, path, code.imports, find)


def add(
    text: str, path: str, new: Sequence[Statement], code: Code, find: FindImport | None = None
) -> str:
    """The file's text with new statements, each at the end of its class or of the file."""
    if not new:
        raise ToolError("That has no new definition.")
    return _checked(text, _with_new(text, path, new), path, code.imports, find)


def without(text: str, piece: Piece) -> str:
    """The file's text without a definition, its comment and the blank lines before it."""
    lines = text.split("\n")
    above = "\n".join(lines[: piece.start - 1 - len(piece.remark.splitlines())]).rstrip("\n")
    return "\n".join([above, *lines[piece.end :]]).lstrip("\n")


def new_in(text: str, path: str, code: Code, owner: str = "") -> list[Statement]:
    """The reply's definitions that the file doesn't have. A bare method belongs to `owner`."""
    return _not_in(outline(path, text), code, owner)


def _not_in(defined: Sequence[Piece], code: Code, owner: str) -> list[Statement]:
    known, found = {piece.name for piece in defined}, {}
    for statement in code.statements:
        is_known_class = statement.head.kind == "class" and statement.name in known
        for each in statement.members if is_known_class else [statement]:
            if owner and not each.head.owner and _is_method(each, code):
                each = Statement(replace(each.head, owner=owner), each.rows)
            if each.name and each.head.name not in known:
                found[each.head.name] = each
    return list(found.values())


def _is_method(statement: Statement, code: Code) -> bool:
    """Whether it has a `self`, is reached through one, or can't stand outside a class."""
    tokens = " ".join(token for each in code.statements for row in each.rows for token in row.key)
    own = {token for row in statement.rows for token in row.key}
    language = language_of(statement.head.path)
    return statement.head.kind == "function" and bool(
        own & {"self", "cls", "this", "staticmethod"}
        or re.search(rf"\b(self|cls|this) \. {statement.name} ", tokens)
        or (language and language.holder and not own & {"function", "const"})
    )


def _version(piece: Piece, written: Sequence[Statement]) -> Statement | None:
    """A model may quote the old code too, so this is the last one that differs."""
    named = [s for s in written if s.name == piece.names[0] and s.head.owner in (piece.owner, "")]
    named = [s for s in named if [row.key for row in s.rows[1:]] != [("pass",)]]  # a mere stub
    own = [s for s in named if s.head.owner == piece.owner] or named
    if piece.kind == "class":  # Its members are pieces of their own.
        own = [Statement(s.head, _rows(replace(s.head, remark=""))) for s in own]
    old = [row.key for row in _rows(piece)]
    own = [s for s in own if s.rows[0].key == old[0] and s.rows[0].is_decorator] or own  # a getter
    differing = [s for s in own if [row.key for row in s.rows] != old]
    return next(reversed(differing or own), None)


def _needed(
    fresh: Sequence[Statement], used: list[list[Row]], asked: Sequence[Statement]
) -> list[Statement]:
    """The new definitions that were asked for, and those that the new code uses."""
    chosen = list(asked)
    used += [s.rows for s in chosen]
    for rows in used:  # The list grows: a helper may need another.
        tokens = {token for row in rows for token in row.key}
        helpers = [s for s in fresh if s.name in tokens and s not in chosen]
        chosen += helpers
        used += [s.rows for s in helpers]
    return [s for s in fresh if s in chosen]


def _with_lines(text: str, piece: Piece, code: Code, merge: Merge) -> str:
    """For a reply that has only some statements of `piece`."""
    old = _rows(piece)
    for block in filter(None, code.blocks):
        rows = [row for statement in block for row in statement.rows]
        if block[0].head.kind in ("function", "class") or _is_example(rows, piece):
            continue
        has_body = piece.kind in ("function", "class", "type")
        new = _replaced(text, piece, (merge.inside if has_body else merge.part)(old, rows))
        if new != text:
            return new
    if piece.kind == "import" and code.imports:
        return _replaced(text, piece, indented(_rows(code.imports[0]), indent(piece.text)))
    raise Unchanged(f"That has no new version of `{piece.title or piece.path}`.")


def _is_example(rows: Sequence[Row], piece: Piece) -> bool:
    """Whether the rows call the function from outside. Only a recursive call can `return`."""
    tokens = {token for row in rows for token in row.key}
    return (
        piece.kind == "function" and piece.names[0] in tokens and not tokens & {"return", "yield"}
    )


def _as_lines(text: str, piece: Piece, reply: str, merge: Merge) -> str:
    """For prose, data, and code that doesn't parse."""
    if not text.strip():
        return text_in(reply, "") + "\n"
    old, new = (rows_of(part, "") for part in (piece.text, text_in(reply, piece.text)))
    margins = {row.key: row.margin for row in old}
    if language_of(piece.path) and (anchor := next((r for r in new if r.key in margins), None)):
        new = indented(new, new[0].margin + margins[anchor.key].removeprefix(anchor.margin))
    return _replaced(text, piece, [*merge.text(old[:-1], without_gaps(new)), old[-1]])


def _with_new(text: str, path: str, new: Sequence[Statement], near: Piece | None = None) -> str:
    """A method goes after its class's last. A constant goes first, unless it uses a function."""
    gap = [""] * (2 if language_of(path) is PYTHON else 1)
    for statement in new:
        lines, found = text.rstrip("\n").split("\n") if text else [], outline(path, text)
        owner, step = statement.head.owner, step_of(rows_of(text, path))
        members = [p for p in found if owner and owner in (p.owner, p.name)]
        outer = [p for p in found if p.kind in ("function", "class") and not indent(p.text)]
        below = [p for p in outer if near and near.kind != "lines" and p.start <= near.start][-1:]
        reads = {token for row in statement.rows for token in row.key}
        is_early = statement.head.kind == "constant" and not any(p.name in reads for p in outer)
        if members:
            at, margin = members[-1].end, indent(members[-1].text) + step * (not members[-1].owner)
        elif before := below or (outer[:1] if is_early else []):
            at, margin = before[0].start - 1 - len(before[0].remark.splitlines()), ""
        else:  # A script's last lines may call it.
            main = [n for n, line in enumerate(lines) if line.startswith("if __name__")]
            at, margin = main[0] if main else len(lines), ""
        rows = without_gaps(statement.rows) if statement.rows[2:] else statement.rows
        added = text_from(indented(rows, margin, step)).strip("\n").split("\n")
        space = [""] if margin else gap
        is_spaced = not at or not lines[at - 1].strip()
        lines[at:at] = [*added, *(space if lines[at:] else [])] if is_spaced else [*space, *added]
        text = "\n".join([*lines, ""])
    return text


def _checked(
    old: str, new: str, path: str, offered: Sequence[Piece], find: FindImport | None
) -> str:
    if (fault := syntax_fault(new, path)) and not syntax_fault(old, path):
        raise ToolError(f"That doesn't parse: {fault.partition(': ')[2]}.")
    return with_imports(old, _changed(old, new), path, offered, find)


def _changed(old: str, new: str) -> str:
    if new == old:
        raise Unchanged("That is the same as before.")
    return new


def _rows(piece: Piece) -> list[Row]:
    rows = rows_of("\n".join(filter(None, [piece.remark, piece.text])), piece.path)
    return rows if rows[-1].above else rows[:-1]


def _replaced(text: str, piece: Piece, rows: Sequence[Row]) -> str:
    lines = text.split("\n")
    lines[piece.start - 1 - len(piece.remark.splitlines()) : piece.end] = [text_from(rows)]
    return "\n".join(lines)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text, re.ASCII))
