"""Which mentions mean a definition, in JavaScript, TypeScript, Go, Rust and Java.

Only scopes, imports and written types prove it. No mention in code is ever ruled out.
"""

from collections.abc import Iterator

from tree_sitter import Node

from lessonkit.actions.renaming.mentions import Meaning, Meanings, Place, places_of
from lessonkit.actions.renaming.name_index import Holder, Index
from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.project.languages import JAVASCRIPT, TSX, TYPESCRIPT, Language, language_of
from lessonkit.project.syntax import kind_of


def token_meanings(texts: dict[str, str], piece: Piece, old: str, new: str) -> Meanings:
    paths = [path for path in texts if _language(path) is _language(piece.path)]
    index = Index(texts, paths)
    names = dict(_names(index, texts, old))
    family = _family(index, _definition(index, names, piece, old))
    proved = {place: name for place, name in names.items() if index.meaning(name) in family}
    if new:
        _refuse_library_member(index, family, old)
        _refuse_clash(index, texts, proved, family, old, new)
    unknown = dict.fromkeys(names, Meaning.UNKNOWN)
    return unknown | {place: _use(index, name) for place, name in proved.items()}


def _language(path: str) -> Language | None:
    """JavaScript and TypeScript import each other."""
    return JAVASCRIPT if (language := language_of(path)) in (TYPESCRIPT, TSX) else language


def _names(index: Index, texts: dict[str, str], word: str) -> Iterator[tuple[Place, Node]]:
    """Each place where the word is a name in code."""
    for path, root in index.roots.items():
        lines = texts[path].split("\n")
        for place in places_of(word, path, texts[path]):
            row, column = place.line - 1, len(lines[place.line - 1][: place.column].encode())
            node = root.descendant_for_point_range((row, column), (row, column + 1))
            if node and kind_of(node) == "name" and node.text == word.encode():
                yield place, node


def _definition(index: Index, names: dict[Place, Node], piece: Piece, old: str) -> Node:
    for place, name in names.items():
        is_inside = place.path == piece.path and piece.start <= place.line <= piece.end
        is_declared = any(name in index.marked[kind] for kind in ("member", "local", "var"))
        is_named = is_declared or piece.kind == "class" or piece.owner == old  # `impl`, constructor
        if is_inside and is_named and isinstance(found := index.meaning(name), Node):
            return found
    raise ToolError(f"I can't find where {piece.path} defines `{old}`. Does it parse?")


def _family(index: Index, definition: Node) -> set[Node]:
    """The definition, with all that override it or that it overrides."""
    members = [name for name in index.members[index.key(definition)] if _is_in_type(index, name)]
    holders = {name: index.holder_of(name) for name in members}
    lineages = [set(index.lineage(heir)) for heir in index.bases]
    groups = [{name for name in members if holders[name] in each} for each in lineages]
    family = {definition}
    while joining := [group for group in groups if group & family and group - family]:
        family = family.union(*joining)
    return family


def _is_in_type(index: Index, name: Node) -> bool:
    return name in index.marked["member"] and isinstance(index.holder_of(name), Node)


def _use(index: Index, name: Node) -> Meaning:
    parent = name.parent or name
    if name in index.marked["link"] and name not in index.about["same"]:
        return Meaning.ENTRY
    is_shorthand = name.type.startswith("shorthand") or parent.type.startswith("shorthand")
    return Meaning.SHORTHAND if is_shorthand else Meaning.NAME


def _refuse_library_member(index: Index, family: set[Node], old: str) -> None:
    """Refuse if each definition says that it overrides another: that one must be a library's."""
    if all(_overrides(name) for name in family):
        raise ToolError(f"`{old}` overrides a member of a type that is not in this project.")


def _overrides(name: Node) -> bool:
    definition = name.parent or name
    heading = (definition.text or b"")[: name.start_byte - definition.start_byte].split()
    block = definition.parent and definition.parent.parent
    implements_trait = block and block.type == "impl_item" and block.child_by_field_name("trait")
    return bool(implements_trait) or b"@Override" in heading or b"override" in heading


def _refuse_clash(
    index: Index,
    texts: dict[str, str],
    proved: dict[Place, Node],
    family: set[Node],
    old: str,
    new: str,
) -> None:
    """Refuse if a file or a type would have two things of the new name."""
    new_key = index.key(next(iter(family))).replace(old, new)
    holders: set[Holder | None] = set()
    for name in proved.values():
        if name in index.marked["member"] or name in index.marked["export"]:
            holders |= set(index.lineage(index.holder_of(name)))
    files = {place.path for place, name in proved.items() if _is_variable(index, name)}
    for place, name in _names(index, texts, new):
        is_beside = name in index.members[new_key] and index.holder_of(name) in holders
        is_seen = place.path in files and _is_variable(index, name) and index.key(name) == new_key
        if is_beside or is_seen:
            raise ToolError(f"`{new}` already means something else, at {place.path}:{place.line}.")


def _is_variable(index: Index, name: Node) -> bool:
    """Whether it is looked up in a scope, or is imported into one."""
    return index.is_bare(name) or name in index.marked["link"]
