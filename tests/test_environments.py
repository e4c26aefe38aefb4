"""The tests run in the project's real environment, whichever tool made it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lessonkit import LessonkitError, fix
from lessonkit.confine.levels import self_test_fault
from lessonkit.project.repository import git
from lessonkit.testing.environment import find_environment

BIN = "Scripts" if os.name == "nt" else "bin"
BUGGY = "def is_adult(age):\n    return age > 18\n"
PYPROJECT = """
[project]
name = "ages"
version = "1"
requires-python = ">=3.9"
dependencies = ["pytest"]
[build-system]
requires = ["{}"]
build-backend = "{}"
"""
TEST = """
import importlib.metadata, importlib.util, ages
def test_it():
    assert importlib.metadata.version("ages") == "1" and not importlib.util.find_spec("chromadb")
    assert ages.is_adult(18) and not ages.is_adult(17)
"""


@pytest.fixture(autouse=True)
def nothing_activated(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        (pytest.fail if os.environ.get("LESSONKIT_REQUIRE_ALL") else pytest.skip)(done.stderr)
    return done.stdout.strip()


def by_venv(app, program, monkeypatch):
    run(app, program, "-m", "venv", ".venv")
    run(app, app / ".venv" / BIN / "python", "-m", "pip", "install", "--editable", ".")
    return "the project's environment"


def by_uv(app, program, monkeypatch):
    (app.parent / "pyproject.toml").write_text('[tool.uv.workspace]\nmembers = ["app"]\n')
    run(app, program, "sync", "--python", sys.executable)
    return "the workspace above"


def by_poetry(app, program, monkeypatch):
    (app / "pyproject.toml").write_text(PYPROJECT.format("poetry-core", "poetry.core.masonry.api"))
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(app.parent / "poetry's"))
    monkeypatch.setenv("POETRY_KEYRING_ENABLED", "false")
    run(app, program, "install")
    monkeypatch.setenv("VIRTUAL_ENV", run(app, program, "env", "info", "--path"))
    return "the activated environment"


def by_conda(app, program, monkeypatch):
    prefix = app.parent.parent / "conda"
    run(app, program, "create", "-qyp", prefix, "-c", "conda-forge", "python=3.9", "pytest", "pip")
    run(
        app, prefix / ("python.exe" if os.name == "nt" else "bin/python"), "-mpip", "install", "-e."
    )
    monkeypatch.setenv("CONDA_PREFIX", str(prefix))
    return "the activated environment"


@pytest.mark.parametrize(
    ("make", "program"),
    [(by_venv, sys.executable), (by_uv, "uv"), (by_poetry, "poetry"), (by_conda, "micromamba")],
    ids=["venv", "uv", "poetry", "conda"],
)
def test_a_package_is_fixed_in_its_own_environment(project, cli, monkeypatch, needs, make, program):
    files = {"app/ages/__init__.py": BUGGY, "app/tests/test_ages.py": TEST}
    files["app/pyproject.toml"] = PYPROJECT.format("setuptools", "setuptools.build_meta")
    app = project(files) / "app"
    origin = make(app, needs(shutil.which(program), f"Install {program}."), monkeypatch)
    for setting in ["guard"] if self_test_fault() else ["guard", "auto"]:
        monkeypatch.setenv("LESSONKIT_CONFINE", setting)
        (app / "ages/__init__.py").write_text(BUGGY)
        printed = cli("fix", "--project", app, "--strategy", "edits", "--apply")
        assert printed.status == 0 and origin in printed.err, printed.err
        assert (app / "ages/__init__.py").read_text() == BUGGY.replace(">", ">=")


def fake(folder, with_pytest=True, mark="pyvenv.cfg"):
    (folder / "bin").mkdir(parents=True)
    (folder / "lib/python3/site-packages" / ("pytest" if with_pytest else "pip")).mkdir(
        parents=True
    )
    (folder / mark).touch()
    (folder / "bin/python").touch()
    return folder


def test_the_order_in_which_they_are_taken(tmp_path, monkeypatch):
    (app := tmp_path / "top/packages/app").mkdir(parents=True)
    fake(tmp_path / ".venv")  # It is in no repository or workspace of this project's.
    git(tmp_path / "top", "init", "-q")
    monkeypatch.setenv("CONDA_PREFIX", str(fake(tmp_path / "base", False, "conda-meta")))
    assert find_environment(app).python == Path(sys.executable)
    for folder, variable, mark in [
        (tmp_path / "conda", "CONDA_PREFIX", "conda-meta"),
        (tmp_path / "active", "VIRTUAL_ENV", "pyvenv.cfg"),
        (tmp_path / "top/.venv", None, "pyvenv.cfg"),
        (app / "env", None, "conda-meta"),
        (app / ".venv", None, "pyvenv.cfg"),
    ]:
        fake(folder, mark=mark)
        if variable:
            monkeypatch.setenv(variable, str(folder))
        assert find_environment(app).python == folder / "bin/python"
    assert find_environment(app, tmp_path / "base").python == tmp_path / "base/bin/python"
    with pytest.raises(LessonkitError, match="no Python at"):
        find_environment(app, app / "nowhere")


@pytest.mark.skipif(os.name == "nt", reason="The links need special rights.")
def test_an_activated_environment_behind_links_that_shares_its_pytest(
    project, tmp_path, monkeypatch, level
):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    run(tmp_path, tmp_path / "bin/python3", "-m", "venv", "--without-pip", "env")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    root = project({"test_a.py": "import sys\ndef test_a(): assert sys.prefix.endswith('/env')"})
    assert "has no pytest" in find_environment(root).origin
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "more.pth").write_text(str(Path(pytest.__file__).parent.parent))
    assert fix(root).stop == "already_green"


def test_a_python_that_does_not_run_is_named(project, level):
    fake((root := project({"test_a.py": ""})) / ".venv")
    with pytest.raises(LessonkitError, match="Make its environment again"):
        fix(root)


@pytest.mark.skipif(os.name == "nt", reason="The shim is a shell script.")
def test_a_shim_such_as_pyenvs(project, tmp_path, level):
    (shim := tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    shim.chmod(0o755)
    assert fix(project({"test_a.py": "def test_a(): pass"}), python=shim).stop == "already_green"
