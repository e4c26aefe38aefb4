"""Take from a small model's reply only what it was asked for, and put that in its place."""

import ast
import builtins
import inspect
import re
import textwrap

from lessonkit.codemap.pieces import Function, Piece, first_line, pieces
from lessonkit.errors import ToolError
from lessonkit.patching.edits import apply_edits, find_edits, indent
from lessonkit.patching.splicing import FENCE, reindented, splice, undefined_names, with_imports
from lessonkit.project.syntax import parse


def code_in(reply: str) -> str:
    """The reply's Python, less the end of any block that was cut off."""
    found = []
    for block in FENCE.findall(reply) or [reply]:
        lines = textwrap.dedent(block).split("\n")[:400]
        while lines and not parse("\n".join(lines)):
            lines.pop()
        found += lines
    return "\n".join(found)


def split_docstring(function: str) -> tuple[list[str], list[str], list[str]]:
    """A function's lines in three parts: up to its body, its docstring, and the rest."""
    lines = function.split("\n")
    tree = parse(("if True:\n" if indent(function) else "\n") + function) or ast.Module([], [])
    node = next((node for node in ast.walk(tree) if isinstance(node, Function)), None)
    if not node or lines[node.body[0].lineno - 2].encode()[: node.body[0].col_offset].strip():
        return lines, [], []  # It is no function, or its body is on the `def` line.
    first = node.body[0]
    start = first_line(first) - 2
    if ast.get_docstring(node) is not None:
        end = (first.end_lineno or first.lineno) - 1
        return lines[:start], lines[start:end], lines[end:]
    while not lines[start - 1].strip() or lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return lines[:start], [], lines[start:]


def whole_file(reply: str) -> str:
    """All between the reply's first fence and its last, since the file may have fences too."""
    found = re.search(r"^(`{3,})[^`\n]*\n(.*)^\1 *$", reply, re.DOTALL | re.MULTILINE)
    if not found:
        raise ToolError("That has no finished code block.")
    return found[2]


def rewritten(text: str, piece: Piece, reply: str, keep_comments: bool = True) -> str:
    """The file with the reply's version of `piece`, which keeps the docstring that it had."""
    new = splice(text, piece, reply)
    if new is None or reply.count("```") == 1:  # Half a function may parse too.
        raise ToolError(f"That has no whole definition of `{piece.name}`.")
    versions = [p for p in pieces(piece.path, new) if p.name == piece.name]
    if versions:
        version = min(versions, key=lambda p: abs(p.start - piece.start))
        head, _, body = split_docstring(version.text)
        if body:
            new = _replaced(new, version, [*head, *split_docstring(piece.text)[1], *body])
    if keep_comments:
        if _same_code(new, text):
            raise ToolError("That is the same code as before.")
        tidy = apply_edits(text, find_edits(text, new))
        new = tidy if _same_code(tidy, new) else new
    return _checked(text, new)


def guarded(text: str, piece: Piece, reply: str) -> str:
    """The file with the reply's `if` at the top of `piece`. Without one, the reply is a rewrite."""
    code = code_in(reply)
    nodes = (parse(code) or ast.Module([], [])).body
    for node in nodes:
        if isinstance(node, Function) and node.name == piece.names[0]:
            nodes = node.body[1:2] if ast.get_docstring(node) else node.body[:1]
    guard = next((node for node in nodes if isinstance(node, ast.If)), None)
    head, docstring, body = split_docstring(piece.text)
    if guard and body and isinstance(guard.body[-1], ast.Return | ast.Raise):
        lines = "\n".join(code.split("\n")[guard.lineno - 1 : guard.body[-1].end_lineno])
        added = reindented(lines, next(line for line in body if line.strip()))
        if added not in piece.text:
            return _checked(text, _replaced(text, piece, [*head, *docstring, added, *body]))
    return rewritten(text, piece, reply)


