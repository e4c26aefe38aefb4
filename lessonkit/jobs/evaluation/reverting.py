"""Make a task by taking a real fix out of a project again."""

import json
import shutil
from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path

from lessonkit.codemap.pieces import Piece, pieces
from lessonkit.patching.indenting import indent, indented
from lessonkit.paths import write_whole
from lessonkit.project.syntax import what_runs
from lessonkit.project.text import text_of
from lessonkit.testing.results import Results, file_of, function_of

FEW = 10  # test functions that may fail without the fix


def changed_statements(old: str, new: str) -> int:
    steps = SequenceMatcher(None, what_runs(old), what_runs(new), autojunk=False).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for kind, i1, i2, j1, j2 in steps if kind != "equal")


def functions(path: str, text: str) -> dict[str, Piece]:
    """A file's functions and methods by name. Of two with one name, the later one counts."""
    return {piece.name: piece for piece in pieces(path, text) if piece.kind == "function"}


def put_back(text: str, now: Piece, earlier: Piece) -> str:
    """`text`, with the earlier version of one of its functions."""
    lines = text.split("\n")
    lines[now.start - 1 : now.end] = [indented(earlier.text, earlier.path, indent(now.text))]
    return "\n".join(lines)


def tests_that_notice(fixed: Results, buggy: Results) -> list[str]:
    """The test functions that fail only without the fix. None, unless they are few."""
    failed = set(buggy.with_ids_of(fixed).failed)  # A file that doesn't import is one entry.
    found = dict.fromkeys(function_of(n) for n in fixed.passed if failed & {n, file_of(n)})
    for name in fixed.failed:  # No patch could turn all the cases of this one green.
        found.pop(function_of(name), None)
    whole_files = dict.fromkeys(file_of(n) if file_of(n) in failed else n for n in found)
    return list(whole_files) if len(found) <= FEW and not buggy.ended else []


def save_task(
    folder: Path, buggy: Mapping[str, bytes], failing: list[str], kind: str, python: str = ""
) -> None:
    """Finish a task whose `project` folder holds the fixed code: move the fix to `fixed`.

    The later half of the `failing` tests is held back, with all the files that hold none.
    """
    for path, data in buggy.items():
        (folder / "fixed" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / "project" / path, folder / "fixed" / path)
        write_whole(folder / "project" / path, data)
    file, shown = next(iter(buggy)), failing[: (len(failing) + 1) // 2]
    old, new = (text_of((folder / side / file).read_bytes()) or "" for side in ("project", "fixed"))
    steps = SequenceMatcher(None, old.split("\n"), new.split("\n"), autojunk=False).get_opcodes()
    spans = [(min(i + 1, max(j, 1)), max(j, 1)) for how, i, j, _, _ in steps if how != "equal"]
    length = old.rstrip("\n").count("\n") + 1
    lines = {line for start, end in spans for line in range(start, min(end, length) + 1)}
    fields = {
        "version": 2,
        "kind": kind,
        "file": file,
        "lines": sorted(lines) or [1],
        "report": f"These tests fail: {', '.join(shown)}",
        "tests": shown,
        "python": python,
    }
    rows = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    write_whole(folder / "task.toml", "".join(rows).encode())  # Last: it marks a whole task.
