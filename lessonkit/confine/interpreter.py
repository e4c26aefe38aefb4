"""The folders that a Python reads as it runs. They are often inside the home folder."""

import json
import os
import re
import site
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from lessonkit.confine.launching import enforced
from lessonkit.confine.levels import Level
from lessonkit.confine.options import Confinement
from lessonkit.confine.policy import Access, Policy, is_too_wide, system_paths
from lessonkit.confine.variables import kept_variables
from lessonkit.errors import LessonkitError
from lessonkit.process import run_limited, scratch_folder

QUESTION = (
    "import sys; del sys.path[0]; import json; "
    "print('\\n' + json.dumps([sys.executable, sys.prefix, sys.base_prefix, sys.path]))"
)

INSTALLED = ("site-packages", "dist-packages")
ABSOLUTE_PATH = re.compile(r"""(['"])((?:/|[A-Za-z]:).+?)\1""")  # in quotes


class Interpreter(NamedTuple):
    program: Path  # the real one, where a shim such as pyenv's was named
    installed: list[Path]  # its environment, and the Python that this was made from
    sources: list[Path]  # other folders that it imports from, as an editable install does


def interpreter(python: Path, folder: Path, level: Level) -> Interpreter:
    """Ask the Python itself. It may read anything as it answers, but can't write or send."""
    with scratch_folder() as scratch:
        env = kept_variables(Confinement(level=level)) | user_packages()
        env |= {"HOME": str(Path.home()), "TMPDIR": str(scratch), "PYTHONDONTWRITEBYTECODE": "1"}
        everything = {Path(each.anchor): Access.READ for each in (python, Path.home(), folder)}
        system = {path: access for path, access in system_paths().items() if access == Access.READ}
        policy = Policy(everything | system | {scratch: Access.WRITE})
        command, env = enforced([str(python), "-c", QUESTION], env, policy, level, folder, scratch)
        cure = "Make its environment again, or name another Python with --python."
        try:
            output = run_limited(command, folder, env, 60).output.decode(errors="replace")
        except OSError as error:
            raise LessonkitError(f"Could not start {python}: {error.strerror}.", cure) from error
    try:
        program, *prefixes, search = json.loads(output.strip().rpartition("\n")[2])
    except (ValueError, TypeError):
        raise LessonkitError(f"{python} doesn't run: {output.strip()[-300:]}", cure) from None
    imported = [Path(entry) for entry in search if Path(entry).is_absolute()]
    installed = [*map(Path, prefixes), *_folders_of_links(Path(program))]
    installed += [path for path in imported if path.name in INSTALLED]
    sources = [path for path in imported if not any(map(path.is_relative_to, installed))]
    for packages in imported:
        found = [*_editable_installs(packages), *_hooked(packages), *_linked(packages)]
        sources += [path for path in found if not any(map(path.is_relative_to, installed))]
    return Interpreter(Path(program), _narrow(installed), _narrow(sources))


@lru_cache(maxsize=8)
def own_interpreter(level: Level, *variables: str | None) -> Interpreter:
    """lessonkit's own, which doesn't change while it runs."""
    return interpreter(Path(sys.executable), Path(sys.prefix), level)


def user_packages() -> dict[str, str]:
    """With another home, a Python would not find what `pip install --user` put in this one."""
    return {"PYTHONUSERBASE": site.getuserbase()}


def _folders_of_links(program: Path) -> list[Path]:
    """An environment's `python` is a link, which may lead to another link."""
    folders = []
    while program.is_symlink():
        program = Path(os.path.normpath(program.parent / program.readlink()))
        folders.append(program if program.is_symlink() else program.parent)
    return folders


def _editable_installs(packages: Path) -> list[Path]:
    """Those that work by an import hook are not on `sys.path`."""
    folders = []
    for file in packages.glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError):
            match json.loads(file.read_bytes()):
                case {"dir_info": {"editable": True}, "url": str(url)}:
                    folders.append(Path(url2pathname(urlsplit(url).path)))
    return folders


def _hooked(packages: Path) -> list[Path]:
    """The paths in the modules that `.pth` files import. An import hook has its table there."""
    paths = []
    for file in packages.glob("*.pth"):
        for name in re.findall(r"import (\w+)", _text(file)):
            quoted = ABSOLUTE_PATH.findall(_text(packages / f"{name}.py"))
            for path in (text.replace("\\\\", "\\") for _, text in quoted):
                paths += [Path(path), Path(f"{path}.py")]
    return [path for path in paths if _is_code(path)]


def _linked(packages: Path) -> list[Path]:
    """Where the links among the installed packages lead."""
    if packages.name not in INSTALLED:
        return []
    targets = [entry.resolve() for entry in packages.glob("*") if entry.is_symlink()]
    return [path for path in targets if path.parent.name not in INSTALLED and _is_code(path)]


def _is_code(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.is_file() if path.suffix == ".py" else any(path.glob("*.py"))
    return False


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text("utf-8", errors="replace")
    return ""


def _narrow(folders: list[Path]) -> list[Path]:
    return [path for path in dict.fromkeys(folders) if path.exists() and not is_too_wide(path)]
