"""Show code from where it lives, so that no lesson holds a copy that could go stale."""

import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

from IPython.display import display

from lessonkit.errors import LessonkitError
from lessonkit.paths import PACKAGE


def source(thing: Any) -> None:
    """Show the real source of a function, method, property, class, module or tool."""
    thing = inspect.unwrap(getattr(thing, "function", None) or getattr(thing, "fget", thing))
    try:
        code, file = inspect.getsource(thing), Path(inspect.getfile(thing))
    except (OSError, TypeError) as error:
        raise LessonkitError(
            f"Python has no source for this {type(thing).__name__}.",
            "Pass a function, class or module itself, as in source(Sandbox.resolve).",
        ) from error
    ours = file.is_relative_to(PACKAGE)
    show_code(textwrap.dedent(code), file.relative_to(PACKAGE.parent).as_posix() if ours else "")


def show_code(code: str, origin: str) -> None:
    """A Markdown fence gets its colours from the reader's theme, in Jupyter and on GitHub."""
    text = (f"# {origin}\n" if origin else "") + code.rstrip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    display({"text/markdown": f"{fence}python\n{text}\n{fence}", "text/plain": text}, raw=True)
