"""For each kind of request: what a small model is shown, and where its reply goes."""

import ast
import re
import textwrap
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from lessonkit.codemap.pieces import Function, Piece
from lessonkit.codemap.roles import is_test
from lessonkit.errors import LessonkitError
from lessonkit.jobs.chat import old_placing as placing
from lessonkit.jobs.chat.subject import (
    described_in,
    file_in,
    is_a_case,
    kind_of,
    named_in,
    parameter_in,
    refers_back,
)

if TYPE_CHECKING:
    from lessonkit.jobs.chat.job import Chat

LONGEST = 4000  # Characters. A small model can't write more than this again without a slip.
EXPECTATION = r"(?i)\b(that|should|must|returns?|gives?|raises?|is|are|equals?)\b|=="
WISHES = r"(?i)\b(with|style|that|say|explain|mention|describ)(ing)?\b"
LARGER = "Name one function, or use --strategy loop with a larger model."


@dataclass
class Order:
    title: str  # for the user
    path: str
    shown: str  # the code, and the request
    reminder: str  # what to reply with
    place: Callable[[str], str]  # from a reply to the file's new text
    subject: Piece | None = None
    tokens: int = 0  # the longest reply, if it needs no room to write `shown` again
    first: str = ""  # a smaller step, to try before `reminder`
    may_record: bool = False  # whether a new test may be given the values that the code returns

    @property
    def prompt(self) -> str:
        return f"{self.shown}\n{self.first or self.reminder}"


def order_for(request: str, chat: "Chat") -> Order:
    chat.codemap.update()
    kind, file = kind_of(request), file_in(request, chat.sandbox.files())
    file = file and chat.sandbox.relative(file)
    if file and not file.endswith(".py"):
        return _whole_file(request, chat, file)
    piece = _subject(request, chat, None if file and is_test(file) and kind == "test" else file)
    if kind == "function" and (file or piece):
        return _function(request, chat, file, piece)
    if not piece:
        if file:
            return _whole_file(request, chat, file)
        raise LessonkitError("No function fits that request.", "Name a function, or a file.")
    if kind == "test":
        return _test(request, chat, piece, file if file and is_test(file) else None)
    return (_docstring if kind == "docstring" else _rewrite)(request, chat, piece)


def _subject(request: str, chat: "Chat", file: str | None) -> Piece | None:
    """The piece that is named, or else that "it" means, or else that is described."""
    named, last = named_in(request, chat.codemap, file), chat.subject
    places = [file, *chat.added, last and last.path]
    near = [piece for place in places for piece in named if piece.path == place]
    if len(named) > 1 and not near:
        choices = ", ".join(map(str, named[:6]))
        raise LessonkitError(f"That could mean {choices}.", "Say it again with the class or file.")
    if named:
        return (near or named)[0]
    if last and file in (None, last.path) and refers_back(request):
        current = [p for p in chat.codemap.pieces(last.path) if p.name == last.name]
        if current:
            return max(current, key=lambda piece: len(piece.text))
    return described_in(request, chat.codemap, file or next(iter(chat.added), None))


def _rewrite(request: str, chat: "Chat", piece: Piece) -> Order:
    code, text = _bare(piece), _read(chat, piece.path)
    if piece.kind not in ("function", "constant") or len(code) > LONGEST:
        raise LessonkitError(f"{piece} is too much for a small model to rewrite.", LARGER)
    if re.search(rf"(?i)\b(rename|delete|remove|move) (the )?`?{re.escape(piece.name)}\b", request):
        raise LessonkitError(f"That would change each use of {piece.name} too.", LARGER)
    name, parameter = piece.names[0], parameter_in(request)
    order = Order(
        f"Changing {piece}.",
        piece.path,
        f"{_fenced(code)}\n\n{request}",
        f"Reply with the changed `{name}` only, in one code block.",
        lambda reply: placing.rewritten(text, piece, reply, "comment" not in request.lower()),
        piece,
    )
    if parameter and (signature := _signature_with(piece, parameter)):
        order.reminder = f"Reply with the changed function only. It starts:\n{_fenced(signature)}"
    elif piece.kind == "function" and is_a_case(request, name):
        order.first = "Reply with only the two-line `if` statement to add at the function's top."
        order.place = lambda reply: placing.guarded(text, piece, reply)
    return order


def _signature_with(piece: Piece, parameter: str) -> str | None:
    """The function's `def` line with one more parameter, where it breaks no caller."""
    node = next(
        (node for node in ast.walk(deepcopy(piece.tree)) if isinstance(node, Function)), None
    )
    name, _, default = parameter.partition("=")
    if not node or name in [arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)]:
        return None
    arguments, value = node.args, ast.Name(default)
    if arguments.vararg or arguments.kwonlyargs:
        arguments.kwonlyargs.append(ast.arg(name))
        arguments.kw_defaults.append(value)
    else:
        arguments.args.append(ast.arg(name))
        arguments.defaults.append(value)
    node.decorator_list = []
    return ast.unparse(node).partition("\n")[0]


