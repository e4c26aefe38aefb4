"""Set the course up in `.venv`, then run it. Needs nothing but Python.

python start.py             open the course in JupyterLab
python start.py test        run every notebook and the quick tests; more arguments go to pytest
python start.py test --all  run the slow tests too
python start.py ARGS        run `lessonkit ARGS`, such as `setup` or `doctor`
"""

import sys

# Old Pythons must be able to parse this file. Python 2 can't, and shows the next line instead.
TOO_OLD = f"The course needs Python 3.11 or newer (try python3), not {sys.version.split()[0]}."
if sys.version_info < (3, 11):  # noqa: UP036
    print(TOO_OLD, "Get one from https://www.python.org/downloads/", sep="\n", file=sys.stderr)
    sys.exit(2)

import ast
import contextlib
import hashlib
import json
import os
import platform
import re
import signal
import subprocess
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
STAMP = VENV / "installed.txt"
OFFLINE = ROOT / "offline"  # made by `lessonkit bundle`

# Foundry Local and ONNX Runtime have wheels for these. requirements.txt has the same limit.
SUPPORTED = [(3, 14), (3, 13), (3, 12), (3, 11)]
NEWEST = max(SUPPORTED)
TOO_NEW = """
Foundry Local and ONNX Runtime don't support this Python yet, so two parts are missing:
  - Foundry Local's models. `setup` offers models for llama.cpp instead.
  - Search by meaning, and lesson 03, which teaches it.
To get them, install Python {}.{} beside this one, and run this again.
""".format(*NEWEST)


def stop(cause: str, advice: str) -> NoReturn:
    print(cause, advice, sep="\n", file=sys.stderr)
    sys.exit(2)


def succeeds(*command: str | Path) -> bool:
    """Run a set-up step. It prints to stderr, because stdout may be for `--json`."""
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0


