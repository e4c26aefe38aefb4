"""A suspect function, and the names that an edit to it can use."""

import ast
import builtins
import keyword
import re
from collections import Counter
from functools import cached_property

from lessonkit.codemap.pieces import Function, Piece
from lessonkit.jobs.fix.nearby import Nearby
from lessonkit.jobs.fix.source import Source


class Scope(Source):
    def __init__(self, piece: Piece, tree: ast.Module, file_text: str, nearby: Nearby) -> None:
        super().__init__(piece.text)
        self.owner, self.nearby = piece.owner, nearby
        self.function = next(node for node in ast.walk(tree) if isinstance(node, Function))
        self.nodes = nodes = list(ast.walk(self.function))
        self.parameters = [n.arg for n in nodes if isinstance(n, ast.arg) and n.arg != "self"]
        names = [n for n in nodes if isinstance(n, ast.Name)]
        stored = (name.id for name in names if isinstance(name.ctx, ast.Store))
        self.variables = list(dict.fromkeys([*self.parameters, *stored]))
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        self.unread = [name for name in self.variables if name not in read]
        self.thrown_away: dict[str, ast.Call] = {}  # results that are named, and never read
        for node in nodes:
            match node:
                case ast.Assign([ast.Name(name)], ast.Call() as value) if name not in read:
                    self.thrown_away[name] = value

        defined = re.findall(r"(?m)^(?:def |class |import )?([A-Za-z_]\w*)(?=[ (:]|$)", file_text)
        imports = re.findall(r"(?m)^from \S+ import (\([^)]*|.*)", file_text)
        imported = re.findall(r"\w+", " ".join(imports))
        self.known = {*defined, *imported, *dir(builtins), *self.variables} - set(keyword.kwlist)
        self.classes = [name for name in imported if re.match("[A-Z][a-z]", name)][:10]
        self.helpers = re.findall(r"(?m)^def (\w+)", file_text)
        # A function that nothing calls, or an import that nothing needs, may have been forgotten.
        here = Counter(re.findall(r"\w+", file_text))
        self.uncalled = [name for name in self.helpers if nearby.mentions[name] == 1]
        self.unused = [*self.uncalled, *(name for name in imported if here[name] == 1)]

    @cached_property
    def strings(self) -> set[ast.AST]:
        """Its strings and f-strings, without their parts and without docstrings."""
        found: set[ast.AST] = {n for n in self.nodes if isinstance(n, ast.JoinedStr)}
        found |= {n for n in self.nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
        around = (n for n in self.nodes if isinstance(n, ast.JoinedStr | ast.Expr))
        return found.difference(*map(ast.iter_child_nodes, around))
