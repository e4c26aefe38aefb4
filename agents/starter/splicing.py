"""Lesson 18: ask for the code of one place, and take from the reply only what belongs there."""

import ast
import re
from difflib import SequenceMatcher
from textwrap import dedent

from .pieces import Piece, pieces_of

GAP = "\n\n"
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|.+")


def docstring_lines(code):
    """The start and end of a Python definition's docstring, or of the gap where one would go."""
    first = ast.parse(code).body[0].body[0]
    has_one = isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant)
    return first.lineno - 1, first.end_lineno if has_one else first.lineno - 1


def long_docstring(place):
    """The lines of a function's docstring, if it is too long for a slow model to copy."""
    code = dedent(place.text)
    if not place.path.endswith(".py") or not re.search(r"^(async )?def ", code, re.MULTILINE):
        return []
    lines = code.split("\n")[slice(*docstring_lines(code))]
    return lines if len(lines) > 3 else []


def with_docstring(code, lines):
    """A function with these lines in place of its docstring."""
    result = code.split("\n")
    result[slice(*docstring_lines(code))] = lines
    return "\n".join(result)


def shown(place):
    """A place's code, as the model sees it."""
    return with_docstring(dedent(place.text), []) if long_docstring(place) else dedent(place.text)


def request_for(place, order, done):
    """What the model reads: one place, the diffs of the steps before this one, and an order."""
    task = (f"Already done:\n```diff\n{done}```\n" if done else "") + f"Task: {order}\n"
    if place.name:
        return f"{place}:\n```\n{shown(place)}\n```\n{task}Write the whole new {place.short_name}."
    if not place.text:
        return f"{task}Write only what is to be added at the end of {place.path}."
    line, _, code = place.text.partition(GAP)
    tested = "" if done else f"```\n{shown(Piece(place.path, '', 0, 0, code))}\n```\n"
    return f"{tested}{task}Write one short pytest function. Start with `{line}`."


def code_in(reply):
    """The code in a reply's first fence, which may have been stopped before it was closed."""
    block = re.search(r"```.*\n((?s:.*?))\s*(```|\Z)", reply)
    if not block or block[1].endswith("[cut off]"):
        raise ValueError("Reply with one whole code block.")
    return dedent(block[1])


def new_code(place, code, text):
    """What goes at a place in `text`: its own new version, and any definitions that are new.

    A model adds examples of use, and its guesses at functions that it was never shown.
    """
    written = [each for each in pieces_of(place.path, code) if each.name]
    same = [dedent(each.text) for each in written if each.short_name == place.short_name]
    if not place.path.endswith(".py"):
        return same[0] if same else code
    own = same[0] if same else shown(place) if place.name else ""
    if docstring := long_docstring(place):
        own = with_docstring(own, docstring)
    known = {each.short_name for each in pieces_of(place.path, text)} | imported(code + "\n" + text)
    if place.text and not place.name:  # A test has to import what it tests, and not define it.
        known |= imported(place.text.partition(GAP)[0])
        written = [each for each in written if each.name.partition(".")[0] not in known]
    new = [each for each in written if each.short_name not in known]
    if place.name and not same and any(is_copy(each.text, shown(place)) for each in new):
        raise ValueError(f"Keep the name {place.short_name}, because other code uses it.")
    if not place.name:
        return "\n\n\n".join(each.text for each in new)
    if "." in place.name:
        if any("." not in each.name and "(self" not in each.text for each in new):
            raise ValueError(f"Write only methods, and keep everything else inside {place.name}.")
        return "\n\n".join([own, *(dedent(each.text) for each in new)])
    methods = [each.text for each in new if each.name.startswith(f"{place.name}.")]
    above = [each.text for each in new if not each.name.startswith(f"{place.name}.")]
    return "\n\n".join(["\n\n\n".join([*above, own]), *methods])


def is_copy(one, other):
    """Whether two definitions differ only in their first line."""
    return one.partition("\n")[2].split() == other.partition("\n")[2].split() != []


def imports_in(code):
    return [each for each in ast.parse(code).body if isinstance(each, ast.Import | ast.ImportFrom)]


def imported(code):
    return {name.asname or name.name for each in imports_in(code) for name in each.names}


def with_imports(place, text, code):
    """A file's text, with the imports from a reply's `code` that it uses and doesn't have yet."""
    if not place.path.endswith(".py"):
        return text
    for node in imports_in(code if place.name else f"{place.text.partition(GAP)[0]}\n{code}"):
        known = imported(text) | {each.name for each in pieces_of(place.path, text)}
        lacking = set(re.findall(r"\w+", text)) - known
        node.names = [n for n in node.names if (n.asname or n.name).partition(".")[0] in lacking]
        if node.names:
            tree, lines, present = ast.parse(text), text.split("\n"), imports_in(text)
            above = present or tree.body[: bool(ast.get_docstring(tree))]
            above = [each for each in above if not place.name or each.lineno <= place.start]
            lines.insert(above[-1].end_lineno if above else 0, ast.unparse(node))
            text = "\n".join(lines)
    ast.parse(text)
    return text


def as_saved(saved, before, after):
    """The text `after`, as the file would hold it. A line that stays keeps its very bytes."""
    mark, end = "\ufeff" * saved.startswith("\ufeff"), "\r\n" if "\r\n" in saved else "\n"
    own, old, new = (LINE.findall(each) for each in (saved.removeprefix(mark), before, after))
    parts = [
        "".join(own[a:b]) if how == "equal" else "".join(new[c:d]).replace("\n", end)
        for how, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()
    ]
    return mark + "".join(parts)
