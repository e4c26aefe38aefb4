"""A failed test in words, short enough for a small model to read."""

import ast
import re
import textwrap
from collections.abc import Sequence

from lessonkit.errors import ToolError
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.syntax import parse
from lessonkit.testing.results import Outcome, Results, function_of

MOST_TOLD = 3
TEST_CHARACTERS = 500


def describe_failures(sandbox: Sandbox, results: Results, names: Sequence[str]) -> str:
    """The first few of these tests, and how many more there are."""
    told = [
        describe_failure(sandbox, n, results.tests.get(n, Outcome())) for n in names[:MOST_TOLD]
    ]
    more = [f"{len(names) - MOST_TOLD} more tests fail."] if len(names) > MOST_TOLD else []
    return "\n\n".join([*told, *more])


def describe_failure(sandbox: Sandbox, name: str, outcome: Outcome) -> str:
    """The test's code up to the failure, the line that raised the error, and the error."""
    if outcome.status != "failed":
        return f"{function_of(name)} did not pass: {outcome.status}."
    parts = [f"{function_of(name)} fails:"]  # The id of a case may hold a credential.
    for path, line in outcome.frames[:1]:
        start, code = _up_to(read(sandbox, path), line)
        parts += [f"```python\n{code}\n```"] if code else []
        case = outcome.calls.get((path, start), "").partition(") met ")[0]
        parts += [f"It runs as {case[:200]})."] if re.search(r"=[^<]", case) else []
    for path, line in outcome.frames[1:][-1:]:
        code = "".join(read(sandbox, path).split("\n")[line - 1 : line]).strip()[:200]
        parts.append(f"It stops at {path}:{line}: `{code}`")
    return "\n".join([*parts, outcome.message.partition("\n  \n")[0][:300]])


def read(sandbox: Sandbox, path: str) -> str:
    """A file as a model may see it, or nothing."""
    try:
        return sandbox.shown(path)
    except ToolError:
        return ""


def _up_to(text: str, line: int) -> tuple[int, str]:
    """Where the function around `line` starts, and its `def` with its last lines up to there."""
    lines, tree = text.split("\n"), parse(text) or ast.Module([], [])
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.stmt))
    around = [node for node in statements if node.lineno <= line <= (node.end_lineno or 0)]
    functions = [n for n in around if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    if not functions:
        return line, "".join(lines[line - 1 : line]).strip()[:TEST_CHARACTERS]
    function, end = functions[0], line if hasattr(around[-1], "body") else around[-1].end_lineno
    body = [row for row in lines[function.lineno : end] if row.strip()[:1] not in ("", "#")]
    while len(body) > 1 and len("".join(body)) > TEST_CHARACTERS:
        del body[0]
    code = textwrap.dedent("\n".join([lines[function.lineno - 1], *body]))
    start = min(node.lineno for node in [function, *function.decorator_list])
    return start, code[: 2 * TEST_CHARACTERS]
