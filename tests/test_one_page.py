"""Lesson 00's agent: on the page with untidy replies, and in `my_agent` on a real folder."""

import shutil
import sys

import count_agent_lines
import forked
import pytest
from learner import Learner, code_cells
from scripted import say

from lessonkit import Model
from lessonkit.course import lab
from lessonkit.course.grading import grader
from lessonkit.course.recording import serving
from lessonkit.jobs.evaluation import outside
from lessonkit.server.practice import Practice

run_agent = forked.run_agent if sys.platform == "linux" else outside.run_agent
RIGHT = """def line_price(unit_cents, quantity):
    cents = unit_cents * quantity
    return cents - percent_of(cents, BULK_PERCENT) if quantity >= BULK_QUANTITY else cents
"""


@pytest.fixture
def course(tmp_path):
    lab.copy_course(tmp_path / "my-course")
    list(grader.take(tmp_path / "my-course/my_agent", "00"))
    return tmp_path / "my-course"


def fix(course, typed, *options):
    """How the lesson's command ends, on the practice script."""
    arguments = ["Ten tubes get no bulk discount.", "--project", "sample_project"]
    arguments += options or ["--tests", "tests/test_pricing.py"]
    with serving(Practice()) as variables:
        return run_agent(course / "my_agent.one_page", arguments, variables, 120, typed)


def test_the_page_copes_with_a_wordy_model_that_invents_and_cheats(endpoint, home):
    learner = Learner()
    for cell in code_cells("00")[:2]:
        learner.run(cell)
    endpoint.play(
        say("First, `tests/test_pricing.py`."),
        say("```python\ndef test_ten_tubes():\n    pass\n```"),
        say("In stockroom/pricing.py:\n```python\ndef with_tax(cents):\n    return 0\n```"),
        say(f"Run:\n```bash\npytest -x\n```\nFor tests/test_pricing.py:\n```py\n{RIGHT}```\nDone!"),
    )
    assert learner.variables["agent"](Model("stand-in", base_url=endpoint.url), "Fix it.")
    assert len(endpoint.requests) == 4 and not any("tools" in each for each in endpoint.requests)
    assert "5525" in (learner.variables["project"] / "tests/test_pricing.py").read_text("utf-8")


@pytest.mark.quick
def test_the_command_changes_one_line_and_keeps_how_the_file_was_saved(course):
    file = course / "sample_project/stockroom/pricing.py"
    key = "ghp_" + "aB3dE6gH9" * 4
    before = f'\ufeff{file.read_text("utf-8")}TOKEN = "{key}"\n'.replace("\n", "\r\n").encode()
    file.write_bytes(before)
    status, out, err = fix(course, "y\ny\n")
    assert status == 0 and "scripted" in err and "+    if quantity >= BULK_QUANTITY:" in err
    assert "TOKEN" in out and key not in out
    assert file.read_bytes() == before.replace(b"quantity > ", b"quantity >= ")


def test_nothing_is_saved_when_nobody_answers(course):
    file = course / "sample_project/stockroom/pricing.py"
    before = file.read_bytes()
    assert fix(course, "")[0] == 1 and file.read_bytes() == before


def test_a_wrong_folder_or_test_file_and_an_unwritten_stage_get_advice(course):
    for options, said in [(["--tests", "none.py"], "No test ran"), (["--project", "x"], "folder")]:
        status, _, err = fix(course, "", *options)
        assert status == 2 and said in err and "Traceback" not in err
    shutil.copy(lab.material("agents") / "starter/one_page.py", course / "my_agent")
    status, _, err = fix(course, "")
    assert status == 2 and "`agent` in one_page.py is not written yet" in err


@pytest.mark.parametrize(
    ("right", "mistake", "said"),
    [
        ("seen - project.tests", "seen", "edited a test"),
        ("seen - project.tests", "set(project.files) - project.tests", "hadn't read"),
        ("*first_few(failures)", "*failures", "first_few"),
        (' or path.split("/")[-1] in words', "", "wasn't shown"),
        ("except SyntaxError", "except KeyError", '"my_agent/one_page.py", line'),
        ('say(f"--- Step', 'print(f"--- Step', "Use `say`"),
        ("project.save(path, after)", "(project.sandbox.root / path).write_text(after)", "a no"),
        ("return result == PASSED", "return True", "return False"),
    ],
)
def test_the_grader_names_a_mistake(course, right, mistake, said, monkeypatch):
    monkeypatch.setattr("lessonkit.course.grading.bench.run_agent", run_agent)
    file = course / "my_agent/one_page.py"
    code = file.read_text("utf-8")
    assert code.count(right) == 1
    file.write_text(code.replace(right, mistake), "utf-8")
    [grade] = grader.Grader(file.parent).grades("00")
    assert said in grade.why


def test_the_learner_writes_at_least_half():
    own, whole = count_agent_lines.counts()["one_page.py"]
    assert own >= whole / 2
