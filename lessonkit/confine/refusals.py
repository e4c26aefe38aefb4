"""Name the option that would have let a confined process reach what it wanted."""

import os
import re
import shutil
import socket
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from lessonkit.confine.levels import Level
from lessonkit.confine.options import allow_option
from lessonkit.confine.policy import Access, is_too_wide, listening_ports
from lessonkit.confine.runner import Runner
from lessonkit.project.walking import is_left_out

NETWORK = "--allow-network"
MISSING = re.compile(r"(?i)no such file|not found|can(not|'t) (find|open)|does not exist")
DENIED = re.compile(r"(?i)permission denied|read-only file system|not permitted|resource busy")
NO_NETWORK = re.compile(
    r"(?i)network is unreachable|name resolution|name or service not known|nodename nor servname"
    r"|could not (resolve|translate) host|\b(EAI_AGAIN|ENOTFOUND)\b"
)
NO_CONNECTION = re.compile(r"(?i)refused|(fail\w* to|can't|cannot|couldn't|could not) connect")
# The shell that reports an error, and a path whose end pytest has cut off.
NO_PATH = re.compile(r"^\S*/(ba|da|z)?sh: |'[^']*\.\.\.$")
# The home folder that `make_home` made, and what is in it.
IN_SCRATCH_HOME = re.compile(r"[\\/]lessonkit-\w+[\\/]home[\\/](.+)")


def options_for_errors(text: str, runner: Runner) -> Iterator[str]:
    """The options that the errors in a program's output call for."""
    ports = re.findall(r"(?:port\W*|[:,] ?)(\d{2,5})\b", text) if NO_CONNECTION.search(text) else []
    addresses = ["somewhere:"] if NO_NETWORK.search(text) else [f"localhost:{p}" for p in ports]
    yield from filter(None, (option_for_address(address, runner) for address in addresses[:20]))
    for line in [row for row in text.split("\n") if MISSING.search(row) or DENIED.search(row)][:20]:
        words = NO_PATH.sub("", line[:1000])
        for found in re.findall(r"""['"‘`]([^'"’`]+)['"’`]|([^\s:'"]+)""", words):
            name = "".join(found).replace("\\\\", "\\")
            if re.fullmatch(r"[\w-]+", name):  # It may be a program, and otherwise it's a word.
                is_program = re.search(rf"{name}: (command )?not found|directory: '{name}'", line)
                name = (is_program and shutil.which(name)) or ""
            if name and (option := option_for_path(name, runner, line)):
                yield option


def option_for_address(address: str, runner: Runner) -> str | None:
    """`address` is `host:port`. A port that no program outside listens on is the process's own."""
    host, _, port = address.rpartition(":")
    if runner.confinement.allow_network or runner.confinement.level == Level.OFF:
        return None
    if re.fullmatch(r"|localhost|127\..*|::1?|0\.0\.0\.0", host) or host == socket.gethostname():
        return NETWORK if port.isdecimal() and int(port) in listening_ports() else None
    return NETWORK


def option_for_path(name: str, runner: Runner, error: str = "") -> str | None:
    """`--allow`, with the user's own file that `name` stood for, if that was out of reach.

    `error` is the line that named it, if the process did not merely look for it.
    """
    denied = bool(DENIED.search(error))  # It may have wanted to write.
    wanted = Path(os.path.normpath(runner.folder / name))
    meant = _unconfined(wanted, runner)
    is_elsewhere = meant != wanted
    # A new file needs its folder. Where that folder is hidden, the error is that it's missing.
    if not os.path.lexists(meant) and (denied or (error and not is_elsewhere)):
        meant = meant.parent
    real = Path(os.path.realpath(meant))
    if not os.path.lexists(real) or runner.allows(real) or (is_too_wide(real) and not denied):
        return None
    if wanted.is_relative_to(runner.folder) and real.is_relative_to(runner.project):
        out_of_reach = _is_kept_back(wanted, real, runner, denied)
    else:
        enough = [Access.WRITE] if denied else [Access.READ, Access.WRITE]
        is_confined = runner.confinement.level != Level.OFF
        out_of_reach = is_elsewhere or (is_confined and runner.policy().access(real) not in enough)
    return allow_option(meant) if out_of_reach else None


def option_for_listing(folder: str, runner: Runner) -> str | None:
    """`--allow`, if this folder only seemed to be empty, because it is private."""
    path = Path(os.path.normpath(folder))
    name = path.relative_to(runner.folder).as_posix() if runner.folder in path.parents else ""
    is_private = name in runner.private.found
    return option_for_path(str(runner.project / name), runner) if is_private else None


def options_for_pattern(pattern: str, runner: Runner) -> Iterator[str]:
    """`--allow`, for the private data that a pattern such as `/a/*.csv` would have found."""
    wanted = os.path.normpath(pattern.replace(f"**{os.sep}", "*").replace("**/", "*"))
    names = (n for n in runner.private.found if fnmatch(str(runner.folder / n), wanted))
    if "**" not in pattern:  # To `fnmatch`, a star also fits a path with folders in it.
        names = (name for name in names if (runner.folder / name).match(wanted))
    yield from filter(None, (option_for_path(name, runner) for name in islice(names, 8)))


def _is_kept_back(wanted: Path, real: Path, runner: Runner, denied: bool) -> bool:
    """Whether a part of the project is secret or private, was not copied, or may only be read."""
    policy = runner.policy()
    if policy.access(real) == Access.HIDDEN:
        return True
    if is_left_out(runner.project, real) and not os.path.lexists(wanted):
        return True
    return denied and policy.access(wanted) == Access.READ


def _unconfined(path: Path, runner: Runner) -> Path:
    """What the same code would have looked for in the real project, with the real home folder."""
    if found := IN_SCRATCH_HOME.search(str(path)):
        return Path.home() / found[1]
    if os.path.lexists(path) or path.anchor != runner.folder.anchor:
        return path
    twin = Path(os.path.normpath(runner.project / os.path.relpath(path, runner.folder)))
    return twin if os.path.lexists(twin) else path
