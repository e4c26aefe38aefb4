"""Patches that need no model: a comparison, a bound, a nearby name (mutation-based repair)."""

import ast
from collections.abc import Iterator
from itertools import combinations

from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.codemap.pieces import Function
from lessonkit.jobs.fix.candidates import Candidate, Change, tree_of
from lessonkit.jobs.fix.missing_parts import MissingParts
from lessonkit.jobs.fix.nearby import Nearby
from lessonkit.jobs.fix.source import POINTED_TO, Edit, Node
from lessonkit.jobs.fix.wrong_parts import WrongParts

# An edit with lower odds than this turns tests green by luck about as often as by being right.
BLUNT = 0.5
PROBE = 0.3  # With lower odds it is never offered: it only shows whether its line matters.
DOUBT = "It is one of many blind edits, and may pass these tests by luck."


def simple_edits(
    suspect: Suspect, file_text: str, nearby: Nearby, least_odds: float = 0
) -> Iterator[Candidate]:
    """The simple edits to the statements of a function that the failing tests ran."""
    piece = suspect.piece
    tree = tree_of(piece.text) if piece.kind == "function" else None
    if not (tree and suspect.lines):
        return
    scope, top = (piece, tree, file_text, nearby), max(suspect.lines.values()) or 1
    wrong, missing = WrongParts(*scope), MissingParts(*scope)
    alike: dict[tuple[str, str], list[Edit]] = {}

    def candidate(*edits: Edit) -> Candidate:
        change = Change.between(piece, piece.text, wrong.rewritten(edits), piece.start)
        odds = edits[0].odds / len(edits)
        doubt = DOUBT if edits[0].odds < BLUNT else ""
        return Candidate(
            suspect,
            (change,),
            "edits",
            odds if odds >= POINTED_TO else odds * weight.get(edits[0].node, 1),
            doubt,
            edits[0].odds < PROBE,
        )

    weight: dict[Node, float] = {}
    yield from (candidate(*both) for both in wrong.shared_defaults())
    for statement, nodes in _statements(tree):
        last = max([statement.lineno, *(node.end_lineno or 0 for node in nodes)])
        rows = range(statement.lineno + piece.start - 2, last + piece.start - 1)
        score = max(suspect.lines.get(row, 0) for row in rows)
        edits = [*wrong.edits(statement, nodes), *missing.edits(statement, nodes)] if score else []
        for edit in (edit for edit in edits if edit.odds >= least_odds):
            weight[edit.node] = (score / top) ** 3
            alike.setdefault((wrong.source(edit.node), edit.code), []).append(edit)
            yield candidate(edit)
    for edits in alike.values():  # A slip is often made twice.
        edits = list({edit.node: edit for edit in edits}.values())
        for pair in combinations(edits[:4], 2) if edits[0].odds > PROBE else []:
            yield candidate(*pair)


def _statements(tree: ast.Module) -> Iterator[tuple[ast.stmt, list[ast.expr]]]:
    """Each statement in the function, with its own expressions and not those of its block."""
    function = next(node for node in ast.walk(tree) if isinstance(node, Function))
    for node in ast.walk(function):
        if isinstance(node, ast.stmt) and not isinstance(node, Function | ast.ClassDef):
            parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
            yield node, [n for part in parts for n in ast.walk(part) if isinstance(n, ast.expr)]
