"""Which Python classes share a member, because one inherits or overrides it."""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from lessonkit.actions.renaming.python_names import Home, Module, Project, names_in, title_of
from lessonkit.errors import ToolError


class Class(NamedTuple):
    module: Module
    node: ast.ClassDef


def shared_members(project: Project, member: Home, new: str) -> set[Home]:
    """A member, with all that override it or that it overrides. None may have `new` beside it."""
    words = [word for word in (member.name, member.scope.rpartition(".")[2], new) if word]
    modules = [m for m in project.modules.values() if any(word in m.text for word in words)]
    classes = [Class(m, n) for m in modules for n in m.nodes if isinstance(n, ast.ClassDef)]
    lineages = [list(_lineage(each, [])) for each in classes]
    groups = [_members(lineage, member.name) for lineage in lineages]
    family = {member}
    while joining := [group for group in groups if group & family and group - family]:
        family = family.union(*joining)
    for lineage, group in zip(lineages, groups, strict=True):
        if group & family:
            _check(lineage, member.name, new)
    return family


def _lineage(start: Class, below: list[Class]) -> Iterator[Class]:
    """A class, and its ancestors in the project."""
    yield start
    for base in start.node.bases:
        for found in start.module.classes_of(base):
            if module := start.module.project.modules.get(found.module_path):
                classes = [Class(module, n) for n in module.scopes if isinstance(n, ast.ClassDef)]
                for parent in classes:
                    if parent.node.lineno == found.line and parent not in below:
                        yield from _lineage(parent, [*below, start])


def _members(lineage: list[Class], word: str) -> set[Home]:
    """The members of this name that the classes define."""
    homes = set()
    for module, node in lineage:
        for name in module.mentions(word):
            if name.is_definition() and node in (scopes := module.scopes_of(name)):
                member = Home(module.name, title_of(scopes[: scopes.index(node) + 1]), word)
                homes |= {member} & module.project.homes(name)
    return homes


def _check(lineage: list[Class], old: str, new: str) -> None:
    """Refuse if a library may rely on the old name, or if the class already has the new one."""
    first = lineage[0]
    is_taken = bool(new and _members(lineage, new))
    for module, node in lineage:
        for base in node.bases:
            if not (found := module.classes_of(base)):
                raise ToolError(
                    f"`{old}` may belong to {ast.unparse(base)}, the base of {node.name}, "
                    "which I can't find in the project's environment."
                )
            for library in (c for c in found if c.module_path not in module.project.modules):
                if _library_has(module, library, old):
                    raise ToolError(
                        f"`{old}` overrides a member of {library.name}, "
                        "which is not in this project."
                    )
                is_taken = is_taken or bool(new and _library_has(module, library, new))
    if is_taken:
        raise ToolError(f"{first.node.name} already has a `{new}`, in {first.module.path}.")


def _library_has(module: Module, library: Any, word: str) -> bool:
    code = f"from {library.module_name} import {library.name}\n{library.name}().{word}"
    return bool(module.project.homes(names_in(module.project.draft(module.path, code), word)[-1]))
