"""What keeps compiled code from running on a laptop, mostly on Windows, and what to do."""

import ctypes
import functools
import os
import subprocess
import sys
from pathlib import Path

NO_TELEMETRY = {"ORT_TELEMETRY_DISABLED": "1", "ORT_DISABLE_TELEMETRY": "1"}
TOO_NEW = sys.version_info >= (3, 15)  # for Foundry Local and ONNX Runtime: see requirements.txt
WINDOWS = sys.platform == "win32"


@functools.cache
def import_error(*modules: str) -> str | None:
    """Why these modules don't import, if they don't. It is tried apart, as it may be a crash."""
    command = [sys.executable, "-P", "-c", f"import {', '.join(modules)}"]
    done = subprocess.run(command, capture_output=True, env=os.environ | NO_TELEMETRY)
    said = done.stderr.decode(errors="replace").strip().splitlines()
    if done.returncode:
        return said[-1] if said else f"importing {', '.join(modules)} crashed Python"
    return None


def import_advice(error: str) -> str | None:
    if WINDOWS and any(word in error.lower() for word in ("dll", "winerror", "crashed")):
        return "Install the latest Visual C++ Redistributable from Microsoft, then try again."
    if "libgomp" in error:
        return "Install the OpenMP library: on Debian or Ubuntu, `sudo apt install libgomp1`."
    return None


def ascii_path(folder: Path) -> str:
    """A folder's path for Foundry, which on Windows may open only paths that are ASCII.

    Most disks give C:\\Users\\José a second name there, such as C:\\Users\\JOS~1.
    """
    if not WINDOWS or str(folder).isascii():
        return str(folder)
    there = next(part for part in (folder, *folder.parents) if part.exists())
    return str(Path(_short_name(str(there)), folder.relative_to(there)))


def accent_advice(folder: Path) -> str:
    """A sentence to add to the advice, if Foundry may be unable to open this folder."""
    if not WINDOWS or ascii_path(folder).isascii():
        return ""
    return r" Use a path with only English letters: set LESSONKIT_HOME to C:\lessonkit, say."


def _short_name(path: str) -> str:
    name = ctypes.create_unicode_buffer(32_768)
    if sys.platform == "win32":
        ctypes.windll.kernel32.GetShortPathNameW(path, name, len(name))
    return name.value or path