def fingerprint() -> bytes:
    """Changes when the requirements do, or when the folder moves: .venv holds absolute paths."""
    files = [(ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")]
    return hashlib.sha256(b"\0".join([os.fsencode(ROOT), *files])).hexdigest().encode()


def supported_python() -> str | None:
    """The newest supported Python on this machine that can make a virtual environment."""
    for major, minor in SUPPORTED:
        for command in ([f"python{major}.{minor}"], ["py", f"-{major}.{minor}"]):
            asked = [*command, "-I", "-c", "import ensurepip, sys; print(ascii(sys.executable))"]
            with contextlib.suppress(OSError, subprocess.CalledProcessError):
                said = subprocess.check_output(asked, input="", stderr=subprocess.PIPE, text=True)
                return str(ast.literal_eval(said))
    return None


def venv_version() -> tuple[int, int]:
    """The version of the Python in .venv, or (0, 0) if that is missing or has been removed."""
    config = VENV / "pyvenv.cfg"
    text = config.read_text("utf-8") if PYTHON.exists() and config.exists() else ""
    found = re.search(r"(?m)^version\w* = (\d+)\.(\d+)", text)
    return (int(found[1]), int(found[2])) if found else (0, 0)


def venv_fits() -> bool:
    """A Python that is too new stays in .venv only until there is a supported one."""
    return min(SUPPORTED) <= venv_version() <= max(NEWEST, sys.version_info[:2])


def venv_has_pip() -> bool:
    """It has none when making it was interrupted."""
    return subprocess.run([PYTHON, "-P", "-c", "import pip"], capture_output=True).returncode == 0


def make_venv() -> None:
    if not succeeds(sys.executable, "-P", "-m", "venv", "--clear", VENV):
        stop(
            f"Could not make a virtual environment in {VENV}.",
            "On Debian or Ubuntu, run `sudo apt install python3-venv`. "
            "Otherwise check that the disk has room and that you may write to that folder.",
        )


def this_platform() -> str:
    major, minor, _ = platform.python_version_tuple()
    return f"{platform.system()} {platform.machine()}, Python {major}.{minor}"


def offline_options() -> list[str | Path]:
    """In a bundle, pip takes every package from its folder of wheels."""
    try:
        served = json.loads((OFFLINE / "bundle.json").read_bytes())["platforms"]
    except (OSError, ValueError, KeyError, TypeError):
        stop(f"The bundle in {OFFLINE} is incomplete.", "Copy the whole folder again.")
    if this_platform() not in served:
        stop(
            f"This bundle serves {'; '.join(served)}. This is {this_platform()}.",
            "Use that version of Python, or ask for a bundle made on a machine like this one. "
            "With a network, rename the folder `offline` and run this again.",
        )
    return ["--no-index", "--disable-pip-version-check", "--find-links", OFFLINE / "wheels"]


def install() -> None:
    options = offline_options() if OFFLINE.is_dir() else []
    print("Installing the course into .venv. The first time takes a few minutes.", file=sys.stderr)
    STAMP.unlink(missing_ok=True)
    if not (venv_fits() and venv_has_pip()):
        make_venv()
    if not succeeds(PYTHON, "-P", "-m", "pip", "install", *options, "--editable", ROOT):
        stop(
            "The install failed; pip's reason is above.",
            "Check the network and the free disk space (2 GB), then run this again. If pip finds "
            "no matching version, delete .venv and use a 64-bit Python from 3.11 to 3.14.",
        )
    if options and not succeeds(PYTHON, "-P", "-m", "lessonkit.course.offline", OFFLINE):
        sys.exit(2)  # it has said why
    # pip leaves an editable package uncompiled, and confined code can't save what it compiles.
    succeeds(PYTHON, "-P", "-m", "compileall", "-q", ROOT / "lessonkit")
    STAMP.write_bytes(fingerprint())
    if venv_version() > NEWEST:
        print(TOO_NEW, file=sys.stderr)


def set_up() -> None:
    try:
        if not (venv_fits() and STAMP.exists() and STAMP.read_bytes() == fingerprint()):
            install()
    except KeyboardInterrupt:
        stop("\nThe install was interrupted.", "Run this again to finish it.")
    except OSError as error:
        stop(
            f"Could not set the course up: {error}",
            "Keep start.py in the course's folder, on a disk with room where you may write.",
        )


def hand_over(python: str | Path, *command: str) -> NoReturn:
    """Become the command, so that it gets Ctrl-C and its exit status is ours."""
    if os.name == "nt":  # Windows has no real exec
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.run([python, *command]).returncode)
    os.execv(python, [str(python), *command])


def pytest_options(arguments: list[str]) -> list[str]:
    """The slow tests run with --all, and in files that are asked for by name."""
    paths = [Path(argument.partition("::")[0]) for argument in arguments]
    named = any(path.suffix in (".py", ".ipynb") for path in paths)
    rest = [argument for argument in arguments if argument != "--all"]
    cores = os.cpu_count() or 1
    if named or "--all" in arguments:
        return ["--nbval", "-n", str(min(cores, 8)), *rest]
    # Notebooks often wait for their kernels, so there is time for one more worker.
    return ["--nbval", "-n", str(min(cores + 1, 8)), "-m", "not slow", *rest]


def main(arguments: list[str]) -> NoReturn:
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"  # or Windows runs this folder's programs
    python = supported_python() if sys.version_info[:2] > NEWEST else None
    if python:
        hand_over(python, __file__, *arguments)
    set_up()
    os.environ["PATH"] = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", os.defpath)])
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        hand_over(PYTHON, "-m", "pytest", *pytest_options(arguments[1:]))
    if not arguments:
        os.chdir(ROOT)  # so that `my-course` is the same folder wherever you start from
    # -P: a user's own `typer.py` or `json.py` in the working folder must not be imported.
    hand_over(PYTHON, "-P", "-m", "lessonkit", *(arguments or ["lab"]))


if __name__ == "__main__":
    main(sys.argv[1:])
