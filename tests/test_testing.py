import os
import venv
from pathlib import Path

import psutil
import pytest

from lessonkit import LessonkitError, run_pytest
from lessonkit.actions.locate.from_tests import diagnose
from lessonkit.patching.patch import Patch
from lessonkit.patching.referee import Referee
from lessonkit.patching.workspace import Workspace
from lessonkit.process import OUTPUT_LIMIT

KINDS = """
import unittest, pytest

@pytest.fixture
def bad_teardown():
    yield
    raise OSError("teardown")

def test_fails(): assert 1 == 2
def test_passes(capsys):
    print("3 failed")
    assert capsys.readouterr().out
def test_teardown(bad_teardown): pass
def test_skips(): pytest.skip()
@pytest.mark.xfail
def test_xfails(): assert False
class Old(unittest.TestCase):
    def test_subtest(self):
        for n in (1, 0):
            with self.subTest(n=n):
                self.assertEqual(n, 0)
def test_exits(): __import__("os")._exit(0)
def test_never_runs(): pass
"""


def test_each_test_has_its_own_result(project):
    files = {"test_a.py": "import a(", "test_b.py": KINDS, "pytest.ini": "[pytest]\naddopts = -x"}
    root = project(files)
    results = run_pytest(root)
    assert {name.split("::")[-1]: outcome.status for name, outcome in results.tests.items()} == {
        "test_a.py": "failed",
        "test_fails": "failed",
        "test_passes": "passed",
        "test_teardown": "failed",
        "test_skips": "skipped",
        "test_xfails": "skipped",
        "test_subtest": "failed",
        "test_exits": "failed",
        "test_never_runs": "not run",
    }
    assert results.ended == "early"
    assert results.tests["test_b.py::test_fails"].frames == [("test_b.py", 9)]
    assert sorted(file.name for file in root.iterdir()) == sorted(files)


@pytest.mark.slow
def test_a_flood_ends_with_its_children(project, level, tmp_path):
    test = (
        "import subprocess, sys\ndef test_flood():\n"
        f"    command = [sys.executable, '-c', 'import time; time.sleep(60)', {str(tmp_path)!r}]\n"
        "    subprocess.Popen(command, start_new_session=True)\n"
        "    while True: print('x' * 99_999); __import__('time').sleep(0.005)\n"
    )
    root = project({"test_a.py": test})
    for timeout in (2, 15):  # A busy machine may need the first just to start pytest.
        results = run_pytest(root, timeout=timeout)
        if len(results.output) == OUTPUT_LIMIT:
            break
    assert (results.ended, len(results.output)) == ("time", OUTPUT_LIMIT)
    assert results.failed == ["test_a.py::test_flood"]
    left = [
        p for p in psutil.process_iter(["cmdline"]) if str(tmp_path) in (p.info["cmdline"] or [])
    ]
    assert not [p for p in psutil.wait_procs(left, 5)[1] if p.status() != psutil.STATUS_ZOMBIE]


def make_venv(root):
    venv.create(root / ".venv", symlinks=os.name != "nt")
    return next((root / ".venv").rglob("site-packages"))


HOOK = """
import sys, importlib.util
class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == "hooked":
            return importlib.util.spec_from_file_location(name, {!r})
sys.meta_path.append(Finder())
"""


@pytest.mark.slow
def test_editable_installs_are_tested_as_the_copy_in_their_own_venv(project, level):
    test = (
        "import sys, subprocess, in_src, on_path, hooked\n"
        "def test_all():\n    assert '.venv' in sys.prefix\n"
        "    assert in_src.X == on_path.X == hooked.X == 2\n"
        "    subprocess.run([sys.executable, '-c', 'import on_path as m; 1/(m.X-1)'], check=True)"
    )
    sources = ["src/in_src.py", "lib/on_path.py", "odd/name.py"]
    root = project({"tests/test_all.py": test} | dict.fromkeys(sources, "X = 1\n"))
    packages = make_venv(root)
    (packages / "hook.py").write_text(HOOK.format(str(root / "odd/name.py")))
    lines = [str(Path(pytest.__file__).parent.parent), str(root / "lib"), "import hook"]
    (packages / "editable.pth").write_text("\n".join(lines))
    before = set(root.rglob("*"))
    with Workspace(root) as space:
        referee = Referee(space)
        space.put(dict.fromkeys(sources, b"X = 2\n"))
        assert referee.judge(space.patch).fixed
        assert "not part of the project" in referee.objection(
            Patch({".venv/lib/new.py": (None, b"")})
        )
        assert not (space.root / ".venv").exists()
    assert set(root.rglob("*")) == before


def test_a_python_without_pytest(project):
    root = project({"test_a.py": "def test_a(): assert 0"})
    make_venv(root)
    with Workspace(root) as space, pytest.raises(LessonkitError, match="has no pytest"):
        Referee(space)


@pytest.mark.parametrize(
    "option", ["--sw", "--sw-skip", "--maxfail=1", "--lf --lfnf=none", "--pdb", "--trace"]
)
@pytest.mark.slow
def test_the_projects_options_do_not_end_a_run_early(project, option):
    tests = "def test_a(): assert 0\ndef test_b(): assert 0\ndef test_c(): pass"
    results = run_pytest(project({"test_a.py": tests, "tox.ini": f"[pytest]\naddopts = {option}"}))
    assert results.summary() == "2 failed, 1 passed"


@pytest.mark.slow
def test_a_failure_is_explained_from_the_lines_that_its_test_ran(project):
    code = "def half(n):\n    return n // 0\n\ndef other():\n    return 1\n"
    tests = "import m\ndef test_half_more(): assert m.other() == 2\n"
    tests += "def test_half():\n    assert m.half(\n        4\n    )\n    assert 'later'\n"
    root = project({"m.py": code, "test_m.py": tests})
    for named in ("test_half", "test_m.py::test_half"):
        found = diagnose(root, test=named)
        assert found.failure.startswith(
            "test_m.py::test_half fails:\n```python\ndef test_half():\n    assert m.half(\n"
            "        4\n    )\n```\nIt stops at m.py:2: `return n // 0`\nZeroDivisionError"
        )
        assert [(s.piece.name, list(s.lines)) for s in found.suspects] == [("half", [2])]
    for named in ("test_none", "test_hal", "test_m.py::test_hal"):
        assert diagnose(root, test=named) == ("Tests: 2 failed.", "", [])
    (root / "m.py").write_text("nothing_like_it\n")
    assert "nothing_like_it" in diagnose(root, test="test_m.py::test_half").failure
