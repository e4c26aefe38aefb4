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

import hashlib
import json
import os
import platform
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


def stop(cause: str, cure: str) -> NoReturn:
    print(cause, cure, sep="\n", file=sys.stderr)
    sys.exit(2)


def succeeds(*command: str | Path) -> bool:
    """Run a set-up step. It prints to stderr, because stdout may be for `--json`."""
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0


def fingerprint() -> bytes:
    """Changes when the requirements do, or when the folder moves: .venv holds absolute paths."""
    files = [(ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")]
    return hashlib.sha256(b"\0".join([os.fsencode(ROOT), *files])).hexdigest().encode()


def venv_works() -> bool:
    """Not so when making it was interrupted, or when its Python has been removed."""
    probe: list[str | Path] = [
        PYTHON,
        "-c",
        "import pip, sys; sys.exit(sys.version_info < (3, 11))",
    ]
    return PYTHON.exists() and subprocess.run(probe, capture_output=True).returncode == 0


def make_venv() -> None:
    if not succeeds(sys.executable, "-m", "venv", "--clear", VENV):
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
    if not venv_works():
        make_venv()
    if not succeeds(PYTHON, "-m", "pip", "install", *options, "--editable", ROOT):
        stop(
            "The install failed; pip's reason is above.",
            "Check the network and the free disk space (2 GB), then run this again. If pip finds "
            "no matching version, delete .venv and use a 64-bit Python from 3.11 to 3.14.",
        )
    if options and not succeeds(PYTHON, "-m", "lessonkit.course.offline", OFFLINE):
        sys.exit(2)  # it has said why
    STAMP.write_bytes(fingerprint())


def set_up() -> None:
    try:
        if not (PYTHON.exists() and STAMP.exists() and STAMP.read_bytes() == fingerprint()):
            install()
    except KeyboardInterrupt:
        stop("\nThe install was interrupted.", "Run this again to finish it.")
    except OSError as error:
        stop(
            f"Could not set the course up: {error}",
            "Keep start.py in the course's folder, on a disk with room where you may write.",
        )


def hand_over(*command: str) -> NoReturn:
    """Become the command, so that it gets Ctrl-C and its exit status is ours."""
    os.environ["PATH"] = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", os.defpath)])
    if os.name == "nt":  # Windows has no real exec
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.run([PYTHON, *command]).returncode)
    os.execv(PYTHON, [str(PYTHON), *command])


def pytest_options(arguments: list[str]) -> list[str]:
    """The slow tests run with --all, and in files that are asked for by name."""
    named = any(Path(argument.partition("::")[0]).is_file() for argument in arguments)
    chosen = [] if named or "--all" in arguments else ["-m", "not slow"]
    rest = [argument for argument in arguments if argument != "--all"]
    return ["--nbval", "-n", "logical", "--maxprocesses", "8", *chosen, *rest]


def main(arguments: list[str]) -> NoReturn:
    set_up()
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        hand_over("-m", "pytest", *pytest_options(arguments[1:]))
    if not arguments:
        os.chdir(ROOT)  # so that `my-course` is the same folder wherever you start from
    # -P: a user's own `typer.py` or `json.py` in the working folder must not be imported.
    hand_over("-P", "-m", "lessonkit", *(arguments or ["lab"]))


if __name__ == "__main__":
    main(sys.argv[1:])
