"""Find a comment that stands in for code, as in `# ... rest of the code unchanged ...`.

The test is that code has vanished where a new comment appeared, so it works in any language.
Wording only decides how much must have vanished.
"""

import re
from difflib import get_close_matches

from lessonkit.project.matching_lines import LineMatcher

# A comment with no real code beside it. It may be a whole body, as in `f() { /* ... */ }`.
COMMENT = re.compile(
    r"(?:(?:pass|\.\.\.) +|.*[{:] *(?=/\*|\.\.\.))?"
    r"(?:#+(?![!-~])|#(?=\.\.)|//+|\{?/\*+|<!--|-- |[;%]+ |\{#|(?=\.\.\.(?![\w\[({])|…))(.*)"
)
LEFT_OUT = re.compile(
    r"(?i)^\W*(\.\.\.|…)|\b(omitted|for brevity)\b"
    r"|^\W*(\w+ ){0,3}(unchanged|as before|as is|the same)\W*$"
    r"|\b(rest of|remain\w+|existing|previous|original|other) (\w+ ){0,2}(code|file|class(es)?"
    r"|(function|method|import|test|line|setting|section|content|cell)s?|logic|implementation)\b"
)
EXPLAINS = re.compile(r"(?i)\b((re)?moved|deleted|dropped|deprecated|no longer|todo)\b")


def placeholder_in(old: str, new: str, path: str) -> str | None:
    """The line of `new` that stands for a part of `old`, if there is one."""
    was, rows = [line.strip() for line in old.split("\n") if line.strip()], new.split("\n")
    at = [number for number, row in enumerate(rows) if row.strip()]
    now, had = [rows[number].strip() for number in at], set(was)
    is_prose = path.lower().endswith((".md", ".rst", ".txt"))
    remarks = {line: words for line in set(now) - had if (words := _remark(line, is_prose))}
    # An edited stub or doctest has dots, but they were there before.
    if remarks and _dotted(now) <= _dotted(was):
        remarks = {line: words for line, words in remarks.items() if not _dotted([line])}
    kept = {*now, *(words.strip() for words in remarks.values())}  # moved, or commented out
    for hunk in LineMatcher(was, now).get_grouped_opcodes(1) if remarks else []:
        added = [j for kind, *_, start, end in hunk if kind != "equal" for j in range(start, end)]
        code = [now[j] for j in added if now[j] not in remarks and now[j] != "pass"]
        gone = [line for line in was[hunk[0][1] : hunk[-1][2]] if line not in kept]
        gone = [line for line in gone if not _remark(line, is_prose)]
        suspects = [j for j in added if now[j] in remarks]
        if not suspects or all(_was_edited(line, code) for line in gone[:20]):
            continue
        is_explained = any(EXPLAINS.search(now[j]) for j in suspects)
        for j in suspects:
            words, lost = remarks[now[j]], len(gone) - len(code)
            stands_alone = _stands_alone(rows, at[j])
            if LEFT_OUT.search(words) and (stands_alone or lost > 0 or "..." in words):
                return now[j]
            is_all_that_is_left = (stands_alone and lost > 1) or (not code and lost > 2)
            if is_all_that_is_left and not is_explained:
                return now[j]
    return None


def _remark(line: str, is_prose: bool) -> str:
    """The words of a line that is no code. In prose, `#` starts a heading."""
    if (found := COMMENT.fullmatch(line[:300])) and not (is_prose and line.startswith("#")):
        return found[1]
    is_aside = is_prose or re.fullmatch(r"""[\[(<"'_*]+[^=]*""", line)
    return line if is_aside and len(line) < 100 and LEFT_OUT.search(line) else ""


def _dotted(lines: list[str]) -> int:
    """How many are like `def f(): ...` or like `...     more()`, as in a doctest."""
    return sum(line.startswith("...  ") or line.endswith(": ...") for line in lines)


def _was_edited(line: str, added: list[str]) -> bool:
    return bool(get_close_matches(line[:200], [each[:200] for each in added[:200]], 1, 0.8))


def _stands_alone(rows: list[str], number: int) -> bool:
    """An honest comment has the code that it describes right below it."""
    below = "".join(rows[number + 1 : number + 2])
    depth, depth_below = (len(row) - len(row.lstrip()) for row in (rows[number], below))
    return below.strip() in ("", "pass") or depth_below < depth
