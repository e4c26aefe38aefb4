"""All that code puts back if a reply leaves it out: a docstring, a decorator, the comment above.

Even those go if the request speaks of them.
"""

import ast
import re

from lessonkit.codemap.pieces import Function, Piece, first_line
from lessonkit.codemap.words import stems
from lessonkit.errors import ToolError
from lessonkit.patching.indenting import STRING, indent, indented
from lessonkit.project.syntax import parse

DECORATOR = re.compile(r"\s*(?:@|#\[)([\w.:]+)")
KINDS_OF_METHOD = {"staticmethod", "classmethod", "property", "cached_property"}


def with_what_was_left_out(old: Piece, new: Piece, request: str) -> str:
    """The text of `new`, with the docstring and decorators of `old`, and the comment above it."""
    text = _with_decorators(old, new, request)
    if old.docstring and not new.docstring and "docstring" not in request.lower():
        text = _with_docstring(text, old)
    remark = new.remark
    if not remark and not re.search("(?i)comment|jsdoc|javadoc", request):
        remark = indented(old.remark, old.path, indent(new.text))
    return f"{remark}\n{text}" if remark else text


def decorators_of(piece: Piece) -> tuple[list[str], str]:
    """The text of each decorator that has lines of its own, and the rest of the definition."""
    lines, found, is_open = list(piece.lines), list[str](), False
    header = re.compile(rf"(?<![.@\w]){re.escape(piece.names[0])}\s*[(<]")
    while lines[1:] and (is_open or (DECORATOR.match(lines[0]) and not header.search(lines[0]))):
        found.append(f"{found.pop()}\n{lines.pop(0)}" if is_open else lines.pop(0))
        code = re.sub(STRING, "", found[-1])
        is_open = sum(map(code.count, "([{")) > sum(map(code.count, ")]}"))
    return found, "\n".join(lines)


def _with_decorators(old: Piece, new: Piece, request: str) -> str:
    (old_decorators, old_rest), (decorators, rest) = decorators_of(old), decorators_of(new)
    names, at = [_name(each) for each in decorators], 0
    in_line = re.findall(r"@(\w+)", rest.partition("\n")[0])  # as Java may have them
    added = {*names, *in_line} - {_name(each) for each in old_decorators}
    for decorator in old_decorators:
        name = _name(decorator)
        if name in names:
            at = names.index(name) + 1
        elif name in in_line or _is_replaced(name, added, rest) or _is_named(name, request):
            continue
        elif not stems(name.rpartition(".")[2]) & stems(request):
            decorators.insert(at, indented(decorator, old.path, indent(new.text)))
            names.insert(at, "")
            at += 1
        elif rest.split() != old_rest.split():  # "The route is slow", or "It needs no route"?
            raise ToolError(f"That drops `@{name}`. Keep it, or delete it with SEARCH and REPLACE.")
    return "\n".join([*decorators, rest])


def _name(decorator: str) -> str:
    """`app.route`, for `@app.route("/")`."""
    found = DECORATOR.match(decorator)
    return found[1] if found else ""


def _is_replaced(name: str, added: set[str], definition: str) -> bool:
    """Whether the reply has another of its kind, such as `app.post` for `app.get`."""
    if name in ("staticmethod", "classmethod") and re.match(r"[^(]*\(\s*self\b", definition):
        return True
    if name in KINDS_OF_METHOD and added & KINDS_OF_METHOD:
        return True
    return any(stems(name) & stems(each) for each in added)


def _is_named(name: str, request: str) -> bool:
    """Whether the request has it as code. A plain word, such as "property", may mean more."""
    last = name.rpartition(".")[2]
    spellings = ["decorator", f"@{name}", f"@{last}", *(x for x in (name, last) if not x.isalpha())]
    return any(each.lower() in request.lower() for each in spellings)


def _with_docstring(text: str, old: Piece) -> str:
    docstring = old.part(old.docstring[0], old.docstring[-1]).text
    lines, tree = text.split("\n"), parse(indented(text, old.path))
    node = tree.body[0] if tree else None
    if not isinstance(node, Function | ast.ClassDef):  # The opening lines of a class have no body.
        step = indent(docstring).removeprefix(indent(old.text))
        return f"{text}\n{indented(docstring, old.path, indent(text) + step)}"
    at = first_line(node.body[0]) - 1
    if len(indent(lines[at])) <= len(indent(text)):
        raise ToolError(f"Put the body of `{old.name}` on lines of its own.")
    margin = indent(lines[at])
    while not lines[at - 1].strip() or lines[at - 1].lstrip().startswith("#"):
        at -= 1
    moved = [margin + x.removeprefix(indent(docstring)) if x else x for x in docstring.split("\n")]
    return "\n".join([*lines[:at], *moved, *lines[at:]])
