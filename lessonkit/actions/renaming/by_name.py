"""Which definition a name means, when it is to be renamed or deleted."""

import ast
import re
from dataclasses import replace

from lessonkit.actions.showing import meanings
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError


def the_one(name: str, code: CodeMap) -> Piece:
    """What `total`, `Cart.total` or `shop/cart.py:total` means. It is never a guess."""
    path, _, title = name.rpartition(":")
    owner, _, last = title.rpartition(".")
    found = meanings(title, path, code) or _attributes(owner, last, code)
    found = found or [p for f in meanings(owner, path, code) for p in parameters(f)]
    found = [piece for piece in found if last in piece.names and path in ("", piece.path)]
    if path:
        found = [piece for piece in found if piece.title == title] or found
    if found[1:]:
        choices = ", ".join(f"{piece.path}:{piece.title}" for piece in found[:9])
        raise ToolError(f"`{name}` could mean several things. Name one of these: {choices}")
    if not found:
        raise ToolError(f"The project has no `{name}`.")
    return found[0]


def parameters(function: Piece) -> list[Piece]:
    signatures = (node for node in ast.walk(function.tree) if isinstance(node, ast.arguments))
    names = [n.arg for n in ast.walk(next(signatures, ast.Pass())) if isinstance(n, ast.arg)]
    return [replace(function, kind="parameter", names=(n,), owner=function.title) for n in names]


def _attributes(owner: str, name: str, code: CodeMap) -> list[Piece]:
    """Where Python classes set `self.name`."""
    sets = re.compile(rf"\bself\.{re.escape(name)}(: [^=\n]+)? = ")
    users = [p for p in code.containing(f"self.{name}", 50) if p.owner and sets.search(p.text)]
    homes = {(p.path, p.owner): p for p in users[::-1] if owner in ("", p.owner)}
    return [replace(piece, kind="constant", names=(name,)) for piece in homes.values()]
