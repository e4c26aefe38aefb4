"""Put a mask in the place of each credential that a model would see.

The masks here never come off. For those that do, see `masks.py`.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from lessonkit.errors import ToolError
from lessonkit.project.credential_names import Span
from lessonkit.project.credentials import credential_spans, is_distinctive
from lessonkit.project.notebooks import as_cells

MASK = re.compile(r"<masked(?:[-:]\d+)?>")
KEEP_THE_MASK = "{} stands for a credential that you can't see. Leave it just where it is."
JSON_STRING = re.compile(r'''"(?:[^"\\]|\\.)*"''')

Values = tuple[str, ...]  # a file's credentials, in the order in which they stand


def masked(text: str, path: str) -> str:
    """A file's text, with `<masked>` for each credential. No line moves."""
    return covered(text, path, lambda values: ["<masked>"] * len(values))


def covered(text: str, path: str, masks_for: Callable[[Values], Sequence[str]]) -> str:
    """A file's text, with the masks that `masks_for` gives for its credentials."""
    cells = as_cells(text, path)
    spans = credential_spans(cells, path)
    shown = _replaced(cells, spans, masks_for(values_at(spans, cells)))
    if cells == text:
        return shown
    # The text is a notebook's JSON. Its outputs may hold credentials too.
    notebook = _with_new_lines(text, dict(zip(cells.split("\n"), shown.split("\n"), strict=True)))
    spans = credential_spans(notebook, path)
    return _replaced(notebook, spans, ["<masked>"] * len(spans))


def values_at(spans: Sequence[Span], text: str) -> Values:
    return tuple(text[start:end] for start, end in spans)


def without_numbers(text: str) -> str:
    """For text that was masked in another sandbox, whose numbers stand for other values."""
    return MASK.sub("<masked>", text)


def masked_output(output: str, known: Iterable[str] = ()) -> str:
    """What a program printed, without credentials, the `known` ones and the environment's."""
    variables = "\n".join(f"{name}={value}" for name, value in os.environ.items())
    output = masked(output, "")
    for value in sorted({*known, *_credentials_of(variables)}, key=len, reverse=True):
        if value[:4] in output or value[-4:] in output:
            output = _without(value, output)
    return output


def _without(value: str, output: str) -> str:
    if not is_distinctive(value):
        after_its_name = rf"((?i:pass|pwd|secret)\w*\W{{1,4}}){re.escape(value)}"
        return re.sub(after_its_name, r"\1<masked>", output)
    output = output.replace(value, "<masked>")
    for size in range(len(value), 3, -1) if "..." in output else []:  # pytest cuts out the middle.
        output = output.replace(f"{value[:size]}...", "<masked>...")
        output = output.replace(f"...{value[-size:]}", "...<masked>")
    return output


def refuse_masks(text: str) -> None:
    """For text that another program gets, which might write a mask over the true value."""
    if found := MASK.search(text):
        raise ToolError(KEEP_THE_MASK.format(found[0]) + " edit_file can change what is near it.")


def credentials_in(text: str, path: str) -> set[str]:
    return set(values_at(credential_spans(text, path), text))


@lru_cache(maxsize=1)
def _credentials_of(variables: str) -> set[str]:
    return credentials_in(variables, ".env")


def _replaced(text: str, spans: Sequence[Span], masks: Sequence[str]) -> str:
    parts, at = [], 0
    for (start, end), mask in zip(spans, masks, strict=True):
        parts += [text[at:start], mask]
        at = end
    return "".join([*parts, text[at:]])


def _with_new_lines(notebook: str, new_lines: dict[str, str]) -> str:
    """A notebook's JSON, with each line of a string replaced as `new_lines` says."""

    def string(found: re.Match[str]) -> str:
        old = re.split(r"\r\n?|\n", json.loads(found[0]))
        new = [new_lines.get(line, line) for line in old]
        return found[0] if new == old else json.dumps("\n".join(new))

    return JSON_STRING.sub(string, notebook)
