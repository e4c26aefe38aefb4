"""Which names mean a definition, in a language whose types and scopes we can't follow.

A name counts only where the words round it say so. No place is ever ruled out.
"""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from lessonkit.codemap.pieces import Piece, outline
from lessonkit.errors import ToolError
from lessonkit.project.languages import JAVASCRIPT, TSX, TYPESCRIPT, Language, language_of
from lessonkit.project.syntax import tokens

RECEIVER = re.compile(r"(\w*)(?:\([^()]*\))?(?:\??(?<!\.)\.|::)$")  # `cart.`, `Cart().`, `Cart::`
OWN_IMPORT = r"""["']\.\.?[/"']|\b(crate|super|exports)\b"""


def token_places(
    root: Path, texts: dict[str, str], target: Piece, old: str, new: str
) -> dict[tuple[str, int, int], bool]:
    places: dict[tuple[str, int, int], bool] = {}
    file, target = PurePosixPath(target.path), _plain(target)
    words = [target.owner] if target.owner else [file.stem, file.parent.name, root.name]
    home = "|".join(rf"\b{re.escape(word)}\b" for word in words if word)
    home += "" if target.owner else f"|{OWN_IMPORT}"
    for path in (path for path in texts if _family(path) == _family(target.path)):
        text, is_near = texts[path], PurePosixPath(path).parent == file.parent
        rows, parts = text.split("\n"), [_plain(part) for part in outline(path, text)]
        names = [token for token in tokens(text, path) if token.kind == "name"]
        has_namesake = any(_is_namesake(part, target, old, home) for part in parts)
        sees_it = (is_near or re.search(home, text)) and not has_namesake
        olds = [token for token in names if token.text == old]
        found = [t for t in olds if t.line >= target.start and path == target.path][:1]
        for token in olds:
            row, inside = rows[token.line - 1], [p for p in parts if p.start <= token.line <= p.end]
            if receiver := RECEIVER.search(row[: token.column]):
                code = "\n".join(p.text for p in parts if p in inside or p.kind != "function")
                is_self = receiver[1] in ("this", "self", "Self") and _in_owner(inside, target)
                found += [token] if is_self or _stands_for(receiver, home, code) else []
            elif sees_it and _bare_name_fits(target, old, inside, row[token.column + len(old) :]):
                found.append(token)
        places |= {(path, token.line, token.column): True for token in found}
        taken = [part.start for part in parts if new in part.names and part.owner == target.owner]
        for token in (t for t in names if t.text == new and found and not target.owner):
            taken += [] if RECEIVER.search(rows[token.line - 1][: token.column]) else [token.line]
        if taken and (found or is_near):
            raise ToolError(f"`{new}` already means something else, at {path}:{taken[0]}.")
    return places


def _in_owner(inside: list[Piece], target: Piece) -> bool:
    return bool(target.owner) and any(part.owner == target.owner for part in inside)


def _bare_name_fits(target: Piece, old: str, inside: list[Piece], after: str) -> bool:
    """A member is named alone only in its own class. A key or another member may share a name."""
    if target.owner:
        return _in_owner(inside, target) and (target.kind != "function" or after[:1] == "(")
    key = re.compile(rf"(?m)(^|[{{(,])\s*{re.escape(old)}\??:(?!:)")  # or a typed parameter
    return not any(
        (old in part.names and part.owner not in ("", old)) or key.search(part.text)
        for part in inside
    )


def _plain(part: Piece) -> Piece:
    """`exports.name = function` defines a function, and no method."""
    return replace(part, owner="") if part.owner == "exports" else part


def _family(path: str) -> Language | None:
    """JavaScript and TypeScript import each other."""
    return JAVASCRIPT if (language := language_of(path)) in (TYPESCRIPT, TSX) else language


def _is_namesake(part: Piece, target: Piece, old: str, home: str) -> bool:
    """Whether it gives the bare name another meaning in its file."""
    if part.kind == "import":
        return old in part.words and not re.search(home, part.text)
    adds_methods = (part.kind, target.kind) == ("class", "type")  # such as Rust's `impl`
    is_other = bool(target.owner) or part.path != target.path
    return is_other and old in part.names and not part.owner and not adds_methods


def _stands_for(receiver: re.Match[str], home: str, code: str) -> bool:
    """Whether it is the home, or is declared with it: `c *Cart`, `c = new Cart`, `Cart c`."""
    between = r"[ :=&*(]+((new|mut|require|from|import)[ (]+)?([\"']?[\w./-]*[./])?"
    declared = rf"\b{receiver[1]}{between}({home})|({home})(<[^;=]*>)? {receiver[1]}\b"
    if receiver[1] in ("require", "import"):
        return bool(re.search(home, receiver[0]))
    return bool(receiver[1] and (re.fullmatch(home, receiver[1]) or re.search(declared, code)))
