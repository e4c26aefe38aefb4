"""Simple edits for what code has left out: a member, an argument, a conversion, a check."""

import ast
import re
from collections.abc import Iterator

from lessonkit.jobs.fix.scope import Scope
from lessonkit.jobs.fix.source import POINTED_TO, Edit

TYPES = ("tuple", "list", "set", "dict", "str", "bytes", "int", "float", "slice")
CONVERSIONS = ("int", "float", "str", "list", "dict", "abs")
Value = ast.Name | ast.Attribute | ast.Subscript | ast.Call


class MissingParts(Scope):
    def edits(self, statement: ast.stmt, nodes: list[ast.expr]) -> Iterator[Edit]:
        yield from self.attributes(statement)
        yield from self.checks(statement, nodes)
        if isinstance(statement, ast.Return | ast.Assign) and statement.value:
            yield from self.converted(statement.value)
        for node in nodes:
            for rule in (self.members, self.signs, self.arguments, self.conversions):
                yield from rule(node)

    def members(self, node: ast.expr) -> Iterator[Edit]:
        """One more type in an `isinstance`, or one more member in a list of them."""
        match node:
            case ast.Call(ast.Name("isinstance"), [_, kinds]):
                listed = self.source(kinds).strip("(), \n")
                for kind in (*TYPES, *self.classes):
                    yield Edit(kinds, f"({listed}, {kind})", 0.5)
                    yield from [Edit(kinds, kind, 0.55)] if kind in self.classes else []
            case ast.Tuple([*_, _] as all_) | ast.List([*_, _] as all_) | ast.Set([*_, _] as all_):
                for member in reversed(all_):
                    gap = f"\n{margin}" if (margin := self.margin(member)).isspace() else " "
                    for other, odds in self.siblings(member, member is all_[-1]).items():
                        yield Edit(member, f"{self.source(member)},{gap}{other}", odds)

    def siblings(self, member: ast.expr, is_last: bool) -> dict[str, float]:
        """What could follow a member. Only among functions is the order likely to matter."""
        code, nearby = self.source(member), self.nearby
        match member:
            case ast.Name(name) if name in self.helpers:
                return dict.fromkeys(self.uncalled, POINTED_TO)
            case ast.Attribute(owner) if is_last:
                return {
                    f"{self.source(owner)}.{n}": 0.4 for n in nearby.members(self.source(owner))
                }
            case ast.Constant(str(text)) if is_last and code.startswith(("'", '"')):
                if len(text) == 1:
                    return {code[0] + sign + code[0]: 0.5 for sign in nearby.signs}
                told = re.findall(r"\w+", " ".join(nearby.texts))[:20]
                return {code[0] + word + code[0]: 0.45 for word in told}
        return {}

    def signs(self, node: ast.expr) -> Iterator[Edit]:
        """A sign from the test's text is treated as the code treats other signs."""
        code = self.source(node)
        for sign in self.nearby.signs:
            match node:
                case ast.Call(ast.Attribute(attr="replace"), [ast.Constant(str(old)), new]):
                    if len(old) == 1:
                        yield Edit(node, f'{code}.replace("{sign}", {self.source(new)})', 0.45)
                case ast.Constant(str(text)) if re.fullmatch(r"[^\w\n]{2,}", text):
                    if sign not in text and node in self.strings:
                        yield Edit(node, code[:-1] + sign + code[-1], 0.35)

    def arguments(self, node: ast.expr) -> Iterator[Edit]:
        """A value that is not passed on, or a switch that is left at its default."""
        if not isinstance(node, ast.Call):
            return
        code, called = self.source(node), self.source(node.func).rpartition(".")[2]
        taken = self.nearby.parameters(called)
        extras = {f"{p}={p}": 0.7 for p in self.parameters if p in taken or p in self.unread}
        for name, default in taken.items():
            if name in self.variables or f"self.{name}" in self.nearby.text:
                value = name if name in self.variables else f"self.{name}"
                extras.setdefault(f"{name}={value}", 0.49)
            if default in ("True", "False"):
                extras[f"{name}={default == 'False'}"] = 0.45
        if called in ("sort", "sorted"):
            extras["reverse=True"] = 0.6
        opening = code[:-1].rstrip(", \n")
        opening += "" if opening.endswith("(") else ", "
        for extra, odds in extras.items():
            if not re.search(rf"\b{extra.partition('=')[0]}\b", code):
                yield Edit(node, f"{opening}{extra})", odds)

    def conversions(self, node: ast.expr) -> Iterator[Edit]:
        """A value that goes into a result with the wrong type, or shared where it needs a copy."""
        match node:
            case ast.Tuple(values, ast.Load()) | ast.Dict(_, values):
                pass
            case ast.FormattedValue(value) if self.source(value) == ast.unparse(value):
                values = [value]
            case _:
                return
        for value in values:
            yield from self.converted(value)

    def converted(self, value: ast.expr) -> Iterator[Edit]:
        code = self.source(value)
        if isinstance(value, Value | ast.BinOp):
            for kind in (*CONVERSIONS, *self.uncalled[:3]):
                yield Edit(value, f"{kind}({code})", 0.35)
        if isinstance(value, Value):
            yield from (Edit(value, f"{code}.{step}()", 0.35) for step in ("strip", "lower"))

    def checks(self, statement: ast.stmt, nodes: list[ast.expr]) -> Iterator[Edit]:
        """After a crash on None or on an empty list: a check of each value that is looked into."""
        if not (self.nearby.met_none or self.nearby.met_empty):
            return
        code, margin = self.source(statement), self.margin(statement)
        used = (n.value for n in nodes if isinstance(n, ast.Attribute | ast.Subscript))
        for value in dict.fromkeys(self.source(n) for n in used if isinstance(n, Value)):
            there, gone = (value, f"not {value}")
            if self.nearby.met_none:
                there, gone = f"{value} is not None", f"{value} is None"
            if value == "self" or not margin.isspace():
                continue
            if isinstance(statement, ast.If | ast.While):
                test = self.source(statement.test)
                test = f"({test})" if " or " in test else test
                yield Edit(statement.test, f"{there} and {test}", 0.49)
                yield Edit(statement.test, f"{gone} or {test}", 0.45)
            elif isinstance(statement, ast.Expr | ast.Assign | ast.Return) and "\n" not in code:
                yield Edit(statement, f"if {there}:\n{margin}    {code}", 0.45)
        if isinstance(statement, ast.For) and isinstance(statement.iter, Value):
            yield Edit(statement.iter, f"{self.source(statement.iter)} or []", 0.49)

    def attributes(self, node: ast.stmt) -> Iterator[Edit]:
        """An attribute that an error misses, set after the function's first one."""
        if not (isinstance(node, ast.Assign) and self.data.find(b"self.") == self.span(node)[0]):
            return
        sets_up = not any(isinstance(n, ast.If) for n in self.nodes) or b"__init__" in self.data
        for name in self.nearby.lacked_by(self.owner):
            odds = POINTED_TO if sets_up and name not in self.nearby.misspelt else 0.49
            for value in [name] if name in self.variables else ["False", "None", "0", "[]", "{}"]:
                yield Edit(
                    node, f"{self.source(node)}\n{self.margin(node)}self.{name} = {value}", odds
                )
