"""A piece of a project, and the pieces of a file of code."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter

from lessonkit.codemap.statements import Kind, Statement, names_used, statements
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.syntax import parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
LOGIC = (ast.operator, ast.cmpop, ast.boolop, ast.If, ast.IfExp, ast.Try, ast.Slice, ast.keyword)


@dataclass(frozen=True)
class Piece:
    """The one excerpt: a definition, a class's opening lines, a passage of docs, or any lines."""

    path: str
    kind: Kind
    names: tuple[str, ...]  # what it defines
    start: int
    end: int
    text: str
    owner: str = ""  # the class that it is in, or the headings that it is under
    remark: str = ""  # the comment lines just above `start`

    start_line = property(attrgetter("start"))
    end_line = property(attrgetter("end"))

    @property
    def citation(self) -> str:
        return f"{self.path}:{self.start}-{self.end}"

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(self.text.split("\n"))

    @property
    def name(self) -> str:
        if self.kind == "import" or not self.names:
            return f"line {self.start}"
        return self.title

    @property
    def title(self) -> str:
        """What it is about: `Cart.total`, or `Shipping > Returns`. It may be empty."""
        return ".".join(filter(None, [self.owner, *self.names[:1]]))

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    @property
    def tree(self) -> ast.Module:
        """Its syntax, numbered so that its first line is line 2. Empty if it isn't Python."""
        opening = "if True:\n" if self.text[:1].isspace() else "\n"
        is_python = self.kind != "prose" and language_of(self.path) in (PYTHON, None)
        tree = parse(opening + self.text) if is_python else None
        return tree or ast.Module([], [])

    @property
    def docstring(self) -> range:
        """The numbers of its docstring's lines."""
        for node in ast.walk(self.tree):
            if isinstance(node, Function | ast.ClassDef):
                if ast.get_docstring(node, clean=False) is None:
                    break
                first, last = node.body[0].lineno, node.body[0].end_lineno or 0
                return range(self.start + first - 2, self.start + last - 1)
        return range(0)

    @property
    def uses(self) -> dict[str, int]:
        """Each name that its code calls or reads, with the first line that does so."""
        found = []
        if (language := language_of(self.path)) and language.grammar:
            found = [(name, self.start + n - 1) for name, n in names_used(self.text, language)]
            found = [(name, line) for name, line in found if name not in self.names]
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                name = node.id if isinstance(node, ast.Name) else node.attr
                found.append((name, min(self.start + (node.end_lineno or 2) - 2, self.end)))
        return dict(sorted(found, reverse=True))

    @property
    def only_delegates(self) -> bool:
        """Whether it is a function that only passes values on, with no logic of its own."""
        functions = (node for node in ast.walk(self.tree) if isinstance(node, Function))
        nodes = [node for function in functions for node in ast.walk(function)]
        calls = any(isinstance(node, ast.Call) for node in nodes)
        return calls and not any(isinstance(node, LOGIC) for node in nodes)

    def part(self, start: int, end: int) -> "Piece":
        """The piece that is only these lines of this one."""
        start, end = max(start, self.start), min(end, self.end)
        lines = self.lines[start - self.start : end - self.start + 1]
        return replace(self, start=start, end=end, text="\n".join(lines), remark="")

    def __str__(self) -> str:
        return f"{self.name} in {self.path}"


def whole_file(path: str, text: str = "") -> Piece:
    return Piece(path, "lines", (), 1, text.rstrip("\n").count("\n") + 1, text.rstrip("\n"))


@lru_cache(maxsize=64)
def pieces(path: str, text: str) -> tuple[Piece, ...]:
    """Functions and methods, and each statement outside them. Empty for broken Python."""
    return tuple(piece for piece in outline(path, text) if piece.kind != "class")


def outline(path: str, text: str) -> list[Piece]:
    """The same pieces, and before each class's members, its opening lines and docstring."""
    language, lines = language_of(path), text.split("\n")
    if language and language.grammar:
        return [_piece(path, lines, each) for each in statements(text, language)]
    found = _parts(tree) if (tree := parse(text)) else []
    return [_piece(path, lines, _statement(lines, node, owner)) for node, owner in found]


def around(path: str, text: str, line: int) -> Piece:
    """For a file that doesn't parse: a few lines around the error."""
    lines = text.removesuffix("\n").split("\n")
    start, end = max(1, line - 2), min(len(lines), line + 2)
    return Piece(path, "lines", (), start, end, "\n".join(lines[start - 1 : end]))


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def defined_by(node: ast.stmt) -> tuple[str, ...]:
    if isinstance(node, Function | ast.ClassDef):
        return (node.name,)
    if isinstance(node, ast.Import | ast.ImportFrom):
        return tuple((alias.asname or alias.name).split(".")[0] for alias in node.names)
    targets = node.targets if isinstance(node, ast.Assign) else [node]
    if len(targets) == 1 and isinstance(targets[0], ast.Name):  # The usual case needs no walk.
        return (targets[0].id,)
    names = (part for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))
    return tuple(name.id for name in names if isinstance(name.ctx, ast.Store))


def _parts(parent: ast.AST, owner: str = "") -> Iterator[tuple[ast.stmt, str]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef):
            yield node, owner
            yield from _parts(node, node.name)
        elif isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
            yield from _parts(node, owner)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue  # a docstring
        elif isinstance(node, ast.stmt):
            yield node, owner


def _piece(path: str, lines: list[str], statement: Statement) -> Piece:
    kind, names, owner, top, start, end = statement
    text, remark = "\n".join(lines[start - 1 : end]), "\n".join(lines[top - 1 : start - 1])
    return Piece(path, kind, names, start, end, text, owner, remark)


def _statement(lines: list[str], node: ast.stmt, owner: str) -> Statement:
    start, end = first_line(node), node.end_lineno or node.lineno
    if isinstance(node, ast.ClassDef):
        first = node.body[0]
        end = (
            (first.end_lineno or end)
            if ast.get_docstring(node, clean=False)
            else first_line(first) - 1
        )
        while end > node.lineno and lines[end - 1].strip()[:1] in ("", "#"):
            end -= 1
        end = max(end, node.lineno)
    above = start - 1
    while above and lines[above - 1].lstrip().startswith("#"):
        above -= 1
    return Statement(_kind(node), defined_by(node), owner, above + 1, start, end)


def _kind(node: ast.stmt) -> Kind:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return "function"
        case ast.ClassDef():
            return "class"
        case ast.Import() | ast.ImportFrom():
            return "import"
        case ast.Assign() | ast.AnnAssign():
            return "constant"
    return "lines"
