"""Parse code that may be broken: Python with `ast`, and the other languages with tree-sitter."""

import ast
import pkgutil
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Literal

import tree_sitter
from tree_sitter import Node

from lessonkit.project.languages import PYTHON, Language, language_of

NodeKind = Literal["name", "comment", "string", "other"]
FUNCTION = ast.FunctionDef | ast.AsyncFunctionDef


def syntax_fault(text: str, path: str = "code.py") -> str | None:
    """The first syntax error, as `line 3: ...`. None if there is none, or no known language."""
    language = language_of(path)
    if language is PYTHON:
        return _python_fault(text)
    if not language or not (node := tree_of(text, language)).has_error:
        return None
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    what = f"{node.type!r} is missing" if node.is_missing else "invalid syntax"
    return f"line {node.start_point.row + 1}: {what}"


def parse(text: str) -> ast.Module | None:
    """The tree of Python code, or None if it doesn't parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def what_runs(text: str) -> list[str]:
    """Python code, one statement a line, without comments, docstrings, annotations or layout."""
    tree = parse(("if True:\n" if text[:1].isspace() else "\n") + text) or ast.Module([], [])
    if text[:1].isspace() and tree.body and isinstance(tree.body[0], ast.If):
        tree.body = tree.body[0].body
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | FUNCTION) and ast.get_docstring(node):
            node.body = node.body[1:]
        if isinstance(node, FUNCTION):
            node.returns = None
        if isinstance(node, ast.arg):
            node.annotation = None
    return [line for line in ast.unparse(tree).split("\n") if line]


def tree_of(text: str, language: Language, *, fragment: bool = False) -> Node:
    """The node whose children are the text's statements. What doesn't parse is an error node.

    A `fragment` may be methods without their class.
    """
    parser, data = tree_sitter.Parser(grammar_of(language)), f"{text}\n".encode(errors="replace")
    root = parser.parse(data).root_node
    if root.has_error and fragment and language.holder:
        held = parser.parse(language.holder.encode() + data + b"}").root_node
        if not held.has_error and held.child_count == 1:
            return held.children[0].children[-1]
    return root


@cache
def grammar_of(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(pkgutil.resolve_name(language.grammar)())


def leaves(root: Node) -> Iterator[Node]:
    """The smallest nodes in order. A comment stays whole."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if not node.child_count or kind_of(node) == "comment":
            yield node
        else:
            waiting += reversed(node.children)


def text_in(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def kind_of(node: Node) -> NodeKind:
    """All of tree-sitter's grammars name their nodes alike."""
    if node.type.endswith("comment"):
        return "comment"
    if "identifier" in node.type:
        return "name"
    return "string" if node.is_named and "string" in node.type else "other"


def _python_fault(text: str) -> str | None:
    """Compiling finds more than parsing does, such as a `return` outside a function."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<text>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError) as error:
        return repr(error)
    return None
