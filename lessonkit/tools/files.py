"""The four read-only file tools."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import NamedTuple

from lessonkit.codemap.counting import counts
from lessonkit.codemap.map import MAX_BYTES
from lessonkit.codemap.pieces import pieces
from lessonkit.errors import ToolError
from lessonkit.project.languages import language_of
from lessonkit.project.masking import masked
from lessonkit.project.notebooks import as_cells
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.text import lines
from lessonkit.tools.patterns import Reading, readings_of
from lessonkit.tools.tool import Tool, tool

PAGE = 20_000
MAX_MATCHES = 5000  # More than a page can hold.
DEFINING = r"((export|pub|public|async) )*(def|class|func(tion| \(.*?\))?|fn|type|struct|const)"


class Match(NamedTuple):
    path: str
    line: int
    text: str


def file_tools(sandbox: Sandbox, page: int = PAGE) -> list[Tool]:
    """The tools for one project. No result is longer than `page` characters."""

    def list_files(directory: str = ".") -> str:
        """List the files in a folder of the project."""
        names = sandbox.files(directory)
        return first_rows(names, page, "List one folder to see more.") or "The folder has no files."

    def read_file(path: str, start_line: int = 1, end_line: int | None = None) -> str:
        """Read a text file."""
        if sandbox.resolve(path).is_dir():  # Not every agent lists the tool above.
            return list_files(path)
        return _page(lines(sandbox.editable(path)), max(start_line, 1), end_line, page)

    def search_code(pattern: str) -> str:
        """Find the files and lines that contain a name, exact text or a regex."""
        if not pattern.strip():
            raise ToolError("The pattern is empty. Give the text to look for.")
        skipped: set[str] = set()
        readings, advice = readings_of(pattern)
        passes = tee(_masked_texts(sandbox, skipped), len(readings))  # Masking is the slow part.
        for wanted, texts in zip(readings, passes, strict=True):
            if matches := list(islice(_matches(sandbox, wanted, texts), MAX_MATCHES)):
                found = _definitions_first(matches, pattern, page - len(wanted.note), sandbox)
                found += wanted.note
                break
        else:
            found = f"No file contains {pattern!r}. {advice}"
        some = ", ".join(sorted(skipped)[:3])[:100]
        return found + (f"\n[Skipped {len(skipped)} binary or large: {some}]" if skipped else "")

    def analyze_code(path: str) -> str:
        """Count the lines, functions, classes and TODOs in a file."""
        return json.dumps(counts(sandbox.relative(path), sandbox.shown(path)), ensure_ascii=False)

    return [
        tool(list_files).with_example("What is in the folder app?", directory="app"),
        tool(read_file)
        .with_example("What does app/db.py set TIMEOUT to?", path="app/db.py")
        .with_example("Name the classes in app/web.py.", path="app/web.py"),
        tool(search_code)
        .with_example("Where is load_user defined?", pattern="load_user")
        .with_example("Which file has the function send?", pattern="send"),
        tool(analyze_code)
        .with_example("How many TODOs are in app/db.py?", path="app/db.py")
        .with_example("How many lines has app/web.py?", path="app/web.py"),
    ]


NOTE_ROOM = 150  # Kept free in a page for the note that says how to go on.


def first_rows(rows: Iterable[str], page: int, advice: str) -> str:
    """As many rows as fit on a page."""
    shown, room = [], page - NOTE_ROOM
    for row in rows:
        room -= len(row) + 1
        if room < 0:
            shown.append(f"[There are more. {advice}]")
            break
        shown.append(row)
    return "\n".join(shown)


def _definitions_first(matches: list[Match], name: str, page: int, sandbox: Sandbox) -> str:
    """A definition is usually what is wanted, and a small model can't tell one from a use."""
    word = re.escape(name)
    defines = re.compile(rf"{DEFINING} {word}\b|{word} ?(:|=(?!=))").match
    homes = {match.path for match in matches if defines(match.text)}
    note = f"\n[{name} is defined in {min(homes)}.]" if len(homes) == 1 and matches[1:] else ""
    ordered = sorted(matches, key=lambda match: (not defines(match.text), name not in match.text))
    rows = (_row(match, sandbox) for match in ordered)
    return first_rows(rows, page - len(note), "Search for a longer text.") + note


def _row(match: Match, sandbox: Sandbox) -> str:
    """A match as `path:line: text`, and the function that it is in."""
    path, line, text = match
    source = sandbox.shown(path) if language_of(path) else ""
    for piece in pieces(path, source if len(source) <= MAX_BYTES else ""):
        if piece.kind == "function" and piece.start < line <= piece.end:
            return f"{path}:{line}: {text}  [in {piece.name}]"
    return f"{path}:{line}: {text}"


def _page(rows: list[str], start: int, end: int | None, page: int) -> str:
    if not rows:
        return "[The file is empty.]"
    last = len(rows) if end is None or end < 1 else min(end, len(rows))
    if start > last:
        raise ToolError(f"The file has lines 1 to {len(rows)}. Ask for a range of those.")
    text = "".join(rows[start - 1 : last])
    if len(text) <= page:
        return text
    text = text[: page - NOTE_ROOM]
    if whole := text.count("\n"):
        text, shown = text[: text.rindex("\n")], f"Lines {start} to {start + whole - 1}"
    else:
        whole, shown = 1, f"The first part of line {start}"
    more = f" For more, call read_file with start_line={start + whole}."
    return f"{text}\n[{shown} of {len(rows)}.{more if start + whole <= len(rows) else ''}]"


def _masked_texts(sandbox: Sandbox, skipped: set[str]) -> Iterator[tuple[str, str]]:
    """Each file's name and text. On the true text, even a pattern's speed could give a key away."""
    for name in sandbox.files():
        try:
            yield name, masked(as_cells(sandbox.read(name), name), name)
        except ToolError:
            skipped.add(name)


def _matches(
    sandbox: Sandbox, wanted: Reading, texts: Iterable[tuple[str, str]]
) -> Iterator[Match]:
    for name, text in texts:
        # Only a file that may be shown uses up the numbers of masks.
        if "<masked>" in text and (wanted.search(text) or "<masked" in wanted.pattern):
            text = sandbox.editable(name)
        for number, line in enumerate(lines(text) if wanted.search(text) else [], start=1):
            if found := wanted.search(line.removesuffix("\n")):
                start = max(0, found.start() - 150)
                yield Match(name, number, line[start : start + 300].strip())
