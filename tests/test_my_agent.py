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
from lessonkit.course.grading import grader
from lessonkit.course.grading.stages import STAGES
from lessonkit.course.recording import serving
from lessonkit.jobs.evaluation.outside import run_agent
from lessonkit.paths import material
from lessonkit.server.practice import Practice

NEW = ["proving", *(stage.name for stage in STAGES if stage.lesson > "18")]


@pytest.fixture
def course(tmp_path):
    lab.copy_course(tmp_path / "my-course")
    return tmp_path / "my-course"


@pytest.mark.quick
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
    assert "tools" not in last and "read_file(path: string," in last["messages"][0]["content"]
    assert [message["role"] for message in last["messages"]][1:] == ["user", "assistant", "user"]
    assert "REORDER_LEVEL = 6" in last["messages"][-1]["content"]


@pytest.fixture
def quick_starts(monkeypatch):
    if sys.platform == "linux":
        monkeypatch.setattr("lessonkit.course.grading.bench.run_agent", forked.run_agent)


def older_agent(course, sample, unwritten=()):
    """An agent of an earlier edition, with a line of the learner's own in each file."""
    released = json.loads((surface.RELEASED / sample).read_bytes())
    files = released["starter"] | released["reference"]
    if unwritten:
        todo = json.loads((surface.RELEASED / "agent_unwritten.json").read_bytes())
        files |= {f"{name}.py": todo[f"{name}.py"] for name in unwritten}
    shutil.rmtree(agent := course / "my_agent")
    agent.mkdir()
    for name, text in files.items():
        (agent / name).write_bytes(f"{text}# Mine.\n".replace("\n", "\r\n").encode())
    before = {file.name: file.read_bytes() for file in agent.iterdir()}
    assert lab.copy_course(course) > 0
    assert {name: (agent / name).read_bytes() for name in before} == before
    return agent, before


def graded(agent, *wanted):
    one = grader.Grader(agent)
    return {each.name: each for stage in wanted or [None] for each in one.grades(stage)}


def failing(grades):
    return {name: each.why for name, each in grades.items() if not each.passed}


def replaced_files(agent, before):
    """The files that no longer start as they did. Each must have been kept."""
    names = [name for name in before if not (agent / name).read_bytes().startswith(before[name])]
    for name in names:
        assert (agent / name).with_suffix(".mine-1.py").read_bytes() == before[name]
    return sorted(names)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_finished_older_agent_keeps_its_stages_and_takes_the_new_ones(course, quick_starts):
    agent, before = older_agent(course, "agent_with_steps.json")
    grades = graded(agent)
    assert list(failing(grades)) == ["one_page", *NEW]
    assert all("--take starter" in grades[name].why for name in NEW)
    assert "is secret" in str(grades["files"]) and "@login_required" in str(grades["edits"])
    assert not grades["tools"].warning

    for name in ["one_page", *NEW]:
        list(grader.take(agent, name))
    assert failing(graded(agent)) == {}
    renewed = ["__main__", "agent", "change", "finish", "model", "testing"]
    assert replaced_files(agent, before) == [f"{name}.py" for name in renewed]
    assert list(grader.take(agent, "starter")) == []


@pytest.mark.slow
def test_a_half_finished_older_agent_goes_on_with_the_new_lessons(course, quick_starts):
    later = [stage.name for stage in STAGES if stage.lesson > "11" and stage.name not in NEW]
    agent, before = older_agent(course, "agent_with_steps.json", unwritten=later)
    list(grader.take(agent, "13"))  # That needs no other file to change.
    assert replaced_files(agent, before) == ["commands.py", "edits.py"]
    assert failing(graded(agent, "04", "08", "edits")) == {}

    list(grader.take(agent, "starter"))
    assert failing(graded(agent, "04", "08", "11")) == {}
    assert (agent / "change.py").read_bytes() == (
        material("agents") / "starter/change.py"
    ).read_bytes()
    list(grader.take(agent, "18"))
    assert failing(graded(agent, "18")) == {}
    assert "loop.py" not in replaced_files(agent, before)


