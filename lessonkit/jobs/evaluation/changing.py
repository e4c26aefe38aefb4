"""The change suite: requests to `chat` about real packages, each judged by a program."""

import ast
import re
from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lessonkit.codemap.pieces import Function, pieces
from lessonkit.confine import Confinement
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import write_whole
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.syntax import parse
from lessonkit.testing.runner import pytest_with

CHECK = "test_lessonkit_check.py"


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    kind: Literal["parameter", "case", "test", "docstring"]
    release: str
    file: str
    function: str
    request: str
    check: str = ""  # Statements that must run without an error.
    sabotage: str = ""  # Added to the file's end, it must make a new test fail.
    mentions: list[str] = []  # Patterns that the docstring must hold.
    right: str = ""  # An answer that the judge must pass, and one that it must fail.
    wrong: str = ""

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        key = {"test": "sabotage", "docstring": "mentions"}.get(self.kind, "check")
        if not getattr(self, key):
            raise ValueError(f"{self.name} needs `{key}`")
        return self


class Requests(BaseModel):
    """A changes.toml."""

    model_config = ConfigDict(extra="forbid")

    version: int
    changes: list[Request] = Field(min_length=1)


def fault_in(copy: Workspace, request: Request) -> str:
    """Why the changed copy doesn't meet the request. Empty if it does."""
    root, runner = copy.root, copy.runner
    old, new = (Sandbox(folder).read(request.file) for folder in (copy.project, root))
    if request.kind == "docstring":
        return _docstring_fault(old, new, request)
    if request.check:
        body = "".join(f"    {line}\n" for line in request.check.splitlines())
        write_whole(root / CHECK, f"def test_check():\n{body}".encode())
        checked = pytest_with(runner, CHECK)
        (root / CHECK).unlink()
        if not checked.passed:
            messages = "".join(outcome.message for outcome in checked.tests.values())
            return "the check fails: " + messages.partition("\n")[0]
    before, now = _statuses(copy.project, runner.python, copy.confinement), pytest_with(runner)
    if broken := [n for n, status in before.items() if status == "passed" and n not in now.passed]:
        return f"{broken[0]} no longer passes"
    if request.kind != "test":
        return ""
    added = [name for name in now.tests if name not in before]
    if new != old or not added:
        return "the code under test was changed" if new != old else "there is no new test"
    if failing := [name for name in added if name not in now.passed]:
        return f"{failing[0]} does not pass"
    write_whole(Sandbox(root).resolve(request.file), f"{new}\n{request.sabotage}".encode())
    caught = set(pytest_with(runner, only=added).failed) & set(added)
    return "" if caught else "the new test passes on sabotaged code too"


@cache
def _statuses(original: Path, python: Path, confinement: Confinement) -> dict[str, str]:
    with Workspace(original, python, confinement) as copy:
        return {name: outcome.status for name, outcome in pytest_with(copy.runner).tests.items()}


def _docstring_fault(old: str, new: str, request: Request) -> str:
    if _without_docstrings(old) != _without_docstrings(new):
        return "the code was changed too"
    trees = [p.tree for p in pieces(request.file, new) if p.name == request.function]
    nodes = [node for node in ast.walk(trees[-1]) if isinstance(node, Function)]
    docstring = ast.get_docstring(nodes[0]) or ""
    missing = [word for word in request.mentions if not re.search(word, docstring, re.IGNORECASE)]
    if not docstring:
        return "there is no docstring"
    return f"the docstring doesn't mention {missing[0]}" if missing else ""


def _without_docstrings(text: str) -> str:
    tree = parse(text) or ast.Module([], [])
    for node in ast.walk(tree):
        if isinstance(node, Function) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)
