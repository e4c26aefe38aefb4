"""What the code's author may have meant, taken from the code, the tests and the errors nearby."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Callable, Iterable
from difflib import get_close_matches

from lessonkit.codemap.pieces import Function, Piece
from lessonkit.codemap.words import words
from lessonkit.patching.challenge import MISSING_NAME

EASILY_CONFUSED = """
min max | any all | floor ceil round | startswith endswith | strip lstrip rstrip | split rsplit
| lower upper casefold | append extend | match fullmatch search | find rfind | keys values items
| partition rpartition | ljust rjust | int float | sorted reversed | get pop setdefault
"""
TYPES = ("tuple", "list", "set", "dict", "str", "bytes", "int", "float", "slice")
BUILT_IN = {name for kind in (str, bytes, list, dict, set) for name in dir(kind) if name[0] != "_"}
QUOTED = r"""(["'])((?:(?!\1)[^\\\n]|\\.)+)\1"""


class Context:
    """The words of the files that ran, and of the failing tests and their errors."""

    def __init__(self, files: dict[str, str], tests: str, errors: str) -> None:
        self.files, self.errors, code = files, errors, "\n".join(files.values())
        self.text, self.told = f"{code}\n{tests}", set(words(tests))
        self.mentions = Counter(re.findall(r"\w+", code))
        self.missing = set(MISSING_NAME.findall(errors))
        defined = re.findall(r"(\w+)(?= = )|def (\w+)", code) if self.missing else []
        self.misspelt = self.missing - set(map("".join, defined))
        self.attributes = {*re.findall(r"(?:\.|def )([A-Za-z_]\w*)", self.text), *BUILT_IN}
        keys = re.findall(r"""(?:\[|\.get\()["'](\w+)["']|["'](\w+)["']:""", self.text)
        self.keys = [key for key, _ in Counter(map("".join, keys)).most_common(12)]
        texts = " ".join(text for _, text in re.findall(QUOTED, tests))
        self.tested_words = list(dict.fromkeys(re.findall(r"\w+", texts)))[:20]
        self.tested_signs = sorted(sorted(set(re.findall(r"""[^\w\\'"]""", texts))), key=code.count)


class Nearby:
    """Each public method lists the code that could stand for one word of the table of mistakes."""

    def __init__(
        self, context: Context, piece: Piece, function: Function, source: Callable[[ast.expr], str]
    ) -> None:
        self.context, self.piece, self.source = context, piece, source
        self.file, self.nodes = context.files[piece.path], list(ast.walk(function))
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        self.parameters = [n.arg for n in self.nodes if isinstance(n, ast.arg) and n.arg != "self"]
        stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        self.variables = list(dict.fromkeys([*self.parameters, *stored]))
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        self.unread = [name for name in self.variables if name not in read]
        imports = re.findall(r"(?m)^from \S+ import (\([^)]*|.*)", self.file)
        self.imported = re.findall(r"\w+", " ".join(imports))
        self.functions = re.findall(r"(?m)^def (\w+)", self.file)

    def similar(self, node: ast.expr) -> list[str]:
        """A name, a key, a number or a pattern that is easy to mix up with this one."""
        code = self.source(node)
        match node:
            case ast.Name(name, ast.Load()) if name in self.variables:
                return [*self.unread, *_spelt_like(name, self.variables)]
            case ast.Name(name, ast.Load()):
                return [*_confused_with(name), *_spelt_like(name, self.functions + self.imported)]
            case ast.Attribute(_, name):
                others = [*_confused_with(name), *_spelt_like(name, self.context.attributes)]
                return [code.removesuffix(name) + other for other in others]
            case ast.Subscript(_, ast.Constant(str(key))) | ast.Call(
                ast.Attribute(attr="get"), [ast.Constant(str(key)), *_]
            ) if key:
                return [other.join(code.rsplit(key, 1)) for other in self.context.keys]
            case ast.Constant(0 | 1 | 2 as number) if code.isdigit():
                return [str(number + 1), str(number - 1)]
            case ast.Constant(str(pattern)) if pattern.endswith("$") and code[0] in "rR":
                return [r"\Z".join(code.rsplit("$", 1))]  # $ also matches before a last newline.
        return []

    def respelt(self, node: ast.expr) -> list[str]:
        """A name that exists, for one that an error says does not."""
        code = self.source(node)
        name = code.rpartition(".")[2]
        if name not in self.context.misspelt or not isinstance(node, ast.Name | ast.Attribute):
            return []
        known = {*self.context.mentions, *self.context.attributes, *dir(builtins)}
        return [code.removesuffix(name) + other for other in _spelt_like(name, known, 5, 0.5)]

    def unused_result(self, node: ast.expr) -> list[str]:
        """A variable that is never read, for a second call of the function that gave it."""
        called = re.escape(self.source(node.func)) if isinstance(node, ast.Call) else "$^"
        earlier = re.findall(
            rf"(\w+) = {called}\(", self.piece.text.partition(self.source(node))[0]
        )
        return [name for name in earlier if name in self.unread]

    def uncalled(self, node: ast.expr) -> list[str]:
        """The functions that nothing uses, to go beside another function."""
        others = self.functions if self.source(node) in self.functions else []
        return [name for name in others if self.context.mentions[name] == 1]

    def unset(self, node: ast.Assign) -> list[str]:
        """A first value for an attribute that an error misses on an object of this class."""
        lacked = re.findall(
            rf"'{self.piece.owner}' object has no attribute '(\w+)'", self.context.errors
        )
        if self.piece.names[0] != "__init__" and any(isinstance(n, ast.If) for n in self.nodes):
            return []  # This function doesn't set an object up.
        return [
            f"{name} = {value}"
            for name in dict.fromkeys(lacked)
            for value in ([name] if name in self.variables else ["False", "None", "0", "[]", "{}"])
        ]

    def sibling(self, node: ast.expr) -> list[str]:
        """One more of this kind: first those that the tests speak of."""
        context = self.context
        match node.args[0] if isinstance(node, ast.Call) and node.args else node:
            case ast.Constant(str(text)):
                others = context.tested_signs[:6] if len(text) == 1 else context.tested_words
                return [f'"{other}"' for other in others]
            case ast.Attribute(ast.Name(owner)):
                found = set(re.findall(rf"(?<![\w.]){owner}\.(\w+)", context.text))
                found |= context.attributes & {word.upper() for word in context.told}
                names = sorted(found, key=lambda name: (-context.mentions[name], name))
                names.sort(key=lambda name: not context.told.issuperset(words(name)))
                return [f"{owner}.{name}" for name in names[:12]]
        return []

    def type(self, node: ast.Call) -> list[str]:
        """A class that the file imports, or one more type beside those that `isinstance` has."""
        listed = self.source(node.args[1]).strip("(), \n")
        classes = [name for name in self.imported if re.match("[A-Z][a-z]", name)][:10]
        return [*classes, *(f"({listed}, {kind})" for kind in (*TYPES, *classes))]

    def keyword(self, node: ast.expr) -> list[str]:
        """A parameter that is not passed on."""
        return [f"{name}={name}" for name in self.parameters if name in self.unread]

    def convert(self, node: ast.expr) -> list[str]:
        return ["int", "float", "str", "list", "abs"]

    def error(self, node: ast.expr) -> list[str]:
        seen = re.findall(r"(?m)^([A-Z]\w*Error)\b", self.context.errors)
        usual = ["FileNotFoundError", "KeyError", "ValueError", "OSError"]
        return [name for name in dict.fromkeys([*seen, *usual]) if name != "AssertionError"]


def _spelt_like(name: str, known: Iterable[str], most: int = 2, cutoff: float = 0.7) -> list[str]:
    return get_close_matches(name, sorted(set(known) - {name}), most, cutoff)


def _confused_with(name: str) -> list[str]:
    groups = (group.split() for group in EASILY_CONFUSED.split("|"))
    return [other for group in groups if name in group for other in group if other != name]
