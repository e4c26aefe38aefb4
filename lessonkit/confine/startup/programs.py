"""The guard can't follow another program, so it decides which ones may start.

A Python may always start, since it is guarded too. The user's own code may start any program, and
each start is written down. Code that nobody has read may only repeat one of those starts exactly.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import sys
from contextlib import suppress
from os.path import basename, dirname, isfile, join
from typing import Any, NamedTuple

from .children import is_python, search_path
from .guard import access, kind_of, real, refuse
from .orders import FOLDER, ORDERS

RULES = ORDERS["programs"]
PYTHON_ONLY = "LESSONKIT_GUARD_PYTHON_ONLY" in os.environ  # for an agent, which runs what it's told
SHELL = os.environ.get("COMSPEC", "cmd.exe") if os.name == "nt" else "/bin/sh"
# These take files and input as data. Any other program may take them as commands.
PLAIN = re.compile(r"(git|cat|cmp|diff|echo|grep|head|ls|sort|tail|tr|uname|wc)(\.exe)?")
# Each of these would keep a Python from importing `sitecustomize`.
DROPS_THE_GUARD = re.compile(r"python[\w.]*\"?( -\w+)*? -[bBOqsuv]*[IES]|PYTHONPATH=|\benv -")
STARTS_IN_C = re.compile(r"_?w?(system|popen|exec[lv]\w*)|posix_spawnp?|(Win|Shell)Exec\w*")
# What differs between two runs that do the same thing: temporary names, and the ids of commits.
CHANCE = re.compile(r"(?<=<scratch>).(tmp|pytest)[\\/][\w.-]+|\btmp\w{8}\b|\b[0-9a-f]{40}\b")
real_open = open  # Tests may replace it.


class Start(NamedTuple):
    program: str
    words: list[str]
    folder: str
    env: dict[str, str]

    def __str__(self) -> str:
        return " ".join(self.words)


def described(program: Any, words: Any, folder: Any = None, env: Any = None) -> Start:
    """A start in one form, from any of the forms that Python takes."""
    if isinstance(words, (str, bytes, os.PathLike)):  # On Windows, a command is one line of text.
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', os.fsdecode(words))]
    words = [os.fsdecode(word) for word in words]
    given = os.environ if env is None else env
    env = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
    name, folder = os.fsdecode(program or "".join(words[:1])), real(os.fsdecode(folder or "."))
    found = join(folder, name) if dirname(name) else shutil.which(name, path=env.get("PATH"))
    return Start(found or name, words, folder, env)


def start_of(event: str, arguments: tuple[Any, ...]) -> Start | None:
    if event in ("subprocess.Popen", "lessonkit.input"):
        return described(*arguments)
    if event in ("os.exec", "os.posix_spawn", "os.spawn"):
        program, words, env = arguments[-3:]
        return described(program, words, None, env)
    if event == "os.system":
        return described(SHELL, [SHELL, "-c", arguments[0]])
    if event == "os.startfile/2":
        return described(SHELL, ["start", *filter(None, arguments[:3])], arguments[3])
    if event == "os.startfile":
        return described(SHELL, ["start", *filter(None, arguments)])
    if event == "ctypes.dlsym" and STARTS_IN_C.fullmatch(str(arguments[1])):
        return described(SHELL, [arguments[1]])
    return None


def paths_in(start: Start) -> list[str]:
    """What its arguments may name, also inside a line for a shell."""
    words = start.words[1:]
    for line in start.words[1:]:
        parts = re.findall(r"""'([^']+)'|"([^"]+)"|([^\s;&|<>=()]+)""", line)
        words += ["".join(part) for part in parts]
    return [path for path in (join(start.folder, word) for word in words) if kind_of(path)]


def fingerprint(start: Start, is_plain: bool) -> str:
    """The same text for two starts with the same words, folder, variables and scripts."""
    ours = ("PYTHON", "PYTEST", "LESSONKIT")
    variables = [f"{n}={v}" for n, v in sorted(start.env.items()) if not n.startswith(ours)]
    parts = [start.program, *start.words, start.folder, *variables]
    for path in [] if is_plain else [start.program, *paths_in(start)]:
        is_ours = path.startswith((RULES["folder"], dirname(FOLDER)))
        if is_ours and isfile(path) and not path.endswith(".py"):
            with suppress(OSError), real_open(path, "rb") as file:
                parts.append(file.read(1_000_000).decode("latin-1"))
    text = "\0".join(parts).replace(RULES["folder"], "<project>")
    text = CHANCE.sub("", text.replace(dirname(FOLDER), "<scratch>"))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def write_down(**fields: object) -> None:
    with real_open(join(FOLDER, "programs.log"), "ab", buffering=0) as log:
        log.write(json.dumps(fields).encode() + b"\n")


def check_program(event: str, arguments: tuple[Any, ...]) -> None:
    start = start_of(event, arguments)
    if not start:
        return
    keeps_the_guard = FOLDER in search_path(start.env) and not DROPS_THE_GUARD.search(str(start))
    if is_python(start.program) and keeps_the_guard:
        return
    if PYTHON_ONLY:
        raise PermissionError("Only Python may be started here, since a shell can't be guarded.")
    if real(start.program) in RULES["allowed"]:
        return
    is_plain = bool(PLAIN.fullmatch(basename(start.program).lower()))
    is_unseen = event == "ctypes.dlsym" or (event == "lessonkit.input" and not is_plain)
    mark, known = fingerprint(start, is_plain), RULES["known"]
    is_repeat = mark in (known or []) and keeps_the_guard and not is_unseen
    if known is None or is_repeat:
        write_down(started=mark, is_plain=is_plain)
    else:
        write_down(refused=str(start)[:200], program=start.program)
        raise PermissionError(f"lessonkit's guard lets no changed code start `{str(start)[:200]}`")
    for path in map(real, paths_in(start)):  # No program is handed a path that is out of reach.
        if access(path) == "hidden" and dirname(path) != path:
            refuse(path)


sys.addaudithook(check_program)
