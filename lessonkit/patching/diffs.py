"""Diffs: one for people to read, and one that `git apply` takes."""

import base64
import hashlib
import io
import string
import zlib
from pathlib import Path

from lessonkit.project import masking
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.project.notebooks import as_cells
from lessonkit.project.text import decode, printable


def readable_diff(path: str, old: bytes | None, new: bytes | None, masked: bool = False) -> str:
    """The same diff whatever the file's encoding and line ends. None is no file."""
    before, after = (None if data is None else readable_lines(path, data) for data in (old, new))
    diff = _unified(path, before, after, masked)
    otherwise = "new" if old is None else "deleted" if new is None else "changed"
    return printable(diff or f"{path}: {otherwise}, with no lines to show\n")


def readable_lines(path: str, data: bytes | None) -> list[str]:
    """A lone carriage return stays in its line, where a shell would find it."""
    text = (decode(data or b"") or ("", ""))[0]
    text = as_cells(text.replace("\r\n" if "\n" in text else "\r", "\n"), path)
    return _lines(text)


def file_diff(path: str, old: bytes | None, new: bytes | None, inside: Path = Path()) -> str:
    """A diff for `git apply`. `inside` is the project's place in its Git repository."""
    try:
        sides = [None if data is None else _lines(data.decode()) for data in (old, new)]
    except UnicodeDecodeError:
        sides = []
    if any(sides) and b"\0" not in (old or b"") + (new or b""):
        return _unified(path, sides[0], sides[1])
    # A diff is UTF-8 text, so other bytes travel in Git's binary form, under a readable comment.
    comment = "".join(f"# {line.rstrip()}\n" for line in _lines(readable_diff(path, old, new)))
    return comment + _binary((inside / path).as_posix(), old, new)


def _lines(text: str) -> list[str]:
    """Git ends a line at \\n and nowhere else."""
    return io.StringIO(text, newline="\n").readlines()


def _unified(path: str, old: list[str] | None, new: list[str] | None, masked: bool = False) -> str:
    name = f"{path}\t" if " " in path else path
    source = "/dev/null" if old is None else f"a/{name}"
    target = "/dev/null" if new is None else f"b/{name}"
    old, new, rows = old or [], new or [], []
    hunks = list(LineMatcher(old, new).get_grouped_opcodes())
    if masked:  # Only now, so that a line whose credential changed is still in the diff.
        old, new = (_lines(masking.masked("".join(side), path)) for side in (old, new))
    for hunk in hunks:
        rows.append(
            f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@\n"
        )
        for kind, i, i_end, j, j_end in hunk:
            rows += [(" " if kind == "equal" else "-") + line for line in old[i:i_end]]
            rows += ["+" + line for line in new[j:j_end] if kind != "equal"]
    unended = "\n\\ No newline at end of file\n"
    body = "".join(row if row.endswith("\n") else row + unended for row in rows)
    return body and f"--- {source}\n+++ {target}\n{body}"


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{min(start + 1, end)},{end - start}"


def _binary(path: str, old: bytes | None, new: bytes | None) -> str:
    packed = zlib.compress(new or b"")
    rows = [packed[at : at + 52] for at in range(0, len(packed), 52)]
    lengths = " " + string.ascii_uppercase + string.ascii_lowercase
    lines = [
        f"diff --git a/{path} b/{path}",
        *(["new file mode 100644"] if old is None else []),
        *(["deleted file mode 100644"] if new is None else []),
        f"index {_blob_id(old)}..{_blob_id(new)}",
        "GIT binary patch",
        f"literal {len(new or b'')}",
        *(lengths[len(row)] + base64.b85encode(row, pad=True).decode() for row in rows),
    ]
    return "\n".join(lines) + "\n\n"


def _blob_id(data: bytes | None) -> str:
    if data is None:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()
