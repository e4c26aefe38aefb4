"""What the plugins that watch calls share: which code is the project's, and a value in words."""

from __future__ import annotations

import inspect
import os
import reprlib
import sys
from pathlib import Path
from types import CodeType

ROOT = str(Path.cwd()) + os.sep
INSTALLED = sys.prefix + os.sep if sys.prefix.startswith(ROOT) else ()  # the project's own .venv
PAUSES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def is_projects(code: CodeType) -> bool:
    return code.co_filename.startswith(ROOT) and not code.co_filename.startswith(INSTALLED)


class PlainRepr(reprlib.Repr):
    """Only plain data is shown: another object's `repr` may be slow, or change something."""

    def __init__(self, with_attributes: bool) -> None:
        super().__init__()
        self.with_attributes = with_attributes
        if with_attributes:
            self.maxstring, self.maxlevel, self.maxdict = 200, 4, 8

    def repr_instance(self, x: object, level: int) -> str:
        kind = type(x)
        if x is None or kind in (bool, float, bytes) or kind.__module__ in ("datetime", "decimal"):
            return repr(x)
        attributes = getattr(x, "__dict__", {}) if self.with_attributes else {}
        public = {name: value for name, value in attributes.items() if name[:1] != "_"}
        return f"<{kind.__name__} {self.repr1(public, level)}>" if public else f"<{kind.__name__}>"


def described(value: object, with_attributes: bool = True) -> str:
    try:
        return PlainRepr(with_attributes).repr(value)
    except Exception:  # An error in a tracer would fail the test.
        return "..."
