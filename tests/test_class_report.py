"""`lessonkit export`, and the report that `lessonkit class` makes from a folder of exports."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from lessonkit.course import class_report, lab, passes
from lessonkit.course.grading import grader, stages
from lessonkit.paths import material

SAMPLE = Path(__file__).parent / "stored" / "export-1.json"
ITEMS = ["exercise 01.1", "exercise 02.1", "exercise 02.2", "exercise 04.1", "stage 02 files"]


def hand_in(file, name, passed=(), taken=(), exported="2026-03-01T10:00:00Z", items=ITEMS):
    work = dict.fromkeys(items, "not yet")
    work |= dict.fromkeys(passed, "passed") | dict.fromkeys(taken, "taken")
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"version": 1, "name": name, "exported": exported, "work": work}))


def sheet(folder):
    with (folder / "class-report.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def no_picture(monkeypatch):
    monkeypatch.setattr(class_report, "as_picture", lambda learners: b"")


@pytest.mark.slow
def test_an_export_says_what_was_passed_and_what_was_taken(home, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    three = [each for each in stages.STAGES if each.name in ("files", "tools", "loop")]
    monkeypatch.setattr(stages, "STAGES", three)
    lab.copy_course(tmp_path / "my-course")
    agent = tmp_path / "my-course" / "my_agent"
    list(grader.take(agent, "files"))
    shutil.copy(material("agents") / "reference" / "tools.py", agent)
    passes.record("04.1")
    assert cli("export", " ../Ada  Lovelace").status == 0
    (tmp_path / "in").mkdir()
    shutil.move("progress-ada-lovelace.json", "in")
    assert cli("class", "in", "--json").json["learners"] == [
        {
            "name": "../Ada Lovelace",
            "exercises": 1,
            "stages": 1,
            "taken": 1,
            "stuck_at": "exercise 04.2",
        }
    ]
    assert (tmp_path / "in" / "class-report.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["", " \n", "x" * 101])
def test_an_export_needs_a_name(name, cli):
    refused = cli("export", name)
    assert refused.status == 2 and "1 to 100 characters" in refused.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_first_format_opens_however_it_was_saved(tmp_path, cli, no_picture, encoding):
    (tmp_path / "a.json").write_text(SAMPLE.read_text("utf-8"), encoding, newline="\r\n")
    table = cli("class", tmp_path).out.splitlines()
    assert table[1].split() == ["Zoë", "Example", "5", "1", "1", "exercise", "02.3"]
    (row,) = sheet(tmp_path)
    assert (row["name"], row["stage 02 files"]) == ("Zoë Example", "taken")


@pytest.mark.parametrize(
    ("passed", "stuck_at"),
    [
        ([], "exercise 01.1"),
        (["exercise 01.1"], "exercise 02.1"),
        (["exercise 02.2"], "exercise 02.1"),
        (["exercise 02.1", "exercise 02.2"], "stage 02 files"),
        (["exercise 04.1"], ""),
    ],
)
def test_stuck_at_is_the_first_open_item_of_the_last_lesson_begun(tmp_path, passed, stuck_at):
    hand_in(tmp_path / "a.json", "Ada", passed, items=ITEMS[::-1])  # A file's order doesn't count.
    assert class_report.read_class(tmp_path, pytest.fail)[0].stuck_at() == stuck_at


@pytest.mark.slow
def test_the_picture_counts_who_passed_took_and_is_stuck(tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.extend(figure.axes))
    hand_in(tmp_path / "a.json", "Ada", ITEMS[:2], taken=["stage 02 files"])
    hand_in(tmp_path / "b.json", "Ben", ITEMS[:2])
    hand_in(tmp_path / "c.json", "Cy")
    class_report.as_picture(class_report.read_class(tmp_path, pytest.fail))
    bars = {each.get_label(): [bar.get_width() for bar in each] for each in drawn[0].containers}
    assert bars == {"passed": [2, 2, 0, 0], "taken": [0, 0, 0, 1], "stuck here": [1, 0, 2, 0]}


def test_a_taken_stage_does_not_move_a_learner_on(tmp_path):
    hand_in(tmp_path / "a.json", "Ada", taken=["stage 02 files"])
    assert class_report.read_class(tmp_path, pytest.fail)[0].stuck_at() == "exercise 01.1"


def test_names_stay_text(tmp_path, cli, no_picture):
    marked = ["=1+1", "+1", "-1", "@SUM(A1)", "＝1", "007", "1/2", "TRUE", "May 5", "[red]x[/]"]
    plain = ["May Lee", 'A "B", C;=1', "李明", "Ada :smile:", "student12"]
    for number, name in enumerate([*marked, *plain, "\t=2", "Eve\x1b[2J\nMal\u202e"]):
        hand_in(tmp_path / f"{number}.json", name)
    shown = cli("class", tmp_path).out
    assert all(name in shown for name in marked + plain) and "\x1b" not in shown
    wanted = {*(f"'{name}" for name in marked), *plain, "'=2", r"Eve\x1b[2J Mal\u202e"}
    assert {row["name"] for row in sheet(tmp_path)} == wanted


def test_broken_and_repeated_files_are_named_and_skipped(tmp_path, cli, no_picture):
    hand_in(
        tmp_path / "by mail" / "new.json", "Zoë Lee", ITEMS, exported="2026-03-01T09:00:00-05:00"
    )
    hand_in(tmp_path / "old.json", "zoe\u0308  LEE")
    hand_in(tmp_path / "ben.json", "Ben", items=["exercise 03.1"])
    hand_in(tmp_path / "formula.json", "Cy", items=["=1+1"])
    hand_in(tmp_path / "empty-work.json", "Di", items=[])
    good = (tmp_path / "ben.json").read_bytes()
    broken = {
        "copy of ben.json": good,
        "half.json": good[:40],
        "newer.json": good.replace(b'"version": 1', b'"version": 2'),
        "list.json": b"[]",
        "deep.json": b"[" * 50_000,
        "photo.png": b"\x89PNG\0\0",
        "large.json": good + b" " * 100_000,
    }
    for name, data in (broken | {".DS_Store": b"\0"}).items():
        (tmp_path / name).write_bytes(data)
    for _ in range(2):  # The second time, the report's own files are there too.
        printed = cli("class", tmp_path, "--json")
        skipped = {each["file"] for each in printed.json["skipped"]}
        assert skipped == {*broken, "old.json", "formula.json", "empty-work.json"}
        assert printed.status == 0 and all(f"Skipped {name}: " in printed.err for name in skipped)
    rows = [(row["name"], row["exercises"], row["exercise 03.1"]) for row in sheet(tmp_path)]
    assert rows == [("Ben", "0", "not yet"), ("Zoë Lee", "4", "")]


def test_a_folder_with_no_export_is_refused(tmp_path, cli):
    refused = cli("class", tmp_path)
    assert refused.status == 2 and "lessonkit export" in refused.err
    assert not list(tmp_path.iterdir()) and cli("class", tmp_path / "missing").status == 2
