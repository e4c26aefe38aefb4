"""Lesson 18: ask for the code of one place, and take from the reply only what belongs there."""

import ast
import re
from difflib import SequenceMatcher
from textwrap import dedent, indent

from . import files
from .pieces import OTHER_CODE, pieces_of

GAP = "\n\n"
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|.+")


def docstring_lines(code):
    """The start and end of a Python definition's docstring, or of the gap where one would go."""
    first = ast.parse(code).body[0].body[0]
    has_one = isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant)
    if has_one:
        return first.lineno - 1, first.end_lineno
    lines = code.split("\n")[: first.lineno - 1]
    while lines and lines[-1].strip()[:1] in ("", "#"):
        lines.pop()
    return len(lines), len(lines)


def long_docstring(place):
    """The lines of a function's docstring, if it is too long for a slow model to copy."""
    code = dedent(place.text)
    is_function = place.name and re.search(rf"^(async )?def {place.short_name}", code, re.MULTILINE)
    if not place.path.endswith(".py") or not is_function:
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


def request_for(place, step, done):
    """What the model reads: one place, the diffs of the steps before this one, and an order."""
    parts = [f"{place}:\n```\n{shown(place)}\n```"] if place.text else []
    if done:
        parts.append(f"Already done:\n```diff\n{done}```")
    elif step.tested:
        parts.append(f"{step.tested}:\n```\n{shown(step.tested)}\n```")
    test = "one short new test function, with one call of the code and one assertion"
    what = test if step.tested else "what is new"
    last = f"Write only {what}." if step.adds else f"Write the whole new {place.short_name}."
    return "\n".join([*parts, f"Task: {step.order}", last])


def code_in(reply):
    """The code in a reply's first fence, which may have been stopped before it was closed."""
    block = re.search(r"```.*\n((?s:.*?))\s*(```|\Z)", reply)
    if not block or block[1].endswith("[cut off]"):
        raise ValueError("Reply with one whole code block.")
    if re.search(r"(#|//) *\.\.\. ", block[1]):  # As in "# ... the rest stays as it is".
        raise ValueError("Write every line. Don't put a comment in the place of any.")
    return dedent(block[1])


def sorted_out(place, step, code, text):
    """A place's new text, and the new definitions that belong elsewhere in its file.

    The rest of the reply's code is dropped: examples, and guesses at code that was never shown.
    """
    if not place.path.endswith((".py", *OTHER_CODE)):
        return "", code
    if not place.path.endswith(".py"):  # There, a method is known by its indentation.
        code = indent(code, re.match(r"[ \t]*", place.text)[0])
    written = [each for each in pieces_of(place.path, code) if each.name]
    same = [dedent(each.text) for each in written if each.short_name == place.short_name]
    if len(same) > 1:
        raise ValueError(f"Write {place.short_name} only once.")
    known = {each.short_name for each in pieces_of(place.path, text)}
    if place.path.endswith(".py"):
        known |= imported(text) | set(re.findall(r"\b(?:def|class) (\w+)", text))
    guessed = names_beside(step.tested)
    new = [each for each in written if each.name.partition(".")[0] not in guessed]
    new = [each for each in new if each.short_name not in known]
    new = [each for each in new if place.in_tests or not each.name.lower().startswith("test")]
    if not place.path.endswith(".py"):
        if step.adds and (new or step.tested or not same):
            return place.text, GAP.join(each.text for each in new) or dedent(code)
        if not same:
            raise ValueError(f"Write the whole of {place.short_name}, and keep its name.")
        return same[0], ""
    is_class = re.search(rf"^class {place.short_name}\b", dedent(place.text), re.MULTILINE)
    if step.adds or (is_class and not same):
        own = dedent(place.text)
    elif not same:
        raise ValueError(f"Write {place.short_name}, and keep its name, as other code uses it.")
    else:
        own = with_docstring(same[0], lines) if (lines := long_docstring(place)) else same[0]
    methods = [each for each in new if re.search(rf"def {each.short_name}\((self|cls)", each.text)]
    if "." in place.name or is_class:
        margin = "    " if is_class else ""
        own = GAP.join([own, *(indent(dedent(each.text), margin) for each in methods)])
        owners = {each.name.partition(".")[0] for each in methods}
        new = [each for each in new if each.name.partition(".")[0] not in owners]
    return own, f"{GAP}\n".join(each.text for each in new)


def with_definitions(text, place, step, code):
    """A file's text with new definitions: at its end, or above the place that is to use them."""
    if not code:
        return text
    if step.adds:
        return f"{text.rstrip()}{GAP}\n{code}\n".lstrip("\n")
    owner, lines = place.name.partition(".")[0], text.split("\n")
    start = next(each.start for each in pieces_of(place.path, text) if each.name == owner)
    return "\n".join([*lines[:start], code + GAP, *lines[start:]])


def names_beside(piece):
    """What the file of a piece defines, and a test might import."""
    pieces = pieces_of(piece.path, files.text_of(piece.path)) if piece else []
    return sorted({each.name.partition(".")[0] for each in pieces} - {""})


def imports_in(code):
    return [each for each in ast.parse(code).body if isinstance(each, ast.Import | ast.ImportFrom)]


def imported(code):
    return {name.asname or name.name for each in imports_in(code) for name in each.names}


def with_imports(text, place, step, code):
    """A file's text, with the imports from a reply's `code` that it uses and doesn't have yet."""
    if not place.path.endswith(".py"):
        return text
    if step.tested:  # Code knows where these names are, and the model would guess.
        module = re.sub(r"^src/|(/__init__)?\.py$", "", step.tested.path).replace("/", ".")
        used = [
            name for name in names_beside(step.tested) if re.search(rf"(?<![\w.]){name}\b", code)
        ]
        code = "".join(f"from {module} import {name}\n" for name in used) + code
    for node in imports_in(code):
        known = imported(text) | {each.name for each in pieces_of(place.path, text)}
        lacking = set(re.findall(r"\w+", text)) - known
        node.names = [n for n in node.names if (n.asname or n.name).partition(".")[0] in lacking]
        if node.names:
            tree, lines, present = ast.parse(text), text.split("\n"), imports_in(text)
            above = present or tree.body[: bool(ast.get_docstring(tree))]
            first = min([each.start for each in pieces_of(place.path, text) if each.name] or [0])
            above = [each for each in above if each.lineno <= first]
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
