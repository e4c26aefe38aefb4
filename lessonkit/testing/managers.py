"""The environments that Poetry, Pipenv, PDM and Hatch keep outside a project.

These tools are never started, since some load plugins or code from the project.
Poetry and Hatch name an environment after a hash of the project's path. The others write it down.
"""

import base64
import hashlib
import os
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_config_path, user_data_path

from lessonkit.project.settings_files import settings_text
from lessonkit.project.walking import is_environment


def managed_environments(project: Path) -> Iterator[tuple[Path, str]]:
    """Each such environment of the project, and the tool that made it."""
    finders = {"Poetry": _poetry, "Pipenv": _pipenv, "PDM": _pdm, "Hatch": _hatch}
    for tool, find in finders.items():
        yield from ((folder, tool) for folder in find(project) if is_environment(folder))


def _poetry(project: Path) -> list[Path]:
    home = user_config_path("pypoetry", False, roaming=True)
    files = [project / "poetry.toml", Path(os.getenv("POETRY_CONFIG_DIR") or home, "config.toml")]

    def setting(*keys: str) -> str:
        variable = "_".join(["POETRY", *keys]).upper().replace("-", "_")
        values = [os.getenv(variable), *(_in_toml(file, *keys) for file in files)]
        return next(filter(None, values), "")

    cache = setting("cache-dir") or str(user_cache_path("pypoetry", False))
    named = setting("virtualenvs", "path") or "{cache-dir}/virtualenvs"
    store = project / os.path.expanduser(named.replace("{cache-dir}", cache))  # noqa: PTH111

    def is_in_use(folder: Path) -> bool:
        """Whether `poetry env use` chose it."""
        name, _, version = folder.name.rpartition("-py")
        return _in_toml(store / "envs.toml", name, "minor") == version

    found = store.glob(f"*-{_hash(os.path.normcase(project))}-py*")
    return sorted(found, key=lambda each: (is_in_use(each), each.lstat().st_mtime), reverse=True)


def _pipenv(project: Path) -> list[Path]:
    data = os.getenv("XDG_DATA_HOME") or "~/.local/share"
    usual = "~/.virtualenvs" if os.name == "nt" else f"{data}/virtualenvs"
    store = Path(os.getenv("WORKON_HOME") or usual).expanduser()
    marks = sorted(store.glob("*/.project"))
    return [mark.parent for mark in marks if Path(settings_text(mark).strip()) == project]


def _pdm(project: Path) -> list[Path]:
    python = settings_text(project / ".pdm-python").strip()
    return [(project / python).parent.parent] if python else []


def _hatch(project: Path) -> list[Path]:
    data = Path(os.getenv("HATCH_DATA_DIR") or user_data_path("hatch", False))
    path = str(project).casefold() if sys.platform in ("win32", "darwin") else str(project)
    found = data.glob(f"env/virtual/*/{_hash(path)}/*")
    # Its environments for docs, linters and builds may lack what the project imports.
    return sorted(each for each in found if "test" in each.name or each.name == each.parts[-3])


def _hash(path: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def _in_toml(file: Path, *keys: str) -> str:
    """The text under these keys, or nothing."""
    with suppress(ValueError, KeyError, TypeError):
        value: Any = tomllib.loads(settings_text(file))
        for key in keys:
            value = value[key]
        return str(value)
    return ""
