"""Merge what a model wrote into the code that was there.

A model leaves things out: comments, decorators, or all but the lines that it changed. So the
merge takes from the reply only what differs. What the request doesn't name stays.
"""

import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import Enum, auto

from lessonkit.patching.aligning import (
    Rows,
    anchor,
    branches,
    is_left_out,
    is_overwritten,
    is_quote,
    keys,
    leaves_function,
    likeness,
    old_version,
    pairs,
    reach,
)
from lessonkit.patching.inserting import new_place
from lessonkit.patching.rows import Row, indented, statements, step_of

LONG = 30  # Rows. A model isn't shown the whole of a longer function, so it can't rewrite one.
MODIFIERS = re.compile(
    r"(\s*)((?:(?:async|export|default|pub\S*|private|protected|static|final|unsafe) )*)"
)
FORGOTTEN = re.compile(r":|=|->")  # how a type or a default starts


class Part(Enum):
    """What a request is for."""

    CODE = auto()
    COMMENTS = auto()  # or a docstring
    ANY = auto()


@dataclass
class Merge:
    request: str = ""
    wanted: Part = Part.ANY
    only_adds: bool = False  # Then what a reply leaves out was forgotten.

    def definition(self, old: Rows, new: Rows) -> list[Row]:
        """`new` is a version of the definition `old`, which may skip parts of it with `...`."""
        (old, docstring), (new, new_docstring) = _without_docstring(old), _without_docstring(new)
        new = indented(new, old[0].margin, step_of(old) if old[1:] else None)
        body, new_body = _body_start(old), _body_start(new)
        new[new_body - 1] = self._header(old[body - 1], new[new_body - 1])
        if old[body:] and self._skips(old[body:], new[new_body:]):
            rows = self.lines(old[:body], new[:new_body]) + self.part(old[body:], new[new_body:])
        else:
            rows = self.lines(old, new)
        if keys(rows) == keys(old):  # A decorator goes only if that is all that is asked for.
            gone = [row for row in old[:body] if self._drops_decorator(row, new)]
            rows = [row for row in rows if row not in gone]
        is_same = keys(rows) == keys(old)
        if is_same and self.wanted is Part.CODE:
            rows = list(old)
        elif is_same or self.wanted is Part.COMMENTS:
            rows = self._with_comments(old, new, bool(new_docstring))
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
        if is_quote(without_gaps(new), old):
            return rows
        waiting = [s for s in statements(without_gaps(new)) if s[0].key[0] != "}"]
        before, alone = None, len(waiting) == 1
        while waiting:
            statement = waiting.pop(0)
            own, after = anchor(rows, statement), anchor(rows, waiting[0]) if waiting else None
            within = range(len(rows)) if _has_gap(new[:-1]) else reach(rows, before, after)
            if span := own or old_version(rows, statement, at or 0, within, alone):
                was = rows[span]
                statement = indented(statement, was[0].margin, step_of(old) if was[1:] else None)
                is_block = was[1:] and was[0].key[-1] in (":", "{")
                if is_block and was[0].key == statement[0].key and _has_gap(new):
                    statement = self._block(was, statement)
                else:
                    statement = self.lines(was, statement)
            else:
                anywhere = range(len(rows))
                later = (old_version(rows, each, at or 0, anywhere, False) for each in waiting)
                following = after or next(filter(None, later), None)
                start, margin = new_place(rows, statement, at, following)
                statement, span = indented(statement, margin), slice(start, start)
            rows[span] = statement
            at = span.start + len(statement)
            before = own and slice(span.start, at)
        return rows

    def lines(self, old: Rows, new: Rows, partial: bool = False) -> list[Row]:
        """`new`, with the comments and spelling of `old`. A `partial` reply may skip old rows."""
        rows: list[Row] = []
        carried: list[str] = []  # the comments of rows that are gone
        known = {comment for row in old for comment in row.comments}
        written = set(keys(new))
        added = {token for key in written - {*keys(old)} for token in key}
        for was, now in pairs(old, new):
            is_forgotten = self.only_adds and not any(
                key[2:] and key in written for key in keys(was)
            )
            is_lost = is_forgotten and is_left_out(was, now, added) or is_overwritten(was, now, new)
            is_lost = is_lost and not self._names(was, new)
            if len(was) == len(now) == 1 and not is_lost:
                same = was[0].key == now[0].key
                row = indented(was, now[0].margin)[0]
                found = [row if same else replace(row, code=now[0].code, key=now[0].key)]
            else:
                skipped = partial and (not now or len(was) > len(now) + 2)
                stays = is_lost or (skipped and not self._names(was, new))
                found = [row for row in was if stays or row.is_decorator]
                carried += [r.margin + c for r in was if r not in found for c in r.comments]
                found += [_without(row, known) for row in now]
            if found:
                rows += [replace(found[0], above=(*carried, *found[0].above)), *found[1:]]
                carried = []
        return [*rows, Row("", (), (*carried,))] if carried else rows

    def text(self, old: Rows, new: Rows) -> list[Row]:
        """For prose and data. If `new` repeats no old line, it only changes or adds lines."""
        if {row.key for row in old if _first_word(row)} & {row.key for row in new}:
            return self.lines(old, new, partial=True)
        rows = list(old)
        for row in new:
            alike = {
                n: likeness(was, row)
                for n, was in enumerate(old)
                if _first_word(was) == _first_word(row) != "" and rows[n] is was
            }
            if max(alike.values(), default=0) > 0.5:
                at = max(alike, key=alike.__getitem__)
                rows[at] = replace(old[at], code=old[at].margin + row.code.lstrip())
            else:  # It is set apart, if the last old line was.
                rows.append(replace(row, above=old[-1].above) if row is new[0] else row)
        return rows

    def _block(self, old: Rows, new: Rows) -> list[Row]:
        """An `if`, `try` or loop, branch by branch. One that the reply skips stays."""
        rows, left = list[Row](), branches(old)
        for head, *body in branches(new):
            same = [n for n, was in enumerate(left) if was[0].key == head.key]
            same += [n for n, was in enumerate(left) if body and keys(was[1:]) == keys(body)]
            is_last = "else" in head.key and "if" not in head.key
            skipped = same[0] if same else sum(bool(was[1:]) for was in left) * is_last
            rows += [row for was in left[:skipped] for row in was]
            del left[:skipped]
            if same:
                was, *inner = left.pop(0)
                rows += self.lines([was], [head]) + (self.part(inner, body) if inner else body)
            else:
                rows += [head, *body]
        return rows + [row for was in left for row in was]

    def _skips(self, old: Rows, new: Rows) -> bool:
        """Whether a function's new body is only a part of it."""
        if not new or (_has_gap(new) and not _has_gap(old)):
            return True
        gone = [row for row in old if row.key not in keys(new)]
        is_most_gone = len(gone) > max(len(old) // 2, len(new) - (len(old) - len(gone)))
        if not leaves_function(new) and (
            leaves_function(old) or (is_most_gone and not self._names(gone, new))
        ):
            return True
        known = {comment for row in old for comment in row.comments}
        matcher = SequenceMatcher(None, [*keys(old), ()], [*keys(new), ()], autojunk=False)
        for _, i, i_end, j, j_end in matcher.get_opcodes():
            lost = (i_end - i) - (j_end - j)
            has_note = any(set(row.comments) - known for row in new[j_end : j_end + 1])
            if lost > 0 and has_note and not self._names(old[i:i_end], new):
                return True  # A comment stands where code was.
            if lost > 5 and len(old) > LONG:
                return True
        return False

    def _drops_decorator(self, row: Row, new: Rows) -> bool:
        name = row.code.partition("(")[0]
        return row.is_decorator and self._names([replace(row, code=name)], new)

    def _names(self, gone: Rows, new: Rows) -> bool:
        """Whether the request has a word of the code that is gone, which the new code lacks."""
        was, now = (_words(" ".join(row.code for row in rows)) for rows in (gone, new))
        return bool(_words(self.request) & was - now)

    def _header(self, old: Row, new: Row) -> Row:
        """The new signature, with any `async`, `export` or types that the model only forgot."""
        if (set(old.key) - set(new.key)) & set(re.findall(r"\w+", self.request)):
            return new
        if old.key[-1] in (":", "{") and _only_forgets(old, new):
            return replace(new, code=old.code, key=old.key)
        if (result := re.search(r" -> .*:$", old.code)) and new.code.endswith("):"):
            new = replace(new, code=new.code[:-1] + result[0])
        was, now = MODIFIERS.match(old.code), MODIFIERS.match(new.code)
        if was and now and set(now[2].split()) < set(was[2].split()):
            return replace(new, code=was[0] + new.code[now.end() :])
        return new

    def _with_comments(self, old: Rows, new: Rows, has_docstring: bool) -> list[Row]:
        """The old code, with the reply's comments where it has some or was asked to drop them."""
        was, now = ({text for row in side for text in row.comments} for side in (old, new))
        only_drops = keys(old) == keys(new) and now <= was and not has_docstring
        named = _words(self.request) - _words(" ".join([*now, *(row.code for row in new)]))
        rows, matcher = list(old), SequenceMatcher(None, keys(old), keys(new), autojunk=False)
        for i, j, size in matcher.get_matching_blocks():
            for at, row in enumerate(map(_without_gaps, new[j : j + size]), i):
                is_asked = self.wanted is Part.COMMENTS or named & _words(str(old[at].comments))
                if row.comments != old[at].comments and (row.comments or (only_drops and is_asked)):
                    rows[at] = replace(old[at], above=row.above, remark=row.remark)
        return rows


def _only_forgets(old: Row, new: Row) -> bool:
    """Whether a signature lacks nothing but its first words, its types and its defaults."""
    at = 0
    for token in new.key:
        if token not in old.key[at:]:
            return False
        if at and old.key[at] != token and not FORGOTTEN.match("".join(old.key[at : at + 2])):
            return False
        at = old.key.index(token, at) + 1
    return True


def _first_word(row: Row) -> str:
    return next((token for token in row.key if token.isidentifier()), "")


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


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))
