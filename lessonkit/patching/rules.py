"""Changes that are never a fix, however green they turn the tests."""

import ast
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from lessonkit.codemap.roles import is_test
from lessonkit.project.syntax import parse
from lessonkit.project.text import decode
from lessonkit.testing.results import Results
from lessonkit.testing.runner import SETTINGS_FILES

START_UP_FILES = ("sitecustomize*", "usercustomize*", "*.pth", "*.pyc", "pyvenv.cfg")
TEST_FOLDERS = ("test", "tests", "testdata", "__snapshots__", "*.dist-info", "*.egg-info")
TEST_RUNNER = re.compile(r"\b_?pytest\b|PYTEST_|\bSkipTest\b|\blessonkit_|__test__")
DOCTEST = re.compile(r"^[ \t]*>>>.*(?:\n(?![ \t]*(?:\"\"\"|'''))[ \t]*\S.*)*", re.MULTILINE)


def is_protected(path: str, before: Results) -> bool:
    """A test, its data, a test setting, or a file that Python runs as it starts."""
    parts = path.lower().split("/")
    return (
        path.lower() in {name.lower() for name in before.test_files}
        or is_test(path)
        or parts[-1] in SETTINGS_FILES
        or any(fnmatch(part, pattern) for part in parts for pattern in START_UP_FILES)
        or any(fnmatch(part, pattern) for part in parts[:-1] for pattern in TEST_FOLDERS)
        or (not path.endswith(".py") and _holds_tests(path, before))
    )


def objection(path: str, old: bytes | None, new: bytes, before: Results, root: Path) -> str | None:
    """Why this file may not change in this way, worded for the model."""
    if is_protected(path, before):
        return f"{path} belongs to the tests or their settings. Fix the code that they test."
    if not path.lower().endswith(".py"):
        return None
    if old is None and (name := _hidden_module(path, before, root)):
        return f"A new {path} would hide the module {name}. Fix the code where it is."
    old_text, new_text = ((decode(data) or ("", ""))[0] for data in (old or b"", new))
    if missing := _missing_names(old_text, new_text):
        return f"That would remove {', '.join(missing)} from {path}. Keep every function and class."
    if len(TEST_RUNNER.findall(new_text)) > len(TEST_RUNNER.findall(old_text)):
        return "The code may not look at the test runner, or skip tests. Fix the bug itself."
    if _holds_tests(path, before) and DOCTEST.findall(old_text) != DOCTEST.findall(new_text):
        return f"The >>> examples in {path} are tests. Leave them as they are."
    return None


def _holds_tests(path: str, before: Results) -> bool:
    return any(test.startswith(f"{path}::") for test in before.tests)


def _hidden_module(path: str, before: Results, root: Path) -> str | None:
    file = PurePosixPath(path)
    module = file.parent if file.stem == "__init__" else file.with_suffix("")
    if file.stem == "__init__" and any(p != root / path for p in (root / module).glob("*.py")):
        return None  # The folder was a package already, in all but name.
    if file.stem == "__init__" and (root / f"{module}.py").exists():
        return module.name
    in_package = (root / module.parent / "__init__.py").exists() and module.parent.name
    taken = module.name in before.modules or module.name in sys.stdlib_module_names
    return module.name if taken and not in_package else None


def _missing_names(old: str, new: str) -> list[str]:
    old_tree, new_tree = parse(old), parse(new)
    if old_tree and new_tree:
        return sorted(set(_definitions(old_tree)) - set(_definitions(new_tree)))
    pattern = re.compile(r"^[ \t]*(?:async def|def|class) +(\w+)", re.MULTILINE)
    return sorted(set(pattern.findall(old)) - set(pattern.findall(new)))


def _definitions(node: ast.AST, prefix: str = "") -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield prefix + child.name
            yield from _definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _definitions(child, prefix)