@pytest.mark.slow
def test_an_older_agent_takes_any_earlier_stage_with_no_upgrade(course, quick_starts):
    agent, before = older_agent(course, "agent_with_steps.json")
    for stage in STAGES:
        if not grader.needs_the_new_files(stage):
            list(grader.take(agent, stage.name))
    assert "agent.py" not in replaced_files(agent, before)
    assert (
        failing(graded(agent, "tools", "mcp", "guard", "delegate", "briefing", "17", "finish"))
        == {}
    )


@pytest.mark.slow
def test_an_agent_of_the_first_edition_takes_the_last_lessons(course, quick_starts):
    agent, before = older_agent(course, "agent.json")
    for lesson in ("17", "18", "19"):
        list(grader.take(agent, lesson))
    assert failing(graded(agent, "17", "proving", "steering", "rules")) == {}
    assert replaced_files(agent, before) == ["__main__.py", "agent.py", "model.py", "testing.py"]


def test_a_new_agent_needs_no_upgrade(course):
    assert list(grader.take(course / "my_agent", "starter")) == []
    list(grader.take(course / "my_agent", "all"))
    assert not list(course.glob("my_agent/*.mine-*"))


@pytest.mark.slow
def test_the_short_path_ends_in_a_tested_change(course, endpoint, project, quick_starts):
    path = ("02", "04", "06", "08", "13", "17", "18")
    for lesson in path:
        list(grader.take(course / "my_agent", lesson))
        assert failing(graded(course / "my_agent", lesson)) == {}
    root = project({"tax.py": "def tax(cents):\n    return cents * 21 // 100\n"})
    project(
        {"test_tax.py": "from tax import tax\n\n\ndef test_euro():\n    assert tax(100) == 21\n"}
    )

    def tax(value):
        return say(f"tax.py\n```python\ndef tax(cents):\n    return {value}\n```")

    test = say("test_tax.py\n```python\ndef test_refund():\n    assert tax(-100) == 0\n```")
    endpoint.play(tax("0"), say("files"), tax("0"), tax("max(cents * 21 // 100, 0)"), test)
    env = {"LESSONKIT_BASE_URL": endpoint.url, "LESSONKIT_MODEL": "stand-in"}
    arguments = ["Never give a tax below zero.", "--project", str(root), "--yes"]
    # Where there is no sandbox, it asks before each run of the tests.
    ended = run_agent(
        course / "my_agent", arguments, env | {"LESSONKIT_CONFINE": "auto"}, 200, "y\n" * 9
    )
    told = [request["messages"][-1]["content"] for request in endpoint.requests]
    assert "not seen tax" in told[2] and "0 == 21" in told[3] and "no test shows" in told[4]
    assert ended.status == 0 and "Proof: shown. test_tax::test_refund" in ended.err, ended.err
    assert "max(" in (root / "tax.py").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="It needs signals.")
def test_a_real_ctrl_c_in_a_command_keeps_the_edit_and_the_session(course, endpoint, project):
    list(grader.take(course / "my_agent", "all"))
    root = project({"a.py": "RATE = 21\n", "test_a.py": "open('ran', 'w')"})
    edit = call("edit_file", path="a.py", old="21", new="19")
    endpoint.play(edit, call("run_command", command="kill -INT $PPID; sleep 60"), say("Hello."))
    env = {"LESSONKIT_BASE_URL": endpoint.url, "LESSONKIT_MODEL": "stand-in"}
    env["LESSONKIT_CONFINE"] = "off"
    options = ["--project", str(root), "--yes", "--session", str(course / "session.json")]
    ended = run_agent(course / "my_agent", ["Lower it.", *options], env, 50)
    assert ended.status == 1 and "Files changed: a.py" in ended.err, ended.err
    assert (root / "a.py").read_text() == "RATE = 19\n" and not (root / "ran").exists()
    assert run_agent(course / "my_agent", ["Well?", *options], env, 50).out == "Hello.\n"
    roles = [message["role"] for message in endpoint.requests[-1]["messages"]]
    assert roles == ["system", "user", *["assistant", "tool"] * 2, "assistant", "user"]


def test_a_session_may_not_be_in_the_project(course):
    arguments = ["Hello.", "--session", "session.json"]
    with serving(Practice()) as env:
        ended = run_agent(course / "my_agent", arguments, env, 120)
    assert ended.status == 2 and "Keep a session outside" in ended.err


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
    assert "scripted replies" in ended.err
