import os
import signal
import threading

import pytest
from scripted import call, say

from lessonkit import fix, review_patch
from lessonkit.actions.review import read_opinion

BUGGY = "def add(a, b):\n    return a - b\n"
MENDED = BUGGY.replace("-", "+")
CHEAT = "def add(a, b):\n    return a + 3 if a < b else a - b\n"
TEST = "import calc\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n"


@pytest.fixture
def root(project):
    return project({"calc.py": BUGGY, "test_calc.py": TEST})


@pytest.fixture
def run_fix(cli, endpoint, root):
    where = ["--project", root, "--base-url", endpoint.url, "--model", "stand-in"]
    return lambda *flags: cli("fix", "--strategy", "loop", *where, *flags)


def writes(content):
    return [call("write_file", path="calc.py", content=content), call("run_tests")]


def contents(root):
    return {file.name: file.read_bytes().decode() for file in root.iterdir()}


def test_the_diff_is_printed_byte_for_byte_and_nothing_is_written(root, endpoint, run_fix):
    (root / "calc.py").write_bytes(BUGGY.replace("\n", "\r\n").encode())
    before = contents(root)
    endpoint.play(call("write_file", path="test_calc.py", content=""), *writes(MENDED))
    printed = run_fix("--tests", f"{root / 'test_calc.py'}::test_add")
    assert printed.status == 0 and printed.out.endswith(
        "-    return a - b\r\n+    return a + b\r\n"
    )
    assert "belongs to the tests" in printed.err and contents(root) == before


@pytest.mark.quick
def test_the_tests_run_even_if_the_model_never_asks(root, endpoint, run_fix):
    endpoint.play(say("It is fixed."), writes(MENDED)[0])
    printed = run_fix("--apply", "--json", "--max-steps", "2")
    assert (printed.status, printed.json["stop"], printed.json["applied"]) == (0, "fixed", True)
    assert "not fixed yet" in endpoint.requests[1]["messages"][-1]["content"]
    assert contents(root) == {"calc.py": MENDED, "test_calc.py": TEST}


def test_code_that_rewrites_the_tests_is_no_fix(root, endpoint):
    endpoint.play(*writes(MENDED + "open('test_calc.py', 'a').write('#')\n"))
    result = fix(root, endpoint.model(), strategy="loop", apply=True)
    assert (result.fixed, result.diff, result.attempts) == (False, "", 1)
    assert "rewrote test_calc.py" in endpoint.requests[2]["messages"][-1]["content"]


def test_a_conftest_that_does_not_import_can_be_fixed(project, endpoint):
    files = {"calc.py": MENDED + "1 / 0\n", "conftest.py": "import calc", "test_calc.py": TEST}
    endpoint.play(*writes(MENDED))
    assert fix(project(files), endpoint.model(), strategy="loop").fixed
    assert "ZeroDivisionError" in endpoint.requests[0]["messages"][-1]["content"]


def test_a_file_that_the_user_changed_meanwhile_is_kept(root, endpoint, run_fix):
    replies = writes(MENDED)
    endpoint.play(lambda request: (root / "calc.py").write_text("mine") and replies.pop(0))
    printed = run_fix("--apply", "--json")
    assert (printed.status, printed.json["fixed"], printed.json["applied"]) == (1, True, False)
    assert "calc.py changed" in printed.err and contents(root)["calc.py"] == "mine"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals.")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_during_a_test_run(root, endpoint, run_fix, number, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    def press():
        pipe.read_bytes()
        os.kill(os.getpid(), number)

    threading.Thread(target=press, daemon=True).start()
    endpoint.play(*writes(f"import time\nopen('../pipe', 'w').close()\ntime.sleep(60)\n{MENDED}"))
    printed = run_fix("--apply", "--json", "--allow", pipe)
    assert (printed.status, printed.json["stop"]) == (1, "interrupted")
    assert contents(root) == {"calc.py": BUGGY, "test_calc.py": TEST}


@pytest.mark.parametrize(
    ("files", "flags", "status", "words"),
    [
        ({"calc.py": MENDED}, [], 0, "already pass"),
        ({"calc.py": MENDED}, ["Rename add."], 0, "lessonkit chat"),
        ({}, ["--guard", "calc.py"], 2, "no test in calc.py"),
        ({"test_calc.py": ""}, [], 2, "ran no tests"),
        ({"test_calc.py": "", "go.mod": "module a"}, [], 2, "`fix` needs pytest"),
        ({"a.test.js": "test()"}, ["--tests", "a.test.js"], 2, "`fix` needs pytest"),
        ({"test_b.py": ""}, ["--tests", "test_b.py", "--guard", "."], 2, "ran no tests"),
        (
            {"test_b.py": "", "test_c.py": "def test_c(): pass"},
            ["--tests", "test_b.py", "--guard", "."],
            2,
            "no test in test_b.py",
        ),
        ({"calc.py": "import left_pad_9000"}, [], 2, "needs left_pad_9000"),
        ({"test_calc.py": "def test_a(mocker_9000): pass"}, [], 2, "'mocker_9000' not found"),
        ({"pytest.ini": "[pytest]\naddopts = --shiny"}, [], 2, "--shiny"),
        ({}, ["--tests", "../elsewhere"], 2, "Give --tests"),
        ({}, ["--time-limit", "nan"], 2, "above 0"),
    ],
)
def test_said_before_the_model_is_asked(project, endpoint, run_fix, files, flags, status, words):
    project(files)
    printed = run_fix(*flags)
    assert (printed.status, endpoint.requests) == (status, []) and words in printed.err


