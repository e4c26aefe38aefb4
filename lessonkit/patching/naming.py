"""Which definition of a file is meant by one in a reply. If that is in doubt, it is refused."""

import re
from collections.abc import Callable, Collection, Sequence

from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import EXPORT, is_definition
from lessonkit.patching.keeping import decorators_of
from lessonkit.project.languages import PYTHON, language_of

# What lets definitions share a name: a property's setter, an overload, or Rust's `impl`.
ROLE = re.compile(
    r"(?m)\A(?:\s*@.*\n)*?\s*@[\w.]*?(setter|deleter|overload|register\b.*)"
    r"|\A\s*(?:static |public |private )*(set)(?= +[\w#]+\()"
    r"|^\s*(impl\b(?:.* for\b)?)"
)
TAKES_SELF = re.compile(r"@(static|class)method|\bdef \w+\(\s*(self|cls)\b|\bfn \w+.*\bself\b")
STANDS_ALONE = re.compile(r"(?m)^\s*(export |default |async )*(function|const|let|var)\b")


def owner_of(new: Piece, target: Piece, pieces: Sequence[Piece]) -> str:
    """The class of a definition that a reply gives with no class round it. Empty for none."""
    if new.owner or new.kind not in ("function", "constant"):
        return new.owner if new.owner or new.names != target.names else target.owner
    home = target.names[0] if target.kind == "class" else target.owner
    owners = {p.owner for p in pieces if p.names == new.names and is_definition(p)}
    if not must_be_a_member(new):
        is_shadowed = "" in owners and (
            language_of(new.path) is PYTHON or new.names != target.names
        )
        return home if home in owners and not is_shadowed else ""
    if home or len(owners) == 1:
        return home or owners.pop()
    raise ToolError(f"Write `{new.names[0]}` inside its class.")


def old_version(new: Piece, pieces: Sequence[Piece], seen: Collection[int]) -> Piece | None:
    """The one of `pieces` that `new` replaces. None if `new` is an addition."""
    named = [p for p in pieces if {*p.names} & {*new.names} and is_definition(p)]
    twins = [piece for piece in named if _role(piece) == _role(new)]
    if language_of(new.path) is PYTHON and not decorators_of(new)[0] and named[1:]:
        twins = [p for p in named if _role(p) != "overload"]  # Its decorator may be left out.
    signs: list[Callable[[Piece], bool]] = [
        lambda piece: _signature(piece) == _signature(new),
        lambda piece: _signature(piece).count(",") == _signature(new).count(","),
        lambda piece: piece.start in seen,
    ]
    for fits in signs:
        twins = [piece for piece in twins if fits(piece)] or twins
    if twins[1:]:
        raise ToolError(f"The file has several `{new.names[0]}`. Use SEARCH and REPLACE.")
    if twins and (twins[0].names != new.names or _shares_a_line(twins[0], pieces)):
        raise ToolError(f"`{new.names[0]}` is set with other names. Use SEARCH and REPLACE.")
    return twins[0] if twins else None


def must_be_a_member(piece: Piece) -> bool:
    language = language_of(piece.path)
    if language and language.holder:
        return not (STANDS_ALONE.match(piece.text) or EXPORT.match(piece.text))
    decorators, rest = decorators_of(piece)
    opening = "\n".join([*decorators, rest.partition(")")[0]])
    return piece.kind == "function" and bool(TAKES_SELF.search(opening))


def _role(piece: Piece) -> str:
    found = ROLE.search(piece.text if piece.kind in ("function", "class") else "")
    return "type" if piece.kind == "type" else "".join(found.groups("")) if found else ""


def _signature(piece: Piece) -> str:
    """Its text up to the end of its parameters, without white space."""
    return "".join(decorators_of(piece)[1].partition(")")[0].split())


def _shares_a_line(piece: Piece, pieces: Sequence[Piece]) -> bool:
    others = (other for other in pieces if other != piece and is_definition(other))
    return any(other.start <= piece.end and piece.start <= other.end for other in others)
