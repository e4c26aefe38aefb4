"""Tasks that are made by taking a real fix out again."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from scripted import call

from lessonkit import LessonkitError, evaluate
from lessonkit.jobs.evaluation.formats import Releases
from lessonkit.jobs.evaluation.history import tasks_from_git
from lessonkit.jobs.evaluation.judging import mark_patch
from lessonkit.jobs.evaluation.tasks import load_tasks
from lessonkit.paths import material
from lessonkit.project.repository import git

BUGGY = (
    "def is_adult(age):\n    return age > 18\n\n\ndef may_vote(age):\n    return is_adult(age)\n"
)
FIXED = BUGGY.replace(">", ">=")
OLD_TEST = "from ages import *\ndef test_old(): assert is_adult(40)\n"
TEST = OLD_TEST + "def test_edge(): assert may_vote(18)\n"
OTHER = "from ages import *\ndef test_child(): assert not may_vote(17)\n"


def commit(root, subject, files):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    git(root, "add", ".")
    assert git(root, "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", subject) == b""


@pytest.fixture
def repository(project, home):
    git(root := project({}), "init", "-q")
    commit(root, "Start", {"app/ages.py": BUGGY, "app/test_a.py": OLD_TEST, "app/test_b.py": OTHER})
    commit(root, "Count 18 as adult", {"app/ages.py": FIXED, "app/test_a.py": TEST})
    commit(root, "Add a comment", {"app/ages.py": FIXED + "# The end\n"})
    return root


def test_a_small_fix_in_the_history_becomes_a_task(repository, endpoint, cli):
    (repository / "app/ages.py").write_text("work in progress")
    before = {file: file.read_bytes() for file in repository.rglob("*") if file.is_file()}
    endpoint.play(call("write_file", path="ages.py", content=FIXED), call("run_tests"))
    server = "--base-url", endpoint.url, "--model", "stand-in", "--strategy", "loop"
    found = cli("eval", "--from-git", repository / "app", "--json", *server).json
    assert (found["passed"], found["same_as_real"], found["total"]) == (1, 1, 1)
    assert "Count 18" not in str(endpoint.requests) and found["results"][0]["kind"].startswith(
        "Count"
    )
    assert before == {file: file.read_bytes() for file in repository.rglob("*") if file.is_file()}


def test_a_green_that_is_not_the_real_fix_is_looked_at_closely(repository):
    [task] = load_tasks("fix", *tasks_from_git(repository / "app"))
    assert not list(task.project.rglob(".git")) and task.goal.lines == [2]
    for old, new, outcome, why in [
        ("> 18", "> 17", "passed", ""),
        ("> 18", "> 10", "visible_only", "test_child passes with the real fix"),
        ("return is_adult(age)", "return age >= 18", "visible_only", "in is_adult"),
    ]:
        mark = mark_patch({"ages.py": BUGGY.replace(old, new).encode()}, task)
        assert mark[0] == outcome and why in mark[1]


def test_a_history_with_no_fix_says_so(project, home):
    root = project({"a.py": "A = 1\n"})
    with pytest.raises(LessonkitError, match="not in a Git repository"):
        evaluate(from_git=root)
    git(root, "init", "-q")
    commit(root, "Start", {})
    with pytest.raises(LessonkitError, match="makes a task"):
        evaluate(from_git=root)


def test_a_shallow_clone_is_named_as_the_cause(repository, tmp_path):
    subprocess.run(
        ["git", "clone", "-q", "--depth=1", repository.as_uri(), "clone"], cwd=tmp_path, check=True
    )
    with pytest.raises(LessonkitError, match="is a shallow clone") as refused:
        tasks_from_git(tmp_path / "clone/app")
    assert "--unshallow" in refused.value.cure


@pytest.mark.parametrize("file", ["test_a.py", "conftest.py", "ages.py"])
def test_a_missing_dependency_is_shown_as_its_import_error(project, home, file):
    git(root := project({}), "init", "-q")
    for subject, code, test in [("Start", BUGGY, OLD_TEST), ("Fix", FIXED, TEST)]:
        files = {"ages.py": code, "test_a.py": test, "conftest.py": ""}
        commit(root, subject, files | {file: f"import not_installed\n{files[file]}"})
    with pytest.raises(LessonkitError, match="No module named 'not_installed'"):
        tasks_from_git(root)


def test_a_release_with_a_function_put_back_is_scored_with_no_model(project, home):
    for version, code in {"1": BUGGY, "2": FIXED + "NEW = 1\n"}.items():
        (folder := home / "packages" / f"ages-{version}").mkdir(parents=True)
        (folder / "ages.py").write_text(code)
        (folder / "test_a.py").write_text(TEST + OTHER)
    shutil.copy(Path(__file__).parent / "stored/releases-1.toml", project({}) / "releases.toml")
    scores = evaluate(tasks=project({}), strategy="edits")
    counts = scores.counts()
    assert [name for name in counts if not counts[name]] == ["visible_only", "written_wrong"]
    assert {"passed", "by_edits", "same_as_real", "written"} < counts.keys()
    assert scores.setup.model == "no model" and "Passed by a simple edit" in scores.summary()


def test_a_version_2_task_opens(project):
    root = project({"project/ages.py": BUGGY, "fixed/ages.py": FIXED})
    shutil.copy(Path(__file__).parent / "stored/task-2.toml", root / "task.toml")
    assert load_tasks("fix", root)[0].goal.tests == ["test_a.py::test_edge"]


def test_the_two_real_sets_share_no_package():
    files = sorted(material("tasks").glob("*/packages/releases.toml"))
    reporting, tuning = (Releases(**tomllib.loads(f.read_text("utf-8"))).bugs for f in files)
    assert len(tuning) >= 15 and len(reporting) >= 20
    names = [{bug.release.partition("==")[0] for bug in bugs} for bugs in (tuning, reporting)]
    assert names[0].isdisjoint(names[1])
