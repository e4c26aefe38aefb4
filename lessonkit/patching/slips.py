"""A small model's slips: it miscopies a line, does half of the work, or moves a parameter."""

import ast
import re
from collections.abc import Sequence
from difflib import get_close_matches

from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.patching.rows import STRING
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.project.syntax import parse


def without_slips(old: str, new: str, request: str) -> str:
    """`new`, with the old lines and strings that it drops or barely alters unasked."""
    was, now, lines = old.split("\n"), new.split("\n"), list[str]()
    for _, i, i_end, j, j_end in LineMatcher(was, now).get_opcodes():
        gone, came = was[i:i_end], now[j:j_end]
        if not came and not _words("\n".join(gone)) & _words(request):
            lines += gone
        for line in came:
            alike = [old for old in gone if re.sub(STRING, "", old) == re.sub(STRING, "", line)]
            near = get_close_matches(line, alike, 1, cutoff=0.9)
            is_slip = near and not (_words(near[0]) ^ _words(line)) & _words(request)
            lines.append(near[0] if is_slip else line)
    return "\n".join(lines)


def check_names(old: str, new: str, names: Sequence[str]) -> None:
    """The new code must have these names. One that is only a parameter does nothing."""
    for name in names:
        count, had = (len(re.findall(rf"\b{re.escape(name)}\b", text)) for text in (new, old))
        if count == had:
            raise ToolError(f"It must use `{name}`.")
        if count == 1 and re.search(rf"\bdef \w+\([^)]*\b{re.escape(name)}\b", new):
            raise ToolError(f"The body must use `{name}` too.")


def with_old_parameters(reply: str, function: Piece, request: str) -> str:
    """The reply, with the old parameters under their names and in their places, for the callers."""
    (_, old_tree), (header, tree) = (_header(text, function) for text in (function.text, reply))
    if not (old_tree and tree):
        return reply
    was, now = ([a.arg for a in ast.walk(t) if isinstance(a, ast.arg)] for t in (old_tree, tree))
    optional = list(zip(tree.args.args[::-1], tree.args.defaults[::-1], strict=False))[::-1]
    if {*was} < {*now} and optional != (
        moved := sorted(optional, key=lambda p: p[0].arg not in was)
    ):
        tree.args.args[-len(moved) :], tree.args.defaults[-len(moved) :] = zip(*moved, strict=True)
        return reply.replace(header, ast.unparse(tree).partition("\n")[0])
    for old, new in zip(was, now, strict=False):
        if old not in now and new not in {*function.words, *re.findall(r"\w+", request)}:
            reply = re.sub(rf"(?<![\w.]){new}\b", old, reply)
    return reply


def _header(text: str, function: Piece) -> tuple[str, ast.FunctionDef | None]:
    found = re.search(rf"(?s)def {re.escape(function.names[0])}\(.*?\)( -> [^:]+)?:(?=\n)", text)
    tree = parse(f"{found[0]} pass") if found else None
    node = tree.body[0] if tree else None
    return (found[0], node) if found and isinstance(node, ast.FunctionDef) else ("", None)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}|\d+", text))
