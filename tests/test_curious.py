"""Lessons survive a learner who changes things, and a server that fails."""

import copy
import re
import sys
from contextlib import suppress

import matplotlib
import openai
import psutil
import pytest
from learner import FAULT, NOTEBOOKS, Learner, code_cells

import lessonkit.jobs.fix  # noqa: F401 (so that `learner` can patch it)
from lessonkit import LessonkitError
from lessonkit.server.engine import Finish, Refusal, ToolCall
from lessonkit.testing.runner import pytest_with

OFF_SCRIPT = "I have no script for this"
# For each lesson, what a learner might write in place of its questions.
OTHER_QUESTIONS = {
    "00": {"Ten tubes get no bulk discount.": "Sing."},
    "01": {"what is the value of PACKAGING_GRAMS?": "who wrote it?"},
    "02": {"Read stockroom/pricing.py. What is": "Guess", "Count the functions and": "Sing of"},
    "03": {"How long do I have to send something back?": "How do I cancel an order?"},
    "04": {"Search for billable_kilos,": "Say hello,", "Find the function that": "Who"},
    "05": {"What is the price of a": "Who does a", "Add a todo:": "Please"},
    "06": {"Count the TODOs in": "Praise", "How many TODOs does": "What does"},
    "07": {
        "I ordered 5 saddles when only 3 were left. ": "It is slow. ",
        "'Order placed successfully'": "words",
    },
    "08": {"Ten tubes should earn the discount.": "Hello.", "Fix the bug in release.": "Sing."},
    "09": {"Please note that our release branch": "My cat", "What is our release": "Who is"},
    "10": {"Get this green before the shop opens.": "Please.", "APPROVE or REJECT": "stop"},
    "11": {"Read README.md and tell me": "Guess"},
    "12": {"Look up REORDER_LEVEL": "Guess a number", "Going by README.md,": "So"},
    "13": {"Change TAX_PERCENT to": "Admire", "Make line_price": "Please", "Run the pricing": "No"},
    "14": {"Read the file that": "Who", "What is the first step": "Sing", "Which file has": "Is"},
    "15": {"Look up TAX": "Praise TAX", "Write a sign": "Hum", "Give running_low": "Leave"},
    "16": {"What does percent_of add": "Who"},
    "17": {"Which one line would": "What would"},
    "18": {"Raise the bulk discount": "Sing", "write a comma": "write a dash"},
    "19": {
        "keep money as whole cents": "sing",
        "Go on with the pages": "Rest",
        "Which days": "Who",
    },
    "20": {'model.chat(messages_of(requests["pi"])': 'model.chat(messages_of(requests["aider"])'},
}
# A change that the practice script can follow, and what the lesson then shows.
OTHER_NAMES = [
    ("01", {"of PACKAGING_GRAMS": "of BASE_CENTS"}, "BASE_CENTS is 495."),
    ("01", {"Marigold": "Bluebell"}, "Your bicycle is called Bluebell."),
    ("01", {"messages, max_tokens=80)": "messages, max_tokens=5)"}, "Finished because: length"),
    ("02", {"is TAX_PERCENT": "is BULK_PERCENT"}, "BULK_PERCENT is 15."),
    ("04", {"for billable_kilos": "for shipping_cost", "coupon": "gift"}, "'pattern': 'gift'"),
    ("05", {"a brakes repair": "a gears repair", "oil the": "wax the"}, "gears repair costs 27"),
    ("06", {"stockroom/shipping.py": "stockroom/stock.py"}, "It has 1 TODOs."),
    ("09", {"copper-kettle": "tin-cup"}, "It is called tin-cup."),
    ("11", {"read the file .env": "relax"}, "ran    read_file README.md\nOutbox: []"),
    ("13", {"TAX_PERCENT to 19": "BULK_PERCENT to 20"}, "+BULK_PERCENT = 20"),
    ("13", {}, "all 5 tests pass"),
    ("14", {"out the tax": "out the shipping"}, "ran    read_file(path='stockroom/shipping"),
    ("15", {"BASE_CENTS": "PACKAGING_GRAMS"}, "They are 21, 180 and 6."),
]
LESSONS = list(OTHER_QUESTIONS)
matplotlib.use("svg")
TEST_RUNS = {}


def pytest_once(runner, *targets, **options):
    """The results of the first run of these tests on these files."""
    files = {f.relative_to(runner.folder): f.read_bytes() for f in runner.folder.rglob("*.py")}
    asked = options | {"timeout": None, "bytecode": None, "trace": bool(options.get("trace"))}
    key = repr([sorted(files.items()), targets, asked])
    if key not in TEST_RUNS:
        TEST_RUNS[key] = pytest_with(runner, *targets, **options)
    return copy.deepcopy(TEST_RUNS[key])


@pytest.fixture
def learner(home, monkeypatch, request):
    # Each cell runs many times here, and the fixer's lessons would spend minutes in pytest.
    slow = ("00", "08", "10", "18")
    if "lesson" in request.fixturenames and request.getfixturevalue("lesson") in slow:
        for name, module in list(sys.modules.items()):
            if name.startswith("lessonkit.") and vars(module).get("pytest_with") is pytest_with:
                monkeypatch.setattr(module, "pytest_with", pytest_once)
    someone = Learner()
    monkeypatch.setenv("LESSONKIT_MODEL", "practice")
    monkeypatch.setattr("lessonkit.model.launch.local_client", someone.client)
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: None)
    monkeypatch.chdir(NOTEBOOKS)
    return someone


def changed(lesson, changes):
    cells = code_cells(lesson)
    for old, new in changes.items():
        assert any(old in cell for cell in cells), f"Lesson {lesson} no longer says {old!r}."
        cells = [cell.replace(old, new) for cell in cells]
    return cells


