"""A new test: which file it goes in, which test it may follow, and what it has to import."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import is_test, role_of
from lessonkit.project.languages import PYTHON, language_of

CHECKS = re.compile(r"(?i)assert|expect|\btest")


def test_file_for(code: CodeMap, piece: Piece) -> str:
    """The test file that suits the piece best. In Python it may be new, and elsewhere empty."""
    language, stem = language_of(piece.path), module_of(code, piece.path).rpartition(".")[2]
    stem = (stem if language is PYTHON else PurePosixPath(piece.path).stem).strip("_")
    tests = [p for p in code.sandbox.files() if is_test(p) and language_of(p) is language]
    tests = [p for p in tests if not p.endswith(("conftest.py", "__init__.py"))]
    users = [user.path for user, _ in code.callers(piece.owner or piece.title or stem)]

    def fit(path: str) -> tuple[bool, bool, bool, bool, int]:
        words = re.split(r"[-_.]|test", PurePosixPath(path).name.lower())
        return (
            path in users and piece.kind == "function" and not piece.owner,
            path in users and any(word[2:] and word in piece.owner.lower() for word in words),
            stem.lower() in words,
            PurePosixPath(path) == PurePosixPath(piece.path).with_name("tests.py"),  # as in Django
            users.count(path),
        )

    best = max(tests, key=fit, default="")
    if language is not PYTHON or (best and any(fit(best))):
        return best
    return str(PurePosixPath(min(tests, key=len, default="tests/_")).parent / f"test_{stem}.py")


def example_in(path: str, code: CodeMap, subjects: Sequence[Piece]) -> Piece | None:
    """A short test of the file. One that uses what the subjects use shows how to set them up."""
    names = {name for piece in subjects for name in (piece.owner, *piece.names)}
    names |= {name for piece in subjects if piece.path == path for name in piece.uses}
    own = [piece.names for piece in subjects if piece.path == path]
    tests = [p for p in code.pieces(path) if p.kind in ("function", "lines") and p.names not in own]
    tests = [p for p in tests if "parametrize" not in p.text]  # Its values may be elsewhere.
    tests = [p for p in tests if 0 < p.end - p.start < 15 and CHECKS.search(p.text)]
    return min(tests, key=lambda p: (-len(names & {*p.uses}), len(p.text)), default=None)


def import_for(code: CodeMap, new: Sequence[Piece], into: str, name: str) -> str | None:
    """How the file `into` can import a name that the project defines, or imports elsewhere."""
    found = [p for p in (*new, *code.definitions(name)) if name in p.names and not p.owner]
    homes = {p.path for p in found if p.kind != "import" and role_of(p.path) == "code"}
    if len(homes := {path for path in homes if path.endswith(".py")} - {into}) == 1:
        return f"from {module_of(code, homes.pop())} import {name}"
    if name == "pytest" or any(module_of(code, path) == name for path in code.files()):
        return f"import {name}"
    imports = (p.text for p in code.containing(name, 50) if p.kind == "import" and name in p.names)
    sources = [match[1] for text in imports if (match := re.match(r"\s*from (\w\S*)", text))]
    others = [source for source in sources if source != module_of(code, into)]
    return f"from {others[0]} import {name}" if others else None


def module_of(code: CodeMap, path: str) -> str:
    """The name to import a file by. `src` is no part of it."""
    if not (code.sandbox.root / "src" / "__init__.py").exists():
        path = path.removeprefix("src/")
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
