"""What other languages keep in the home folder: their compilers and downloaded packages.

Confined code may read those of its project's language, as it may read its Python's environment.
It can't change them, and it doesn't see the logins that lie beside them.
"""

import os
import re
from pathlib import Path

from lessonkit.confine.options import Confinement
from lessonkit.confine.policy import is_too_wide
from lessonkit.project.settings_files import settings_text

JAVA = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
# The files that show the language, a folder in the home, the variable that moves it, and its parts.
FOLDERS = (
    (("Cargo.toml",), ".cargo", "CARGO_HOME", ("bin", "registry", "git", "config.toml")),
    (("Cargo.toml",), ".rustup", "RUSTUP_HOME", ("toolchains", "update-hashes", "settings.toml")),
    (("go.mod",), "go/pkg/mod", "GOMODCACHE", (".",)),
    (("package.json",), ".nvm", "NVM_DIR", ("versions",)),
    (("package.json",), ".bun", "BUN_INSTALL", ("bin",)),
    (("package.json",), ".cache/node/corepack", "COREPACK_HOME", (".",)),
    (("pom.xml",), ".m2", "MAVEN_USER_HOME", ("repository", "wrapper", "settings.xml")),
    (JAVA, ".sdkman", "SDKMAN_DIR", ("candidates",)),
)
OFFLINE = {"Cargo.toml": {"CARGO_NET_OFFLINE": "true"}, "go.mod": {"GOPROXY": "off"}}
MAY_HOLD_A_LOGIN = re.compile(r"(?i)token|pass|secret|key|auth|header|\[env|<properties|@")


def toolchains_for(project: Path, confinement: Confinement) -> tuple[list[Path], dict[str, str]]:
    """The paths to read, and the variables that lead to them from another home folder."""
    paths, variables = list[Path](), dict[str, str]()
    for signs, usual, variable, parts in FOLDERS:
        folder = Path(os.environ.get(variable) or Path.home() / usual).absolute()
        is_used = any((project / sign).is_file() for sign in signs)
        if is_used and folder.is_dir() and not is_too_wide(folder):
            variables[variable] = str(folder)
            found = (folder / part for part in parts)
            paths += [path for path in found if not MAY_HOLD_A_LOGIN.search(settings_text(path))]
    for sign, offline in OFFLINE.items():
        if (project / sign).is_file() and not confinement.allow_network:
            variables |= offline
    return paths, variables
