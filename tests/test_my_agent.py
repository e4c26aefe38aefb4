"""`lessonkit grade`, and the agent itself, in real processes."""

import json
import re
import shlex
import shutil
import sys

import forked
import pytest
import surface
from scripted import call, fail, say

from lessonkit import LessonkitError
from lessonkit.course import grade, lab, take
from lessonkit.course.grading import grader, upgrading
from lessonkit.course.grading.stages import STAGES
from lessonkit.course.recording import serving
from lessonkit.jobs.evaluation.outside import run_agent
from lessonkit.paths import material
from lessonkit.server.practice import Practice


@pytest.fixture
def course(tmp_path):
    lab.copy_course(tmp_path / "my-course")
    return tmp_path / "my-course"


def test_a_stage_fails_until_it_is_written_or_taken(course, cli, monkeypatch):
    monkeypatch.chdir(course / "notebooks")
    failed = cli("grade", "--only", "tools", "--json")
    assert (failed.status, failed.json["passed"], failed.json["total"]) == (1, 0, 1)
    [stage] = failed.json["stages"]
    assert (stage["name"], stage["lesson"], stage["passed"]) == ("tools", "02", False)
    assert "'count': 'string'" in stage["why"]
    taken = cli("grade", "--take", "tools")
    assert taken.status == 0 and "(taken from the reference agent)" in taken.out
    assert not list(course.glob("my_agent/*.mine-*"))  # The starter held no work.


def test_taking_a_stage_keeps_the_learner_s_file(course, monkeypatch, capsys):
    monkeypatch.chdir(course / "notebooks")
    for number in (1, 2):
        (course / "my_agent/loop.py").write_text(f"# Try {number}")
        take("04")
        assert f"kept as loop.mine-{number}.py" in capsys.readouterr().out
    assert (course / "my_agent/loop.mine-1.py").read_text() == "# Try 1"
    assert lab.copy_course(course) == 0
    with pytest.raises(LessonkitError, match="own starter"):
        list(grader.take(material("agents").resolve() / "starter", "loop"))


def test_a_crash_is_reported_with_the_learner_s_own_line(course, monkeypatch, capsys):
    monkeypatch.chdir(course / "notebooks")
    (course / "my_agent/memory.py").write_text("import json\njson.loads('{')\n")
    grade("tools")
    said = capsys.readouterr().out
    assert '"my_agent/memory.py", line 2' in said and "JSONDecodeError" in said
    assert str(course) not in said


def test_an_agent_that_hangs_is_ended(course, cli, monkeypatch):
    monkeypatch.setattr("lessonkit.course.grading.bench.SECONDS", 0.5)
    (course / "my_agent/__main__.py").write_text("import time\ntime.sleep(100)\n")
    assert "still running" in cli("grade", course, "--only", "tools").out


def test_grade_says_what_to_do_about_a_wrong_folder_or_stage(course, cli):
    assert "`lessonkit lab` makes one" in cli("grade", course / "notebooks").err
    for flag in ("--only", "--take"):
        refused = cli("grade", course, flag, "99")
        assert refused.status == 2 and "There is no stage '99'" in refused.err


def test_the_reference_works_in_words_when_a_server_refuses_tools(course, endpoint):
    list(grader.take(course / "my_agent", "all"))
    read = '[{"name": "read_file", "arguments": {"path": "stockroom/stock.py"}}]'
    endpoint.play(fail(400, "It does not support tools."), say(read), say("Six.\x1b[2J"))
    env = {"LESSONKIT_BASE_URL": endpoint.url, "LESSONKIT_MODEL": "stand-in"}
    ended = run_agent(course / "my_agent", ["How low?", "--project", "sample_project"], env, 120)
    assert (ended.status, ended.out) == (0, "Six.\\x1b[2J\n")
    last = endpoint.requests[-1]
    assert "tools" not in last and "read_file(path)" in last["messages"][0]["content"]
    assert [message["role"] for message in last["messages"]][1:] == ["user", "assistant", "user"]
    assert "REORDER_LEVEL = 6" in last["messages"][-1]["content"]


@pytest.fixture
def older(course):
    """The released starter with every stage written, and a line of the learner's own."""
    released = json.loads((surface.RELEASED / "agent.json").read_bytes())
    shutil.rmtree(agent := course / "my_agent")
    agent.mkdir()
    for name, text in (released["starter"] | released["reference"]).items():
        (agent / name).write_bytes(f"{text}# Mine.\n".replace("\n", "\r\n").encode())
    return agent