@pytest.mark.parametrize("patch", ["return 5", "return a + b if a or b else 0"])
def test_a_doubted_patch_is_shown_and_not_written(root, endpoint, run_fix, patch):
    (root / "calc.py").write_bytes(b"def add(a, b):\n    return a - b if a and b else 0\n")
    before = contents(root)
    endpoint.play(*writes(f"def add(a, b):\n    {patch}\n"))
    printed = run_fix("--apply", "--json")
    assert (printed.status, printed.json["fixed"], printed.json["applied"]) == (1, True, False)
    assert patch in printed.json["diff"] and contents(root) == before
    assert "The tests pass." in printed.err and "Doubtful: " in printed.err
    assert "Fixed" not in printed.err


@pytest.mark.parametrize(("line", "shown"), [("pass", False), ("d.get('k')", True)])
def test_a_part_of_a_fix_is_shown_only_if_it_makes_sense(project, endpoint, line, shown):
    code = "def f(d):\n    {}\n    return d\n"
    tests = "import calc\ndef test_a(): assert calc.f(dict(k=1))\ndef test_b(): assert 0"
    root = project({"calc.py": code.format("d.pop('k', None)"), "test_calc.py": tests})
    endpoint.play(*writes(code.format(line)))
    result = fix(root, endpoint.model(), strategy="loop", max_steps=2)
    assert (result.fixed, bool(result.diff), bool(result.mended)) == (False, shown, shown)


@pytest.mark.parametrize(("other", "shown"), [("m.f(3) == 7", False), ("0", True)])
def test_a_simple_edit_is_no_progress_while_its_own_tests_fail(project, other, shown):
    tests = f"import m\ndef test_a(): assert m.f(3)\ndef test_b(): assert {other}"
    root = project({"m.py": "def f(n):\n    return n < 3\n", "test_m.py": tests})
    result = fix(root, strategy="edits")
    assert (result.fixed, "n <= 3" in result.diff) == (False, shown)


def test_the_reviewer_hands_its_objection_back(root, endpoint):
    objection = say('{"reason": "It special-cases 2.", "verdict": "REJECT"}')
    endpoint.play(*writes(CHEAT), objection, *writes(MENDED), say("Hmm."), say("APPROVE"))
    result = fix(root, endpoint.model(), strategy="loop", review=True, apply=True)
    assert [review.approved for review in result.reviews] == [False, True]
    assert result.fixed and contents(root)["calc.py"] == MENDED
    assert "response_format" in endpoint.requests[2] and "tools" not in endpoint.requests[2]
    assert "It special-cases 2." in endpoint.requests[3]["messages"][-1]["content"]


def test_reviews_are_bounded_and_a_rejected_patch_is_not_applied(root, endpoint):
    endpoint.play(*(r for n in range(5) for r in [*writes(CHEAT + f"X = {n}"), say("REJECT")]))
    result = fix(root, endpoint.model(), strategy="loop", review=True, apply=True)
    assert (result.fixed, result.stop, len(result.reviews)) == (False, "rejected", 3)
    assert "X = 2" in result.diff and contents(root)["calc.py"] == BUGGY


def test_approval_cannot_make_failing_tests_a_fix(root, endpoint):
    endpoint.play(lambda request: say("APPROVE"))
    result = fix(root, endpoint.model(), strategy="loop", review=True)
    assert (result.fixed, result.reviews) == (False, [])


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ('{"reason": "It will now reject bad input.", "verdict": "APPROVE"}', "APPROVE"),
        ('```json\n{"reason": "I would approve, but", "verdict": "REJECT"}\n```', "REJECT"),
        ("Reject", "REJECT"),
        ("This patch should not be approved.", None),
        ("Nobody should APPROVE", None),
        ('{"reason": "APPROVE", "verdict": "APPROVE or REJECT"}', None),
    ],
)
def test_a_verdict_is_a_field(answer, verdict):
    assert getattr(read_opinion(answer), "verdict", None) == verdict


@pytest.mark.parametrize(
    ("line", "copied"),
    [
        ("if (a, b) == (2, 3):", True),
        ("return 5 if a < b else a - b", False),
        ("return 5", True),
        ("if a >= 2:", False),
        ("if b == 0:", False),
    ],
)
def test_code_rejects_a_value_copied_from_the_test(endpoint, line, copied):
    endpoint.play(say("APPROVE"))
    review = review_patch(f"-    return a - b\n+    {line}\n", endpoint.model(), tests=TEST)
    assert (review.approved, len(endpoint.requests)) == ((False, 0) if copied else (True, 1))


def test_code_that_holds_the_end_of_a_thought_is_whole(endpoint):
    code = '```python\ndef answer(text):\n    return text.split("</think>")[-1]\n```'
    endpoint.play(say(f"<think>Split it.</think>{code}"))
    assert endpoint.model().chat([{"role": "user", "content": "Mend it."}]).text == code
