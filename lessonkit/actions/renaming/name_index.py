"""What a project declares, and what each name leads to, in the languages other than Python."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from lessonkit.actions.renaming.name_modules import aliases_in, imported_module, module_of
from lessonkit.actions.renaming.name_rules import RULES
from lessonkit.project.languages import GO, JAVA, RUST, Language, language_of
from lessonkit.project.syntax import grammar_of, kind_of, text_in, tree_of

Holder = Node | str  # what has members: a declared name, a body with no name, or a module
DOTS = (".", "?.", "::")
BARE = re.compile(r"(type_|package_|shorthand_property_)?identifier(_pattern)?")
GO_IMPORT = "interpreted_string_literal"
FUNCTION = re.compile(r".*function.*|method_definition|program")
# For each capture that is about another node, the capture of that node.
ABOUT = {"type": "typed", "same": "link", "from": "taken", "inner": "outer"}


class Index:
    """Each answer is proved by the rules of `name_rules`, or is None."""

    def __init__(self, texts: dict[str, str], paths: list[str]) -> None:
        self.roots: dict[str, Node] = {}
        self.paths: dict[Node, str] = {}  # by root
        self.modules = {path: module_of(path, texts) for path in paths}
        self.module_names = set(self.modules.values())
        self.aliases = aliases_in(texts)
        self.marked: dict[str, set[Node]] = defaultdict(set)  # by capture
        self.about: dict[str, dict[Node, Node]] = defaultdict(dict)  # by capture
        self.locals: dict[tuple[Node, str], list[Node]] = defaultdict(list)  # by scope and key
        self.members: dict[str, list[Node]] = defaultdict(list)  # by key
        self.wildcards: dict[str, list[Node]] = defaultdict(list)  # by path
        self.bases: dict[Holder | None, list[Node]] = defaultdict(list)  # by what inherits them
        self._body_bases: list[tuple[Node, Node]] = []
        self._known: dict[tuple[str, Node], Holder | None] = {}
        for path in paths:
            self._read(path, texts[path])
        for body, base in self._body_bases:  # A body's owner may be declared in any file.
            self.bases[self.owner_of(body)].append(base)

    def _read(self, path: str, text: str) -> None:
        language = language_of(path)
        assert language
        self.roots[path] = root = tree_of(text, language)
        self.paths[root] = path
        matches = [found for _, found in QueryCursor(_query(language)).matches(root)]
        for found in matches:
            for capture, nodes in found.items():
                self.marked[capture].update(nodes)
        for found in matches:
            self._note({capture: nodes[0] for capture, nodes in found.items()})

    def _note(self, found: dict[str, Node]) -> None:
        for capture, subject in [*ABOUT.items(), ("owner", "member"), ("owner", "body")]:
            is_own_name = subject == "member" and found.get("owner") == found.get("member")
            if capture in found and subject in found and not is_own_name:
                self.about[capture][found[subject]] = found[capture]
        if "base" in found and "body" in found:
            self._body_bases.append((found["body"], found["base"]))
        elif "base" in found:
            self.bases[self.holder_of(found["base"])].append(found["base"])
        if "wildcard" in found:
            self.wildcards[self.path_of(found["wildcard"])].append(found["wildcard"])
        if name := found.get("member") or found.get("export"):
            self.members[self.key(name)].append(name)
        pattern = found.get("local") or found.get("var")
        for name in _names_in(pattern) if pattern and pattern not in self.marked["member"] else []:
            scopes = [up for up in _above(name) if up in self.marked["scope"] or not up.parent]
            if "var" in found:
                scopes = [scope for scope in scopes if FUNCTION.fullmatch(scope.type)]
            elif _is_heading(name, scopes[0]):
                scopes = scopes[1:]
            self.locals[scopes[0], self.key(name)].append(name)
            if "after" in found:
                self.about["after"][name] = found["after"]

    def path_of(self, node: Node) -> str:
        return self.paths[[node, *_above(node)][-1]]

    def key(self, name: Node) -> str:
        """Its text, marked if it is a method of Java or a field of Rust: those have own names."""
        text, language = text_in(name), language_of(self.path_of(name))
        before, after = text_in(name.prev_sibling), text_in(name.next_sibling)
        parent = name.parent or name
        if language is JAVA and name.type == "identifier":
            is_call = parent.type.startswith("method_") and after.startswith("(")
            is_imported = name in self.marked["link"] and text[:1].islower()
            return f"{text}()" if is_call or is_imported or before == "::" else text
        if language is RUST:
            is_call = (after or text_in(parent.next_sibling)).startswith(("(", "::"))
            is_label = parent.type in ("token_tree", "field_declaration") and after in (":", "=")
            return f".{text}" if is_label or (before == "." and not is_call) else text
        return text.strip('"').rpartition("/")[2]  # Go imports "net/http" as `http`.

    def meaning(self, name: Node) -> Holder | None:
        """The declared name, or the module, that a name leads to."""
        if ("meaning", name) not in self._known:
            self._known["meaning", name] = None  # Imports may go in a circle.
            self._known["meaning", name] = self._meaning(name)
        return self._known["meaning", name]

    def _meaning(self, name: Node) -> Holder | None:
        if name in self.about["same"]:
            return self.meaning(self.about["same"][name])
        if name in self.marked["member"] and name not in self.marked["link"]:
            return self.member(self.holder_of(name), self.key(name)) or name
        if source := self.source_of(name):
            return self.member(self.value(source), self.key(name))
        if name in self.about["after"]:
            return name
        return self._look_up(name) if self.is_bare(name) else None

    def source_of(self, name: Node) -> Node | None:
        """What a name is taken from: `cart` in `cart.total`, or the module of an import."""
        if (dot := name.prev_sibling) and text_in(dot) in DOTS:
            return dot.prev_sibling or dot
        start = name  # of a path in Rust's `use shop::{cart::total, tax}`
        while start.parent and start.parent.type != "use_list" and not start.prev_sibling:
            start = start.parent
        if start.parent and start.parent.type == "use_list":
            return self.source_of(start.parent)
        return self.about["from"].get(name)

    def is_bare(self, name: Node) -> bool:
        """Whether it is looked up in the scopes round it."""
        is_variable = BARE.fullmatch(name.type) and name not in self.marked["key"]
        return bool(is_variable) and not self.source_of(name)

    def _look_up(self, name: Node) -> Holder | None:
        key, path = self.key(name), self.path_of(name)
        language = language_of(path)
        for scope in _above(name):
            for local in reversed(self.locals.get((scope, key), [])):
                after = self.about["after"].get(local)
                if not after or after.end_byte <= name.start_byte:
                    return self._declared(local)
            is_module = scope.parent and scope.parent.type == "mod_item"
            sees_members = language is JAVA or is_module or scope.type == "block"
            if scope in self.marked["body"] and sees_members:
                found = self.member(self.owner_of(scope), key)
                if found or is_module:
                    return found or self._module_named(key)
        if language not in (GO, RUST, JAVA):
            return None
        for holder in [self.modules[path], *map(self.value, self.wildcards[path])]:
            if found := self.member(holder, key):
                return found
        return self._module_named(key)

    def _declared(self, name: Node) -> Holder | None:
        return self.meaning(name) if name in self.marked["link"] else name

    def _module_named(self, name: str) -> str | None:
        return name if name in self.module_names else None

    def member(self, holder: Holder | None, key: str) -> Holder | None:
        """A member of a module or a type, also one that is inherited."""
        for each in self.lineage(holder):
            for name in self.members.get(key, []):
                if self.holder_of(name) == each:
                    is_export = name in self.marked["export"] and self.is_bare(name)
                    return self.meaning(name) if is_export else self._declared(name)
        return self._module_named(f"{holder}::{key}")

    def lineage(self, holder: Holder | None) -> Iterator[Holder]:
        """A type or a module, and then all that it inherits from."""
        found = [] if holder is None else [holder]
        for each in found:  # It grows as we go.
            yield each
            for base in self.bases.get(each, []):
                if (parent := self.value(base)) and parent not in found:
                    found.append(parent)

    def holder_of(self, name: Node) -> Holder | None:
        """The type or module that a member is declared in."""
        if name in self.about["owner"] and name not in self.marked["body"]:
            return self.value(self.about["owner"][name])
        body = next((up for up in _above(name) if up in self.marked["body"]), None)
        return self.owner_of(body) if body else self.modules[self.path_of(name)]

    def owner_of(self, body: Node) -> Holder | None:
        owner = self.about["owner"].get(body)
        if owner and (owner in self.marked["member"] or owner in self.marked["local"]):
            return self._own(owner)
        return self.value(owner) if owner else body

    def _own(self, name: Node) -> Holder:
        """A declared name. Rust's `mod cart` is the module of that name."""
        if name.parent and name.parent.type == "mod_item":
            return f"{self.holder_of(name)}::{text_in(name)}"
        return name

    def value(self, node: Node) -> Holder | None:
        """The type or module that has the members of an expression."""
        if ("value", node) not in self._known:
            self._known["value", node] = None
            self._known["value", node] = self._value(node)
        return self._known["value", node]

    def _value(self, node: Node) -> Holder | None:
        text, path = text_in(node), self.path_of(node)
        if kind_of(node) == "string":
            return imported_module(text[1:-1], path, self.module_names, self.aliases)
        if text in ("exports", "module.exports"):
            return self.modules[path]
        if text in ("this", "super", "self", "Self", "crate") and language_of(path) is not GO:
            return self._keyword(node)
        if language_of(path) is JAVA and self._module_named(text):
            return text
        if node in self.about["inner"]:
            return self.value(self.about["inner"][node])
        last = node.children[-1] if node.children else node
        if last != node and text_in(last.prev_sibling) in DOTS:
            return self.value(last)
        found = self.meaning(node)
        if not isinstance(found, Node):
            return found
        if found in self.marked["default"]:  # import Cart from "./cart"
            found = self.member(self.value(self.about["type"][found]), "default")
        if not isinstance(found, Node) or self._is_changed(found):
            return None
        kind = self.about["type"].get(found)
        is_its_body = kind and kind.type in ("object", "class")
        return self.value(kind) if kind and not is_its_body else self._own(found)

    def _is_changed(self, variable: Node) -> bool:
        namesakes = (name for name in self.marked["changed"] if name.text == variable.text)
        return any(self.meaning(name) == variable for name in namesakes)

    def _keyword(self, word: Node) -> Holder | None:
        """What `this`, `self`, `Self`, `super` or `crate` stands for."""
        text, path = text_in(word), self.path_of(word)
        if language_of(path) is RUST and text != "Self" and text_in(word.next_sibling) != ".":
            source = self.source_of(word)
            inline = [up for up in _above(word) if up.parent and up.parent.type == "mod_item"]
            here = self.owner_of(inline[0]) if inline else self.modules[path]
            parts = str(self.value(source) if source else here).split("::")
            return "::".join({"crate": parts[:1], "super": parts[:-1]}.get(text, parts))
        inside = word
        for up in _above(word):
            is_data = up.type == "block" or (up.type == "object" and inside.type == "pair")
            if up in self.marked["body"] and not is_data:
                owners = list(self.lineage(self.owner_of(up)))
                return next(iter(owners[1:] if text == "super" else owners), None)
            if re.fullmatch(r"(generator_)?function(_expression|_declaration)?", up.type):
                return None  # It has a `this` of its own.
            inside = up
        return None


@cache
def _query(language: Language) -> Query:
    return Query(grammar_of(language), RULES[language])


def _above(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def _is_heading(name: Node, scope: Node) -> bool:
    """Whether it names the function `scope`, and is seen from outside it."""
    return name.parent == scope and scope.type.endswith(("function_declaration", "_signature"))


def _names_in(pattern: Node) -> Iterator[Node]:
    """The names that a pattern such as `{ a, b: [c] = d }` declares: `a` and `c`."""
    if BARE.fullmatch(pattern.type) or pattern.type in ("shorthand_field_identifier", GO_IMPORT):
        yield pattern
    elif pattern.type != "scoped_identifier":
        for number, child in enumerate(pattern.children):
            is_default = text_in(child.prev_sibling) == "=" or child.type == "decorator"
            if pattern.field_name_for_child(number) not in ("key", "type") and not is_default:
                yield from _names_in(child)
