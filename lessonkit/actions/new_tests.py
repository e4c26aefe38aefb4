"""A new test: which file it goes in, what the model is shown, and what it has to import."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from lessonkit.actions.places import whole_file
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.codemap.roles import is_test, role_of
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import code_in
from lessonkit.patching.imports import FindImport, with_imports
from lessonkit.patching.placing import Placing, Unseen
from lessonkit.patching.replies import blocks_in, swaps_in, text_in
from lessonkit.project.languages import PYTHON, language_of

CHECKS = re.compile(r"(?i)assert|expect|\btest")


def test_file_for(code: CodeMap, piece: Piece, request: str) -> str:
    """The test file that the request names, or else that suits the piece best, or a new one."""
    if is_test(piece.path):
        return piece.path
    language, stem = language_of(piece.path), module_of(code, piece.path).rpartition(".")[2]
    stem = PurePosixPath(stem).stem.strip("_")
    tests = [p for p in code.sandbox.files() if is_test(p) and language_of(p) is language]
    tests = [p for p in tests if not p.endswith(("conftest.py", "__init__.py"))]
    users = [user.path for user, _ in code.callers(piece.owner or piece.title or stem)]

    def fit(path: str) -> tuple[bool, bool, bool, int]:
        name = PurePosixPath(path).name
        return (
            name in request,
            path in users and piece.kind == "function" and not piece.owner,
            stem.lower() in re.split(r"[-_.]|test", name.lower()),
            users.count(path),
        )

    if tests and (any(fit(best := max(tests, key=fit))) or language is not PYTHON):
        return best
    if language is not PYTHON:
        raise ToolError("The project has no test file. Name one, and it will be made.")
    return str(PurePosixPath(min(tests, key=len, default="tests/_")).parent / f"test_{stem}.py")


def tests_like(code: CodeMap, path: str, subjects: Sequence[Piece]) -> list[Piece]:
    """Short tests to follow: those of the file or, if it has none, others that use the subjects."""
    users = (p for each in subjects for p, _ in code.callers(each.owner or each.title))
    for pieces in (code.pieces(path), users):
        found = [p for p in pieces if is_test(p.path) and p.kind in ("function", "lines")]
        found = [p for p in found if "parametrize" not in p.text]  # Its values are elsewhere.
        if found := [p for p in found if 1 < p.end - p.start < 15 and CHECKS.search(p.text)]:
            return found
    return []


def with_tests(text: str, path: str, reply: str, find: FindImport) -> str:
    """The test file with the reply's tests, but not with its copy of the code that they test."""
    is_python = language_of(path) is PYTHON
    if not (text or is_python):
        return text_in(reply, "", path) + "\n"
    blocks = [b for b in blocks_in(reply) if b.is_for(path) or is_test(b.path)]
    code = code_in([block for block in blocks if not swaps_in(block.text)], path)
    code = code.only([each for each in code.definitions if each.is_a_test or not find(each.name)])
    if not is_python and code.other:  # In JavaScript a test is a call, and no definition.
        new = "\n\n".join([text.rstrip("\n"), *(d.text for d in code.definitions), *code.other])
        return with_imports(text, f"{new}\n", path, code.imports)
    if not any("test" in each.text.lower() for each in code.definitions):
        raise ToolError("That has no test function.")
    for offer in code.imports:
        _refuse_an_invented_module(offer, find)
    classes = [p for p in outline(path, text) if p.kind == "class" and "test" in p.name.lower()]
    placing = Placing(text, [whole_file(path, text), *classes][-1], seen=(), find=find)
    with suppress(Unseen):
        new = placing.of_code(replace(code, examples=[]))
    if placing.left_out:  # An old test is never replaced.
        raise ToolError(f"There is already a {placing.left_out[0]}. Choose another name.")
    return new


def _refuse_an_invented_module(offer: Piece, find: FindImport) -> None:
    """A model that has seen only a function makes up its module, such as `your_module`."""
    source = re.match(r"from (\w+)", offer.text)
    if source and source[1] not in sys.stdlib_module_names:
        for right in filter(None, map(find, offer.names)):
            if source[1] not in re.findall(r"\w+", right):
                raise ToolError(f"Import it like this: `{right}`.")


def import_for(code: CodeMap, new: Sequence[Piece], name: str) -> str | None:
    """How to import a name that the project defines, or that it imports somewhere else."""
    found = [p for p in (*new, *code.definitions(name)) if name in p.names and not p.owner]
    homes = {p.path for p in found if p.kind != "import" and role_of(p.path) == "code"}
    if len(homes := {path for path in homes if path.endswith(".py")}) == 1:
        return f"from {module_of(code, homes.pop())} import {name}"
    if name == "pytest" or any(module_of(code, path) == name for path in code.files()):
        return f"import {name}"
    imports = (p.text for p in code.containing(name, 50) if p.kind == "import" and name in p.names)
    sources = (re.match(r"\s*from (\w[\w.]*) import", text) for text in imports)
    return next((f"from {source[1]} import {name}" for source in sources if source), None)


def module_of(code: CodeMap, path: str) -> str:
    """The name to import a file by. `src` is no part of it."""
    if not (code.sandbox.root / "src" / "__init__.py").exists():
        path = path.removeprefix("src/")
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
