"""Each course folder's own progress: what counts as an attempt, and who gets older passes."""

import json
import os
import shutil
from pathlib import Path

import pytest
import surface

from lessonkit.course import check, lab, passes, starters
from lessonkit.course.checks.exercise import exercises_of

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def courses(home, tmp_path, monkeypatch):
    """Two course folders side by side. The working folder is the first one's notebooks."""
    for name in ("ada", "ben"):
        lab.copy_course(tmp_path / name)
    monkeypatch.chdir(tmp_path / "ada" / "notebooks")
    return tmp_path / "ada", tmp_path / "ben"


@pytest.fixture
def run_cell(tmp_path_factory):
    names = {"__name__": "__main__", "check": check}

    def run(code):
        (cell := tmp_path_factory.mktemp("cell") / "cell.py").write_text(code, "utf-8")
        exec(compile(code, str(cell), "exec"), names)

    return run


def starter(name):
    return "".join(dict(starters.exercise_cells(lab.find_lesson(name[:2])))[name]["source"])


def test_a_starter_that_is_only_run_is_no_attempt(courses, run_cell, capsys):
    for name in [*exercises_of("02"), *exercises_of("04")]:
        run_cell(starter(name))
    run_cell(f"# Hm.\n{starter('04.2')}\nprint('Why?')")
    run_cell('check("04.2", is_stuck)')
    assert "04.2 not yet" in capsys.readouterr().out and passes.load().failed == set()


def test_a_failed_attempt_is_kept_with_its_course_until_it_passes(courses, run_cell):
    run_cell(starter("04.2").replace("3", "4"))
    assert [passes.load(each).failed for each in courses] == [{"04.2"}, set()]
    run_cell('check("04.2", lambda calls: bool(calls) and calls.count(calls[-1]) >= 3)')
    run_cell(starter("04.2").replace("3", "4"))
    assert [passes.load(each).passed for each in courses] == [{"04.2"}, set()]
    assert passes.load().failed == set()


def test_an_answer_that_is_no_function_is_judged_by_its_cell(courses, run_cell):
    run_cell(starter("05.3"))
    assert passes.load().failed == set()
    run_cell(starter("05.3").replace("front / rear", "rear"))
    assert passes.load().failed == {"05.3"}


def test_the_released_agent_holds_no_work_of_the_learner_s():
    released = json.loads((surface.RELEASED / "agent_with_steps.json").read_bytes())
    unwritten = json.loads((surface.RELEASED / "agent_unwritten.json").read_bytes())
    files = [*released["starter"].items(), *unwritten.items()]
    assert [x for x, code in files if x.endswith(".py") and starters.is_changed(code, "")] == []


def test_the_second_progress_format_opens(courses):
    shutil.copy(STORED / "progress-2.json", courses[0] / "progress.json")
    assert (passes.load().passed, passes.load().failed) == ({"02.1", "04.1"}, {"04.2"})


@pytest.fixture
def earlier(courses, home):
    """The account's file of an earlier release, with 01.1 and 02.3. It must stay as it is."""
    home.mkdir()
    file = Path(shutil.copyfile(STORED / "progress-1.json", home / "progress.json"))
    yield file
    assert file.read_bytes() == (STORED / "progress-1.json").read_bytes()


def save(course, name, code="", printed=""):
    """Save a notebook with more code in an exercise's cell, and with an output."""
    file = course / "notebooks" / lab.find_lesson(name[:2]).name
    notebook = json.loads(file.read_bytes())
    for cell in notebook["cells"]:
        if f"exercise-{name}" in cell["metadata"].get("tags", []):
            cell.update(source=code + starter(name), outputs=[{"text": [printed]}])
    file.write_text(json.dumps(notebook, ensure_ascii=False), "utf-8")


@pytest.mark.parametrize("order", [1, -1])
def test_an_earlier_pass_goes_to_the_course_whose_notebook_shows_it(courses, earlier, order):
    ada, ben = courses
    save(ada, "01.1", code="mine = 1\n")
    save(ada, "02.3", code="mine = 1\n", printed="✗ 02.3 not yet: No.")
    save(ben, "02.3", printed="✓ 02.3 passed: Yes.")
    (ben / "notebooks" / "half.ipynb").write_text('{"cells": [')
    found = {each: passes.load(each).passed for each in courses[::order]}
    assert found == {ada: {"01.1"}, ben: {"02.3"}}


def test_an_unused_course_takes_nothing_from_its_neighbour(courses, earlier, capsys):
    for name in ("01.1", "02.3"):
        save(courses[1], name, code="mine = 1\n")
    assert passes.load().passed == set()
    assert "01.1, 02.3. If they are yours" in capsys.readouterr().err
    assert passes.load(courses[1]).passed == {"01.1", "02.3"}


def test_passes_that_no_notebook_shows_go_to_the_first_course_that_was_there(courses, earlier):
    lab.copy_course(newer := courses[0].with_name("newer"))
    for notebook in newer.glob("notebooks/*.ipynb"):
        os.utime(notebook, (later := earlier.stat().st_mtime + 60, later))
    found = [passes.load(each).passed for each in (newer, *courses)]
    assert found == [set(), {"01.1", "02.3"}, set()]
    passes.file().unlink()
    assert passes.load().passed == set()
