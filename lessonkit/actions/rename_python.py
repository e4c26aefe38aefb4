"""Which names mean a definition, in Python. Jedi follows scopes, imports and types for us."""

import ast
import keyword
import re
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import jedi

from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.paths import home
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.syntax import parse

Home = tuple[Path | None, str]  # a definition's file, and its class or function there, if any


class Module:
    """One file. Jedi reads it, and runs none of the project's code."""

    def __init__(self, project: Any, path: str, text: str) -> None:
        self.project, self.path, self.file, self.text = project, path, project.path / path, text
        self.nodes = list(ast.walk(parse(text) or ast.Module([], [])))

    def script(self, more: str = "") -> Any:
        options = {"project": self.project, "environment": jedi.InterpreterEnvironment()}
        return jedi.Script(self.text + more, path=self.file, **options)

    def mentions(self, word: str) -> list[Any]:
        names = (
            self.script().get_names(all_scopes=True, references=True) if word in self.text else []
        )
        return [name for name in names if name.name == word]

    def homes(self, expression: str) -> set[Home]:
        """Where an expression leads, if it stands at the end of the file."""
        return _homes(self.script(f"\n{expression}"))


def python_places(
    root: Path, texts: dict[str, str], target: Piece, old: str, new: str
) -> dict[tuple[str, int, int], bool]:
    if keyword.iskeyword(new):
        raise ToolError(f"`{new}` is a keyword.")
    jedi.settings.cache_directory = home() / "jedi"
    # The project comes first, in case a package of the same name is installed.
    top = next(up for up in (root / target.path).parents if not (up / "__init__.py").exists())
    project = jedi.Project(root, sys_path=[str(top), str(root), str(root / "src"), *sys.path])
    modules = [Module(project, *each) for each in texts.items() if language_of(each[0]) is PYTHON]
    is_parameter, places = target.kind == "parameter", {}
    family = (_signatures if is_parameter else _family)(modules, target, old)
    _refuse_member(modules, family, new)
    for module in modules:
        scopes = set()  # those from which the bare name is used
        for name in module.mentions(old):
            homes = _homes(name)
            if homes and (homes <= family or not homes & family):
                places[module.path, name.line, name.column] = homes <= family
            if homes & family and not _is_attribute(name):
                scopes |= _scopes(name)
        if scopes and is_parameter:  # A keyword in a call hides no name of the caller.
            own = [n for n in module.mentions(old) if n.type == "param" and _homes(n) <= family]
            _refuse_clash(module, new, {name.parent().line for name in own})
        elif scopes and not target.owner:
            _refuse_clash(module, new, scopes)
            places |= dict.fromkeys(_exports(module, old), True)
    return places


def _family(modules: list[Module], target: Piece, old: str) -> set[Home]:
    """The definition, its stub, and for a method all that override it or that it overrides."""
    root, owner = modules[0].project.path, target.owner.rpartition(".")[2]
    family: set[Home] = {((root / target.path).with_suffix(end), owner) for end in (".py", ".pyi")}
    classes = [(m, c) for m in modules for c in m.nodes if isinstance(c, ast.ClassDef) and owner]
    groups = []  # for each class, its own home and the definitions that it inherits
    for module, node in classes:
        inherited = (module.homes(f"{ast.unparse(base)}.{old}") for base in node.bases)
        groups.append({(module.file, node.name)}.union(*inherited))
    while joining := [group for group in groups if group & family and group - family]:
        family = family.union(*joining)
    for file, name in family:
        if not (file and file.is_relative_to(root)) or "site-packages" in file.parts:
            raise ToolError(f"`{old}` overrides a method of {name}, which is not in this project.")
    return family


def _signatures(modules: list[Module], parameter: Piece, old: str) -> set[Home]:
    """A parameter's function and, for a method, all that override it or that it overrides."""
    owner, _, function = parameter.owner.rpartition(".")
    if not owner or function == "__init__":
        return {(modules[0].project.path / parameter.path, parameter.owner)}
    classes = _family(modules, replace(parameter, owner=owner), function)
    return {(file, f"{name}.{function}") for file, name in classes}


def _refuse_member(modules: list[Module], family: set[Home], new: str) -> None:
    for module in modules:
        for node in (node for node in module.nodes if isinstance(node, ast.ClassDef)):
            if (module.file, node.name) in family and module.homes(f"{node.name}().{new}"):
                raise ToolError(f"{node.name} already has a `{new}`, in {module.path}.")


def _homes(place: Any) -> set[Home]:
    """Where a name is defined. Empty if that is not known."""
    with suppress(Exception):  # Jedi fails in many ways on unusual code.
        return {_home(found) for found in place.goto(follow_imports=True)}
    return set()


def _home(found: Any) -> Home:
    if found.type == "module":
        return None, found.name
    scope = found.parent()
    if scope.type == "function" and _is_attribute(found):  # self.name = ...
        scope = scope.parent()
    elif scope.type == "function" and _is_global(found, scope):
        return found.module_path, ""
    elif scope.type == "function" and scope.parent().type != "module":
        return found.module_path, f"{scope.parent().name}.{scope.name}"
    return found.module_path, "" if scope.type == "module" else scope.name


def _is_global(name: Any, function: Any) -> bool:
    code = function.get_line_code(after=function.get_definition_end_position()[0] - function.line)
    return bool(re.search(rf"(?m)^\s*global\b[\w, ]*\b{name.name}\b", code))


def _is_attribute(name: Any) -> bool:
    return bool(name.get_line_code()[: name.column].endswith(".") and name.type != "module")


def _scopes(name: Any) -> set[int]:
    """The first lines of the functions and classes round a name, and 0 for its module."""
    scope = name.parent()
    return {0} if scope.type == "module" else {scope.line or 0, *_scopes(scope)}


def _refuse_clash(module: Module, new: str, scopes: set[int]) -> None:
    for name in (name for name in module.mentions(new) if not _is_attribute(name)):
        if any(max(_scopes(found)) in scopes for found in name.goto() if found.parent()):
            raise ToolError(f"`{new}` already means something else, at {module.path}:{name.line}.")


def _exports(module: Module, old: str) -> list[tuple[str, int, int]]:
    """The places of the name in `__all__`."""
    kinds = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr
    lists = [
        n for n in module.nodes if isinstance(n, kinds) and ast.unparse(n).startswith("__all__")
    ]
    strings = [n for each in lists for n in ast.walk(each) if isinstance(n, ast.Constant)]
    return [(module.path, n.lineno, n.col_offset + 1) for n in strings if n.value == old]
