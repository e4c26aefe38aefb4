"""Which mentions mean a definition, in Python: in code, annotations, `__all__` and doctests."""

import ast
import keyword
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lessonkit.actions.renaming.mentions import PROVED, Meaning, Meanings, Place, places_of
from lessonkit.actions.renaming.python_classes import shared_members
from lessonkit.actions.renaming.python_names import (
    NOT_FOUND,
    Home,
    Module,
    Project,
    definitions,
    is_attribute,
    names_in,
    opened,
    title_of,
)
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import PROSE, role_of
from lessonkit.errors import ToolError
from lessonkit.project.languages import suffix_of

PROMPT = re.compile(r"""\s*(r?["']{3})?(>>>|\.\.\.) """)


def python_meanings(
    root: Path, python: Path, texts: dict[str, str], piece: Piece, old: str, new: str
) -> Meanings:
    if keyword.iskeyword(new):
        raise ToolError(f"`{new}` is a keyword.")
    meanings: Meanings = {}
    with opened(root, python, texts, piece.path) as project:
        family = _family(project, piece, old, new)
        for module in project.modules.values():
            if old in module.text:
                meanings |= _in_strings(module, old, family)
                meanings |= _in_code(module, piece, old, family)
                _refuse_clash(module, piece, old, new, meanings, family)
        for path, text in texts.items():
            if suffix_of(path) in PROSE and role_of(path) != "history":
                meanings |= _in_doctest(project, path, dict(enumerate(text.split("\n"), 1)), family)
    return meanings


def _family(project: Project, piece: Piece, old: str, new: str) -> set[Home]:
    """The definition, and all that must keep the same name as it has."""
    module = project.modules[project.main]
    names = [name for name in module.mentions(old) if name.is_definition()]
    names.sort(key=lambda name: abs(name.line - piece.start))
    homes = (module.home_of(name) for name in names)
    home = next((home for home in homes if _is_scope_of(piece, home.scope)), None)
    if not home:
        raise ToolError(f"I can't find where {piece.path} defines `{old}`. Does it parse?")
    if piece.kind != "parameter":
        return shared_members(project, home, new) if piece.owner else {home}
    owner, _, function = home.scope.rpartition(".")
    if not owner or function in ("__init__", "__new__"):
        return {home}
    methods = shared_members(project, Home(home.module, owner, function), "")
    return {Home(method.module, f"{method.scope}.{function}", old) for method in methods}


def _is_scope_of(piece: Piece, scope: str) -> bool:
    """The owner of a piece leaves out any classes round its own."""
    return scope == piece.owner or scope.endswith(f".{piece.owner}")


def _meaning(homes: set[Home], family: set[Home]) -> Meaning:
    if homes and homes <= family:
        return Meaning.NAME
    if not homes or NOT_FOUND in homes or homes & family:
        return Meaning.UNKNOWN
    return Meaning.OTHER


def _in_code(module: Module, piece: Piece, old: str, family: set[Home]) -> Meanings:
    meanings = {}
    for name in module.mentions(old):
        place, homes = Place(module.path, name.line, name.column), module.project.homes(name)
        if not homes and _is_variable(name) and _is_in(_annotations(module), module, place):
            homes = module.homes_at_end(old)  # An annotation may name what is defined later.
        if not homes and piece.kind == "constant":
            homes = _as_field_of_named_tuple(module, place, piece)
        meaning = _meaning(homes, family)
        if meaning is Meaning.UNKNOWN and homes & family and _is_variable(name):
            raise ToolError(f"`{old}` can mean two things at {module.path}:{name.line}.")
        if meaning is Meaning.NAME and module.imports(name):
            meaning = Meaning.ENTRY
        is_for_method = piece.kind == "function" and piece.owner
        if meaning is Meaning.OTHER and is_for_method and _is_method(name, module):
            meaning = Meaning.UNKNOWN  # Its class may stand in for ours, without inheriting.
        meanings[place] = meaning
    return meanings


def _as_field_of_named_tuple(module: Module, place: Place, field: Piece) -> set[Home]:
    """What the keyword in `Point(x=1)` means. Jedi knows that only for a dataclass."""
    main = module.project.modules[module.project.main]
    if re.search(rf"class {field.owner}\((\w+\.)?NamedTuple\)", main.text):
        for call in (node for node in module.nodes if isinstance(node, ast.Call)):
            for word in call.keywords:
                if _is_in([word], module, place) and not _is_in([word.value], module, place):
                    return module.homes_at_end(f"{ast.unparse(call.func)}.{word.arg}")
    return set()


