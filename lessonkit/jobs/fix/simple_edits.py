"""Look the suspects' code up in the table of mistakes, and list the edits that it offers."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.codemap.pieces import Function, Piece
from lessonkit.jobs.fix.mistakes import HINTED, LUCKY, MISTAKES
from lessonkit.project.syntax import parse

LIKELY = 25  # The other suspects get only the hinted edits.
VALUES = ast.Name | ast.Attribute | ast.Subscript | ast.Call
OPERATIONS = ast.BoolOp | ast.BinOp | ast.Compare | ast.IfExp | ast.UnaryOp | ast.NamedExpr
Node = ast.expr | ast.stmt
Span = tuple[int, int]  # in bytes, as `ast` counts


class SimpleEdit(NamedTuple):
    merit: tuple[bool, float]  # whether it is hinted, and then how likely it is
    suspect: Suspect
    spans: list[Span]
    code: str
    is_lucky: bool

    def applied_to(self, text: str) -> str:
        data = bytearray(text.encode())
        for start, end in sorted(self.spans, reverse=True):
            data[start:end] = self.code.encode()
        return data.decode(errors="replace")


def simple_edits(suspects: list[Suspect], files: dict[str, str], errors: str) -> list[SimpleEdit]:
    """The edits to the lines that the failing tests ran, the likeliest first.

    `files` has the text of each suspect's file, and `errors` is what the failing tests said.
    """
    found = []
    for rank, suspect in enumerate(suspects):
        if suspect.piece.kind != "function" or not suspect.lines:
            continue
        text, alike = files[suspect.piece.path], defaultdict(list)
        data = text.encode()
        for edit in _edits(suspect, text, errors, 0 if rank < LIKELY else HINTED):
            edit = edit._replace(merit=(edit.merit[0], edit.merit[1] / (1 + rank / 4)))
            alike[data[slice(*edit.spans[0])], edit.code].append(edit)
        for first, *others in alike.values():  # A mistake is often made twice.
            found += [first, *others]
            merit = first.merit[0], first.merit[1] / 2
            seconds = (other.spans for other in others[:3] if other.spans != first.spans)
            found += [first._replace(merit=merit, spans=first.spans + each) for each in seconds]
    return sorted(found, key=lambda edit: edit.merit, reverse=True)


def _edits(suspect: Suspect, text: str, errors: str, least_odds: float) -> Iterator[SimpleEdit]:
    piece, data, top = suspect.piece, text.encode(), max(suspect.lines.values()) or 1
    starts = [0, 0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
    function = next(node for node in ast.walk(piece.tree) if isinstance(node, Function))
    function = ast.increment_lineno(function, piece.start - 2)
    rows = [row for kind in MISTAKES.values() for row in kind if row[3] >= least_odds]
    first_values = _first_values(piece, function, errors)

    def span(node: Node) -> Span:
        end = starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        return starts[node.lineno] + node.col_offset, end

    def source(node: Node | str) -> str:
        return node if isinstance(node, str) else data[slice(*span(node))].decode(errors="replace")

    for node, place, score in _parts(function, suspect.lines):
        before = data[starts[node.lineno] : span(node)[0]].decode(errors="replace")
        gap = f"\n{before}" if before.isspace() else " "  # One member to a line stays so.
        for where, written, meant, odds in rows:
            bound: dict[str, Any] = {}
            if (not where or place in where) and _matches(_pattern(written), node, bound):
                merit = odds == HINTED, odds * suspect.score**2 * (score / top) ** 3
                for form in meant:
                    for unset in first_values if "UNSET" in form else [""]:
                        code = _filled(form.replace("\n", gap), bound, unset, source)
                        yield SimpleEdit(merit, suspect, [span(node)], code, odds == LUCKY)


def _first_values(piece: Piece, function: Function, errors: str) -> list[str]:
    """Such as `count = 0`, for each attribute that an error misses on an object of this class."""
    nodes = list(ast.walk(function))
    if piece.names[0] != "__init__" and any(isinstance(node, ast.If) for node in nodes):
        return []  # This function doesn't set an object up.
    missed = re.findall(rf"'{piece.owner}' object has no attribute '(\w+)'", errors)
    variables = {node.arg for node in nodes if isinstance(node, ast.arg)}
    variables |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return [
        f"{name} = {value}"
        for name in dict.fromkeys(missed)
        for value in ([name] if name in variables else ["False", "None", "0", "[]", "{}"])
    ]


def _parts(
    parent: ast.AST, lines: dict[int, float], score: float = 0
) -> Iterator[tuple[Node, str, float]]:
    """Each part of the statements that ran, with its place and its statement's score."""
    for field, value in ast.iter_fields(parent):
        values = value if isinstance(value, list) else [value]
        children = [child for child in values if isinstance(child, ast.AST)]
        place = f"{type(parent).__name__}.{field}"
        for node in children:
            if isinstance(node, ast.stmt | ast.ExceptHandler):
                last = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno
                own = range(node.lineno, max(last or 0, node.lineno) + 1)
                score = max(lines.get(line, 0) for line in own)
            if score and isinstance(node, Node) and place != "JoinedStr.values":
                yield node, place, score
            yield from _parts(node, lines, score)
        for a, b in pairwise(values) if score and place == "Call.args" else []:
            both = ast.copy_location(ast.Tuple([a, b], ast.Load()), a)
            both.end_lineno, both.end_col_offset = b.end_lineno, b.end_col_offset
            yield both, "two arguments", score


@cache
def _pattern(written: str) -> ast.AST:
    [statement] = ast.parse(written).body
    return statement.value if isinstance(statement, ast.Expr) else statement


def _matches(pattern: Any, code: Any, bound: dict[str, Any]) -> bool:
    """Whether the code has the pattern's shape. What each letter stands for goes into `bound`."""
    letter = pattern.id if isinstance(pattern, ast.Name) else pattern
    if letter in ("A", "B", "C", "V"):
        bound[letter] = code
        return isinstance(code, VALUES if letter == "V" else ast.expr | str)
    if type(pattern) is not type(code):
        return False
    if isinstance(pattern, list):
        pairs = zip(pattern, code, strict=False)
        return len(pattern) == len(code) and all(_matches(a, b, bound) for a, b in pairs)
    if isinstance(pattern, ast.AST):
        return all(_matches(a, getattr(code, name), bound) for name, a in ast.iter_fields(pattern))
    return bool(pattern == code)


def _filled(form: str, bound: dict[str, Any], unset: str, source: Callable[[Node], str]) -> str:
    """The form, with its capitals filled in. Brackets are added only where they matter."""

    def with_parts(parts: dict[str, str]) -> str:
        return re.sub(r"\b[A-Z]+\b", lambda hole: parts[hole[0]], form)

    plain = {letter: source(part) for letter, part in bound.items()} | {"UNSET": unset}
    safe = {k: f"({plain[k]})" for k, part in bound.items() if isinstance(part, OPERATIONS)}
    bare, bracketed = with_parts(plain), with_parts(plain | safe)
    return bare if not safe or _shape(bare) == _shape(bracketed) else bracketed


def _shape(code: str) -> str:
    return ast.dump(parse(code) or ast.Module([], []))
