"""Find which old rows a model's new rows stand for."""

import keyword
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from lessonkit.errors import ToolError
from lessonkit.patching.rows import GOES_ON, Row, statement_end, statements

EXITS = ("return", "raise", "throw")
ASSIGNS = re.compile(r"\s*(?:(?:var|let|const|mut) )*(\w+(?:, \w+)*)(?:: [^=]+)? ?:?=(?!=)")
Rows = Sequence[Row]


def pairs(old: Rows, new: Rows) -> Iterator[tuple[Rows, Rows]]:
    """Each old row beside its new version, and between those the rows that went and came."""
    matcher = SequenceMatcher(None, keys(old), keys(new), autojunk=False)
    for _, i, i_end, j, j_end in matcher.get_opcodes():
        for at in range(j, j_end):
            alike = {n: likeness(old[n], new[at]) for n in range(i, min(i_end, i + 200))}
            if max(alike.values(), default=0) > 0.5:
                best = max(alike, key=alike.__getitem__)
                yield from _unpaired(old[i:best], new[j:at])
                yield [old[best]], [new[at]]
                i, j = best + 1, at + 1
        yield from _unpaired(old[i:i_end], new[j:j_end])


def _unpaired(old: Rows, new: Rows) -> list[tuple[Rows, Rows]]:
    pinned = any(row.is_decorator for row in old)
    return [(old, []), ([], new)] if pinned else [(old, new)]


def is_quote(new: Rows, old: Rows) -> bool:
    """Whether it only repeats a run of the old rows."""
    was, now = keys(old), keys(new)
    return any(was[n : n + len(now)] == now for n in range(len(was)))


def is_overwritten(old: Rows, new: Rows, reply: Rows) -> bool:
    """Whether an assignment has lost its place to lines that have nothing to do with it."""
    if len(old) != 1 or not new or old[0].margin != new[0].margin or _subject(old)[-1:] != ["="]:
        return False
    words = {token for token in old[0].key if token.isidentifier()} - {"self", "this"}
    is_still_used = any(old[0].key[0] in row.key for row in reply)
    return is_still_used and not any(words.intersection(row.key) for row in new)


def is_left_out(old: Rows, new: Rows, added: set[str]) -> bool:
    """Whether whole statements are gone, and the `added` tokens don't say the same otherwise."""
    tokens = [token for row in old for token in row.key]
    words = {token for token in tokens if token.isidentifier()} - {*keyword.kwlist, "self", "this"}
    if not words or tokens[0] in GOES_ON or tokens[-1] == ":" or old[0].is_decorator:
        return False
    is_whole = sum(map(tokens.count, "([{")) == sum(map(tokens.count, ")]}"))
    is_level = all(row.margin.startswith(old[0].margin) for row in [*old, *new])
    is_replaced = new and (leaves_function(old) or _subject(old) == _subject(new))
    return is_whole and is_level and not is_replaced and len(words & added) < len(words) / 2


def anchor(rows: Rows, new: Rows) -> slice | None:
    """The one old statement that a reply repeats. It shows where its neighbours go."""
    starts = (n for n, row in enumerate(rows) if row.key == new[0].key)
    spans = (slice(n, statement_end(rows, n)) for n in starts)
    same = [span for span in spans if keys(rows[span]) == keys(new)]
    return same[0] if len(same) == 1 else None


def reach(rows: Rows, before: slice | None, after: slice | None) -> range:
    """Where a statement can be, given the anchors next to it: in their block, on its own side."""
    if not (known := after or before):
        return range(len(rows))
    outer = [n for n, row in enumerate(rows) if len(row.margin) < len(rows[known.start].margin)]
    first = max((n + 1 for n in outer if n < known.start), default=0)
    end = min((n for n in outer if n > known.start), default=len(rows))
    return range(before.stop if before else first, after.start if after else end)


def old_version(rows: Rows, new: Rows, start: int, within: range, alone: bool) -> slice | None:
    """The old statement that a new one changes, or those that it wraps in a block.

    One that is `alone` in its reply has no neighbour to choose between two that fit.
    """
    head = new[0]
    if head.key[0] == "elif":  # It is one branch, and not the rest of the chain.
        same = [n for n, row in enumerate(rows) if row.key == head.key]
        return slice(same[0], block_end(rows, same[0])) if same else None
    olds = ((n, rows[n : statement_end(rows, n)]) for n in within)
    fits = {n: _shared(old, new) for n, old in olds if _is_version(old, new)}
    order = {n: (-fit - (n >= start) / 4, len(rows[n].margin)) for n, fit in fits.items()}
    ranked = sorted(fits, key=order.__getitem__)
    if alone and ranked[1:] and (fits[ranked[0]] < 0.5 or order[ranked[0]] == order[ranked[1]]):
        raise ToolError(f"`{head.code.strip()}` could go in several places.")
    if ranked:
        return slice(ranked[0], statement_end(rows, ranked[0]))
    # A guard's `return None` may be in the old code too, by chance.
    inner = [r.key for r in new[1:] if len(r.key) > 2 and (head.key[0] != "if" or not exits(r))]
    wrapped = [n for n in within if n >= start and rows[n].key in inner and _is_outside(rows, n)]
    if not wrapped or keys(rows).count(rows[wrapped[0]].key) > 1:
        return None
    end = wrapped[0]
    while end in wrapped and rows[end].margin == rows[wrapped[0]].margin:
        end = statement_end(rows, end)
    return slice(wrapped[0], end)


