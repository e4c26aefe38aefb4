"""A project's own code is tested, although its Python has another checkout installed."""

import os
import shutil
import subprocess
import venv
from pathlib import Path

import pytest

from lessonkit import Confinement, LessonkitError, Sandbox, fix
from lessonkit.jobs.chat.runners import Runners
from lessonkit.project.repository import git
from lessonkit.tools.commands import command_tool

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="It needs links.")]
RIGHT, WRONG = (
    "def is_adult(age):\n    return age >= 18\n",
    "def is_adult(age):\n    return age > 18\n",
)
CHECK = "from ages.rules import is_adult; assert is_adult(18) and not is_adult(17)"
TESTS = f"""import subprocess, sys
def test_here():
    {CHECK}
def test_child(tmp_path):
    subprocess.run([sys.executable, "-c", {CHECK!r}], check=True, cwd=tmp_path)
def test_child_with_no_variables(tmp_path):
    subprocess.run([sys.executable, "-c", {CHECK!r}], check=True, cwd=tmp_path, env={{}})
def test_isolated_child():
    subprocess.run([sys.executable, "-I", "-c", {CHECK!r}], check=True)
"""
HOOK = """import importlib.util, os, sys
TABLE = {{"ages": {!r}}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in TABLE and os.path.exists(file := TABLE[name] + "/__init__.py"):
            return importlib.util.spec_from_file_location(name, file)
sys.meta_path.append(Finder)
"""


def by_path(packages, source):
    (packages / "ages.pth").write_text(str(source))


def by_hook(packages, source):
    (packages / "ages_finder.py").write_text(HOOK.format(str(source / "ages")))
    (packages / "ages.pth").write_text("import ages_finder")


def by_link(packages, source):
    (packages / "ages").symlink_to(source / "ages")


def worktree_inside(main):
    git(main, "worktree", "add", "-q", "trees/side")
    return main / "trees/side"


def worktree_beside(main):
    git(main, "worktree", "add", "-q", "../side")
    return main.parent / "side"


def clone(main):
    subprocess.run(["git", "clone", "-q", ".", "../side"], cwd=main, check=True)
    return main.parent / "side"


def plain_copy(main):
    return shutil.copytree(main, main.parent / "side", ignore=shutil.ignore_patterns(".*"))


@pytest.fixture
def checkouts(project, monkeypatch):
    """Makes two checkouts. The first is installed and right, and the second has a bug."""

    def make(second=worktree_beside, install=by_path, source="lib"):
        files = {f"{source}/ages/__init__.py": "", f"{source}/ages/rules.py": RIGHT}
        ignored = ".venv/\ntrees/\n*.csv\n*.so\n_version.py\n"
        main = project(files | {"pkg/tests/test_ages.py": TESTS, ".gitignore": ignored})
        for command in ("init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm x"):
            git(main, *command.split())
        side = second(main)
        (side / source / "ages/rules.py").write_text(WRONG)
        venv.create(main / ".venv", symlinks=True)
        [packages] = main.glob(".venv/lib/*/site-packages")
        (packages / "pytest.pth").write_text(str(Path(pytest.__file__).parent.parent))
        install(packages, main / source)
        monkeypatch.setenv("VIRTUAL_ENV", str(main / ".venv"))
        return main, side

    return make


def runners(root, test_command=None):
    return Runners(Sandbox(root), None, Confinement(), test_command)


def command(root, line, confined=True):
    runner = runners(root).get(confined)
    return command_tool(lambda: runner).run({"command": line})


@pytest.mark.parametrize(
    ("second", "install", "source", "inside"),
    [
        (worktree_inside, by_path, "pkg/src", "."),
        (worktree_inside, by_hook, ".", "."),
        (worktree_beside, by_hook, "pkg/src", "pkg"),
        (worktree_beside, by_link, "lib", "."),
        (worktree_beside, by_path, "lib", "pkg"),
        (clone, by_path, ".", "."),
        (plain_copy, by_hook, "lib", "."),
        (plain_copy, by_path, "pkg/lib", "pkg"),
    ],
)
def test_a_chat_tests_its_own_code(checkouts, level, second, install, source, inside):
    _, side = checkouts(second, install, source)
    chat = runners(side / inside)
    for confined in (True, False):
        assert chat.run_tests(confined).summary.startswith("Tests: 4 failed.")
    (side / source / "ages/rules.py").write_text(RIGHT)
    assert chat.run_tests(True).summary == "Tests: 4 passed."


@pytest.mark.parametrize(
    ("second", "install", "inside"), [(worktree_inside, by_hook, "pkg"), (clone, by_path, ".")]
)
def test_fix_tests_its_own_code(checkouts, level, second, install, inside):
    _, side = checkouts(second, install, "pkg/lib")
    result = fix(side / inside, strategy="edits")
    assert result.fixed and len(result.mended) == 4


def test_the_main_checkout_when_a_worktree_in_it_is_installed(checkouts):
    main, side = checkouts(worktree_inside)
    by_path(next(main.glob(".venv/lib/*/site-packages")), side / "lib")
    assert runners(main).run_tests(True).summary == "Tests: 4 passed."


@pytest.mark.parametrize("confined", [True, False])
def test_a_command_tests_its_own_code_or_names_the_other(checkouts, confined):
    main, side = checkouts()
    assert "AssertionError" in runners(side, f"python -c '{CHECK}'").run_tests(confined).failures
    for python in ("PYTHONPATH=. python", "python -I"):
        text, ok = command(side, f"{python} -c '{CHECK}'", confined)
        assert not ok and f"imports from {main / 'lib'}" in text
    assert command(side, "PYTHONPATH=. python -c 'import json'", confined).ok


def test_no_pass_is_reported_when_a_test_imported_the_other(checkouts):
    main, side = checkouts()
    line = f"PYTHONPATH=. python -c '{CHECK}'"
    test = f"import os\ndef test_a(): assert not os.system({line!r})"
    (side / "pkg/tests/test_ages.py").write_text(test)
    summary = runners(side).run_tests(True).summary
    assert "passed" not in summary and str(main / "lib") in summary
    with pytest.raises(LessonkitError, match="another checkout"):
        fix(side, strategy="edits")


def test_what_only_the_other_checkout_has(checkouts, level):
    main, side = checkouts(source=".")
    for name in ("ages/_version.py", "ages/gone.py", "ages/fast.so", "gone.py"):
        (main / name).touch()
    (main / "customers.csv").write_text("plum")
    assert command(side, "python -c 'import ages._version'").ok
    for module in ("gone", "ages.gone"):
        assert "only in another checkout" in command(side, f"python -c 'import {module}'").text
    read = f"python -c 'print(open(\"{main}/customers.csv\").read())'"
    assert "Permission denied" in command(side, read).text
    (side / "pkg/tests/test_ages.py").write_text("import ages.fast")
    with pytest.raises(LessonkitError, match="built in another checkout"):
        fix(side, strategy="edits")


def test_an_installed_library_is_no_checkout(checkouts, tmp_path):
    checkouts(source=".")
    (other := tmp_path / "other").mkdir()
    (other / "test_ages.py").write_text(TESTS)
    assert runners(other).run_tests(True).summary == "Tests: 4 passed."
