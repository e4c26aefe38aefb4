"""A small model can choose a test's inputs, but can't work out the results. Running it can."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from lessonkit.jobs.chat.runners import Runners
from lessonkit.patching.checks import checked_bytes
from lessonkit.patching.edits import indent
from lessonkit.patching.workspace import Workspace
from lessonkit.project.masking import MASK
from lessonkit.project.syntax import parse
from lessonkit.testing.runner import pytest_with


def with_true_values(runners: Runners, path: str, text: str, tests: list[str]) -> str:
    """The test file, with each `assert x == guess` in these tests set to what `x` really is."""
    lines, probe = text.split("\n"), text.split("\n")
    guesses = {row: sides for row, *sides in _comparisons(text, tests)}
    for row, (left, _) in guesses.items():
        probe[row] = f"{indent(lines[row])}print('\\nSEEN', {row}, repr(({left})))"
    with Workspace(runners.root, runners.environment.python, runners.confinement) as copy:
        copy.put({path: checked_bytes(path, copy.original(path), "\n".join(probe))})
        ran = pytest_with(copy.runner, path, only=tests)
    for number, value in re.findall(r"(?m)^SEEN (\d+) (.{1,200}?)\r?$", ran.output):
        with suppress(KeyError, ValueError, SyntaxError):  # Only a plain value can be written down.
            left, guess = guesses[row := int(number)]
            if ast.literal_eval(value) != ast.literal_eval(guess) and not MASK.search(value):
                lines[row] = f"{indent(lines[row])}assert {left} == {value}"
    return "\n".join(lines)


def _comparisons(text: str, tests: list[str]) -> Iterator[tuple[int, str, str]]:
    """The row and two sides of each one-line `assert a == b` that a test runs just once."""
    names = {test.rpartition("::")[2] for test in tests}
    for test in (parse(text) or ast.Module([], [])).body:
        for node in test.body if isinstance(test, ast.FunctionDef) and test.name in names else []:
            match node:
                case ast.Assert(ast.Compare(left, [ast.Eq() | ast.Is()], [right])):
                    if node.lineno == node.end_lineno:
                        source = str(ast.get_source_segment(text, left))
                        yield node.lineno - 1, source, ast.unparse(right)
