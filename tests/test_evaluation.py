import json
import random
import shutil
import time
from pathlib import Path

import pytest
from scripted import call, fail, say

from lessonkit import LessonkitError, Scores, evaluate
from lessonkit.jobs.evaluation import wilson
from lessonkit.jobs.evaluation.formats import Question
from lessonkit.jobs.evaluation.marking import mark_answer
from lessonkit.jobs.evaluation.tasks import load_tasks
from lessonkit.paths import material
from lessonkit.project.sandbox import Sandbox

STORED = Path(__file__).parent / "stored"
GALLERY = material("tasks") / "tuning" / "gallery"
QUESTIONS = 'version = 1\nproject = "code"\n' + "".join(
    f'[[questions]]\nname = "{name}"\nask = "What is {name}?"\nexpect = ["{value}"]\n'
    for name, value in [("A", 11), ("B", 22), ("C", 33)]
)


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch, home):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def quiz(project):
    return project({"questions.toml": QUESTIONS, "code/a.py": "A = 11\nB = 22\nC = 33\n"})


@pytest.fixture
def run_eval(cli, endpoint):
    server = "--base-url", endpoint.url, "--model", "stand-in", "--tool-mode", "native"
    return lambda *arguments: cli("eval", *server, *arguments)


def outcomes(scores):
    return [result.outcome for result in scores.results]


@pytest.mark.parametrize(
    ("answer", "expect", "right"),
    [
        ("It has **4** functions.", ["4"], True),
        ("Four.", ["4"], True),
        ("4, see line 12 and a.py:3-9", ["4"], True),
        ("4 in v2.py, of the 7 asked about", ["4"], True),
        ("14", ["4"], False),
        ("4.5", ["4"], False),
        ("0.4", ["4"], False),
        ("4,000", ["4"], False),
        ("twenty-four", ["4"], False),
        ("4 or 5", ["4"], False),
        ("See line 4.", ["4"], False),
        ("3. a\n4. b", ["4"], False),
        ('{"lines": 26, "functions": 4, "todos": 1}', ["4"], False),
        ("4 " + "and so on " * 30, ["4"], False),
        ("In `stockroom\\stock.py`, on line 3.", ["stock.py"], True),
        ("tests/test_stock.py", ["stock.py"], False),
        ("stock.py or orders.py", ["stock.py"], False),
        ("1. a\\_b.py\n2. __init__.py", ["__init__.py", "a_b.py"], True),
        ("a.py", ["a.py", "b.py"], False),
        ("HERON\nPOST, says docs/shipping.md:8", ["Heron Post"], True),
        ("", ["4"], False),
    ],
)
def test_marking_an_answer(answer, expect, right):
    outcome, why = mark_answer(answer, Question(name="q", ask="Which of the 7?", expect=expect))
    assert (outcome, bool(why)) == (("passed", False) if right else ("failed", True))


def test_wilson_ends_are_where_the_score_test_rejects():
    assert wilson(8, 16) == pytest.approx((0.28, 0.72), abs=0.001)
    assert wilson(0, 0) == (0, 1)
    rng = random.Random(1)
    for total in range(1, 200):
        passed = rng.randint(0, total)
        for end in wilson(passed, total):
            squared_gap = (passed / total - end) ** 2
            assert squared_gap == pytest.approx(1.96**2 * end * (1 - end) / total, abs=1e-9)


def test_ask_reports_as_json_with_what_explains_a_miss(run_eval, endpoint, quiz):
    endpoint.play(say("11"), call("read_file", path="a.py"), say("B is 23."))
    printed = run_eval("--suite", "ask", "--tasks", quiz, "--limit", 2, "--json")
    found = printed.json
    assert (printed.status, found["passed"], found["total"], found["model"]) == (
        0,
        1,
        2,
        "stand-in",
    )
    miss = found["results"][1]
    assert (miss["answer"], miss["why"]) == ("B is 23.", "the answer lacks 22")
    assert "B = 22" in miss["log"][0] and miss["prompt_tokens"] > miss["completion_tokens"] > 0
    assert "[2/2] B" in printed.err
    assert endpoint.url not in printed.out and quiz.name not in printed.out


def test_the_table_has_intervals_and_cost(run_eval, endpoint, quiz):
    endpoint.play(say("11"))
    out = run_eval("--suite", "ask", "--tasks", quiz).out
    assert "Passed: 1 of 3 (33%, 95% interval 6% to 79%)" in out and "tokens in" in out


