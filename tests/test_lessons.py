"""What every lesson must be. `pytest --nbval` runs them; these tests only read them."""

import ast
import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer
from learner import commands_in

from lessonkit.cli import app
from lessonkit.course.checks.exercise import exercises_of, lessons
from lessonkit.course.exercises import objection
from lessonkit.course.grading.stages import STAGES

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
LESSONS = {path.name[:2]: path for path in sorted(NOTEBOOKS.glob("*.ipynb"))}

# The cells whose output nbval doesn't compare, as (lesson, the cell's first line).
IGNORED = [
    # Say why beside each entry.
    ("05", "from lessonkit import LessonkitError"),  # Runs two servers only where installed.
    ("20", "from lessonkit.course.own_agent import my_agent"),  # Shows the learner's own agent.
]

ANSWERS = {
    name: answers
    for file in Path(__file__).with_name("answers").glob("*.toml")
    for name, answers in tomllib.loads(file.read_text("utf-8")).items()
}

MACHINE_SPECIFIC = {
    "a temporary or home path": r"/tmp/\w|/var/folders|/home/\w|/Users/|/root/|[A-Z]:\\\\?Users",
    "a scratch or install folder": r"lessonkit-\w{8}\b[/\\]|site-packages|ipykernel_\d",
    "a port": r"(127\.0\.0\.1|localhost):\d{5}",
    "an object's address": r" at 0x[0-9a-f]{6}",
    "a timing": r"\b(in|took) \d+\.\d+ ?(s|ms|seconds)\b",
    "a terminal escape": r"\x1b",
}

every_lesson = pytest.mark.parametrize("lesson", LESSONS)


def cells(lesson, kind):
    notebook = json.loads(LESSONS[lesson].read_bytes())
    found = [cell for cell in notebook["cells"] if cell["cell_type"] == kind]
    return [cell | {"source": "".join(cell["source"])} for cell in found]


def tags(cell):
    return cell["metadata"].get("tags", [])


def starters(lesson):
    return [
        (tag.removeprefix("exercise-"), cell["source"])
        for cell in cells(lesson, "code")
        for tag in tags(cell)
        if tag.startswith("exercise-")
    ]


every_exercise = pytest.mark.parametrize(
    ("name", "starter"),
    [pytest.param(*found, id=found[0]) for lesson in LESSONS for found in starters(lesson)],
)


def verdict(name, code):
    """Run code that ends in a call to `check`, with nothing from the rest of its lesson."""
    handed_in = {}
    exec(code, {"__name__": "__main__", "check": handed_in.__setitem__})
    assert list(handed_in) == [name]
    return objection(exercises_of(name[:2])[name], handed_in[name])


@every_exercise
def test_the_starter_fails_for_a_reason_of_its_own(name, starter):
    why = verdict(name, starter)
    assert why
    assert "NameError" not in why


def solution_of(name):
    return (NOTEBOOKS / "solutions" / f"{name.replace('.', '_')}.py").read_text("utf-8")


def verdict_in_place_of(starter, name, answer):
    return verdict(name, f"{answer}\n{ast.unparse(ast.parse(starter).body[-1])}")


@every_exercise
def test_the_solution_passes_and_so_do_other_right_answers(name, starter):
    assert len(ANSWERS[name]["right"]) >= 2
    for answer in [solution_of(name), *ANSWERS[name]["right"]]:
        assert verdict_in_place_of(starter, name, answer) is None, answer


@every_exercise
def test_a_plausible_slip_fails_with_a_message_about_that_slip(name, starter):
    assert len(ANSWERS[name]["wrong"]) >= 3
    for right, slip, said in ANSWERS[name]["wrong"]:
        assert right in solution_of(name)
        why = verdict_in_place_of(starter, name, solution_of(name).replace(right, slip))
        assert said in (why or "It passed."), slip


@every_exercise
def test_an_answer_of_the_wrong_kind_is_not_yet(name, starter):
    for answer in (None, 42, lambda *arguments, **named: None):
        assert objection(exercises_of(name[:2])[name], answer)


@every_lesson
def test_starters_checks_hints_and_solutions_match(lesson):
    names = [name for name, _ in starters(lesson)]
    assert names in ([f"{lesson}.{k}" for k in range(1, n + 1)] for n in (2, 3))
    assert list(exercises_of(lesson)) == names
    assert all(len(exercise.hints) >= 2 for exercise in exercises_of(lesson).values())
    solutions = sorted((NOTEBOOKS / "solutions").glob(f"{lesson}_*.py"))
    assert [path.stem.replace("_", ".") for path in solutions] == names


