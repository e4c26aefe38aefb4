"""The environment of a confined process: a short list of variables, and a home of its own."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from lessonkit.confine.options import Confinement
from lessonkit.project.repository import harmless_settings

KEPT = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|TZ|TERM|NO_COLOR|CI|USER|LOGNAME|USERNAME|SHELL|JAVA_HOME"
    r"|PYTHON(PATH|HASHSEED|UTF8|WARNINGS)|PYTEST_DISABLE_PLUGIN_AUTOLOAD"
    r"|(DY)?LD_LIBRARY_PATH|OPENBLAS_\w+|\w+_NUM_THREADS"
    # Windows programs don't start without these.
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|OS|PROGRAM(FILES.*|DATA)|\w*PROCESSOR\w+"
)
FOR_NETWORK = re.compile(r"(?i)(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE")


def kept_variables(confinement: Confinement) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if KEPT.fullmatch(name)
        or name in confinement.pass_env
        or (confinement.allow_network and FOR_NETWORK.fullmatch(name))
    }


def make_home(scratch: Path, confinement: Confinement) -> dict[str, str]:
    """Make a home and a temporary folder in `scratch`. Returns the variables that name them."""
    home, temporary, real = scratch / "home", scratch / "tmp", Path.home()
    for folder in (temporary, home / "AppData/Roaming", home / "AppData/Local"):
        folder.mkdir(parents=True)
    (home / ".gitconfig").write_bytes(_git_identity(real))
    if any(map(real.is_relative_to, confinement.allow)):
        home = real
    for path in (path for path in confinement.allow if real in path.parents and home != real):
        link(home / path.relative_to(real), path)  # So that `~/data` finds it.
    folders = {"HOME": home, "USERPROFILE": home, "TMPDIR": temporary}
    folders |= {"TEMP": temporary, "TMP": temporary}
    folders |= {"APPDATA": home / "AppData/Roaming", "LOCALAPPDATA": home / "AppData/Local"}
    return {name: str(folder) for name, folder in folders.items()}


def link(place: Path, target: Path) -> None:
    """Make `place` lead to `target`, unless something is there. Windows may refuse to."""
    with suppress(OSError):
        if place.resolve() == place:  # Otherwise it is below an earlier link.
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(target, target.is_dir())


@cache
def _git_identity(home: Path) -> bytes:
    """A test that makes a commit needs the user's name."""
    return harmless_settings(Path(home.anchor), "--global")