@pytest.mark.parametrize("named", [True, False])
def test_ctrl_c_keeps_finished_tasks_only(run_eval, endpoint, quiz, tmp_path, monkeypatch, named):
    resolve = Sandbox.resolve

    def interrupt(sandbox, path):
        if path == "./a.py":
            raise KeyboardInterrupt
        return resolve(sandbox, path)

    monkeypatch.setattr(Sandbox, "resolve", interrupt)
    command = ["--suite", "ask", "--tasks", quiz, "--json"]
    command += ["--results", tmp_path / "r.json"] * named
    endpoint.play(say("11"), call("read_file", path="./a.py"))
    first = run_eval(*command)
    assert (first.status, first.json["stop"], first.json["total"]) == (1, "interrupted", 1)
    endpoint.play(say("22"), say("33"))
    assert run_eval(*command).json["passed"] == 3
    # A finished run is shown again from a file that was named, and otherwise starts afresh.
    assert run_eval(*command).json["passed"] == (3 if named else 0)


def test_each_task_is_on_disk_before_the_next_begins(endpoint, quiz, tmp_path):
    file, seen = tmp_path / "r.json", []
    endpoint.play(lambda request: seen.append(Scores.load(file).total) or say("11"))
    evaluate("ask", endpoint.model(), tasks=quiz, results=file)
    assert seen == [0, 1, 2]
    assert evaluate("ask", endpoint.model(), tasks=quiz, results=file, limit=1).total == 1
    assert Scores.load(file).total == 3


def test_a_server_fault_is_tried_again_on_resuming(endpoint, quiz, tmp_path):
    options = {"tasks": quiz, "results": tmp_path / "r.json", "limit": 1}
    endpoint.play(call("list_files"), fail(401, "no"))
    assert "1 that ended in an error" in evaluate("ask", endpoint.model(), **options).summary()
    endpoint.play(say("11"))
    assert outcomes(evaluate("ask", endpoint.model(), **options)) == ["passed"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (["--model", "other"], "model stand-in, not other"),
        (["--tool-mode", "prompt"], "tool_mode native, not prompt"),
        (["--max-steps", 2], "max_steps"),
        (["--time-limit", 9], "time_limit"),
        ("code/a.py", "has changed"),
        ("questions.toml", "has changed"),
    ],
)
def test_results_are_never_mixed(run_eval, endpoint, quiz, tmp_path, change, said):
    endpoint.models.append({"id": "other"})
    file = tmp_path / "r.json"
    command = ["--suite", "ask", "--tasks", quiz, "--results", file]
    run_eval(*command, "--limit", 1)
    before = file.read_bytes()
    if isinstance(change, str):
        (quiz / change).write_text((quiz / change).read_text().replace("11", "12"))
    printed = run_eval(*command, *change * isinstance(change, list))
    assert (printed.status, file.read_bytes()) == (2, before) and said in printed.err


@pytest.mark.parametrize("text", ["", "notes", "[]", '{"version": 1}', '{"version": 3}'])
def test_another_file_is_left_as_it_is(run_eval, quiz, tmp_path, text):
    (file := tmp_path / "r.json").write_text(text)
    printed = run_eval("--suite", "ask", "--tasks", quiz, "--results", file)
    assert (printed.status, file.read_text()) == (2, text)
    assert ("Upgrade" in printed.err) == ("3" in text)


def test_a_run_that_could_not_start_does_not_claim_the_file(run_eval, endpoint, quiz, tmp_path):
    command = ["--suite", "ask", "--tasks", quiz, "--results", tmp_path / "r.json"]
    endpoint.play(fail(400, "this model does not support tools"))
    assert run_eval(*command).status == 2
    assert run_eval(*command, "--tool-mode", "prompt").status == 0


def test_two_runs_cannot_share_a_file(endpoint, quiz, tmp_path):
    model, options = endpoint.model(), {"tasks": quiz, "results": tmp_path / "r.json"}
    with pytest.raises(LessonkitError, match="Another evaluation"):
        evaluate("ask", model, **options, progress=lambda line: evaluate("ask", model, **options))


def test_the_practice_model_is_refused(cli):
    for arguments, said in [([], "No model is set up"), (["--model", "practice"], "no model")]:
        printed = cli("eval", "--suite", "ask", *arguments)
        assert printed.status == 2 and said in printed.err


@pytest.mark.parametrize("suite", ["ask", "investigate"])
def test_a_slow_task_ends_at_its_time_limit(endpoint, quiz, suite):
    endpoint.play(lambda request: time.sleep(0.3) or say("11"))
    tasks = quiz if suite == "ask" else GALLERY
    scores = evaluate(suite, endpoint.model(), tasks=tasks, limit=1, time_limit=0.05)
    assert (scores.passed, scores.results[0].stop) == (0, "time_limit")
    assert "Raise --time-limit" in scores.results[0].why


@pytest.mark.parametrize(
    ("file", "line", "passed", "right_file"),
    [("paging.py", 3, 1, 1), ("paging.py", 7, 0, 1), ("album.py", 5, 0, 0)],
)
def test_investigate_is_scored_for_file_and_line(endpoint, file, line, passed, right_file):
    report = {"severity": "low", "file": file, "line": line}
    report |= {"cause": "It counts one page too many.", "fix": "Round the division up."}
    endpoint.play(call("read_file", path=file), say(json.dumps(report)))
    scores = evaluate("investigate", endpoint.model(), tasks=GALLERY, strategy="loop")
    assert scores.counts() == {"passed": passed, "right_file": right_file}
    assert scores.results[0].report["file"] == file


