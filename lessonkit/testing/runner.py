"""Run a project's tests with pytest, confined, and get a result for each one."""

import json
import os
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from lessonkit.confine import Confinement, Runner
from lessonkit.confine.launching import STARTUP
from lessonkit.confine.policy import Access
from lessonkit.confine.programs import read_programs
from lessonkit.errors import LessonkitError
from lessonkit.process import scratch_folder
from lessonkit.testing.results import Results, read_log

PLUGINS = Path(__file__).parent / "plugins"
TIMEOUT = 120.0
SETTINGS_FILES = (
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
Targets = str | Sequence[str] | None


class OtherCheckout(LessonkitError):
    """The tests ran code that is not the project's own, so their results say nothing."""


def run_pytest(
    folder: str | Path,
    target: Targets = None,
    *,
    python: str | Path = sys.executable,
    timeout: float = TIMEOUT,
    only: Sequence[str] | None = None,
    trace: tuple[int, float] | None = None,
    original: Path | None = None,
    skip: Sequence[str] = (),
    confinement: Confinement | None = None,
) -> Results:
    """Run the tests in `folder`, confined to it, and leave no cache there.

    `original` is the project that `folder` is a copy of. `pytest_with` explains the rest.
    """
    root = Path(folder).resolve()
    project, copy = (Path(original).resolve(), root) if original else (root, None)
    runner = Runner(project, python, confinement, copy)
    return pytest_with(runner, target, timeout=timeout, only=only, trace=trace, skip=skip)


def pytest_with(
    runner: Runner,
    target: Targets = None,
    *,
    timeout: float = TIMEOUT,
    only: Sequence[str] | None = None,
    trace: tuple[int, float] | None = None,
    skip: Sequence[str] = (),
    watch: bool = False,
    neighbours: bool = False,
    variables: Mapping[str, str] | None = None,
    bytecode: Path | None = None,
    known_programs: Collection[str] | None = None,
) -> Results:
    """Run the tests in the runner's folder. Credentials are masked in all that comes back.

    `only` picks tests by id, in that order, and `skip` leaves some out. `trace=(count, seconds)`
    records the lines that the first `count` tests run, and goes on for as long as `seconds` allows.
    `watch` records what each test looks for and can't get. `neighbours` repeats its calls.
    `bytecode` is a folder that keeps compiled modules from one run to the next.
    If `known_programs` are given, the guard lets no others start.
    """
    root, targets = runner.folder, [target] if isinstance(target, str) else target or []
    plugins = {"results": True, "trace": trace, "watch": watch, "neighbours": neighbours}
    command = [str(runner.python), "-m", "pytest"]
    command += [f"-plessonkit_{name}" for name, wanted in plugins.items() if wanted]
    # The log is opened first, so that a test can't put something else in its place.
    with scratch_folder() as scratch, (scratch / "log").open("w+b") as log:
        started = time.time()
        orders = {"log": log.name, "deadline": started + timeout}
        text = json.dumps(orders | {"only": only, "skip": skip, "trace": trace})
        (scratch / "orders").write_text(text, encoding="utf-8")
        command += _options(root, scratch) + [f"./{t}" if t[0] == "-" else t for t in targets if t]
        env, paths = {**_variables(root, scratch), **(variables or {})}, {PLUGINS: Access.READ}
        if bytecode:
            env |= {"PYTHONPYCACHEPREFIX": str(bytecode), "PYTHONDONTWRITEBYTECODE": ""}
            paths[bytecode] = Access.WRITE
        launched = runner.launch(command, scratch, env, paths, known_programs=known_programs)
        try:
            output, limit, _ = runner.run_launched(launched, timeout)
        except OSError as error:
            raise LessonkitError(
                f"Could not start {runner.python}: {error.strerror}.",
                "Name a Python that has pytest with --python.",
            ) from error
        results = read_log(log.read(), root, limit, time.time())
        results.programs = read_programs(scratch / STARTUP / "programs.log")
        if fault := runner.checkouts.fault(scratch / STARTUP):
            raise OtherCheckout(fault, "Make one there, or name one with --python.")
    results.output, results.seconds = output.decode(errors="replace"), time.time() - started
    results.mask(runner.masked)
    return results


def _options(root: Path, scratch: Path) -> list[str]:
    settings = [root / name for name in SETTINGS_FILES if (root / name).is_file()]
    # nbval comes with the course, and importing it takes eight times as long as pytest's start.
    wants_nbval = any(b"nbval" in path.read_bytes() for path in settings)
    return [
        *([] if wants_nbval else ["-pno:nbval"]),
        f"--rootdir={root}",
        f"--basetemp={scratch / 'pytest'}",
        f"--override-ini=cache_dir={scratch / 'cache'}",
        "--continue-on-collection-errors",
        "--capture=no",  # pytest would keep a flood of output on disk; we keep only its end.
        "--tb=line",
        "--color=no",
    ]


def _variables(root: Path, scratch: Path) -> dict[str, str]:
    src = root / "src"
    roots = [root, src] if src.is_dir() and not (src / "__init__.py").exists() else [root]
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return {
        "LESSONKIT_ORDERS": str(scratch / "orders"),
        "PYTHONPATH": os.pathsep.join(map(str, [PLUGINS, *roots, *inherited])),
        "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0"),  # the same test ids in every run
    }
