"""Find the decorators that an edit would drop. Without @login_required, a page is open to all."""

import ast
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def definitions(node: ast.AST, owner: str = "") -> Iterator[tuple[str, Definition]]:
    """A pair of name and node for each function and class. A method's name is like Cart.add."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield owner + child.name, child
            yield from definitions(child, f"{owner}{child.name}.")
        else:
            yield from definitions(child, owner)


def tree_of(code: str) -> ast.Module:
    return ast.parse(code.encode(errors="replace"))


def decorators_in(found: list[tuple[str, Definition]]) -> Counter[tuple[str, str]]:
    """How often each definition has each decorator. A decorator's arguments are left out."""
    return Counter(
        (name, ast.unparse(decorator).partition("(")[0])
        for name, node in found
        for decorator in node.decorator_list
    )


def dropped(path: str | Path, before: str, after: str) -> str:
    """Words such as "@login_required on account", or "" if no Python definition loses one."""
    if not str(path).endswith(".py"):
        return ""
    try:
        old, new = list(definitions(tree_of(before))), list(definitions(tree_of(after)))
    except (SyntaxError, ValueError):
        return ""
    deleted = Counter(name for name, _ in old) - Counter(name for name, _ in new)
    lost = decorators_in(old) - decorators_in(new)
    return ", ".join(f"@{decorator} on {name}" for name, decorator in lost if name not in deleted)


def without_decorators(code: str) -> str:
    tree = tree_of(code)
    for _, node in definitions(tree):
        node.decorator_list = []
    return ast.unparse(tree)


def check(path: str | Path, before: str, after: str) -> None:
    """A ValueError if an edit drops a decorator while it changes other code."""
    lost = dropped(path, before, after)
    if lost and without_decorators(before) != without_decorators(after):
        raise ValueError(f"that drops {lost}. Keep it, or remove it in an edit of its own.")
