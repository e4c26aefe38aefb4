"""A pytest plugin that repeats the tests' calls of the project, with arguments changed a little.

It writes down what each call gives. Comparing two runs shows what a patch changes beyond the tests.
"""

from __future__ import annotations

import gc
import inspect
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any

import pytest
from lessonkit_results import write
from lessonkit_values import PAUSES, described, is_projects

CALLS_A_TEST, NEIGHBOURS_A_CALL = 12, 24


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    calls: list[tuple[Any, dict[str, Any]]] = []
    file = str(item.fspath)

    def on_call(frame: FrameType, event: str, value: object) -> None:
        code, caller = frame.f_code, frame.f_back
        from_test = caller and caller.f_code.co_filename == file != code.co_filename
        wanted = from_test and is_projects(code) and not code.co_flags & PAUSES
        if wanted and len(calls) < CALLS_A_TEST:
            with suppress(Exception):  # Some arguments can't be copied.
                function = function_with(code)
                names = inspect.signature(function, follow_wrapped=False).parameters
                calls.append((function, deepcopy({name: frame.f_locals[name] for name in names})))

    earlier = sys.gettrace()
    sys.settrace(on_call)
    yield
    sys.settrace(earlier)
    for function, arguments in calls:
        tested = in_words(function, arguments)
        for near in [arguments, *islice(inside(arguments), NEIGHBOURS_A_CALL)]:
            call, gave = in_words(function, near), result(function, near)
            write("called", test=item.nodeid, call=call, gave=gave, tested=tested)


def in_words(function: Any, arguments: dict[str, Any]) -> str:
    shown = (f"{name}={described(value)}" for name, value in arguments.items())
    return f"{function.__name__}({', '.join(shown)})"


@lru_cache(maxsize=None)  # noqa: UP033
def function_with(code: CodeType) -> Any:
    return next(filter(inspect.isfunction, gc.get_referrers(code)))


def neighbours(value: Any) -> Iterator[Any]:
    """Values of the same type that differ from this one in one small way."""
    if type(value) is bool:
        yield not value
    elif type(value) in (int, float):
        yield from (value + 1, value - 1, value * 0)
    elif type(value) in (str, bytes, list, tuple) and value:
        yield from (value[:-1], value[1:], value[:0])
    if type(value) is dict:
        yield from islice(inside(value), 8)
    elif type(value) in (list, tuple):
        yield from (
            type(value)(each.values()) for each in islice(inside(dict(enumerate(value))), 8)
        )


def inside(values: dict[Any, Any]) -> Iterator[dict[Any, Any]]:
    return ({**values, key: near} for key, value in values.items() for near in neighbours(value))


def result(function: Any, arguments: dict[str, Any]) -> str:
    """What the call returns or raises, in words."""
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        bound = inspect.BoundArguments(signature, deepcopy(arguments))
        value = function(*bound.args, **bound.kwargs)
        return str(described(list(islice(value, 20)) if isinstance(value, Iterator) else value))
    except (Exception, SystemExit) as error:
        return f"the error {type(error).__name__}"
