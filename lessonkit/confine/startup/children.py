"""Make a child Python start as this one did, whatever variables and options it is given."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from functools import wraps
from typing import Any

from .orders import FOLDER

real_init: Any = subprocess.Popen.__init__


def is_python(program: Any) -> bool:
    name = os.path.basename(os.fsdecode(program)).lower()
    return bool(re.fullmatch(r"(pythonw?|pypy)[\d.]*t?(\.exe)?", name))


def search_path(env: Any) -> list[str]:
    return [entry for entry in os.fsdecode(env.get("PYTHONPATH", "")).split(os.pathsep) if entry]


def without_isolation(words: list[Any], env: Any) -> tuple[list[Any], Any]:
    """A command and variables that do what `-I` or `-E` does, but leave PYTHONPATH to us."""
    end = 1
    while end < len(words) and re.fullmatch(r"-[bBEIOqsuv]+", str(words[end])):
        end += 1
    letters = "".join(words[1:end]).replace("-", "")
    if "I" not in letters and "E" not in letters:
        return words, env
    env = {name: value for name, value in env.items() if not str(name).startswith("PYTHON")}
    if "I" in letters:
        env["PYTHONSAFEPATH"] = "1"
    options = [f"-{letter}" for letter in letters.replace("I", "s").replace("E", "")]
    return [words[0], *options, *words[end:]], env


@wraps(real_init)
def start(self: Any, args: Any, *more: Any, **options: Any) -> None:
    self._child_created = False  # Popen looks at this as it is deleted, also after a refusal.
    env = os.environ if options.get("env") is None else options["env"]
    if isinstance(args, (list, tuple)) and args and is_python(args[0]):
        args, env = without_isolation(list(args), env)
    if FOLDER not in search_path(env):
        options["env"] = {**env, "PYTHONPATH": os.pathsep.join([FOLDER, *search_path(env)])}
    if options.get("stdin") not in (None, subprocess.DEVNULL):
        sys.audit("lessonkit.input", None, args, options.get("cwd"), options.get("env"))
    real_init(self, args, *more, **options)


subprocess.Popen.__init__ = start  # type: ignore[method-assign]
