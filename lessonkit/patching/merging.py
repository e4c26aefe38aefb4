"""Merge what a model wrote into the code that was there.

A model leaves things out: comments, decorators, or all but the lines that it changed. So the
merge takes from the reply only what differs. What the request doesn't name stays.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import Enum, auto

from lessonkit.patching.rows import Row, indented, statement_end, statements, step_of

LONG = 30  # Rows. A model isn't shown the whole of a longer function, so it can't rewrite one.
MODIFIERS = re.compile(
    r"(\s*)((?:(?:async|export|default|pub\S*|private|protected|static|final|unsafe) )*)"
)
EXITS = ("return", "raise", "throw")
Rows = Sequence[Row]


class Part(Enum):
    """What a request is for."""

    CODE = auto()
    COMMENTS = auto()  # or a docstring
    ANY = auto()


@dataclass
class Merge:
    request: str = ""
    wanted: Part = Part.ANY

    def definition(self, old: Rows, new: Rows) -> list[Row]:
        """`new` is a version of the definition `old`, which may skip parts of it with `...`."""
        (old, docstring), (new, new_docstring) = _without_docstring(old), _without_docstring(new)
        new = indented(new, old[0].margin, step_of(old) if old[1:] else None)
        body, new_body = _body_start(old), _body_start(new)
        new[new_body - 1] = self._header(old[body - 1], new[new_body - 1])
        if old[body:] and _skips(old[body:], new[new_body:]):
            rows = self.lines(old[:body], new[:new_body]) + self.part(old[body:], new[new_body:])
        else:
            rows = self.lines(old, new)
        is_same = _keys(rows) == _keys(old)
        if is_same and self.wanted is Part.CODE:
            rows = list(old)
        elif is_same or self.wanted is Part.COMMENTS:
            rows = self._with_comments(old, new)
            docstring = new_docstring or docstring
        at = _body_start(rows)
        margin = rows[at].margin if rows[at:] else rows[0].margin + step_of(rows)
        return [*rows[:at], *(indented(docstring, margin) if docstring else []), *rows[at:]]

    def inside(self, old: Rows, new: Rows) -> list[Row]:
        """`new` is only some statements for the body of the definition `old`."""
        header = [replace(row, above=()) for row in old[: _body_start(old)]]
        margin = header[0].margin + step_of(old)
        gap = Row(f"{margin}...", (".", ".", "."))
        return self.definition(old, [*header, *indented(new, margin, step_of(old)), gap])

    def part(self, old: Rows, new: Rows) -> list[Row]:
        """Each new statement takes the place of its old version, or goes where it fits."""
        rows, at = list(old), None
        waiting = list(statements(without_gaps(new)))
        while waiting:
            statement = waiting.pop(0)
            if statement[0].key[0] == "}":  # It closes the function.
                continue
            if span := _old_version(rows, statement, at or 0):
                was = rows[span]
                statement = indented(statement, was[0].margin, step_of(old) if was[1:] else None)
                if was[1:] and was[0].key == statement[0].key and _has_gap(new):
                    statement = [was[0], *self.part(was[1:], statement[1:])]
                else:
                    statement = self.lines(was, statement)
            else:
                later = (_old_version(rows, each, at or 0) for each in waiting)
                following = next(filter(None, later), None)
                start, margin = _new_place(rows, statement, at, following)
                statement, span = indented(statement, margin), slice(start, start)
            rows[span] = statement
            at = span.start + len(statement)
        return rows

    def lines(self, old: Rows, new: Rows, partial: bool = False) -> list[Row]:
        """`new`, with the comments and spelling of `old`. A `partial` reply may skip old rows."""
        rows: list[Row] = []
        carried: list[str] = []  # the comments of rows that are gone
        known = {comment for row in old for comment in row.comments}
        for was, now in _pairs(old, new):
            if len(was) == len(now) == 1:
                same = was[0].key == now[0].key
                row = indented(was, now[0].margin)[0]
                found = [row if same else replace(row, code=now[0].code, key=now[0].key)]
            else:
                stays = partial and (not now or len(was) > len(now) + 2)
                found = [
                    r for r in was if (stays and not self._names(was, new)) or self._pins(r, new)
                ]
                carried += [r.margin + c for r in was if r not in found for c in r.comments]
                found += [_without(row, known) for row in now]
            if found:
                rows += [replace(found[0], above=(*carried, *found[0].above)), *found[1:]]
                carried = []
        return [*rows, Row("", (), (*carried,))] if carried else rows

    def _pins(self, row: Row, new: Rows) -> bool:
        return row.is_decorator and not self._names([row], new)

    def _names(self, gone: Rows | str, new: Rows) -> bool:
        """Whether the request has a word of what is gone, which is nowhere in what is left."""
        text = gone if isinstance(gone, str) else " ".join(row.code for row in gone)
        left = " ".join(f"{row.code} {row.comments}" for row in new)
        return bool(_words(self.request) & _words(text) - _words(left))

    def _header(self, old: Row, new: Row) -> Row:
        """The new signature, with any `async`, `export` or types that the model only forgot."""
        remaining = iter(old.key)
        if (set(old.key) - set(new.key)) & set(re.findall(r"\w+", self.request)):
            return new
        if all(token in remaining for token in new.key) and old.key[-1] in (":", "{"):
            return replace(new, code=old.code, key=old.key)
        was, now = MODIFIERS.match(old.code), MODIFIERS.match(new.code)
        if was and now and set(now[2].split()) < set(was[2].split()):
            return replace(new, code=was[0] + new.code[now.end() :])
        return new

    def _with_comments(self, old: Rows, new: Rows) -> list[Row]:
        """The old code, with the reply's comments where it has some or was asked to drop them."""
        rows = list(old)
        for i, j, size in SequenceMatcher(
            None, _keys(old), _keys(new), False
        ).get_matching_blocks():
            for at, now in enumerate(map(_without_gaps, new[j : j + size]), i):
                named = self._names(" ".join(old[at].comments), new)
                may_go = named or (self.wanted is Part.COMMENTS and _keys(old) == _keys(new))
                if now.comments != old[at].comments and (now.comments or may_go):
                    rows[at] = replace(old[at], above=now.above, remark=now.remark)
        return rows


