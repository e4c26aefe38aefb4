"""The guard: an audit hook that refuses what the policy doesn't allow.

Audit hooks are no sandbox. Compiled code and other programs pass them by, so this only stops
accidents. `programs` decides which other programs may start.
"""

from __future__ import annotations

import errno
import os
import re
import sys
from os import getcwd, lstat, readlink  # Tests may replace these, so take hold of them first.
from os.path import dirname, isabs, join, normcase, split
from stat import S_ISDIR
from typing import Any

from .orders import ORDERS

POLICY = ORDERS["guard"]
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each event: where its arguments have a path that it changes, and its `dir_fd` if any.
CHANGES = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
    "shutil.rmtree": [(0, 1)],
    "_winapi.CopyFile2": [(1, 3)],
}
# These follow a link at the path's end, and change what it leads to.
CHANGES_THROUGH_LINKS = ("os.chmod", "os.chown", "os.utime", "os.truncate")
NO_FILE = re.compile(
    r"$|(?i:nul)$|:memory:|\\\\\.\\pipe|/dev/(null|zero|full|tty|pt|shm|std|fd/|u?random)"
)
WATCHED = ("open", "os.", "socket.", "shutil.", "sqlite3.", "_winapi.")
LOOPBACK = ("", "localhost", "::1", "::", "0.0.0.0")


def real(path: str, follow: bool = True, depth: int = 0) -> str:
    """Like `os.path.realpath`, which a test's mocks could mislead. It may leave the last link."""
    folder, name = split(path := path if isabs(path) else join(getcwd(), path))
    if folder == path:
        return path
    folder = real(folder, True, depth)
    path = folder if name in ("", ".") else dirname(folder) if name == ".." else join(folder, name)
    try:
        target = readlink(path) if follow and depth < 40 else ""
    except (OSError, ValueError):
        return path
    return real(join(folder, target.replace("\\\\?\\", "")), True, depth + 1) if target else path


def access(path: str) -> str:
    path = normcase(path)
    while path not in POLICY["paths"] and dirname(path) != path:
        path = dirname(path)
    return str(POLICY["paths"].get(path, "hidden"))


def kind_of(path: str) -> str | None:
    try:
        return "folder" if S_ISDIR(lstat(path).st_mode) else "file"
    except (OSError, ValueError):
        return None


def check_path(given: Any, writes: bool, follow: bool = True, dir_fd: Any = None) -> None:
    if not isinstance(given, (str, bytes, os.PathLike)):
        return  # It is a file that is open already.
    name = os.fsdecode(given)
    if NO_FILE.match(name):
        return
    if not writes and ".." not in name and access(name) == "read":
        return  # An import, most often. Confined code can't have put a link there.
    if dir_fd not in (None, -1) and not isabs(name):
        name = f"/proc/self/fd/{dir_fd}/{name}"
        if not kind_of("/proc/self/fd"):
            return  # Only Linux can say which folder that is.
    path = real(name, follow)
    is_hidden_file = access(path) == "hidden" and kind_of(path) == "file"
    if is_hidden_file or (writes and access(path) != "write"):
        refuse(path)


def check_whole_folder(given: Any) -> None:
    """Moving or deleting a folder would take along what is hidden in it."""
    if isinstance(given, (str, bytes, os.PathLike)):
        start = normcase(real(os.fsdecode(given), follow=False)) + os.sep
        for path, rule in POLICY["paths"].items():
            if rule == "hidden" and path.startswith(start) and kind_of(path):
                refuse(path)


def refuse(path: str) -> None:
    sys.audit("lessonkit.refused", "path", path)
    raise PermissionError(errno.EACCES, "Permission denied by lessonkit's guard", path)


def check_address(host: Any, port: Any = None) -> None:
    host = os.fsdecode(host or "").lower()
    is_local = host in LOOPBACK or host.startswith(("127.", "::ffff:127.")) or host in own_names()
    if not POLICY["network"] and (not is_local or port in POLICY["closed_ports"]):
        sys.audit("lessonkit.refused", "address", f"{host}:{port or ''}")
        raise OSError(errno.ENETUNREACH, "Network is unreachable under lessonkit's guard")


def own_names() -> list[str]:
    return [sys.modules["_socket"].gethostname().lower()]


def guard(event: str, arguments: tuple[Any, ...]) -> None:
    if not event.startswith(WATCHED):  # Python has a great many other events.
        return
    if event == "open":
        check_path(arguments[0], writes=bool(arguments[2] & WRITING))
    elif event in CHANGES:
        for at, fd_at in CHANGES[event]:
            dir_fd = arguments[fd_at] if fd_at < len(arguments) else None
            if not (event == "os.mkdir" and kind_of(arguments[0])):  # That one fails by itself.
                check_path(arguments[at], True, False, dir_fd)
        if event in ("os.rename", "shutil.rmtree"):
            check_whole_folder(arguments[0])
    elif event in CHANGES_THROUGH_LINKS:
        check_path(arguments[0], writes=True)
    elif event == "sqlite3.connect":  # It may only read, as from a library's own database.
        name = re.sub(r"^file:(//)?|\?.*", "", os.fsdecode(arguments[0]))
        check_path(name, writes=access(real(name)) != "read")
    elif event in ("socket.connect", "socket.sendto", "socket.sendmsg") and arguments[1]:
        if isinstance(arguments[1], tuple):
            check_address(*arguments[1][:2])
        elif not POLICY["network"]:
            check_path(arguments[1], writes=True)
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        is_name = re.search(r"^[^:]*[A-Za-z][^:]*$", os.fsdecode(arguments[0] or ""))
        if is_name:  # A number needs no look-up.
            check_address(arguments[0])


sys.addaudithook(guard)
