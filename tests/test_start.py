"""start.py, in a real virtual environment whose pip and lessonkit are stand-ins that report."""

import ast
import json
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from lessonkit.course.offline import this_platform

START = Path(__file__).parent.parent / "start.py"
PIP = """
import os, signal, sys
print("pip", *sys.argv[1:])
if os.environ.get("PIP_DOES") == "interrupt":
    os.kill(os.getppid(), signal.SIGINT)
sys.exit("PIP_DOES" in os.environ)
"""
REPORT = """
import json, os, sys
print(json.dumps([__package__, os.getcwd(), *sys.argv[1:]]))
sys.exit(7)
"""


@pytest.fixture
def course(project):
    root = project({"start.py": START.read_bytes(), "requirements.txt": "", "pyproject.toml": ""})
    venv.create(root / ".venv", symlinks=os.name != "nt")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": root / ".venv"}))
    stand_ins = {
        "pip/__main__.py": PIP,
        "pytest/__main__.py": REPORT,
        "lessonkit/__main__.py": REPORT,
        "lessonkit/course/offline.py": "import sys; print('adopted', file=sys.stderr)",
    }
    for name, code in stand_ins.items():
        (packages / name).parent.mkdir(parents=True, exist_ok=True)
        (packages / name).write_text(code, encoding="utf-8")
    return root.resolve()


def start(course, *arguments, **env):
    command = [sys.executable, "-I", "-S", course / "start.py", *arguments]  # standard library only
    options = {"cwd": course.parent, "env": os.environ | env}
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_it_installs_once_and_again_when_something_changes(course):
    first = start(course)
    assert f"pip install --editable {course}" in first.stderr
    assert json.loads(first.stdout) == ["lessonkit", str(course), "lab"]
    assert start(course).stderr == ""
    (course / "requirements.txt").write_text("more")
    assert "pip install" in start(course).stderr
    assert "pip install" in start(course.rename(course.with_name("moved"))).stderr


def test_arguments_the_working_folder_and_the_exit_status_pass_through(course):
    (course.parent / "lessonkit.py").write_text("raise SystemExit('a file of the user')")
    asked = start(course, "ask", 'two "words"')
    assert json.loads(asked.stdout) == ["lessonkit", str(course.parent), "ask", 'two "words"']
    assert asked.returncode == 7


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        (["-x"], ["-m", "not slow", "-x"]),
        (["--all", "-x"], ["-x"]),
        (["start.py::test_it"], ["start.py::test_it"]),
        (["-c", "pyproject.toml"], ["-m", "not slow", "-c", "pyproject.toml"]),
    ],
)
def test_slow_tests_run_when_they_are_asked_for(course, given, passed_on):
    workers = os.cpu_count() + 1 if "not slow" in passed_on else os.cpu_count()
    always = ["pytest", str(course), "--nbval", "-n", str(min(workers, 8))]
    assert json.loads(start(course, "test", *given).stdout) == always + passed_on


@pytest.mark.parametrize("trouble, cause", [("fail", "failed"), ("interrupt", "was interrupted")])
def test_an_unfinished_install_gets_a_cure_and_another_try(course, trouble, cause):
    if trouble == "interrupt" and os.name == "nt":
        pytest.skip("Windows can't send Ctrl-C to one process.")
    stopped = start(course, PIP_DOES=trouble)
    assert (stopped.returncode, stopped.stdout) == (2, "")
    assert f"The install {cause}" in stopped.stderr and "Traceback" not in stopped.stderr
    assert "pip install" in start(course).stderr


def test_with_no_venv_module_it_names_the_package(course, monkeypatch, capsys):
    shutil.rmtree(course / ".venv")
    monkeypatch.setattr(subprocess, "run", lambda c, **_: subprocess.CompletedProcess(c, 1))
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(str(course / "start.py"), run_name="__main__")
    assert "apt install python3-venv" in capsys.readouterr().err


def test_an_old_python_can_parse_it_and_is_told(monkeypatch, capsys):
    ast.parse(START.read_bytes(), feature_version=(3, 6))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="2"):
        patch.setattr(sys, "version_info", (3, 10, 13))
        runpy.run_path(str(START))
    assert "needs Python 3.11 or newer" in capsys.readouterr().err


@pytest.fixture
def too_new(course):
    """The course as it is when no wheels exist for the Python that runs this test."""
    code = (course / "start.py").read_text("utf-8")
    code = code.replace("NEWEST = max(SUPPORTED)", "NEWEST = (3, 10)")
    (course / "start.py").write_text(code, "utf-8")
    return course


def test_a_python_that_is_too_new_installs_what_works_and_says_what_is_missing(too_new):
    started = start(too_new, PATH="")
    assert "pip install" in started.stderr and "two parts are missing" in started.stderr
    assert json.loads(started.stdout) == ["lessonkit", str(too_new), "lab"]
    assert start(too_new, PATH="").stderr == ""


@pytest.mark.skipif(os.name == "nt", reason="The other Pythons are shell scripts.")
def test_a_python_that_is_too_new_hands_over_to_a_supported_one_that_works(too_new, tmp_path):
    scripts = {
        "python3.14": "exit 127",  # as pyenv's does, for a version that is not chosen
        "python3.12": f"echo \"'{tmp_path}/chosen'\"",
        "chosen": 'echo "$@"',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    started = start(too_new, "doctor", PATH=str(tmp_path))
    assert (started.stdout, started.stderr) == (f"{too_new / 'start.py'} doctor\n", "")


def test_a_venv_that_lacks_parts_is_made_again_by_a_supported_python(course):
    start(course)
    venv_fits = runpy.run_path(str(course / "start.py"))["venv_fits"]
    assert venv_fits()
    (course / ".venv/pyvenv.cfg").write_text("version = 3.99.0")
    assert not venv_fits()


def test_a_bundle_installs_from_its_wheels_on_the_platforms_that_it_serves(course):
    (course / "offline").mkdir()
    assert "Copy the whole folder again" in start(course).stderr
    manifest = course / "offline" / "bundle.json"
    manifest.write_text(json.dumps({"version": 1, "platforms": ["Plan9 mips, Python 3.11"]}))
    assert f"serves Plan9 mips, Python 3.11. This is {this_platform()}" in start(course).stderr
    manifest.write_text(json.dumps({"version": 1, "platforms": [this_platform()]}))
    said = start(course).stderr
    assert "--no-index" in said and str(course / "offline" / "wheels") in said and "adopted" in said


@pytest.mark.skipif(os.name == "nt", reason="The container runs Linux.")
def test_the_dev_container_s_script_makes_the_lesson_that_it_opens(project):
    folder = START.with_name(".devcontainer")
    settings = json.loads((folder / "devcontainer.json").read_bytes())
    assert settings["onCreateCommand"]["course"].endswith("bash .devcontainer/set-up.sh")
    root = project(
        {
            ".devcontainer/set-up.sh": (folder / "set-up.sh").read_bytes(),
            "start.py": "",
            ".venv/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"',
        }
    )
    (root / ".venv/bin/python").chmod(0o755)
    subprocess.run(["bash", root / ".devcontainer/set-up.sh"], check=True)
    [lesson] = settings["customizations"]["codespaces"]["openFiles"]
    assert json.loads((root / lesson).read_bytes())["cells"]
