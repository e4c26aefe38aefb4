"""What each statement of a file is, in any language that tree-sitter parses."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from tree_sitter import Node, Query, QueryCursor

from lessonkit.project.languages import Language
from lessonkit.project.syntax import grammar_of, kind_of, leaves, text_in, tree_of

Kind = Literal["function", "class", "type", "constant", "parameter", "import", "lines", "prose"]
CAPTURED: tuple[Kind, ...] = ("function", "class", "type", "constant", "import")
DEEPEST = 20  # Classes in classes.


class Statement(NamedTuple):
    kind: Kind
    names: tuple[str, ...]
    owner: str
    top: int  # the first line of the comment above it, or else `start`
    start: int
    end: int  # of a class, the last of its opening lines


def statements(text: str, language: Language) -> Iterator[Statement]:
    """A file's statements and its classes' members, in order. What doesn't parse is "lines"."""
    cursor = QueryCursor(_query(language))
    cursor.set_max_start_depth(0)
    return _inside(tree_of(text, language, fragment=True), "", language, cursor, DEEPEST)


def names_used(text: str, language: Language) -> list[tuple[str, int]]:
    """Each name in the code, with its line. Imports, comments and strings don't count."""
    imports = [each for each in statements(text, language) if each.kind == "import"]
    skipped = {line for each in imports for line in range(each.start, each.end + 1)}
    nodes = leaves(tree_of(text, language, fragment=True))
    found = ((text_in(node), node.start_point.row + 1) for node in nodes if kind_of(node) == "name")
    return [(name, line) for name, line in found if line not in skipped]


@cache
def _query(language: Language) -> Query:
    imports = "".join(f"({kind}) @import" for kind in language.imports)
    return Query(grammar_of(language), imports + language.outline)


def _inside(
    parent: Node, owner: str, language: Language, cursor: QueryCursor, depth: int
) -> Iterator[Statement]:
    top = start = above = code_ends = 0  # Lines. `above` is where the last comment ended.
    for node in parent.named_children if depth else []:
        first, last = _lines(node)
        if not start and first > above + 1:
            top = 0
        if kind_of(node) == "comment":
            if first > code_ends:
                top, above = top or first, last
            continue
        start, code_ends = start or first, last
        if node.type in language.decorators:
            continue
        found = _captures(node, language, cursor)
        kind: Kind = next((kind for kind in CAPTURED if kind in found), "lines")
        names = tuple(dict.fromkeys(map(_name, found.get("name", []))))
        members = found.get("members", [])[:1]
        if kind != "lines" or not members:
            end = _lines(members[0])[0] if members else last
            its_owner = _name(found["owner"][0]) if "owner" in found else owner
            yield Statement(kind, names, its_owner, top or start, start, end)
        for body in members:
            yield from _inside(body, names[0] if names else owner, language, cursor, depth - 1)
        top = start = 0


def _captures(node: Node, language: Language, cursor: QueryCursor) -> dict[str, list[Node]]:
    """What the first pattern that fits captures. It fits once for each name that is defined."""
    while node.type in language.wrappers and node.named_children:
        node = max(reversed(node.named_children), key=lambda child: not child.is_extra)
    matches = cursor.matches(node)
    first = min((pattern for pattern, _ in matches), default=0)
    found: dict[str, list[Node]] = {}
    for pattern, captures in matches:
        for name, nodes in captures.items() if pattern == first else []:
            found.setdefault(name, []).extend(nodes)
    return found


def _lines(node: Node) -> tuple[int, int]:
    """Its first and last line. A node that includes a line end does not reach the next line."""
    row, column = node.end_point
    return node.start_point.row + 1, max(row + bool(column), node.start_point.row + 1)


def _name(node: Node) -> str:
    """`Cart`, also from `*Cart[T]` or `&'a shop::Cart<T>`."""
    text = text_in(node)
    words = re.findall(r"[\w$#]+", re.split(r"(?<=\w)[<\[]", text)[0])
    return words[-1] if words else text