def _docstring(request: str, chat: "Chat", piece: Piece) -> Order:
    text = _read(chat, piece.path)
    members = [p.text for p in chat.codemap.pieces(piece.path) if p.owner == piece.name]
    code = "\n".join([piece.text, *members])
    # At the word "docstring", a small model writes all the code again.
    has_wishes = re.search(WISHES, request)
    plain = f"What does `{piece.names[0]}` do, and what does it return? Use two short sentences."
    return Order(
        f"Documenting {piece}.",
        piece.path,
        f"{_fenced(code[: LONGEST // 2])}\n\n{request if has_wishes else ''}".strip(),
        "Reply with the docstring only, in triple quotes." if has_wishes else plain,
        lambda reply: placing.documented(text, piece, reply),
        piece,
        tokens=250 if has_wishes else 120,
    )


def _function(request: str, chat: "Chat", file: str | None, piece: Piece | None) -> Order:
    beside = piece if piece and file in (None, piece.path) else None
    path = beside.path if beside else str(file)
    text, example = _read(chat, path), ""
    is_meant = beside and beside.names and re.search(rf"\b(method|{beside.names[0]})\b", request)
    if not is_meant:
        functions = [p for p in chat.codemap.pieces(path) if p.kind == "function" and not p.owner]
        beside = functions[-1] if functions else None
    if beside:
        example = f"{path} has this:\n{_fenced(_bare(beside)[:600])}\n\n"
    return Order(
        f"Writing a function in {path}.",
        path,
        f"{example}{request}",
        "Reply with the new function only, in one code block.",
        lambda reply: placing.with_functions(text, reply, beside),
    )


def _test(request: str, chat: "Chat", piece: Piece, file: str | None) -> Order:
    path = file or _test_file(chat, piece)
    text, name = _read(chat, path), piece.names[0]
    imports = f"from {_module(chat, piece.path)} import {piece.owner or name}"
    head, docstring, _ = placing.split_docstring(piece.text)
    code = "\n".join([*head, *docstring]) if docstring and len(piece.text) > 600 else piece.text
    code = re.sub(r" *```.*\n", "", f"class {piece.owner}:\n{code}" if piece.owner else code)
    opening = f"def test_{name.strip('_')}():"
    asserts = f"Reply with only three `assert` lines that call `{name}`."
    return Order(
        f"Writing a test for {piece}, in {path}.",
        path,
        f"{_fenced(code[:1200])}\n\n{request}",
        f"Reply with only a short test that starts:\n{_fenced(opening)}",
        lambda reply: placing.with_tests(text, reply, imports, name),
        piece,
        tokens=250,
        first="" if piece.owner or re.search(r"(?i)raise|error", request) else asserts,
        # What the user said to expect is never replaced: the code may be what is wrong.
        may_record=not re.search(EXPECTATION, request),
    )


def _whole_file(request: str, chat: "Chat", path: str) -> Order:
    text = _read(chat, path)
    if len(text) > LONGEST:
        raise LessonkitError(f"{path} is too long for a small model to rewrite.", LARGER)
    shown = f"This is {path}:\n````\n{text.rstrip()}\n````\n\n" if text else ""
    return Order(
        f"Writing {path}.",
        path,
        f"{shown}{request}",
        f"Reply with the whole of {path}, in one code block.",
        placing.whole_file,
    )


def _test_file(chat: "Chat", piece: Piece) -> str:
    """The test file that is named after the piece's own, or that uses it, or else a new one."""
    own = f"test_{_module(chat, piece.path).rpartition('.')[2].strip('_')}.py"
    tests = [path for path in chat.sandbox.files() if re.search(r"(^|/)test_[^/]*\.py$", path)]
    users = [user.path for user, _ in chat.codemap.callers(piece.names[0]) if user.path in tests]
    folder = PurePosixPath(min(tests, key=len)).parent if tests else PurePosixPath("tests")
    namesakes = [path for path in tests if PurePosixPath(path).name == own]
    return [*sorted(namesakes, key=lambda path: path not in users), *users, str(folder / own)][0]


def _module(chat: "Chat", path: str) -> str:
    """The name to import a file by. `src` is no part of it."""
    if not (chat.sandbox.root / "src" / "__init__.py").exists():
        path = path.removeprefix("src/")
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _read(chat: "Chat", path: str) -> str:
    chat.changes.saw(path)
    return chat.sandbox.shown(path) if chat.sandbox.resolve(path).exists() else ""


def _bare(piece: Piece) -> str:
    """Its code without the docstring, which the model would spend its time copying."""
    head, _, body = placing.split_docstring(piece.text)
    return "\n".join([*head, *body])


def _fenced(code: str) -> str:
    return f"```python\n{textwrap.dedent(code)}\n```"