def _pairs(old: Rows, new: Rows) -> Iterator[tuple[Rows, Rows]]:
    """Each old row beside its new version, and between those the rows that went and came."""
    matcher = SequenceMatcher(None, _keys(old), _keys(new), autojunk=False)
    for _, i, i_end, j, j_end in matcher.get_opcodes():
        for at in range(j, j_end):
            alike = {n: _likeness(old[n], new[at]) for n in range(i, min(i_end, i + 200))}
            if max(alike.values(), default=0) > 0.5:
                best = max(alike, key=alike.__getitem__)
                yield from _unpaired(old[i:best], new[j:at])
                yield [old[best]], [new[at]]
                i, j = best + 1, at + 1
        yield from _unpaired(old[i:i_end], new[j:j_end])


def _unpaired(old: Rows, new: Rows) -> list[tuple[Rows, Rows]]:
    pinned = any(row.is_decorator for row in old)
    return [(old, []), ([], new)] if pinned else [(old, new)]


def _old_version(rows: Rows, new: Rows, start: int) -> slice | None:
    """The old statement that a new one changes, or those that it wraps in a block."""
    head = new[0]
    for found in (range(start, len(rows)), range(start)):
        fits = [n for n in found if _is_version(rows[n : statement_end(rows, n)], new)]
        if fits:
            best = max(fits, key=lambda n: (_likeness(rows[n], head), -len(rows[n].margin)))
            return slice(best, statement_end(rows, best))
    # A guard's `return None` may be in the old code too, by chance.
    inner = [r.key for r in new[1:] if len(r.key) > 2 and (head.key[0] != "if" or not _exits(r))]
    wrapped = [n for n in range(start, len(rows)) if rows[n].key in inner]
    if not wrapped:
        return None
    end = wrapped[0]
    while end in wrapped and rows[end].margin == rows[wrapped[0]].margin:
        end = statement_end(rows, end)
    return slice(wrapped[0], end)


