"""Move code left or right, and change nothing else."""

import re
from itertools import pairwise
from statistics import mode

from lessonkit.project.languages import PYTHON, RUST, language_of

COMMENTS = {"#": r"#.*", "//": r"//.*|/\*(?s:.*?)\*/"}
STRING = "|".join(
    [
        r'"""(?s:.*?)"""',
        r"'''(?s:.*?)'''",
        r"`[^`]*`",
        r'"(?:\\(?s:.)|[^"\\\n])*"',
        r"'(?:\\.|[^'\\\n])*'",
    ]
)
RUST_STRING = r"""'"'|"(?:\\(?s:.)|[^"\\])*\""""  # It may span lines.
BEFORE_A_DOCSTRING = re.compile(r"[\w)\]]:(\s*#.*)?\n\s*[ru]?\Z")


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def step_of(code: str) -> str:
    """One level of indentation: the commonest step into a block. Empty if there is no block."""
    lines = [line.rstrip() for line in code.split("\n") if line.strip()]
    blocks = [(outer, inner) for outer, inner in pairwise(lines) if outer[-1] in ":{"]
    steps = [indent(inner)[len(indent(outer)) :] for outer, inner in blocks]
    return mode([step for step in steps if step] or [""])


def indented(code: str, path: str, margin: str = "", step: str = "") -> str:
    """The code with this margin, and with this step into each block. No string is changed."""
    lines, in_strings = code.split("\n"), _lines_in_strings(code, path)
    old_margin = next((indent(line) for line in lines if line.strip()), "")
    old_step = step_of(code)
    for number, line in enumerate(lines):
        if line.strip() and number not in in_strings and line.startswith(old_margin):
            depth = indent(line).removeprefix(old_margin)
            depth = depth.replace(old_step, step) if old_step and step else depth
            lines[number] = margin + depth + line.lstrip(" \t")
    return "\n".join(lines)


def _lines_in_strings(code: str, path: str) -> set[int]:
    """The numbers, from 0, of the lines that begin inside a string that is no docstring."""
    if not (language := language_of(path)):
        return set()
    numbers, string = set[int](), RUST_STRING if language is RUST else STRING
    for found in re.finditer(f"{COMMENTS[language.comment]}|({string})", code):
        if found[1] and "\n" in found[1]:
            before = code[: found.start()]
            if not (language is PYTHON and BEFORE_A_DOCSTRING.search(before[-300:])):
                first = before.count("\n") + 1
                numbers.update(range(first, first + found[1].count("\n")))
    return numbers
