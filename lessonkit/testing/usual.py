"""The commands that usually run a project's tests, found from its files. Nothing is started."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonkit.errors import ToolError
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.settings_files import settings_text
from lessonkit.testing.runner import SETTINGS_FILES

PYTEST = "pytest"  # It stands for lessonkit's own run, which has a result for each test.
BUILDS = (  # the file that shows it, the language, the command, and the project's own starter
    ("go.mod", "Go", "go test ./...", ""),
    ("Cargo.toml", "Rust", "cargo test --no-fail-fast", ""),
    ("pom.xml", "Java", "mvn -B -q test", "mvnw"),
    ("build.gradle", "Java", "gradle test", "gradlew"),
    ("build.gradle.kts", "Java", "gradle test", "gradlew"),
    ("settings.gradle", "Java", "gradle test", "gradlew"),
    ("settings.gradle.kts", "Java", "gradle test", "gradlew"),
)
LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
NEVER_ENDS = re.compile(r"(?:(?<!-no)-| )watch(All)?(?![\w=-]| false)|\bnodemon\b|\bng test$")
SETS_UP = {"package.json", "manage.py", "Makefile", "mvnw", "gradlew", *(row[0] for row in BUILDS)}
COLLECTED = re.compile(r"(^|/)test_[^/]*\.py$|_test\.py$")  # by pytest, unless it is told otherwise


class Usual(NamedTuple):
    command: str
    languages: tuple[str, ...]
    sign: str  # the file that shows it


def usual_commands(sandbox: Sandbox, python: Path) -> list[Usual]:
    """The likeliest comes first. The list is empty for a project that has only pytest."""
    root, files = sandbox.root, list[str]()
    others, manage = [*_for_builds(root), *_for_node(root)], manage_py(root)
    if not (others or manage):
        return []
    with suppress(ToolError):
        files = sandbox.files()
    if manage and not _django_uses_pytest(root, manage, files):
        program = "python" if python.with_name(f"python{python.suffix}").exists() else python.name
        folder = f"cd {manage.parent.name} && " if manage.parent != root else ""
        return [Usual(f"{folder}{program} manage.py test", ("Python",), "manage.py"), *others]
    if manage or any(map(COLLECTED.search, files)):
        return [Usual(PYTEST, ("Python",), "its Python tests"), *others]
    return others


def manage_py(root: Path) -> Path | None:
    """Django's `manage.py`: at the top, or else the only one in a folder such as `src`."""
    inner = [
        file for file in root.glob("*/manage.py") if re.fullmatch(r"\w[\w.-]*", file.parts[-2])
    ]
    inner = [file for file in inner if not re.match("example|demo|sample|test", file.parts[-2])]
    for file in [root / "manage.py", *(inner if len(inner) == 1 else [])]:
        if "django" in settings_text(file).lower():
            return file
    return None


def sets_up_the_tests(path: str) -> bool:
    """Whether the file can decide what a test command runs."""
    return path.rpartition("/")[2] in SETS_UP


def _django_uses_pytest(root: Path, manage: Path, files: list[str]) -> bool:
    """Whether pytest is set up, and would find tests. It passes over Django's `tests.py`."""
    names = [folder / name for folder in {root, manage.parent} for name in SETTINGS_FILES]
    settings = "\n".join(map(settings_text, names))
    has_conftest = any(name.rpartition("/")[2] == "conftest.py" for name in files)
    is_set_up = has_conftest or re.search(r"(?m)^\[(tool[.:])?pytest", settings)
    return bool(is_set_up) and ("python_files" in settings or any(map(COLLECTED.search, files)))


def _for_builds(root: Path) -> Iterator[Usual]:
    for sign, language, command, starter in BUILDS:
        if (root / sign).is_file():
            if starter and os.access(root / starter, os.X_OK):
                command = f".{os.sep}{starter} {command.partition(' ')[2]}"
            yield Usual(command, (language,), sign)


def _for_node(root: Path) -> Iterator[Usual]:
    """Not the script that `npm init` writes, and none that waits for changes."""
    package, scripts = {}, {}
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        package = dict(json.loads(settings_text(root / "package.json")))
        scripts = dict(package["scripts"])
    named = str(package.get("packageManager")).partition("@")[0]
    locked = (tool for name, tool in LOCK_FILES.items() if (root / name).exists())
    tool = named if named in ("npm", *LOCK_FILES.values()) else next(locked, "npm")
    for name in ("test", "test:ci", "test:run", "test:unit"):
        script = str(scripts.get(name) or "").strip()
        if script and "no test specified" not in script and not NEVER_ENDS.search(script):
            # `bun test` would be Bun's own test runner, and not the script.
            verb = "test" if name == "test" and tool != "bun" else f"run {name}"
            yield Usual(f"{tool} {verb}", ("JavaScript", "TypeScript"), "package.json")
            return
