"""What one confined process may reach. Every level enforces this same table."""

import os
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import psutil

UNIX = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix /gnu /snap /dev /proc /sys"
UNIX += " /var/cache/fontconfig /var/lib/dpkg /run/current-system /run/systemd/resolve"
MACOS = "/System /Library /Applications /private/var/db /private/var/select"
WINDOWS = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMDATA")
# The system's own secrets, which root could read. On macOS, the last holds every home folder.
PRIVATE = "/etc/shadow /etc/gshadow /etc/ssh /etc/ssl/private /System/Volumes/Data"


class Access(StrEnum):
    HIDDEN = "hidden"
    READ = "read"
    WRITE = "write"


Paths = Mapping[Path, Access]  # Each covers all that is below it, and the longest path decides.


@dataclass(frozen=True)
class Policy:
    paths: Paths
    network: bool = False
    open_port: int | None = None  # One server on this machine that it may reach all the same.
    data: frozenset[Path] = frozenset()  # Hidden paths of which a copy or an archive must fail.
    unreadable: Path | None = None  # A file that can't be read, to show in their place.

    def access(self, path: Path) -> Access:
        real = Path(os.path.realpath(path))
        return next(
            (self.paths[p] for p in (real, *real.parents) if p in self.paths), Access.HIDDEN
        )

    def outermost_first(self) -> list[tuple[Path, Access]]:
        """The paths that exist, in an order in which a later one overrules an earlier one."""
        there = (rule for rule in self.paths.items() if os.path.lexists(rule[0]))
        return sorted(there, key=lambda rule: len(rule[0].parts))

    def closed_ports(self) -> list[int]:
        """Where loopback is shared, the ports of other programs. Any later one is its own."""
        return [] if self.network else sorted(listening_ports() - {self.open_port or 0})


def system_paths() -> Paths:
    """The programs and libraries that any process needs, and never the home folder."""
    if sys.platform == "win32":
        names = [os.environ[name] for name in WINDOWS if name in os.environ]
    else:
        names = UNIX.split() + (MACOS.split() if sys.platform == "darwin" else [])
    hidden = [Path.home(), *map(Path, PRIVATE.split())]
    return with_targets([*map(Path, names), Path("/etc/resolv.conf")], Access.READ) | {
        path.resolve(): Access.HIDDEN for path in hidden
    }


def with_targets(paths: list[Path], access: Access) -> dict[Path, Access]:
    """The paths, and where their links lead."""
    return {each: access for path in paths for each in (path, path.resolve())}


def is_too_wide(folder: Path) -> bool:
    """Whether it holds the user's whole home folder, or every program's temporary files."""
    wide = (Path.home(), Path(tempfile.gettempdir()))
    return any(each.resolve().is_relative_to(folder.resolve()) for each in wide)


def listening_ports() -> set[int]:
    """The TCP ports that this machine's programs listen on."""
    found: list[Any] = []
    try:
        found += psutil.net_connections("tcp")
    except psutil.AccessDenied:  # macOS tells a user only about their own programs.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += process.net_connections("tcp")
    return {each.laddr.port for each in found if each.status == psutil.CONN_LISTEN}