def _is_outside(rows: Rows, at: int) -> bool:
    """Whether a row can start a statement: no round or square bracket is open before it."""
    opened: list[str] = []
    for token in (token for row in rows[:at] for token in row.key):
        opened = [*opened, token] if token in "([{" else opened[:-1] if token in ")]}" else opened
    return opened[-1:] in ([], ["{"])


def _is_version(old: Rows, new: Rows) -> bool:
    """Whether both have the same subject. To be alike is not enough: two options' lines are."""
    was, now = old[0].key, new[0].key
    if was[:1] != now[:1] or (ASSIGNS.match(new[0].code) and first_set_by(old) > first_set_by(new)):
        return False  # `x = x.strip()` needs the line that sets x.
    if (was == now and now[-1] != "(") or exits(new[0]):
        return True
    if "," in (was[-1], now[-1]) and was[-1] != now[-1]:  # One is only an argument.
        return False
    if was[-1] in (":", "{") and keys(old[1:]) == keys(new[1:]) != []:
        return not exits(new[1]) or likeness(old[0], new[0]) > 0.75
    if _subject(old) == _subject(new):
        return True
    strings = [[t for row in rows for t in row.key if t[0] == '"'][:1] for rows in (old, new)]
    is_plain = not ASSIGNS.match(new[0].code) and now[0] not in ("if", "while", "self", "this")
    return is_plain and strings[0] == strings[1] and _shared(old, new) > 0.85


def _shared(old: Rows, new: Rows) -> float:
    """How alike two statements are, from 0 to 1. Each word of a string counts."""
    was, now = (re.findall(r"\w+|\S", " ".join(sum(keys(rows), ())))[:200] for rows in (old, new))
    return SequenceMatcher(None, was, now, autojunk=False).ratio()


def _subject(rows: Rows) -> list[str]:
    """A statement's tokens up to its `=`, or to the end of its call's first argument."""
    tokens = [token for row in rows for token in row.key]
    ends = (n for n, token in enumerate(tokens) if token in ("=", ",", ")", ":", "{", "in"))
    end = next(ends, len(tokens))
    is_test = tokens[0] in ("if", "while")
    return list(rows[0].key) if is_test else tokens[: end + 1 if tokens[end:][:1] == ["="] else end]


def first_set_by(statement: Rows) -> set[str]:
    """The names that it assigns. `x = x + 1` doesn't give x its first value."""
    if "=" not in statement[0].key or not (found := ASSIGNS.match(statement[0].code)):
        return set()
    tokens = [token for row in statement for token in row.key]
    value = tokens[tokens.index("=") :]
    return {*re.findall(r"\w+", found[1])} - {b for a, b in pairwise(value) if a != "."}


def branches(statement: Rows) -> list[Rows]:
    """Its `if`, each `elif` and its `else`, with their bodies. A closing brace is one too."""
    starts = [n for n, row in enumerate(statement) if row.margin == statement[0].margin]
    return [statement[start:end] for start, end in pairwise([*starts, len(statement)])]


def block_end(rows: Rows, start: int) -> int:
    level = (n for n in range(start + 1, len(rows)) if rows[n].margin <= rows[start].margin)
    return next(level, len(rows))


def leaves_function(body: Rows) -> bool:
    """Whether a body's last statement leaves the function, whichever way it goes."""
    code = [row for row in body if row.key and row.key[0] != "}" or row.key[1:]]
    last = [*statements(code)][-1] if code else []
    words = {token for row in last if row.margin == last[0].margin for token in row.key[:2]}
    is_optional = words & {"if", "for", "while"} and "else" not in words
    return any("yield" in row.key for row in body) or (any(map(exits, last)) and not is_optional)


def exits(row: Row) -> bool:
    return bool(row.key) and row.key[0] in EXITS


def keys(rows: Rows) -> list[tuple[str, ...]]:
    return [row.key for row in rows if row.key]


def likeness(old: Row, new: Row) -> float:
    return SequenceMatcher(None, old.key, new.key).ratio() * (old.is_decorator == new.is_decorator)