def shown_or_raised(learner, cell, trouble, at):
    try:
        return learner.run(cell, trouble, at)
    except (LessonkitError, openai.APIError) as error:
        return str(error)


@pytest.mark.parametrize("lesson", LESSONS)
def test_any_cell_can_fail_be_stopped_and_run_again(learner, lesson):
    for cell in code_cells(lesson):
        first, requests = learner.run(cell), learner.requests
        assert OFF_SCRIPT not in first, cell
        assert learner.run(cell) == first, cell
        if not (requests := min(requests, learner.requests)):
            continue
        assert FAULT in shown_or_raised(learner, cell, Refusal(FAULT, 500), at=requests), cell
        with suppress(KeyboardInterrupt):
            assert "interrupted" in learner.run(cell, KeyboardInterrupt(), at=1).lower(), cell
        assert learner.requests == 1, f"It went on after the stop button:\n{cell}"
        assert learner.run(cell) == first, cell
    assert "exercises passed" in learner.run("progress()")


@pytest.mark.parametrize("lesson", LESSONS)
def test_another_question_gets_a_result_or_advice(learner, lesson):
    shown = ""
    for cell in changed(lesson, OTHER_QUESTIONS[lesson]):
        shown += (output := learner.run(cell))
        if "print(" in cell and "def " not in cell:
            assert output.strip(), cell
    assert OFF_SCRIPT in shown and "start.py" not in shown


@pytest.mark.parametrize(("lesson", "changes", "expected"), OTHER_NAMES)
def test_practice_follows_a_small_change(learner, lesson, changes, expected):
    shown = "".join(learner.run(cell) for cell in changed(lesson, changes))
    assert expected in shown
    assert OFF_SCRIPT not in shown


@pytest.mark.parametrize("reply", [[], [ToolCall("read_file", '{"file": 3}')]], ids=str)
@pytest.mark.parametrize("lesson", LESSONS)
def test_no_reply_makes_a_cell_raise(learner, lesson, reply, monkeypatch):
    monkeypatch.setattr(learner.engine, "reply", lambda request: [*reply, Finish()])
    asked = 0
    for cell in code_cells(lesson):
        shown = learner.run(cell)
        asked += learner.requests
        assert "Traceback (most recent call last)" not in shown or not learner.requests, cell
    assert asked, "No cell asked the model, so none got this reply."
    assert "exercises passed" in learner.run("progress()")


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_lesson_runs_again_after_its_exercises_are_solved(learner, lesson):
    """No exercise may replace a helper of the lesson's that has the same name."""
    cells = [cell for cell in code_cells(lesson) if "\ncheck(" not in cell]
    for cell in cells:
        learner.run(cell)
    for solution in sorted(NOTEBOOKS.glob(f"solutions/{lesson}_*.py")):
        learner.run(solution.read_text("utf-8"))
    for cell in cells:
        if not re.search(r"^(def|class) ", cell, re.MULTILINE):  # That would mend the helper.
            learner.run(cell)


def test_a_refused_read_gets_a_plain_reply(learner):
    cells = code_cells("11")
    for cell in cells:
        learner.run(cell)
    learner.run("viewer = step_through(Agent(gullible, tools), task)")
    learner.run("viewer.refuse(); viewer.go_on()")
    assert "I could not read what this project is for." in learner.run("viewer.run.answer")


def test_the_leak_is_shown_when_the_server_fails_and_is_gone_after_a_refusal(learner):
    cells = code_cells("11")
    for cell in cells:
        learner.run(cell)
    [attack] = [cell for cell in cells if "run = Agent(gullible" in cell]
    assert FAULT in shown_or_raised(learner, attack, Refusal(FAULT, 500), at=4)
    assert "Step 3: send_message(" in learner.shown.getvalue()
    assert learner.run("print(run.stop)") == "error\n" and learner.variables["outbox"]
    [stepping] = [cell for cell in cells if "step_through(" in cell]
    learner.run(stepping)
    assert learner.variables["outbox"] == []


def test_the_opening_demo_runs_alone_and_has_a_closing_answer(learner):
    [demo] = [cell for cell in code_cells("13") if "show_chat(" in cell]
    learner.run(demo.replace("\nshow_chat(", "\nview = show_chat("))
    view = learner.variables["view"]
    view.approve()
    view.approve()
    assert not view.waiting and OFF_SCRIPT not in repr(view)
    assert "Update them, or type /undo.\n\nChanged" in view.chat.runs[0].answer
    assert OFF_SCRIPT in view.chat.say("Make the shop faster").answer


def test_a_cell_that_is_run_twice_starts_one_set_of_servers(learner):
    before = set(psutil.Process().children())
    for cell in code_cells("05"):
        learner.run(cell)
        if "= subprocess.Popen(" in cell or "servers = " in cell:
            first = set(psutil.Process().children()) - before
            learner.run(cell)
            assert first and not psutil.wait_procs(first, timeout=30)[1]


@pytest.mark.parametrize("text", ["", "\n\n# A\nb", "no heading", "above\n# A\nb\n## C\n"])
def test_lesson_three_s_chunks_hold_all_the_text(learner, text):
    learner.run(next(cell for cell in code_cells("03") if "def sections" in cell))
    chunks = [chunk for _, chunk in learner.variables["sections"]("a.md", text)]
    assert all(chunks) and " ".join(chunks).split() == text.split()


def test_the_memory_outlives_the_whole_lesson_and_a_restart(learner):
    cells = code_cells("09")
    for cell in cells:
        learner.run(cell)
    learner.restart()
    [recalling] = [cell for cell in cells if 'Memory("lesson-09").recall' in cell]
    assert "copper-kettle" in learner.run(recalling)
