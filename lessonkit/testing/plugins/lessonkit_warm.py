"""A pytest plugin that collects the tests once, and then runs some in a fork for each request.

A request is a line of JSON on stdin. The fork gives some functions new code, in memory only.
The answers on stdout are the fork's process id, and then its exit status. After a request with
no new code, the modules that the tests imported as they ran are kept warm too.
"""

from __future__ import annotations
import __future__

import ast
import gc
import json
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import pytest
from lessonkit_results import function_of, write

NO_SWAP = 3
IMPORT_SECONDS = 20
# The tests get neither pipe: what they print is not an answer.
REQUESTS, ANSWERS = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", 0)
for stream in (0, 1):
    os.dup2(os.open(os.devnull, os.O_RDWR), stream)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool:
    session.config.option.tbstyle = "native"  # Any other style parses the files of a traceback.
    tests: dict[str, list[pytest.Item]] = {}
    for item in session.items:
        for name in {item.nodeid, function_of(item.nodeid)}:
            tests.setdefault(name, []).append(item)
    functions, names = loaded([]), tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
    ANSWERS.write(b"ready\n")
    for request in map(json.loads, REQUESTS):
        if not (pid := os.fork()):
            try:
                os.setpgid(0, 0)
                status = serve(request, tests, functions)
                if not request["swaps"]:
                    print(*sys.modules, file=names, flush=True)
                os._exit(status)
            finally:
                os._exit(1)
        ANSWERS.write(b"%d\n" % pid)
        ANSWERS.write(b"%d\n" % os.WEXITSTATUS(os.waitpid(pid, 0)[1]))
        if not request["swaps"]:
            names.seek(0)
            functions += loaded(names.read().split())
    return True


def loaded(modules: list[str]) -> list[FunctionType]:
    """Import these modules. Returns the project's functions that are new since the last call."""
    signal.alarm(IMPORT_SECONDS)  # Better no warm process than one that hangs.
    for name in modules:
        with suppress(Exception):  # A test may have made it, or made it possible.
            import_module(name)
    signal.alarm(0)
    root, found = str(Path.cwd()), [each for each in gc.get_objects() if type(each) is FunctionType]
    gc.freeze()  # Or each fork would copy all the memory that the collector looks at.
    return [each for each in found if each.__code__.co_filename.startswith(root)]


def serve(request: Any, tests: dict[str, list[pytest.Item]], functions: list[FunctionType]) -> int:
    if not all(rewrite(functions, **swap) for swap in request["swaps"]):
        return NO_SWAP
    named = (tests.get(name) or tests.get(function_of(name), []) for name in request["tests"])
    items = list(dict.fromkeys(item for some in named for item in some))
    for item, following in zip(items, [*items[1:], None]):  # noqa: B905
        failures = item.session.testsfailed
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if request["stop_at_failure"] and item.session.testsfailed > failures:
            break
    write("finished", status=0)
    return 0


def rewrite(functions: list[FunctionType], path: str, line: int, owner: str, text: str) -> bool:
    """Give the function that starts at that line the code in `text`. False if that can't be."""
    place = (str(Path(path).resolve()), line)
    codes = (each.__code__ for each in functions)
    old = next((code for code in codes if (code.co_filename, code.co_firstlineno) == place), None)
    if old is None:
        return False
    # Inside its class, a method gets the same `super()` and the same private names.
    opening = f"class {owner}:" if owner else "if True:" if text[0].isspace() else ""
    tree = ast.increment_lineno(ast.parse(f"{opening}\n{text}"), line - 2)
    flags = old.co_flags & __future__.annotations.compiler_flag
    module = compile(tree, old.co_filename, "exec", flags, dont_inherit=True)
    new = next((code for code in inside(module) if code.co_name == old.co_name), None)
    if new is None or new.co_freevars != old.co_freevars:
        return False
    # A decorator made its inner functions when the module was imported. They change too.
    inner = {(code.co_name, code.co_freevars): code for code in inside(new)}
    swaps = {code: inner.get((code.co_name, code.co_freevars)) for code in inside(old)}
    swaps = {code: to for code, to in swaps.items() if code.co_name != "<lambda>"}
    swaps[old] = new
    for each in functions:
        if each.__code__.co_filename == old.co_filename:
            each.__code__ = swaps.get(each.__code__) or each.__code__
    return True


def inside(code: CodeType) -> Iterator[CodeType]:
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield value
            yield from inside(value)
