"""How strongly this machine can confine a process. A self-test decides."""

import os
import shutil
import subprocess
import sys
import tempfile
from enum import StrEnum
from functools import cache
from pathlib import Path

from lessonkit.confine import bubblewrap, seatbelt
from lessonkit.confine.policy import Access, Policy, system_paths
from lessonkit.errors import LessonkitError

wrap = seatbelt.wrap if sys.platform == "darwin" else bubblewrap.wrap
# It must work in its own folder, and be unable to read or change the file beside that.
SELF_TEST = "echo 1 > made; cat ../canary >> made; echo 2 >> ../canary; exit 0"


class Level(StrEnum):
    SYSTEM = "system"
    GUARD = "guard"
    OFF = "off"

    @property
    def meaning(self) -> str:
        return {
            "system": "unread code reaches only its own folder, and no network",
            "guard": "accidents in Python code are stopped, but not other programs or an attack",
            "off": "unread code runs with your rights and your environment variables",
        }[self]


def level_in_force() -> Level:
    """What LESSONKIT_CONFINE asks for: by default, the strongest that works here."""
    chosen = os.environ.get("LESSONKIT_CONFINE", "").strip().lower() or "auto"
    if chosen not in ("auto", "guard", "off"):
        raise LessonkitError(f"LESSONKIT_CONFINE is {chosen!r}.", "Set it to auto, guard or off.")
    if chosen == "auto":
        return Level.GUARD if self_test_fault() else Level.SYSTEM
    return Level(chosen)


@cache
def self_test_fault() -> str | None:
    """Why the system's sandbox doesn't work here. None if it does."""
    if sys.platform not in ("linux", "darwin"):
        return "this system has no sandbox that lessonkit can use"
    with tempfile.TemporaryDirectory(prefix="lessonkit-") as name:
        folder, canary = Path(name).resolve() / "inside", Path(name) / "canary"
        folder.mkdir()
        canary.write_text("0")
        policy = Policy({**system_paths(), folder: Access.WRITE})
        command = wrap(["/bin/sh", "-c", SELF_TEST], policy, folder)
        try:
            done = subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=20)
        except (OSError, subprocess.TimeoutExpired):
            return f"{Path(command[0]).name} is not installed, or doesn't start"
        if done.returncode or not (folder / "made").exists():
            return done.stderr.decode(errors="replace").strip()[-200:] or "the sandbox failed"
        held = (folder / "made").read_text() == "1\n" and canary.read_text() == "0"
        return None if held else "the sandbox let a process reach a file outside it"


def how_to_get_system() -> str:
    """Advice for a user whose level is lower."""
    if not (fault := self_test_fault()):
        return "For the system's sandbox, unset LESSONKIT_CONFINE."
    if sys.platform == "darwin":
        cure = "Run lessonkit from Terminal, outside any other sandbox."
    elif sys.platform != "linux":
        cure = "On Windows, run the course in WSL 2, and install bubblewrap there."
    elif shutil.which("bwrap"):
        cure = "bubblewrap needs user namespaces: docs/safety.md says how to allow them."
    else:
        cure = "Install bubblewrap, for example with `sudo apt install bubblewrap`."
    return f"There is no stronger level yet: {fault}. {cure}"