@pytest.mark.parametrize(
    ("new", "outcome"),
    [
        ("max(1, -(-total // size))", "passed"),
        ("-(-total // size)", "visible_only"),
        ("total // size", "failed"),
    ],
)
def test_fix_is_scored_by_tests_that_the_model_never_sees(endpoint, tmp_path, new, outcome):
    task = shutil.copytree(GALLERY, tmp_path / "gallery")
    before = {path: path.read_bytes() for path in task.rglob("*") if path.is_file()}
    endpoint.play(
        call("list_files"),
        call("edit_file", path="paging.py", old="total // size + 1", new=new),
        call("run_tests"),
    )
    scores = evaluate("fix", endpoint.model(), tasks=task, strategy="loop", max_steps=3)
    assert outcomes(scores) == [outcome]
    assert outcome == "failed" or f"+    return {new}" in scores.results[0].diff
    assert "test_hidden" not in json.dumps(endpoint.requests)
    assert before == {path: path.read_bytes() for path in task.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version = 1", "version = 3", "Upgrade"),
        ("version = 1", "version =", "is damaged"),
        ("report =", "story =", "report: Field required"),
        ("lines = [3]", "lines = [300]", "no line 300"),
        ("paging.py", "pager.py", "no file pager.py"),
        ("paging.py", "../task.toml", "outside"),
    ],
)
def test_a_faulty_task_is_named_before_the_model_is_asked(cli, tmp_path, old, new, said):
    file = shutil.copytree(GALLERY, tmp_path / "tasks" / "mine") / "task.toml"
    file.write_text(file.read_text().replace(old, new))
    printed = cli("eval", "--tasks", tmp_path / "tasks")
    assert printed.status == 2 and said in printed.err and "mine" in printed.err


def test_bad_usage_says_what_is_wrong(cli, tmp_path):
    task = shutil.copytree(GALLERY, tmp_path / "a" / "b", ignore=shutil.ignore_patterns("hidden"))
    for arguments, said in [
        (["--tasks", tmp_path / "none"], "no folder"),
        (["--tasks", tmp_path], "task.toml"),
        (["--tasks", task], "no test_*.py"),
        (["--tasks", task, "--suite", "ask"], "questions.toml"),
        (["--time-limit", "nan"], "above 0"),
    ]:
        printed = cli("eval", *arguments)
        assert printed.status == 2 and said in printed.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_task_saved_on_windows_is_the_same_task(tmp_path, encoding):
    copy = shutil.copytree(GALLERY, tmp_path / "gallery")
    (copy / "task.toml").write_text((GALLERY / "task.toml").read_text(), encoding, newline="\r\n")
    assert load_tasks("fix", copy)[0].fingerprint == load_tasks("fix", GALLERY)[0].fingerprint


def test_a_miss_is_not_blamed_on_a_test_that_was_only_set_aside(endpoint, tmp_path):
    task = shutil.copytree(GALLERY, tmp_path / "gallery")
    shutil.copytree(task / "project", task / "fixed")
    tests = "def test_given():\n    assert False\n\n\ndef test_other():\n    assert False\n"
    (task / "project/tests/test_two.py").write_text(tests)
    with (task / "task.toml").open("a") as file:
        file.write('tests = ["tests/test_two.py::test_given"]')
    endpoint.play(lambda request: call("list_files"))
    [result] = evaluate("fix", endpoint.model(), tasks=task, strategy="loop", max_steps=1).results
    assert result.stop == "step_limit" and result.why.startswith("it used up its steps")


def test_the_patches_that_apply_would_write_are_counted():
    scores = Scores.load(STORED / "scores-1.json")
    scores.setup.suite, fixed = "fix", {"stop": "fixed", "by": "model"}
    scores.results = [
        scores.results[0].model_copy(update=fixed | {"outcome": outcome, "doubts": doubts})
        for outcome in ("passed", "passed", "visible_only")
        for doubts in ([], ["It looks wrong."])
    ]
    found = [scores.figures()[name] for name in ("written", "written_wrong", "right_written")]
    assert found == [(3, 6), (1, 3), (2, 4)]


def test_version_1_files_still_open(project):
    scores = Scores.load(STORED / "scores-1.json")
    assert (scores.setup.model, outcomes(scores)) == ("stand-in", ["passed", "failed"])
    root = project({"project/a.py": "A = 1\n"})
    shutil.copy(STORED / "task-1.toml", root / "task.toml")
    shutil.copy(STORED / "questions-1.toml", root / "questions.toml")
    assert load_tasks("investigate", root)[0].goal.lines == [1]
    assert load_tasks("ask", root)[0].goal.expect == ["1"]
