"""`lessonkit export`, and the report that `lessonkit class` makes from a folder of exports."""

import csv
import json
import shutil
import sys
from pathlib import Path

import forked
import pytest

from lessonkit import LessonkitError
from lessonkit.cli.class_report import name_and_folder
from lessonkit.course import class_report, lab, passes
from lessonkit.course.grading import grader, stages
from lessonkit.paths import material

SAMPLE = Path(__file__).parent / "stored" / "export-1.json"
MORNING = "2026-03-01T10:00:00Z"
ITEMS = ["exercise 01.1", "exercise 02.1", "exercise 02.2", "exercise 04.1", "stage 02 files"]


def hand_in(file, name, passed=(), taken=(), failed=(), exported=MORNING, items=ITEMS):
    work = dict.fromkeys(items, "not yet") | dict.fromkeys(failed, "failed")
    work |= dict.fromkeys(passed, "passed") | dict.fromkeys(taken, "taken")
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"version": 2, "name": name, "exported": exported, "work": work}))


def sheet(folder):
    with (folder / "class-report.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def no_picture(monkeypatch):
    monkeypatch.setattr(class_report, "as_picture", lambda learners: b"")


@pytest.fixture
def agent(home, tmp_path, monkeypatch):
    """The agent of `my-course`, in the working folder."""
    monkeypatch.chdir(tmp_path)
    if sys.platform == "linux":
        monkeypatch.setattr("lessonkit.course.grading.bench.run_agent", forked.run_agent)
    lab.copy_course(tmp_path / "my-course")
    return tmp_path / "my-course" / "my_agent"


@pytest.fixture
def exported(cli, monkeypatch):
    """Exports a course that has only some stages. Gives the stages' statuses, and the notes."""

    def export(*names):
        monkeypatch.setattr(stages, "STAGES", [x for x in stages.STAGES if x.name in names])
        printed = cli("export", "Ada", "Lovelace")
        assert printed.status == 0, printed.err
        work = json.loads(Path("progress-ada-lovelace.json").read_bytes())["work"]
        return {x.split()[-1]: work[x] for x in work if x.startswith("stage")}, printed.err

    return export


def write(agent, name, more=""):
    """Write a stage as the reference agent has it, and then some more."""
    code = (material("agents") / "reference" / f"{name}.py").read_text("utf-8")
    (agent / f"{name}.py").write_text(code + more, "utf-8")


@pytest.mark.slow
def test_an_export_says_what_was_passed_taken_and_failed(agent, tmp_path, cli, exported):
    list(grader.take(agent, "files"))
    write(agent, "tools")
    (agent / "loop.py").write_text((agent / "loop.py").read_text().replace("False", "None"))
    write(agent, "calls", "MINE = True\n")  # It is right, but it builds on the loop.
    (agent / "memory.py").write_text("# Later.\n" + (agent / "memory.py").read_text("utf-8"))
    passes.record("04.1")
    passes.record("04.2", passed=False)
    found, notes = exported("files", "tools", "loop", "calls", "memory")
    assert list(found.values()) == ["taken", "passed", "failed", "not yet", "not yet"]
    assert "stage 04 loop: failed\n  The model needed two rounds" in notes
    (tmp_path / "in").mkdir()
    shutil.move("progress-ada-lovelace.json", "in")
    assert cli("class", "in", "--json").json["learners"] == [
        {
            "name": "Ada Lovelace",
            "exercises": 1,
            "stages": 1,
            "taken": 1,
            "stuck_at": "exercise 04.2",
            "also_failed": "stage 04 loop",
        }
    ]
    assert (tmp_path / "in" / "class-report.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("\ndef run(chat:\n", '"my_agent/loop.py", line 2'),
        ("\n\nimport nump\n", '"my_agent/loop.py", line 3'),
        ("from .tools import toool\n", '"my_agent/loop.py", line 1'),
        ("from . import helper\n", '"my_agent/helper.py", line 1'),
        ("def run(*arguments):\n    return answer\n", '"my_agent/loop.py", line 2'),
        ("", "'my_agent.loop' has no attribute 'run'"),
    ],
)
def test_one_unfinished_file_is_named_and_the_other_stages_count(agent, exported, code, said):
    (agent / "helper.py").write_text("if True\n")
    (agent / "loop.py").write_text(code)
    write(agent, "tools", "MINE = True\n")
    write(agent, "calls")
    found, notes = exported("tools", "loop", "calls", "memory")
    assert found == {"tools": "passed", "loop": "failed", "calls": "passed", "memory": "not yet"}
    assert notes.count("Mend ") == 1 and "Mend loop.py" in notes and said in notes
    assert (agent / "loop.py").read_text() == code


@pytest.mark.slow
def test_grade_names_each_broken_file_and_fails_for_one_that_is_no_stage(agent, cli):
    write(agent, "tools")
    (agent / "agent.py").write_text("class Agent\n")
    (agent / "memory.py").write_text("\nif True\n")
    (agent / "plan.py").unlink()
    graded = cli("grade", "--only", "tools")
    assert graded.status == 1 and graded.out.startswith("✓ 02 tools.py")
    for said in ('agent.py", line 1', 'memory.py", line 2', "Mend plan.py"):
        assert said in graded.out


@pytest.mark.slow
def test_a_stage_that_lacks_its_download_stops_no_other(agent, cli, exported, monkeypatch):
    def offline(*_):
        raise LessonkitError("Could not download the embedding model.", "Connect.")

    monkeypatch.delenv("LESSONKIT_EMBEDDINGS")
    monkeypatch.setattr("lessonkit.codemap.embeddings._download", offline)
    write(agent, "files")
    write(agent, "tools")
    write(agent, "search", "MINE = True\n")
    found, notes = exported("files", "tools", "search")
    assert found == {"files": "passed", "tools": "passed", "search": "not yet"}
    assert "could not be checked. Could not download" in notes
    assert cli("grade", "--only", "search").status == 2


def test_each_course_exports_its_own_exercises(agent, cli, monkeypatch):
    monkeypatch.setattr(stages, "STAGES", [])
    lab.copy_course(Path("other"))
    passes.record("04.1")
    for folder, status in [("other", "not yet"), ("my-course", "passed"), (agent, "passed")]:
        assert cli("export", " ../Ada  Lovelace", folder).status == 0
        made = json.loads(Path("progress-ada-lovelace.json").read_bytes())
        assert (made["name"], made["work"]["exercise 04.1"]) == ("../Ada Lovelace", status)


@pytest.mark.parametrize(
    ("words", "name", "folder"),
    [
        (["Ada", "Lovelace"], "Ada Lovelace", "my-course"),
        (["Ada", "King", "my-course"], "Ada King", "my-course"),
        (["Ada", "King", "../typo"], "Ada King", "../typo"),
        (["Ada King", "typo"], "Ada King", "typo"),
        (["my-course"], "my-course", "my-course"),
    ],
)
def test_a_name_needs_no_quotes(agent, words, name, folder):
    Path("Lovelace").mkdir()  # It holds no agent.
    assert name_and_folder(words) == (name, Path(folder))


@pytest.mark.parametrize("name", ["", " \n", "x" * 101])
def test_an_export_needs_a_name(name, cli):
    refused = cli("export", name)
    assert refused.status == 2 and "1 to 100 characters" in refused.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_first_format_opens_however_it_was_saved(tmp_path, cli, no_picture, encoding):
    (tmp_path / "a.json").write_text(SAMPLE.read_text("utf-8"), encoding, newline="\r\n")
    printed = cli("class", tmp_path)
    assert printed.out.splitlines()[1].split() == ["Zoë", "Example", "5", "1", "1"]
    assert "don't say what failed: Zoë Example" in printed.err
    (row,) = sheet(tmp_path)
    assert (row["name"], row["stage 02 files"]) == ("Zoë Example", "taken")


def test_the_second_format_opens(tmp_path, cli, no_picture):
    shutil.copy(SAMPLE.with_name("export-2.json"), tmp_path)
    [row] = cli("class", tmp_path, "--json").json["learners"]
    assert list(row.values()) == ["Zoë Example", 2, 0, 4, "exercise 04.2", "stage 04 loop"]


def test_a_class_is_stuck_only_where_it_failed(tmp_path, cli, no_picture):
    failed = ["stage 02 files", "exercise 04.1", "exercise 00.9"]
    hand_in(tmp_path / "a.json", "Ada", ["exercise 02.1"], failed=failed)
    hand_in(tmp_path / "b.json", "Ben", ["stage 02 files"], failed=["exercise 04.1"])
    hand_in(tmp_path / "c.json", "Cy", ["exercise 02.1"])
    worst = cli("class", tmp_path).out.split("\n\n")[1].splitlines()[1].split()
    assert (worst[:2], worst[-3:]) == (["exercise", "04.1"], ["2", "0", "0"])
    assert [(row["stuck_at"], row["also_failed"]) for row in sheet(tmp_path)] == [
        ("exercise 00.9", "stage 02 files, exercise 04.1"),
        ("exercise 04.1", ""),
        ("", ""),
    ]


@pytest.mark.slow
def test_the_picture_counts_who_passed_took_and_is_stuck(tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.extend(figure.axes))
    hand_in(tmp_path / "a.json", "Ada", ITEMS[:2], taken=["stage 02 files"])
    hand_in(tmp_path / "b.json", "Ben", ITEMS[:1], failed=ITEMS[1:2])
    hand_in(tmp_path / "c.json", "Cy")
    class_report.as_picture(class_report.read_class(tmp_path, pytest.fail))
    bars = {each.get_label(): [bar.get_width() for bar in each] for each in drawn[0].containers}
    assert bars == {"passed": [2, 1, 0], "taken": [0, 0, 1], "failed": [0, 1, 0]}


@pytest.mark.slow
def test_a_class_that_has_tried_nothing_gets_a_report(tmp_path, cli):
    hand_in(tmp_path / "a.json", "Ada")
    assert cli("class", tmp_path).status == 0 and sheet(tmp_path)[0]["stuck_at"] == ""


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
        "newer.json": good.replace(b'"version": 2', b'"version": 3'),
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
