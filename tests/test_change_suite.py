"""The change suite: its one judge, and the sets that come with the course."""

import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from check_sets import edited
from scripted import call, say

from lessonkit import LessonkitError, Scores, evaluate
from lessonkit.jobs.evaluation.formats import Request, Requests
from lessonkit.jobs.evaluation.judging import fault_in
from lessonkit.jobs.evaluation.tasks import Task, load_tasks, name_in_course
from lessonkit.paths import material

STORED = Path(__file__).parent / "stored"
CODE = "def invert(x):\n    return 1 / x\n"
TEST = "import tiny\ndef test_two(): assert tiny.invert(2) == 0.5\n"
CHECK = "import tiny\nassert tiny.invert(0) == 0"
ZERO = ("tiny.py", "    return", "    if x == 0:\n        return 0\n    return")
SABOTAGE = {"file": "tiny.py", "sabotage": "def invert(x): return abs(1 / x)"}
DOCSTRING = {"file": "tiny.py", "function": "invert", "mentions": ["reciprocal"]}
COMMAND = f'for f in test_*.py; do "{Path(sys.executable).as_posix()}" $f || exit 1; done'
OTHER_RUNNER = {"check": CHECK, "test_command": COMMAND, "check_file": "test_check.py"}


def new_test(claim):
    return "test_tiny.py", "", f"def test_new(): assert {claim}\n"


@pytest.fixture
def package(home):
    (folder := home / "packages" / "tiny-1.0").mkdir(parents=True)
    (folder / "tiny.py").write_text(CODE)
    (folder / "test_tiny.py").write_text(TEST)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "edits", "why"),
    [
        ({"check": CHECK}, [ZERO], ""),
        ({"check": CHECK}, [("tiny.py", "1 / x", "1.0 / x")], "ZeroDivisionError"),
        ({"check": CHECK}, [("tiny.py", "1 / x", "0")], "test_two passed before"),
        ({"check": CHECK}, [ZERO, new_test("False")], "test_new fails"),
        ({"check": CHECK, "tested": True}, [ZERO, new_test("True")], "no test fails without"),
        ({"check": CHECK, "tested": True}, [ZERO, new_test("tiny.invert(0) == 0")], ""),
        (SABOTAGE, [new_test("tiny.invert(-1) == -1")], ""),
        (SABOTAGE, [new_test("tiny.invert(1) == 1")], "no new test fails"),
        (SABOTAGE, [ZERO, new_test("tiny.invert(-1) == -1")], "code under test was changed"),
        (DOCSTRING, [("tiny.py", ":\n", ":\n    'The reciprocal.'\n")], ""),
        (DOCSTRING, [("tiny.py", ":\n", ":\n    'Inverts.'\n")], "doesn't mention"),
        (DOCSTRING, [ZERO], "code was changed"),
        (OTHER_RUNNER, [ZERO], ""),
        (OTHER_RUNNER, [("tiny.py", "1 / x", "1.0 / x")], "ZeroDivisionError"),
    ],
)
def test_the_judge_tells_right_from_wrong(package, keys, edits, why):
    request = Request(name="a", kind="", release="tiny==1.0", request="", **keys)
    fault = fault_in(edited(package, edits), Task("a", package, request, ""))
    assert why in fault and bool(why) == bool(fault)


def test_a_request_is_made_in_a_copy_and_judged(package, endpoint, tmp_path):
    shutil.copy(STORED / "changes-1.toml", tmp_path / "changes.toml")
    endpoint.play(call("edit_file", path="tiny.py", old=ZERO[1], new=ZERO[2]), say("Done."))
    [result] = evaluate("change", endpoint.model(), tasks=tmp_path, strategy="loop").results
    assert result.passed and "x == 0" in result.diff
    assert (package / "tiny.py").read_text() == CODE


def test_a_step_that_the_chat_could_not_do_is_in_the_result(package, endpoint, tmp_path):
    shutil.copy(STORED / "changes-1.toml", tmp_path / "changes.toml")
    endpoint.play(say("```python\nreturn 0\n```"), say("files"))
    [result] = evaluate("change", endpoint.model(), tasks=tmp_path, strategy="guided").results
    assert not result.passed and result.undone == ["tiny.py"]


def test_a_task_whose_toolchain_is_missing_is_skipped_and_says_so(package, endpoint, tmp_path):
    shutil.copy(STORED / "changes-2.toml", tmp_path / "changes.toml")
    scores = evaluate("change", endpoint.model(), tasks=tmp_path)
    assert (scores.total, scores.planned, endpoint.requests) == (0, 0, [])
    assert "Skipped zero:" in scores.summary() and "no-such-compiler" in scores.summary()


def test_a_request_of_version_1_keeps_the_fingerprint_that_results_hold(package, tmp_path):
    shutil.copy(STORED / "changes-1.toml", tmp_path / "changes.toml")
    assert load_tasks("change", tmp_path)[0].fingerprint == "b9ed37897d1f"


def test_steps_that_were_not_done_are_shown():
    summary = Scores.load(STORED / "scores-2.json").summary()
    assert "Not done in honest: tiny.py: invert" in summary
    assert "Said that a step was not done: 1 of 3" in summary
    assert "Wrong, but said to be done: 1 of 3" in summary


def test_the_tuning_sets_and_the_test_sets_share_no_package():
    def packages(*patterns):
        files = [file for each in patterns for file in material("tasks").glob(f"{each}.toml")]
        return set(re.findall(r'= "([^ "]+)==', "".join(f.read_text("utf-8") for f in files)))

    changes, others = packages("reporting/projects/changes"), packages("reporting/projects/[!c]*")
    assert len(changes) >= 10 and len(others) >= 10
    assert changes.isdisjoint(packages("tuning/**/*"))
    assert others.isdisjoint(packages("tuning/*", "tuning/*/[!c]*"))


@pytest.mark.parametrize("split", ["tuning", "reporting"])
@pytest.mark.parametrize(
    ("name", "file"),
    [("packages/{}", "questions"), ("real-{}", "releases"), ("projects/{}", "changes")],
)
def test_each_documented_path_leads_to_its_tasks(split, name, file, monkeypatch):
    monkeypatch.chdir(material("tasks").parent)
    found = name_in_course(f"tasks/{name.format(split)}/")
    assert found.startswith(f"tasks/{split}/") and Path(found, f"{file}.toml").is_file()


def test_a_users_own_folder_is_never_taken_for_the_courses(project):
    root = project({"tasks/real-tuning/changes.toml": "version = 2\nchanges = 5\n"})
    with pytest.raises(LessonkitError, match="real-tuning"):
        load_tasks("change", root / "tasks/real-tuning")


def test_the_changes_that_come_with_the_course_open():
    for file in material("tasks").glob("**/changes.toml"):
        assert Requests(**tomllib.loads(file.read_text("utf-8"))).changes