def test_every_set_of_checks_has_its_lesson():
    assert lessons() == list(LESSONS)


@every_lesson
def test_the_lesson_has_the_course_shape(lesson):
    prose = [cell["source"] for cell in cells(lesson, "markdown")]
    assert prose[0].startswith(f"# {lesson} · ")
    assert "minutes" in prose[0]
    text = "\n".join(prose)
    assert text.count("```mermaid") == 1
    endings = ["Exercises", "Your agent", "Further reading", "What is still weak"]
    assert re.findall(r"^## (.+)", text, re.MULTILINE)[-4:] == endings
    assert "](https://" in text.partition("## Further reading")[2]


@every_lesson
def test_a_real_model_s_run_is_shown_and_labelled(lesson):
    saved = [cell["source"] for cell in cells(lesson, "markdown") if "real-run" in tags(cell)]
    assert saved, "run scripts/save_real_runs.py"
    for text in saved:
        assert text.startswith("**A saved run.** On a real model, ") and "scripted" not in text
        assert not [what for what, pattern in MACHINE_SPECIFIC.items() if re.search(pattern, text)]


@every_lesson
def test_the_lesson_grades_its_stages_and_links_to_their_files(lesson):
    graded = [cell["source"] for cell in cells(lesson, "code") if "my-agent" in tags(cell)]
    assert [code.endswith(f'grade("{lesson}")') for code in graded] == (
        [] if lesson in ("01",) else [True]
    )
    text = "".join(cell["source"] for cell in cells(lesson, "markdown"))
    for stage in STAGES:
        assert stage.lesson != lesson or f"(../my_agent/{stage.name}.py)" in text


@every_lesson
def test_links_between_lessons_lead_somewhere(lesson):
    text = "\n".join(cell["source"] for cell in cells(lesson, "markdown"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text)
    # A learner's copy holds the notebooks' folder and my_agent, but nothing else that is above it.
    targets = [t.replace("../my_agent", str(NOTEBOOKS.parent / "agents/starter")) for t in targets]
    assert [t for t in targets if ".." in t or not (NOTEBOOKS / t).exists()] == []


@every_lesson
def test_printed_commands_and_their_flags_exist(lesson):
    ours = typer.main.get_command(app).commands
    for program, name, *rest in map(shlex.split, commands_in(lesson)):
        assert program == "lessonkit" or [name, rest[0].split(".")[0]] == ["-m", "my_agent"]
        if program == "lessonkit":
            flags = {flag for parameter in ours[name].params for flag in parameter.opts}
            assert {word for word in rest if word.startswith("--")} <= flags


@every_lesson
def test_no_cell_keeps_an_older_run_after_a_failure(lesson):
    """`run = finished(...)` raises before it assigns."""
    for cell in cells(lesson, "code"):
        assert not re.search(r"^\w+ = finished\(", cell["source"], re.MULTILINE)


@every_lesson
def test_every_code_cell_was_run_in_order_and_saved(lesson):
    """nbval passes a cell that was saved unrun without comparing anything."""
    counts = [cell["execution_count"] for cell in cells(lesson, "code")]
    assert counts == list(range(1, len(counts) + 1)), "run scripts/refresh_notebooks.py"
    assert "widgets" not in json.loads(LESSONS[lesson].read_bytes())["metadata"]


@every_lesson
def test_only_listed_cells_escape_comparison(lesson):
    marker = r"nbval|pytest.validate.ignore|raises.exception|skip.execution"
    escaping = [
        cell["source"].splitlines()[0]
        for cell in cells(lesson, "code")
        if re.search(marker, " ".join([cell["source"], *tags(cell)]), re.IGNORECASE)
    ]
    assert escaping == [line for number, line in IGNORED if number == lesson]


@every_lesson
def test_saved_outputs_are_the_same_on_every_machine(lesson):
    for cell in cells(lesson, "code"):
        for output in cell["outputs"]:
            assert output["output_type"] != "error", cell["source"]
            assert output.get("name") != "stderr", cell["source"]
            data = output.get("data", {"text/plain": output.get("text")})
            assert not [kind for kind in data if "widget" in kind], cell["source"]
            text = "".join(data.get("text/plain", ""))
            for what, pattern in MACHINE_SPECIFIC.items():
                assert not re.search(pattern, text), f"{what} in the output of:\n{cell['source']}"


@every_lesson
def test_no_saved_cell_gives_an_answer_away_or_depends_on_progress(lesson):
    for cell in cells(lesson, "code"):
        assert not re.search(r"^(hint|solution|progress)\(", cell["source"], re.MULTILINE)
