"""The tests run in the project's real environment, whichever tool made it."""

import base64
import hashlib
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
    return "Poetry's environment"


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


def hashed(path):
    return base64.urlsafe_b64encode(hashlib.sha256(bytes(path)).digest()).decode()[:8]


@pytest.mark.skipif(sys.platform != "linux", reason="The folders and the hashes are Linux's.")
@pytest.mark.parametrize(
    ("tool", "place", "files"),
    [
        ("Poetry", "cache/pypoetry/virtualenvs/a-{0}-py3.12", {}),
        ("Poetry", "mine/a-{0}-py3.12", {"poetry.toml": 'virtualenvs.path = "../mine"'}),
        ("Pipenv", "data/virtualenvs/a-1", {}),
        ("Hatch", "data/hatch/env/virtual/a/{0}/hatch-test.py3.12", {}),
        ("PDM", "any", {".pdm-python": "../any/bin/python\r\n"}),
    ],
)
def test_an_environment_that_a_tool_keeps(project, tmp_path, monkeypatch, tool, place, files):
    for kind in ("cache", "data", "config"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(tmp_path / kind))
    root = project({"pyproject.toml": "", "inner/a.py": "", **files})
    kept = fake(tmp_path / place.format(hashed(root)))
    (kept / ".project").write_text(str(root))  # as Pipenv does
    fake(tmp_path / "cache/pypoetry/virtualenvs/a-ofAnothr-py3.12")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)  # It was activated only to start lessonkit.
    for folder in (root, root / "inner"):
        python, origin = find_environment(folder)
        assert (python.resolve(), origin) == (kept / "bin/python", f"{tool}'s environment")
    monkeypatch.setenv("VIRTUAL_ENV", str(fake(tmp_path / "chosen")))
    assert find_environment(root).origin == "the activated environment"


def test_poetry_env_use_decides_between_two(project, tmp_path, monkeypatch):
    name = f"a-{hashed(Path(os.path.normcase(root := project({}))))}"
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(tmp_path))
    for version in ("3.11", "3.12"):
        fake(tmp_path / f"{name}-py{version}")
    for version in ("3.11", "3.12"):
        (tmp_path / "envs.toml").write_text(f'["{name}"]\nminor = "{version}"')
        assert find_environment(root).python == tmp_path / f"{name}-py{version}/bin/python"


def test_an_activated_environment_with_only_django(project, tmp_path, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(folder := fake(tmp_path / "env", with_pytest=False)))
    (folder / "lib/python3/site-packages/django").mkdir()
    assert find_environment(project({"manage.py": "import django"})).python == folder / "bin/python"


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
