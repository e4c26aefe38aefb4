"""Where a new statement goes in a function, when it takes the place of no old one."""

import keyword
import re
from itertools import pairwise

from lessonkit.patching.aligning import (
    Rows,
    block_end,
    exits,
    first_set_by,
    leaves_function,
    likeness,
)
from lessonkit.patching.rows import Row, statement_end

TYPE_CHECK = ("if", "not", "isinstance")
DOTTED = re.compile(r"\b(?!self\.|this\.)\w+\.\w+\b(?!\()")
LOOP = re.compile(r"\s*(?:async )?for (?:\(?(?:var|let|const) )?(.+?) (?:in|of|:?=) ")


def new_place(rows: Rows, new: Rows, at: int | None, following: slice | None) -> tuple[int, str]:
    """The index and margin for a new statement: beside its neighbours in the reply, or else
    after a statement like it, or else as soon as all that it reads has been set."""
    if following:
        return following.start, rows[following.start].margin
    if at is None and (case := _first_case(rows, new[0])) is not None:
        is_chained = new[0].key[0] == "elif" and rows[case].key[0] == "if"
        return block_end(rows, case) if is_chained else case, rows[case].margin
    starts = [n for n, row in enumerate(rows) if row.key and row.margin == rows[0].margin]
    if at is not None:
        before = min((n for n in range(at) if statement_end(rows, n) == at), default=at - 1)
        inner = max((n for n in range(at) if statement_end(rows, n) == at), default=before)
        return (inner if exits(rows[before]) else at), rows[before].margin
    read = {token for row in new for token in row.key if token.isidentifier()}
    if body := _block_with(rows, read - first_set_by(new)):
        start, margin = new_place(rows[body], new, None, None)
        return body.start + start, margin
    sets = {  # A name may get its first value inside a block.
        name: n
        for n in reversed(starts)
        for inner in range(n, statement_end(rows, n))
        for name in first_set_by(rows[inner : statement_end(rows, inner)])
    }
    first_sets = [n for name, n in sets.items() if name in read]
    opening = new[0].key[:2] if len(new[0].key) > 2 else None
    alike = [n for n in starts if opening in [r.key[:2] for r in rows[n : statement_end(rows, n)]]]
    alike = [n for n in alike if not leaves_function(rows[n : statement_end(rows, n)])]
    # What uses `x.something` needs the check of x's type to come first.
    used = {a for row in new for a, b in pairwise(row.key) if b == "."}
    checks = [n for n in starts if rows[n].key[:3] == TYPE_CHECK and {*rows[n].key[4:5]} & used]
    checks *= "isinstance" not in read
    after = [*first_sets, *checks, *(alike if new[0].key[0] != "if" else [])]
    at = statement_end(rows, max(after)) if after else 0
    # The old code knows from where on `x.y` can be read. Any earlier, x may be None.
    asked = {*DOTTED.findall(new[0].code)} if new[0].key[0] == "if" else set()
    users = (n for n in starts if asked & {*DOTTED.findall(rows[n].code)})
    return max(at, next(users, 0)), rows[0].margin


def _block_with(rows: Rows, names: set[str]) -> slice | None:
    """The block that has one of the names to itself, as a loop has its variable."""
    for n in (n for n, row in enumerate(rows) if row.key[-1:] in [(":",), ("{",)]):
        body = slice(n + 1, block_end(rows, n))
        own = {name for row in rows[body] for name in first_set_by([row])}
        if loop := LOOP.match(rows[n].code):
            own |= {*re.findall(r"\w+", loop[1])}
        outside = {token for row in [*rows[:n], *rows[body.stop :]] for token in row.key}
        if rows[n].margin == rows[0].margin and rows[body] and names & own - outside:
            return body
    return None


def _first_case(rows: Rows, new: Row) -> int | None:
    """The first `if` that asks the same of the same thing. A special case must come early."""
    known = {token for row in rows for token in row.key if token.isidentifier()}
    asks = (known & {*new.key}) - {*keyword.kwlist}
    if new.key[0] != "elif" and not (new.key[0] == "if" and "." in new.key):
        return None
    openings = ("if", "elif") if new.key[0] == "elif" else ("if",)
    cases = {n: len(asks & {*r.key}) for n, r in enumerate(rows) if r.key and r.key[0] in openings}
    if new.key[0] == "elif":
        return max(cases, key=lambda n: (cases[n], likeness(rows[n], new)), default=None)
    same = [n for n in cases if cases[n] == len(asks) > 1]
    return same[0] if same[1:] else None