def documented(text: str, piece: Piece, reply: str) -> str:
    """The file with the reply's docstring in `piece`. No code changes, whatever the reply holds."""
    quoted = re.search(r'(?s)("""|\'\'\')(.+?)\1', reply)
    # Without closing quotes the model rambled, or wrote plain words. Its first paragraph will do.
    plain = re.split(r'"""|\'\'\'', reply)[-1].strip().partition("\n\n")[0]
    words = inspect.cleandoc(quoted[2]) if quoted else textwrap.fill(" ".join(plain.split()), 72)
    if not words.strip() or (not quoted and "```" in plain):
        raise ToolError("That has no docstring.")
    head, old, body = split_docstring(piece.text)
    if piece.kind == "class" and piece.docstring:
        head = head[: piece.docstring.start - piece.start]
    words = words.strip().replace('"""', "'''")
    end = "\n" if "\n" in words or words.endswith(('"', "\\")) else ""
    docstring = ("r" if "\\" in words else "") + f'"""{words}{end}"""'
    inside = text.split("\n")[piece.start - 1 + len(head) :]
    margin = indent(next(filter(str.strip, inside), ""))
    return _replaced(text, piece, [*head, textwrap.indent(docstring, margin), *body])


def with_functions(text: str, reply: str, beside: Piece | None) -> str:
    """The file with the reply's new functions, after `beside` or else at the end."""
    code, old = code_in(reply), pieces("", text)
    owner = "" if not beside else beside.name if beside.kind == "class" else beside.owner
    if beside and beside.kind != "function":  # It goes after a class's last method.
        beside = next((p for p in reversed(old) if owner and p.owner == owner), None)
    taken = {name for piece in old if piece.owner == owner for name in piece.names}
    new = [p for p in pieces("", code) if p.kind == "function" and p.names[0] not in taken]
    if not new:
        raise ToolError("That has no new function.")
    is_method = owner and any(re.search(r"\(\s*(self|cls)\b", piece.text) for piece in new)
    if beside and (is_method or not owner):
        added = [reindented(piece.text, beside.text) for piece in new]
        joined = ("\n\n" if owner else "\n\n\n").join([beside.text, *added])
        grown = _replaced(text, beside, [joined])
    else:
        grown = _appended(text, [textwrap.dedent(piece.text) for piece in new])
    return _checked(text, with_imports(grown, code, code).lstrip("\n"))


def with_tests(text: str, reply: str, imports: str, subject: str) -> str:
    """The test file with the reply's tests, but not its own copy of `subject`, which they test."""
    code = code_in(reply)
    found = [p for p in pieces("", code) if not p.owner]
    tests = [p.text for p in found if p.kind == "function" and p.name.startswith("test")]
    if not tests and "assert" in code:  # Bare statements get a function round them.
        body = dict.fromkeys(p.text for p in found if p.kind in ("lines", "constant"))
        tests = [f"def test_{subject.strip('_')}():\n" + textwrap.indent("\n".join(body), "    ")]
    if not any(subject in test.partition("\n")[2] for test in tests):
        raise ToolError(f"That has no test that calls {subject}.")
    grown = text
    for test in tests:
        name, taken = re.findall(r"def (\w+)", test)[0], re.findall(r"def (\w+)", grown)
        free = next(n for n in (name, *(f"{name}_{i}" for i in range(2, 999))) if n not in taken)
        grown = _appended(grown, [test.replace(name, free, 1)])
    for offered in (f"import pytest\n{imports}", code):  # The true import comes before the model's.
        grown = with_imports(grown, offered, "\n".join(tests))
    return _checked(text, grown.lstrip("\n"))


def _checked(old: str, new: str) -> str:
    missing = undefined_names(new) - undefined_names(old) - {*dir(builtins), "__file__"}
    if missing and "import *" not in old:
        raise ToolError(f"`{min(missing)}` is not defined.")
    return new


def _appended(text: str, functions: list[str]) -> str:
    """An empty file starts with two blank lines, which will follow its imports."""
    return (text.rstrip("\n") + "\n" if text else "") + "".join(f"\n\n{f}\n" for f in functions)


def _replaced(text: str, piece: Piece, lines: list[str]) -> str:
    rows = text.split("\n")
    return "\n".join([*rows[: piece.start - 1], *lines, *rows[piece.end :]])


def _same_code(one: str, other: str) -> bool:
    trees = parse(one), parse(other)
    return bool(trees[0] and trees[1] and ast.dump(trees[0]) == ast.dump(trees[1]))
