"""Simple edits for code that is there but wrong. Each has a node, new code, and its odds."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

from lessonkit.jobs.fix.nearby import relatives
from lessonkit.jobs.fix.scope import Scope
from lessonkit.jobs.fix.source import POINTED_TO, Edit, Node

OPERATORS = {
    "<": {"<=": 1.0, ">": 0.4},
    "<=": {"<": 1.0, ">=": 0.4},
    ">": {">=": 1.0, "<": 0.4},
    ">=": {">": 1.0, "<=": 0.4},
    "==": {"!=": 0.3, ">=": 0.4, "<=": 0.4},
    "!=": {"==": 0.3},
    "is": {"==": 0.7},
    "is not": {"!=": 0.7},
    "+": {"-": 0.6},
    "-": {"+": 0.6},
    "*": {"/": 0.4, "+": 0.3},
    "/": {"//": 0.6, "*": 0.4},
    "//": {"/": 0.6, "%": 0.4},
    "+=": {"-=": 0.6, "=": 0.4},
    "-=": {"+=": 0.6},
    "and": {"or": 0.45},
    "or": {"and": 0.45},
}
ERRORS = ("FileNotFoundError", "KeyError", "ValueError", "OSError")
# A part of a regular expression, and what may have been meant.
PATTERNS = {
    r"(?<=[^\\\s*])\*(?![*?])": ["+", "*?"],  # a * that repeats something
    r"(?<=[\])sdwS.])\+(?!\?)": ["*", "+?"],  # a + that does
    r"(?<!\\)\$(?=['\"])": ["\\Z"],  # $ also matches before a last newline
    r"(?<=['\"])\^": ["\\A"],
}
NOT_WORDING = re.compile(r"""[{}%'"\\\n]""")  # fields, quotes and escapes


class WrongParts(Scope):
    def edits(self, statement: ast.stmt, nodes: list[ast.expr]) -> Iterator[Edit]:
        yield from self.statements(statement)
        everything: list[Node] = [statement, *nodes]
        for node in everything:
            yield from self.operators(node)
            if isinstance(node, ast.If | ast.While | ast.IfExp):
                yield from self.conditions(node.test)
        for node in nodes:
            for rule in (self.bounds, self.names, self.calls, self.patterns, self.wording):
                yield from rule(node)

    def operators(self, node: Node) -> Iterator[Edit]:
        match node:
            case ast.Compare(left, _, others):
                sides: list[ast.expr] = [left, *others]
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
                sides = [left, right]
            case ast.BoolOp(_, values):
                sides = values
                yield from (Edit(node, self.source(value), 0.2) for value in values)
            case _:
                return
        start, end = self.span(node)
        for left, right in zip(sides, sides[1:], strict=False):
            after, before = self.span(left)[1], self.span(right)[0]
            gap = self.data[after:before].decode(errors="replace")
            old = gap.strip("()\\ \t\n")
            for new, odds in OPERATORS.get(old, {}).items():
                code = (
                    self.data[start:after] + gap.replace(old, new).encode() + self.data[before:end]
                )
                yield Edit(node, code.decode(errors="replace"), odds)
        match node:
            case ast.BoolOp(ast.Or(), [ast.Call(ast.Attribute(attr="get"), [key]) as call, other]):
                both = f"{self.source(key)}, {self.source(other)}"
                yield Edit(node, self.replaced(call, (key, both)), 0.9)
            case ast.BoolOp(ast.Or(), [ast.Name() | ast.Attribute() as value, other]):
                given = self.source(value)
                yield Edit(node, f"{self.source(other)} if {given} is None else {given}", 0.8)
            case ast.BinOp(left, ast.Sub() | ast.Div(), right):
                swapped = (left, self.source(right)), (right, self.source(left))
                yield Edit(node, self.replaced(node, *swapped), 0.45)

    def conditions(self, test: ast.expr) -> Iterator[Edit]:
        """Truth mistaken for presence. Turning a test round also shows which line matters."""
        code = self.source(test)
        yield Edit(test, f"not ({code})", 0.29)
        match test:
            case ast.BoolOp(_, values):
                for value in values:
                    yield from self.conditions(value)
            case ast.UnaryOp(ast.Not(), value):
                yield Edit(test, f"{self.source(value)} is None", 0.8)
                yield Edit(test, self.source(value), 0.4)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                yield Edit(
                    test, ("not " if isinstance(op, ast.Is) else "") + self.source(left), 0.6
                )
            case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call():
                yield Edit(test, f"{code} is not None", 0.8)
                looked_up = [n for n in self.nodes if isinstance(n, ast.Subscript)]
                for key in (n.slice for n in looked_up if ast.unparse(n.value) == code):
                    if isinstance(key, ast.Constant) and isinstance(key.value, str):
                        yield Edit(test, f'"{key.value}" in {code}', 0.6)
                        yield Edit(test, f'"{key.value}" not in {code}', 0.6)

    def bounds(self, node: ast.expr) -> Iterator[Edit]:
        limits: list[ast.expr | None] = []
        match node:
            case ast.Constant(bool(value)):
                yield Edit(node, str(not value), 0.4)
            case ast.Constant(int(value)):
                odds = 0.4 if value < 5 else 0.2  # Nobody writes 100 for 101 by a slip.
                yield from (Edit(node, str(value + step), odds) for step in (1, -1))
            case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(1)):
                yield Edit(node, self.source(left), 0.55)
            case ast.Subscript(whole, ast.Slice(lower, upper)):
                yield Edit(node, self.source(whole), 0.4)
                limits = [lower, upper]
            case ast.Subscript(_, index) if isinstance(index, ast.Name):
                limits = [index]
            case ast.Call(ast.Name("range"), arguments):
                limits = [*arguments[:2]]
        for limit in limits:
            if limit and not isinstance(limit, ast.Constant):
                for code in (f"{self.source(limit)} {sign} 1" for sign in "+-"):
                    if not code.endswith(("+ 1 - 1", "- 1 + 1")):  # The step is taken out above.
                        yield Edit(limit, code, 0.55)

    def names(self, node: ast.expr) -> Iterator[Edit]:
        nearby, others = self.nearby, dict[str, float]()
        match node:
            case ast.Name(name, ast.Load()):
                known = self.variables if name in self.variables else self.known
                others = dict.fromkeys(nearby.like(name, known), 0.45)
                spare = self.unread if name in self.variables else nearby.like(name, self.unused)
                others |= dict.fromkeys(spare, 0.6)
                others |= dict.fromkeys(relatives(name), 0.6)
            case ast.Attribute(owner, name):
                others = dict.fromkeys(nearby.members(self.source(owner))[:6], 0.3)
                others |= dict.fromkeys(nearby.kin(name), 0.35)
                others |= dict.fromkeys(nearby.like(name, nearby.attributes), 0.45)
                others |= dict.fromkeys(relatives(name), 0.6)
            case ast.Subscript(_, key) | ast.Call(ast.Attribute(attr="get"), [key, *_]):
                if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
                    return
                node, name, others = key, key.value, dict.fromkeys(nearby.keys, 0.5)
            case _:
                return
        head, found, tail = self.source(node).rpartition(name) if name else ("", "", "")
        for other, odds in others.items() if found else []:
            if other != name:  # An error that names it leaves little doubt.
                yield Edit(node, head + other + tail, odds * (4 if name in nearby.misspelt else 1))

    def calls(self, node: ast.expr) -> Iterator[Edit]:
        if not isinstance(node, ast.Call):
            return
        given = node.args
        for a, b in combinations(given[:4], 2):
            yield Edit(node, self.replaced(node, (a, self.source(b)), (b, self.source(a))), 0.55)
        if len(given) > 1 and not node.keywords:
            kept = self.data[self.span(node)[0] : self.span(given[-2])[1]].decode(errors="replace")
            yield Edit(node, f"{kept})", 0.55 if "TypeError" in self.nearby.errors else 0.3)
        if isinstance(node.func, ast.Attribute) and not given:
            yield Edit(node, self.source(node.func.value), 0.25)
        for name, call in self.thrown_away.items():  # The call is made a second time.
            called = self.source(call).partition("(")[0]
            if call is not node and self.source(node).startswith(f"{called}("):
                yield Edit(node, name, POINTED_TO)

    def patterns(self, node: ast.expr) -> Iterator[Edit]:
        if node not in self.strings:
            return
        code = self.source(node)
        for part, others in PATTERNS.items():
            for found in list(re.finditer(part, code))[:4]:
                for other in others if code[0] in "rR" or "\\" not in others[0] else []:
                    yield Edit(node, code[: found.start()] + other + code[found.end() :], 0.45)

    def wording(self, node: ast.expr) -> Iterator[Edit]:
        """A message that is nearly the one that the test expects takes the test's words."""
        if node not in self.strings or not 7 <= len(own := _words(self.source(node))) < 300:
            return
        for wanted in map(_words, self.nearby.texts):
            matcher, new = SequenceMatcher(None, own, wanted, autojunk=False), []
            for _, start, stop, first, last in matcher.get_opcodes():
                old, inside = own[start:stop], start > 0 and stop < len(own)
                is_wording = inside and not NOT_WORDING.search("".join(old + wanted[first:last]))
                new += wanted[first:last] if is_wording else old
            if matcher.ratio() > 0.6 and new != own:
                yield Edit(node, "".join(new), 0.6)

    def statements(self, node: ast.stmt) -> Iterator[Edit]:
        code = self.source(node)
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
                yield Edit(node, f"{name} = {code}", 0.5)  # Strings and the like are never changed.
            case ast.Break():
                yield Edit(node, "continue", 0.5)
            case ast.Continue():
                yield Edit(node, "break", 0.5)
            case ast.Assign([_], value) if self.source(value) != "0":
                yield Edit(node, code.replace("=", "+=", 1), 0.3)
            case ast.Try(handlers=handlers):
                for caught in filter(None, (handler.type for handler in handlers)):
                    listed = self.source(caught).strip("()")
                    yield from (Edit(caught, f"({listed}, {e})", 0.45) for e in self.nearby.errors)
                    yield from (Edit(caught, e, 0.55) for e in ERRORS if "Exception" in listed)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield Edit(node, f"return {code}", 0.45)
        if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.Return | ast.Raise):
            yield Edit(node, "pass", 0.25)

    def shared_defaults(self) -> Iterator[tuple[Edit, Edit]]:
        """A default such as `[]` is made once, and shared by all calls."""
        body, heading = self.function.body, self.function.args
        first = body[-1 if len(body) == 1 else bool(ast.get_docstring(self.function))]
        margin = self.margin(first)
        for name, default in zip(heading.args[::-1], heading.defaults[::-1], strict=False):
            if isinstance(default, ast.List | ast.Dict | ast.Set):
                fresh = f"if {name.arg} is None:\n{margin}    {name.arg} = {self.source(default)}"
                yield (
                    Edit(default, "None", 0.9),
                    Edit(first, f"{fresh}\n{margin}{self.source(first)}", 0.9),
                )


def _words(text: str) -> list[str]:
    """The words, the `{fields}` and each sign between them."""
    return re.findall(r"(?s)\w+|\{[^}]*\}|.", text)
