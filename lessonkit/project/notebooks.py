"""A notebook as the text of its cells, and that text put back into the notebook."""

import json
import re
import uuid
from difflib import get_close_matches
from typing import Any

from lessonkit.errors import ToolError
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.project.syntax import parse

Cell = dict[str, Any]
START = re.compile(r"^# %%(?:.*\[(markdown|raw)\])?.*\n?", re.MULTILINE)
EMPTY = '{\n "cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}\n'
MAGIC = re.compile(r"(?m)^\s*(\w+ *= *)?[%!?]|\?$")  # IPython's own syntax


def as_cells(text: str, path: str) -> str:
    """A notebook's cells, each below a line like `# %% [code]`. Any other file stays as it is."""
    if not path.lower().endswith(".ipynb"):
        return text
    try:
        return "".join(_shown(cell) for cell in json.loads(text)["cells"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return text


def with_cells(old: str, text: str) -> str:
    """The notebook `old` with the cells in `text`. Those that were there keep all else they had."""
    if text.lstrip().startswith("{"):
        raise ToolError(
            "That is not a whole notebook. Write cells, each below a line `# %% [code]`."
        )
    notebook = json.loads(old)
    first, *parts = START.split(text)
    pairs = [
        *([(None, first)] if first.strip() else []),
        *zip(parts[::2], parts[1::2], strict=True),
    ]
    was, cells = notebook["cells"], [_cell(kind or "code", source) for kind, source in pairs]
    has_ids = notebook.get("nbformat_minor", 0) >= 5
    is_python = (
        notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python") == "python"
    )
    origins = _origins([*map(_shown, was)], [*map(_shown, cells)])
    for number, cell in enumerate(cells):
        origin = was[origins[number]] if number in origins else {}
        if origin.get("cell_type") == cell["cell_type"]:
            is_same = _shown(origin) == _shown(cell)
            cells[number] = origin if is_same else origin | {"source": cell["source"]}
            if is_python and cell["cell_type"] == "code" and _runs(origin) and not _runs(cell):
                raise ToolError(f"The notebook was not changed: cell {number + 1} would not parse.")
        elif has_ids:
            cell["id"] = uuid.uuid4().hex[:8]
    indent = found[1] if (found := re.match(r"\{\n([ \t]+)", old)) else None
    return json.dumps(notebook | {"cells": cells}, indent=indent, ensure_ascii=False) + "\n"


def _origins(old: list[str], new: list[str]) -> dict[int, int]:
    """For each cell that was there before, its old place: it was kept, moved or edited."""
    origins: dict[int, int] = {}
    for _, i, i_end, j, j_end in LineMatcher(old, new).get_opcodes():
        if i_end - i == j_end - j:
            origins |= zip(range(j, j_end), range(i, i_end), strict=True)
    origins = {
        j: i
        for j, i in origins.items()
        if old[i] == new[j] or (old[i] not in new and new[j] not in old)
    }
    free = {_words(old[i]): i for i in set(range(len(old))) - {*origins.values()}}
    for likeness in (1, 0.6):
        for j in (j for j in range(len(new)) if j not in origins):
            if close := get_close_matches(_words(new[j]), free, 1, likeness):
                origins[j] = free.pop(tuple(close[0]))
    return origins


def _words(shown: str) -> tuple[str, ...]:
    return tuple(shown.partition("\n")[2].split())


def _shown(cell: Cell) -> str:
    """A line of its own that looks like the start of a cell gets one more `#`."""
    source = re.sub(r"(?m)^(?=#+ %%)", "#", re.sub("\r\n?", "\n", "".join(cell["source"])))
    return f"# %% [{cell['cell_type']}]\n{source}\n"


def _cell(kind: str, text: str) -> Cell:
    source = re.sub(r"(?m)^#(?=#+ %%)", "", text.removesuffix("\n"))
    more: Cell = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return {"cell_type": kind, "metadata": {}, **more, "source": source.splitlines(keepends=True)}


def _runs(cell: Cell) -> bool:
    return bool(parse(source := "".join(cell["source"])) or MAGIC.search(source))