@pytest.mark.slow
def test_an_older_agent_gains_the_new_stages_and_loses_nothing(older, monkeypatch):
    if sys.platform == "linux":
        monkeypatch.setattr("lessonkit.course.grading.bench.run_agent", forked.run_agent)
    before = {file.name: file.read_bytes() for file in older.iterdir()}
    assert lab.copy_course(older.parent) > 0
    assert {name: (older / name).read_bytes() for name in before} == before
    [review] = grader.Grader(older).grades("review")
    assert "older than this stage" in review.why and "sys.stdout.reconfigure" in review.why

    for stage in ("review", "edits", "17", "18"):
        list(grader.take(older, stage))
    for stage in ("review", "17", "18"):
        assert [each.why for each in grader.Grader(older).grades(stage) if each.why] == []
    assert set(before.values()) <= {file.read_bytes() for file in older.glob("*.*")}
    changed = [name for name in before if (older / name).read_bytes() != before[name]]
    assert sorted(changed) == ["__main__.py", "edits.py", "review.py"]
    assert (older / "__main__.py").read_bytes().endswith(b"# Mine.\r\n")


@pytest.mark.slow
def test_an_agent_with_steps_is_told_what_is_unsafe_and_keeps_its_own_code(course, monkeypatch):
    if sys.platform == "linux":
        monkeypatch.setattr("lessonkit.course.grading.bench.run_agent", forked.run_agent)
    released = json.loads((surface.RELEASED / "agent_with_steps.json").read_bytes())
    shutil.rmtree(agent := course / "my_agent")
    agent.mkdir()
    for name, text in (released["starter"] | released["reference"]).items():
        (agent / name).write_bytes(f"{text}# Mine.\n".replace("\n", "\r\n").encode())
    before = {file.read_bytes() for file in agent.iterdir()}
    lab.copy_course(course)

    def failing():
        return {each.name: each.why for each in grader.Grader(agent).grades() if each.why}

    unsafe = failing()
    assert "is_private(project, path)" in unsafe["files"] and "loop" not in unsafe
    assert "@login_required" in unsafe["edits"] and "@login_required" in unsafe["change"]

    said = list(upgrading.upgrade(agent, list(unsafe)))
    assert [line for line in said if "a few new lines" not in line] == []
    assert (agent / "files.py").read_bytes().endswith(b"# Mine.\r\n")
    for stage in ("memory", "record", "edits"):  # Their own code writes the files.
        list(grader.take(agent, stage))
    assert failing() == {}
    assert before <= {file.read_bytes() for file in agent.glob("*.*")}


def test_a_new_agent_needs_no_upgrade(course):
    names = [stage.name for stage in STAGES]
    assert upgrading.needed(course / "my_agent", names) == {}
    list(grader.take(course / "my_agent", "all"))
    assert not list(course.glob("my_agent/*.mine-*"))


def test_with_yes_no_code_runs_before_the_sandbox_is_written(course, endpoint, project):
    for stage in ("02", "04", "08", "11", "13"):
        list(grader.take(course / "my_agent", stage))
    root = project({"test_it.py": "open('ran', 'w')"})
    endpoint.play(call("run_command", command="echo > ran"), call("run_tests"), say("No."))
    env = {"LESSONKIT_BASE_URL": endpoint.url, "LESSONKIT_MODEL": "stand-in"}
    arguments = ["Try it.", "--project", str(root), "--yes"]
    ended = run_agent(course / "my_agent", arguments, env | {"LESSONKIT_CONFINE": "auto"}, 120)
    assert ended.err.count("needs the sandbox of lesson 17") == 2
    assert not (root / "ran").exists()


def test_a_rearranged_main_is_left_alone_and_the_change_is_shown(older):
    (older / "__main__.py").write_text("print('All my own.')")
    assert "finish.work(agent, task)" in list(grader.take(older, "18"))[-1]
    assert (older / "__main__.py").read_text() == "print('All my own.')"
    assert (older / "places.py").exists()


@pytest.mark.slow
@pytest.mark.parametrize("taken", ["02", "all"])
def test_the_readme_s_first_example_has_a_practice_script(course, taken):
    list(grader.take(course / "my_agent", taken))
    example = re.search(
        r"^python -m my_agent (.+)", (course / "my_agent/README.md").read_text(), re.M
    )
    with serving(Practice()) as env:
        ended = run_agent(course / "my_agent", shlex.split(example[1]), env, 120)
    assert (ended.status, ended.out) == (0, "TAX_PERCENT is 21.\n"), ended.err
