"""Failures that no patch can fix. They are reported before the model is asked anything."""

import re
import sys
from difflib import SequenceMatcher
from pathlib import Path

from lessonkit.errors import LessonkitError
from lessonkit.testing.results import Outcome, Results

REQUIREMENTS = ("requirements*.txt", "requirements/*.txt", "pyproject.toml", "setup.*")
INSTALL = "Install it for {}, or name another Python with --python."
OTHER_RUNNER = (
    "`fix` needs pytest, and for Django also pytest-django. `lessonkit chat` runs other tests too: "
    "it finds the usual command, or takes --test-command."
)
BUILT_ELSEWHERE = re.compile(r"only in another checkout: (.*\.(so|pyd))\b")
NO_ASYNC = re.compile("async def functions are not natively supported|requested an async fixture")


def check_run(results: Results, python: Path) -> None:
    """Raise if pytest didn't get as far as a result for each test."""
    if not results.tests and "No module named pytest" in results.output:
        hint = f"{INSTALL.format(python)}\n{OTHER_RUNNER}"
        raise LessonkitError("The project's Python has no pytest.", hint)
    if results.ended == "time" and not results.hung_for:
        raise LessonkitError(
            f"The tests were still going after {results.seconds:.0f} s.",
            "Raise --test-timeout, or name fewer tests with --tests.",
        )
    if results.ended and not results.failed:
        raise LessonkitError(
            f"pytest could not run the tests:\n{results.output.strip()[-1000:]}",
            "Check --tests, the project's pytest settings, and the plugins that they need.\n"
            + OTHER_RUNNER,
        )
    if not results.failed and not results.passed:
        raise LessonkitError(
            f"pytest ran no tests in this project ({results.summary()}).",
            f"Write a test that shows the bug, or name one with --tests.\n{OTHER_RUNNER}",
        )


def check_failures(results: Results, root: Path, python: Path) -> None:
    """Raise if a test fails for want of a package or a plugin."""
    for name in results.failed:
        outcome = results.tests[name]
        if built := BUILT_ELSEWHERE.search(outcome.message):
            raise LessonkitError(
                f"{name} needs {built[1]}, which was built in another checkout.",
                "Build it in this one too, or give this one an environment of its own.",
            )
        if module := _missing_dependency(outcome, root):
            cause = f"{name} needs {module}, which is not installed."
            raise LessonkitError(cause, INSTALL.format(python))
        if "settings are not configured" in outcome.message:
            raise LessonkitError(
                f"{name} needs Django's settings, and pytest has not loaded them.",
                f"Install pytest-django for {python}, and set DJANGO_SETTINGS_MODULE in pytest.ini."
                "\nOr use `lessonkit chat`, which runs `manage.py test`.",
            )
        if NO_ASYNC.search(outcome.message):
            raise LessonkitError(
                f"{name} is async, and no pytest plugin runs it.",
                f"Install pytest-asyncio or anyio for {python}, and mark the test as it asks.",
            )
        if re.fullmatch(r"fixture '\w+' not found", outcome.message):
            raise LessonkitError(
                f"{name} can't run: {outcome.message}.",
                f"If a pytest plugin provides it, install that for {python}.",
            )


def _missing_dependency(outcome: Outcome, root: Path) -> str | None:
    """`import mth` is a bug, because it is nearly `math`. `import tomli` is not."""
    found = re.match(r"ModuleNotFoundError: No module named '(\w+)'", outcome.message)
    if not found:
        return None
    module = found[1]
    files = [file for pattern in REQUIREMENTS for file in root.glob(pattern) if file.is_file()]
    word = re.compile(rb"\b%s\b" % module.encode().replace(b"_", b"[-_]"), re.IGNORECASE)
    own = {part for file in root.rglob("*.py") for part in (file.stem, file.parent.name)}
    declared = module not in own and any(word.search(file.read_bytes()) for file in files)
    if declared or not any(
        _is_misspelling(module, name) for name in {*own, *sys.stdlib_module_names}
    ):
        return module
    # `typer` is nearly `types`, but code that goes on to say `typer.run` means it.
    importers = [root / path for path, _ in outcome.frames[-1:] if (root / path).is_file()]
    used = re.compile(rb"\b%s\.\w" % module.encode())
    meant = module not in own and any(used.search(file.read_bytes()) for file in importers)
    return module if meant else None


def _is_misspelling(typed: str, name: str) -> bool:
    """A letter too many, too few or wrong. `ujson` and `pathlib2` are packages, not mistakes."""
    if typed != name and name in typed.removesuffix("s") and typed != f"{name}s":
        return False
    alike = SequenceMatcher(None, typed, name).ratio() >= 0.75
    return alike and typed[:1] == name[:1] and abs(len(typed) - len(name)) <= 1
