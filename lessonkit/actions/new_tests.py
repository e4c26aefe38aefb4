"""A new test: which file it goes in, what the model is shown, and what it has to import."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.codemap.roles import is_test, role_of
from lessonkit.errors import ToolError
from lessonkit.patching.imports import FindImport
from lessonkit.patching.placing import add
from lessonkit.patching.replies import Statement, blocks_in, code_in, text_in
from lessonkit.patching.rows import text_from
from lessonkit.project.languages import PYTHON, language_of

CHECKS = re.compile(r"(?i)assert|expect|\btest")
VALUE = r"'[^']+'|\d[\d.]*"  # A wrong None or False is more likely the code's fault.


def test_file_for(code: CodeMap, piece: Piece, request: str) -> str:
    """The test file that the request names, or else that suits the piece best, or a new one."""
    if is_test(piece.path):
        return piece.path
    language, stem = language_of(piece.path), _module(code, piece.path).rpartition(".")[2]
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
    is_python, code = language_of(path) is PYTHON, code_in(reply, path)
    if not (text or is_python):
        return text_in(reply, "") + "\n"
    tests = [s for s in code.statements if "test" in text_from(s.rows[:2]).lower() and s.name]
    loose = [s for s in code.statements if s.head.kind in ("lines", "constant")]
    if not is_python:
        tests += [s for s in loose if s.head.kind == "lines" and len(s.rows) > 1]
    elif not tests and "assert" in (body := "\n".join(text_from(s.rows) for s in loose)):
        tests = code_in(
            f"def test_new():\n{textwrap.indent(body.strip(), '    ')}", path
        ).statements
    if not tests:
        raise ToolError("That has no test.")
    defined = outline(path, text)
    home = next((p.owner for p in defined[::-1] if p.owner and "test" in p.name.lower()), "")
    taken = {name for piece in defined for name in piece.names}
    return add(text, path, [_fitted(test, taken, home) for test in tests], code, find)


def expecting_the_result(test: str, error: str) -> str:
    """The test, with the value that it got in place of the one that it expected. Or nothing."""
    sides = re.fullmatch(rf"AssertionError: (?:assert )?({VALUE}) [=!]= ({VALUE})", error)
    if not sides or "..." in error or sides[1][0].isdigit() != sides[2][0].isdigit():
        return ""
    expected = "".join("['\"]" if each == "'" else re.escape(each) for each in sides[2])
    found = list(re.finditer(rf"(?m)(?<=[=,] ){expected}(?=\)?$)", test))
    return test[: found[-1].start()] + sides[1] + test[found[-1].end() :] if found else ""


def import_for(code: CodeMap, new: Sequence[Piece], name: str) -> str | None:
    """How to import a name that the project defines, or that it imports somewhere else."""
    found = [p for p in (*new, *code.definitions(name)) if name in p.names and not p.owner]
    homes = {p.path for p in found if p.kind != "import" and role_of(p.path) == "code"}
    if len(homes := {path for path in homes if path.endswith(".py")}) == 1:
        return f"from {_module(code, homes.pop())} import {name}"
    if name == "pytest" or any(_module(code, path) == name for path in code.files()):
        return f"import {name}"
    imports = (p.text for p in code.containing(name, 50) if p.kind == "import" and name in p.names)
    sources = (re.match(r"\s*from (\w[\w.]*) import", text) for text in imports)
    return next((f"from {source[1]} import {name}" for source in sources if source), None)


def without_own_module(code: CodeMap, path: str, reply: str) -> str:
    """A model may write code for a module as if from outside it, as `shop.total()` in shop.py."""
    module = re.escape(_module(code, path))
    is_a_variable = re.search(rf"(?<!import )\b{module}\b(?!\.)", "\n".join(blocks_in(reply)))
    if is_a_variable or "def " not in reply:
        return reply
    return re.sub(rf"(?<![\w.]){module}\.(?=\w+\()", "", reply)


def _fitted(test: Statement, taken: set[str], home: str) -> Statement:
    """The test under a name that is free. If it is a method, it joins the file's test class."""
    names = (test.name, *(f"{test.name}_{number}" for number in range(2, 999)))
    free = next(name for name in names if name not in taken)
    rows = [replace(row, code=re.sub(rf"\b{test.name}\b", free, row.code)) for row in test.rows]
    language = language_of(test.head.path)
    is_method = any("self" in row.key for row in rows[:2]) or bool(language and language.holder)
    owner = home if is_method and test.head.kind == "function" else ""
    return Statement(replace(test.head, owner=owner), rows if test.name else test.rows)


def _module(code: CodeMap, path: str) -> str:
    """The name to import a file by. `src` is no part of it."""
    if not (code.sandbox.root / "src" / "__init__.py").exists():
        path = path.removeprefix("src/")
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