def _is_version(old: Rows, new: Rows) -> bool:
    """Whether both have the same subject. To be alike is not enough: two options' lines are."""
    was, now = old[0].key, new[0].key
    if was == now or (was[:1] == now[:1] and _exits(new[0])):
        return True
    if was[:1] != now[:1]:
        return False
    if was[-1] in (":", "{") and _keys(old[1:]) == _keys(new[1:]) != []:
        return not _exits(new[1]) or _likeness(old[0], new[0]) > 0.75
    return _subject(old) == _subject(new)


def _subject(rows: Rows) -> list[str]:
    """A statement's tokens up to its `=`, or to the end of its call's first argument."""
    tokens = [token for row in rows for token in row.key]
    ends = (n for n, token in enumerate(tokens) if token in ("=", ",", ")", ":", "{", "in"))
    end = next(ends, len(tokens))
    is_test = tokens[0] in ("if", "while")
    return list(rows[0].key) if is_test else tokens[: end + 1 if tokens[end:][:1] == ["="] else end]


def _new_place(rows: Rows, new: Rows, at: int | None, following: slice | None) -> tuple[int, str]:
    """The index and margin for a new statement: beside its neighbours in the reply, or else
    after a statement like it, or else as soon as all that it reads has been set."""
    if following:
        return following.start, rows[following.start].margin
    starts = [n for n, row in enumerate(rows) if row.key and row.margin == rows[0].margin]
    if at is not None:
        before = min((n for n in range(at) if statement_end(rows, n) == at), default=at - 1)
        inner = max((n for n in range(at) if statement_end(rows, n) == at), default=before)
        return (inner if _exits(rows[before]) else at), rows[before].margin
    read = {token for row in new for token in row.key if token.isidentifier()}
    sets = [n for n in starts if "=" in rows[n].key[:3] and rows[n].key[0] in read]
    first_sets = {rows[n].key[0]: n for n in reversed(sets)}.values()
    alike = [n for n in starts if rows[n].key[:2] == new[0].key[:2] and len(new[0].key) > 2]
    after = [*first_sets, *(alike if new[0].key[0] != "if" else [])]
    return (statement_end(rows, max(after)) if after else 0), rows[0].margin


def _skips(old: Rows, new: Rows) -> bool:
    """Whether a body leaves code out: it says so with `...`, or has a comment where code was."""
    if not new or _has_gap(new) and not _has_gap(old):
        return True
    known = {comment for row in old for comment in row.comments}
    matcher = SequenceMatcher(None, [*_keys(old), ()], [*_keys(new), ()], autojunk=False)
    for _, i, i_end, j, j_end in matcher.get_opcodes():
        lost = (i_end - i) - (j_end - j)
        noted = any(set(row.comments) - known for row in new[j_end : j_end + 1])
        if (lost > 0 and noted) or (lost > 5 and len(old) > LONG):
            return True
    return False


def without_gaps(rows: Rows) -> list[Row]:
    return [_without_gaps(row) for row in rows if not _is_gap(row)]


def _has_gap(rows: Rows) -> bool:
    return any(_is_gap(row) or row != _without_gaps(row) for row in rows)


def _is_gap(row: Row) -> bool:
    return not row.key or set(row.key) <= {".", "…"}


def _without_gaps(row: Row) -> Row:
    return replace(row, above=tuple(x for x in row.above if not re.search(r"\.\.\.|…", x)))


def _without(row: Row, comments: set[str]) -> Row:
    above = tuple(line for line in row.above if line.strip() not in comments)
    return replace(row, above=above, remark="" if row.remark.strip() in comments else row.remark)


def _without_docstring(rows: Rows) -> tuple[list[Row], list[Row]]:
    at = _body_start(rows)
    docstring = [row for row in rows[at : at + 1] if row.is_docstring]
    return [*rows[:at], *rows[at + len(docstring) :]], docstring


def _body_start(rows: Rows) -> int:
    return next((n for n, row in enumerate(rows) if not row.is_decorator), 0) + 1


def _exits(row: Row) -> bool:
    return bool(row.key) and row.key[0] in EXITS


def _keys(rows: Rows) -> list[tuple[str, ...]]:
    return [row.key for row in rows if row.key]


def _likeness(old: Row, new: Row) -> float:
    return SequenceMatcher(None, old.key, new.key).ratio()


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))
