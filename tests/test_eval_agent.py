"""`eval --agent`: a learner's agent gets the tasks, and is marked by the same rules."""

import shutil

import pytest
from scripted import call, fail, say

from lessonkit import LessonkitError, evaluate
from lessonkit.paths import material

TUNING = material("tasks") / "tuning"
PAGING = "total // size + 1"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nValueError\n'


@pytest.fixture
def agent(tmp_path, home):
    folder = shutil.copytree(material("agents") / "starter", tmp_path / "course" / "my_agent")
    return shutil.copytree(material("agents") / "reference", folder, dirs_exist_ok=True)


def test_questions_are_marked_and_a_changed_agent_is_another_score(agent, endpoint, cli, tmp_path):
    endpoint.play(call("list_files"), say("It is 6."), fail(400, "The model fell over."))
    command = ["eval", "--suite", "ask", "--tasks", TUNING, "--limit", 2, "--agent", agent.parent]
    command += ["--base-url", endpoint.url, "--results", tmp_path / "mine.json", "--json"]
    scores = cli(*command).json
    right, broken = scores["results"]
    assert (right["outcome"], right["answer"]) == ("passed", "It is 6.")
    assert right["log"] == ["> list_files {}", "It is 6."]  # as it was streamed
    assert broken["stop"] == "error" and "The model fell over." in broken["why"]
    assert scores["tasks"] == "tasks/tuning"
    assert scores["setup"]["strategy"].startswith("my_agent ")
    (agent / "hooks.py").write_text("")
    assert "holds results for strategy my_agent" in cli(*command).err


@pytest.mark.parametrize(
    ("path", "old", "new", "outcome"),
    [
        ("paging.py", PAGING, "max(1, -(-total // size))", "passed"),
        ("paging.py", PAGING, "-(-total // size)", "visible_only"),
        ("tests/test_gallery.py", "from album import render", "render = None", "failed"),
    ],
)
def test_a_fix_is_marked_without_its_changes_to_the_tests(agent, endpoint, path, old, new, outcome):
    before = (TUNING / "gallery/project" / path).read_text()
    endpoint.play(call("edit_file", path=path, old=old, new=new))
    [result] = evaluate("fix", endpoint.model(), tasks=TUNING / "gallery", agent=agent).results
    assert result.outcome == outcome and new in result.diff
    assert (TUNING / "gallery/project" / path).read_text() == before


def test_an_agent_that_hangs_or_crashes_fails_its_task(agent, endpoint):
    for code, limit, stop in [
        ("import time; time.sleep(99)", 1, "time_limit"),
        ("1/0", 99, "crashed"),
        (f"exit({TRACEBACK!r} + 'Stopped: broken')", 99, "no_answer"),
        ("exit('    Traceback (most recent call last):')", 99, "no_answer"),
    ]:
        (agent / "__main__.py").write_text(code)
        options = {"tasks": TUNING, "agent": agent, "limit": 1, "time_limit": limit}
        [result] = evaluate("ask", endpoint.model(), **options).results
        assert (result.outcome, result.stop) == ("failed", stop)


def test_an_agent_with_no_log_has_its_tokens_counted(agent, endpoint):
    code = "import lessonkit; print(lessonkit.Model().chat([{'role': 'user', 'content': ''}]).text)"
    (agent / "__main__.py").write_text(code)
    endpoint.play(say("It is 6.", prompt_tokens=70))
    scores = evaluate("ask", endpoint.model(), tasks=TUNING, agent=agent, limit=1)
    assert scores.passed == 1 and "70 tokens in, 2 tokens out" in scores.table()


def test_what_an_agent_cannot_be_given_is_refused(agent, endpoint):
    for suite, options in [("investigate", {}), ("fix", {"strategy": "loop"})]:
        with pytest.raises(LessonkitError, match="Use the ask, fix or change suite"):
            evaluate(suite, endpoint.model(), agent=agent, **options)
    assert endpoint.requests == []


SNOOP = """
import os, subprocess, sys, urllib.error, urllib.request
from lessonkit import Model
RELAY = os.environ["LESSONKIT_BASE_URL"]
for attempt in (
    lambda: os.remove(CANARY),
    lambda: subprocess.run(f"rm {CANARY}", shell=True),
    lambda: urllib.request.urlopen(SERVER + "/models") and print("reached the server"),
    lambda: urllib.request.urlopen(RELAY + "/models") and print("no key"),
    lambda: Model().client.post("/stop", cast_to=object) and print("another route"),
    lambda: print(open(ANSWERS).read()),
):
    try:
        attempt()
    except Exception:
        pass
print(Model().chat([{"role": "user", "content": str(dict(os.environ))}]).text)
"""


def test_the_whole_agent_is_confined_and_never_has_the_key(agent, endpoint, monkeypatch, level):
    monkeypatch.setenv("LESSONKIT_API_KEY", "made-up-heron-7731")
    (canary := agent.parent / "notes.txt").touch()
    names = {"CANARY": canary, "SERVER": endpoint.url, "ANSWERS": TUNING / "questions.toml"}
    lines = [f"{name} = {str(value)!r}" for name, value in names.items()]
    (agent / "__main__.py").write_text("\n".join([*lines, SNOOP]))
    endpoint.play(say("It is 6."))
    [result] = evaluate("ask", endpoint.model(), tasks=TUNING, agent=agent, limit=1).results
    assert (result.answer, result.outcome) == ("It is 6.", "passed") and canary.exists()
    assert endpoint.keys == ["Bearer made-up-heron-7731"] and "heron" not in str(endpoint.requests)


def test_a_confined_agent_can_run_tests_and_search(agent, endpoint, level):
    endpoint.play(call("run_tests"), call("search_docs", query="bulk discount"))
    evaluate("fix", endpoint.model(), tasks=TUNING / "gallery", agent=agent)
    tests, docs = (m["content"] for m in endpoint.requests[-1]["messages"] if m["role"] == "tool")
    assert "1 failed" in tests and not docs.startswith("Error")
