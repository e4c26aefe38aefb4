"""Suites as real projects have them: flaky, tied to Git, or with ids that change."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from lessonkit import Confinement, LessonkitError, fix
from lessonkit.patching.patch import Patch
from lessonkit.patching.readiness import check_failures
from lessonkit.patching.referee import Referee
from lessonkit.patching.suite import FLAKY, OLD_FAILURE
from lessonkit.patching.verdict import judge
from lessonkit.patching.workspace import Workspace
from lessonkit.project.repository import git
from lessonkit.testing.results import Outcome, Results

BUGGY, MENDED = b"def add(a, b):\n    return a - b\n", b"def add(a, b):\n    return a + b\n"
FILES = {
    "calc.py": BUGGY,
    "test_calc.py": "import calc\ndef test_add(): assert calc.add(2, 3) == 5",
}


def fails_on(runs, counter):
    return (
        f"def test_luck():\n    with open({str(counter)!r}, 'a') as file:\n"
        f"        file.write('x')\n        assert file.tell() not in {runs}\n"
    )


@pytest.fixture
def counting(tmp_path):
    """A file outside the project in which a test counts its runs, and leave to write there."""
    (tmp_path / "n").touch()
    return tmp_path / "n", Confinement(allow=[tmp_path / "n"])


def commit(root):
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm x", "tag v2"):
        assert git(root, *command.split()) is not None


@pytest.mark.parametrize("where", ["top", "subfolder", "worktree"])
def test_the_copy_has_the_projects_history_and_never_writes_to_it(project, where):
    root = top = project({"a.py": "1", "sub/b.py": "1"})
    commit(top)
    if where == "worktree":
        git(top, "worktree", "add", "-q", str(root := top.parent / "linked"))
    with Workspace(root / "sub" if where == "subfolder" else root) as space:
        assert git(space.root, "describe", "--tags") == b"v2\n"
        assert git(space.root, "status", "--short", ".") == b"" and space.tidy() == []
        assert git(space.root, "tag", "v3") is not None and git(top, "tag") == b"v2\n"
        assert space.tidy() == [".git"] and git(space.root, "tag") == b"v2\n"


def test_failures_that_are_not_the_codes_fault_never_reach_the_model(project, tmp_path, counting):
    (tmp_path / "beside").touch()
    files = {
        "big": b"0" * 10_000_001,
        "test_a.py": "import os\ndef test_big(): assert os.path.getsize('big')\n"
        "def test_beside(): assert os.path.exists('../beside')\n" + fails_on([1], counting[0]),
    }
    result = fix(
        project(files), lambda: pytest.fail("It asked for the model."), confinement=counting[1]
    )
    assert (result.fixed, result.stop) == (False, "set_aside")
    assert result.set_aside == {
        "test_a.py::test_beside": f"needs --allow {tmp_path / 'beside'}",
        "test_a.py::test_luck": FLAKY,
    }


def test_a_cold_cache_in_the_project_is_no_bug_and_stays_cold(project):
    test = "import os\ndef test_a():\n    warm = os.path.exists('c')\n"
    test += "    open('c', 'w')\n    assert warm"
    root = project({"test_a.py": test})
    assert fix(root).set_aside == {"test_a.py::test_a": FLAKY}
    assert not (root / "c").exists()


def test_a_failure_that_goes_away_by_itself_is_not_cured_by_a_patch(project, counting):
    root = project({"calc.py": MENDED, "test_a.py": fails_on([1, 2, 3], counting[0])})
    with Workspace(root, confinement=counting[1]) as space:
        referee = Referee(space)
        assert (
            referee.before.failed
            and not referee.offer(Patch({"calc.py": (MENDED, MENDED + b"X = 1\n")})).fixed
        )
        assert referee.set_aside == {"test_a.py::test_luck": FLAKY} and not referee.best.patch


def test_a_true_fix_survives_bad_luck_changing_ids_and_an_old_failure(project, counting):
    others = (
        "import calc, pytest, uuid\n"
        "@pytest.mark.parametrize('v', [uuid.uuid4().hex, calc.add(1, 1)])\n"
        "def test_ids(v): pass\ndef test_old(): assert 0\n" + fails_on([2], counting[0])
    )
    with Workspace(project(FILES | {"test_others.py": others}), confinement=counting[1]) as space:
        referee = Referee(space, "test_calc.py", guard=".")
        assert referee.judge(Patch({"calc.py": (BUGGY, MENDED)})).fixed
        assert referee.set_aside == {
            "test_others.py::test_old": OLD_FAILURE,
            "test_others.py::test_luck": FLAKY,
        }


def test_a_guard_that_breaks_is_named_and_one_that_crashed_is_left_out(project):
    guard = (
        "import calc, os\ndef test_crash(): os._exit(1)\ndef test_a(): assert calc.add(1, 1) == 0"
    )
    with Workspace(project(FILES | {"test_a.py": guard})) as space:
        referee = Referee(space, guard="test_a.py")
        assert not referee.judge(Patch({"calc.py": (BUGGY, MENDED)})).fixed
        assert referee.blocking == ["test_a.py::test_a"]


def test_a_failure_that_needs_another_test_to_run_first_counts(project):
    tests = "import m\ndef test_a(): m.f()\ndef test_b(): assert m.f() == [1]"
    code = b"def f(found=[]):\n    found.append(1)\n    return found\n"
    with Workspace(project({"m.py": code, "test_m.py": tests})) as space:
        referee = Referee(space)
        space.put({"m.py": b"def f():\n    return [1]\n"})
        assert referee.judge(space.patch).fixed


def test_a_case_may_change_its_id_but_not_vanish():
    def run(**cases):
        return Results({f"t.py::t[{case}]": Outcome(how) for case, how in cases.items()}, None)

    before = run(a="passed", b="failed")
    assert judge(before, run(a="passed", c="passed").with_ids_of(before)).fixed
    assert not judge(before, run(a="passed", c="skipped").with_ids_of(before)).fixed
    assert not judge(before, run(c="passed").with_ids_of(before)).fixed


@pytest.mark.parametrize("module", ["tomli", "ujson", "pathlib2", "bson", "typer"])
def test_a_package_with_a_name_like_a_standard_one_is_a_set_up_fault(project, module):
    root = project({"a.py": f"import {module}\n" + "typer.run(main)"})
    outcome = Outcome("failed", f"ModuleNotFoundError: No module named '{module}'", [("a.py", 1)])
    with pytest.raises(LessonkitError, match=f"needs {module}"):
        check_failures(Results({"test_a.py": outcome}, None), root, "python")


def test_an_async_test_without_its_plugin_is_a_set_up_fault(project):
    with pytest.raises(LessonkitError, match="is async"):
        fix(project({"test_a.py": "async def test_a(): pass"}))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals.")
@pytest.mark.parametrize("name", ["SIGHUP", "SIGKILL"])
def test_a_kill_leaves_no_test_process_and_no_copy(project, tmp_path, name, level):
    (temp := tmp_path / "temp").mkdir()
    (signs := tmp_path / "signs").mkdir()
    test = f"import time\nopen({str(signs / 'started')!r}, 'w')\ntime.sleep(200)"
    command = [sys.executable, "-m", "lessonkit", "fix", "--project", project({"test_a.py": test})]
    command += ["--allow", signs]
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(temp)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # Even under nohup.
    ) as running:
        while not any(signs.iterdir()) and running.poll() is None:
            time.sleep(0.05)
        family = psutil.Process(running.pid).children(recursive=True)
        *_, tests = (each for each in family if "pytest" in each.cmdline())
        running.send_signal(signal.Signals[name])
    for _ in range(600):
        if not any(temp.iterdir()):
            break
        time.sleep(0.1)
    assert not any(temp.iterdir())
    assert not psutil.wait_procs([tests], 5)[1] or tests.status() == psutil.STATUS_ZOMBIE


def test_an_apply_that_was_killed_halfway_is_undone_by_the_next_run(project):
    root = project({"a.py": "1", "b.py": "1", "c.py": "1", "test_a.py": "def test_a(): pass"})
    killed = (
        "import os, sys\nfrom lessonkit import Sandbox\n"
        "from lessonkit.patching.checkpoints import Checkpoints, Patch\n"
        "replace = os.replace\n"
        "os.replace = lambda a, b: os._exit(9) if str(b).endswith('c.py') else replace(a, b)\n"
        "changes = {'new.py': (None, b'2')} | {f'{n}.py': (b'1', b'2') for n in 'abc'}\n"
        "Checkpoints(Sandbox(sys.argv[1])).apply(Patch(changes))"
    )
    assert subprocess.run([sys.executable, "-c", killed, root]).returncode == 9
    (root / "b.py").write_text("mine")
    fix(root, progress=(log := []).append)
    assert "Put back: a.py" in log[0]
    left = {file.name: file.read_text()[:4] for file in root.iterdir()}
    assert left == {"a.py": "1", "b.py": "mine", "c.py": "1", "test_a.py": "def "}
