"""Programs written against the release keep working. So do its lessons and its agent."""

import json

import nbformat
import pytest
import surface
from run_notebooks import execute
from scripted import call, say

from lessonkit.course.grading import grader
from lessonkit.jobs.evaluation.outside import run_agent
from lessonkit.paths import material

SURFACE = json.loads((surface.RELEASED / "surface.json").read_bytes())
LESSONS = json.loads((surface.RELEASED / "lessons.json").read_bytes())
AGENT = json.loads((surface.RELEASED / "agent.json").read_bytes())
OFF_SCRIPT = ("I have no script for this", "The practice script expected")


@pytest.mark.parametrize("name", SURFACE["names"])
@pytest.mark.quick
def test_a_name_keeps_its_members_and_arguments(name):
    now = surface.describe(surface.find(name))
    for member, before in SURFACE["names"][name].items():
        assert member in now
        if before is not None:
            positional = [p for p in before if p[1].startswith("POSITIONAL")]
            assert now[member][: len(positional)] == positional
            assert [p for p in before if p not in now[member]] == []
            assert [p for p in now[member] if p not in before and p[2] == "..."] == []


@pytest.mark.parametrize("command", SURFACE["commands"])
@pytest.mark.quick
def test_a_command_keeps_its_flags_and_needs_no_new_one(command):
    before, now = SURFACE["commands"][command], surface.commands()[command]
    assert before.keys() <= now.keys()
    assert [flag for flag, required in now.items() if required and not before.get(flag)] == []


@pytest.mark.quick
def test_the_server_keeps_its_routes():
    assert set(SURFACE["routes"]) <= set(surface.routes())


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_released_lesson_runs_and_stays_on_its_script(lesson, home, monkeypatch):
    monkeypatch.setenv("LESSONKIT_MODEL", "practice")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, LESSONS[lesson])))
    execute(notebook, material("notebooks"), timeout=180, echo=False)
    shown = json.dumps([cell.outputs for cell in notebook.cells])
    assert [words for words in OFF_SCRIPT if words in shown] == []


@pytest.mark.parametrize("stages", ["as released", "taken today"])
def test_an_agent_built_on_the_released_starter_answers(stages, project, endpoint):
    files = AGENT["starter"] | (AGENT["reference"] if stages == "as released" else {})
    root = project({f"my_agent/{name}": text for name, text in files.items()})
    if stages == "taken today":
        list(grader.take(root / "my_agent", "all"))
    endpoint.play(call("read_file", path="stockroom/stock.py"), say("Six."))
    env = {"LESSONKIT_BASE_URL": endpoint.url, "LESSONKIT_MODEL": "stand-in"}
    arguments = ["How low?", "--project", str(material("sample_project"))]
    ended = run_agent(root / "my_agent", arguments, env, 120)
    assert (ended.status, ended.out) == (0, "Six.\n"), ended.err
    assert "REORDER_LEVEL = 6" in endpoint.requests[-1]["messages"][-1]["content"]
