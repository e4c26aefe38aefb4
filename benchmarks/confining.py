"""Whether real test suites notice confinement: each test's result, and the time, at each level.

    python benchmarks/confining.py [--rounds 5] [PACKAGE...]

Each package is fetched from PyPI, and installed as editable in a .venv of its own, beside what its
tests need. The levels take turns. At `off` its tests run with your rights, so those that are
marked as needing the network are left out.
"""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from lessonkit.confine import Confinement, Level
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import home
from lessonkit.testing.environment import find_environment
from lessonkit.testing.results import Results
from lessonkit.testing.runner import pytest_with

PACKAGES = {
    "click": ("8.1.8", ""),
    "toolz": ("1.0.0", ""),
    "humanize": ("4.12.3", "freezegun"),
    "jinja2": ("3.1.6", "trio"),
    "httpx": (
        "0.28.1",
        "trio trustme uvicorn==0.32.1 chardet==5.2.0 h2 socksio brotli zstandard click==8.1.8 rich",
    ),
}
OFFLINE = {"PYTEST_ADDOPTS": "-m 'not network'"}


def installed(name: str) -> Path:
    version, needs = PACKAGES[name]
    folder = home() / "confining" / name
    if not folder.exists():
        shutil.copytree(source_of(f"{name}=={version}"), folder)
        subprocess.run([sys.executable, "-m", "venv", ".venv"], cwd=folder, check=True)
        pip = [str(find_environment(folder).python), "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, "-e", ".", "pytest<9", *needs.split()], cwd=folder, check=True)
    return folder


def compare(name: str, rounds: int) -> None:
    project, results = installed(name), dict[Level, Results]()
    seconds: dict[Level, list[float]] = {level: [] for level in Level}
    for level in [*Level] * rounds:
        with Workspace(project, confinement=Confinement(level=level)) as copy:
            runner, started = copy.runner, time.monotonic()
            results[level] = pytest_with(runner, timeout=600, variables=OFFLINE)
            seconds[level].append(time.monotonic() - started)
    free = results[Level.OFF]
    print(f"{name}: {free.summary()}, in {median(seconds[Level.OFF]):.1f} s")
    for level in (Level.SYSTEM, Level.GUARD):
        tests = results[level].with_ids_of(free).tests
        statuses = [{(n, each.status) for n, each in run.items()} for run in (free.tests, tests)]
        differ = sorted({test for test, _ in statuses[0] ^ statuses[1]})
        ratio = median(seconds[level]) / median(seconds[Level.OFF])
        print(
            f"==> {level}: time x{ratio:.2f}, {len(differ)} tests differ", *differ[:9], flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="*", default=list(PACKAGES))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for name in options.packages:
        compare(name, options.rounds)


if __name__ == "__main__":
    main()