def _in_strings(module: Module, old: str, family: set[Home]) -> Meanings:
    """The strings that Python itself reads as names, and docstrings' examples and parameters."""
    meanings: Meanings = {}
    homes_at_end = cache(module.homes_at_end)
    constants = [node for node in module.nodes if isinstance(node, ast.Constant)]
    strings = [node for node in constants if isinstance(node.value, str) and old in node.value]
    for place in places_of(old, module.path, module.text):
        if not (string := next((s for s in strings if _is_in([s], module, place)), None)):
            continue
        before = module.lines[place.line - 1][: place.column]
        scope = title_of([node for node in module.scopes if _is_in([node], module, place)])
        is_own = Home(module.name, scope, old) in family
        is_slot = _is_in(_lists(module, "__slots__", "__match_args__"), module, place)
        if string.value == old and _is_in(_lists(module, "__all__"), module, place):
            if _meaning(homes_at_end(old), family) is Meaning.NAME:
                meanings[place] = Meaning.ENTRY
        elif is_own and (is_slot or re.fullmatch(r"""[\s"']*:(param|type) """, before)):
            meanings[place] = Meaning.NAME
        elif _is_in(_annotations(module), module, place):
            dotted_name = re.split(r"[^\w.]", before)[-1] + old
            meanings[place] = _meaning(homes_at_end(dotted_name), family)
    for string in strings:
        numbers = range(string.lineno, (string.end_lineno or 0) + 1)
        lines = {number: module.lines[number - 1] for number in numbers}
        meanings |= _in_doctest(module.project, module.path, lines, family)
    return meanings


def _in_doctest(project: Project, path: str, lines: dict[int, str], family: set[Home]) -> Meanings:
    """The examples in a docstring or a document. Those in a module run after its last line."""
    old = min(family).name
    module = project.modules.get(project.folder / path)
    code = list(module.lines) if module else []
    starts = {}  # for each line of an example in `code`, its place in the file
    for number, line in lines.items():
        if prompt := PROMPT.match(line):
            code.append(line[prompt.end() :])
            if old in line:
                starts[len(code)] = Place(path, number, prompt.end())
    meanings = {}
    for name in names_in(project.draft(path, "\n".join(code)), old) if starts else []:
        if start := starts.get(name.line):
            place = start._replace(column=start.column + name.column)
            meanings[place] = _meaning(project.homes(name), family)
    return meanings


def _lists(module: Module, *names: str) -> Iterator[ast.AST]:
    """The statements that set or extend a list such as `__all__`."""
    kinds = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr
    for node in module.nodes:
        if isinstance(node, kinds) and module.lines[node.lineno - 1].lstrip().startswith(names):
            yield node


def _annotations(module: Module) -> Iterator[ast.AST]:
    """The names and strings that stand for types. In `Literal["old"]`, the string is a value."""
    waiting = [getattr(n, field, None) for n in module.nodes for field in ("annotation", "returns")]
    while waiting:
        match node := waiting.pop():
            case ast.Subscript() if ast.unparse(node.value).endswith("Annotated"):
                waiting += getattr(node.slice, "elts", [])[:1]
            case ast.Subscript() if not ast.unparse(node.value).endswith("Literal"):
                waiting += [node.value, node.slice]
            case ast.Tuple() | ast.List() | ast.BinOp() | ast.Attribute():
                waiting += ast.iter_child_nodes(node)
            case ast.Constant(str(text)) if re.fullmatch(r"[\w\s.,|\[\]]+", text):
                yield node
            case ast.Name():
                yield node


def _is_in(nodes: Any, module: Module, place: Place) -> bool:
    return any(module.holds(node, place.line, place.column) for node in nodes)


def _is_method(name: Any, module: Module) -> bool:
    scopes = module.scopes_of(name) if name.type == "function" else []
    return bool(scopes) and isinstance(scopes[-1], ast.ClassDef)


def _is_variable(name: Any) -> bool:
    """Whether it is looked up in a scope, and so is no attribute and no keyword in a call."""
    after = name.get_line_code()[name.column + len(name.name) :]
    is_keyword = re.match(r"\s*=[^=]", after) and not name.is_definition()
    return not (is_keyword or is_attribute(name))


def _refuse_clash(
    module: Module, piece: Piece, old: str, new: str, meanings: Meanings, family: set[Home]
) -> None:
    """Refuse if the new name would hide another one, or be hidden by it."""
    visible = set()  # the scopes whose names can be seen where the old name stands
    for name in filter(_is_variable, module.mentions(old)):
        if meanings[Place(module.path, name.line, name.column)] in PROVED:
            scopes = module.scopes_of(name)
            visible |= {title_of(scopes[:depth]) for depth in range(len(scopes) + 1)}
    for name in filter(_is_variable, module.mentions(new) if new and visible else []):
        if piece.owner:
            scopes = module.scopes_of(name)
            depths = range(len(scopes) + 1) if piece.kind == "parameter" else [len(scopes)]
            clashes = any(Home(module.name, title_of(scopes[:n]), old) in family for n in depths)
        else:
            here = [found for found in definitions(name) if found.module_path == name.module_path]
            here = [name] if name.is_definition() else here
            clashes = not here or any(module.home_of(found).scope in visible for found in here)
        if clashes:
            raise ToolError(f"`{new}` already means something else, at {module.path}:{name.line}.")
