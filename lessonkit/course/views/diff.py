"""The diff view."""

import difflib
import re
from collections.abc import Iterator

import ipywidgets as widgets
from IPython.display import display

from lessonkit.course.views.frame import View
from lessonkit.course.views.text import escape

HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
NAME = re.compile(r"(?:--- a|\+\+\+ b)/(.+)")


def show_diff(diff: str, after: str | None = None) -> None:
    """Show a unified diff in colour. Given two texts, show what turns the first into the second."""
    if after is not None:
        changes = difflib.unified_diff(split(diff), split(after), "before", "after", lineterm="")
        diff = "\n".join(changes)
    display(DiffView(diff))


class DiffView(View):
    def __init__(self, diff: str) -> None:
        self.lines = split(diff)
        super().__init__(widgets.HTML(diff_html(diff) if diff else self.plain()))

    def plain(self) -> str:
        return "\n".join(self.lines) or "No changes."


def diff_html(diff: str, folded: bool = False) -> str:
    """The diff in colour, under a line with the names of its files and its size."""
    rows = list(classify(split(diff)))
    kinds = [kind for kind, _ in rows]
    headers = [line for kind, line in rows if kind == "file"]
    names = dict.fromkeys(found[1] for line in headers if (found := NAME.match(line)))
    size = f"Lines: {kinds.count('added')} added, {kinds.count('removed')} removed"
    body = "".join(f'<span class="{kind}">{escape(line)}</span>' for kind, line in rows)
    return (
        f'<details class="lk-diff"{"" if folded else " open"}><summary><b>{size}</b> '
        f"<code>{escape(', '.join(names))}</code></summary>"
        f'<pre class="lk-text diff">{body}</pre></details>'
    )


def split(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def classify(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Only a hunk's counts can tell the header `--- a` from the removed line `-- a`."""
    left = 0
    for line in lines:
        if hunk := HUNK.match(line):
            left = int(hunk[1] or 1) + int(hunk[2] or 1)
            yield "place", line
        elif left <= 0 and not re.match(r"[-+](?![-+]{2} )", line):
            yield "file", line
        else:
            kind = {"+": "added", "-": "removed", "\\": "remark"}.get(line[:1], "same")
            left -= {"same": 2, "remark": 0}.get(kind, 1)
            yield kind, line
