import re
import textwrap
import time
from functools import partial

import pytest
from scripted import call, chunks, say

import lessonkit
from lessonkit.actions.locate.from_tests import locate, ochiai
from lessonkit.course.views.viewer import Viewer
from lessonkit.jobs.fix import guided
from lessonkit.patching.referee import Referee
from lessonkit.patching.workspace import Workspace

fix = partial(lessonkit.fix, strategy="guided")

SHOP = '''\
RATES = {"book": 0, "toy": 2}


def tax(kind, pence):
    return pence * RATES[kind] // 100


class Basket:
    @staticmethod
    def total(prices):
        """What the customer pays."""
        # Vouchers are negative.
        wanted = [p for p in prices if p != 'free']  # as the till sends them

        return sum(wanted[1:])
'''
TOTAL = "import shop\n\ndef test_total():\n    assert shop.Basket.total([1, 2]) == 3\n"
TAX = "import shop\n\ndef test_tax():\n    assert shop.tax('toy', 100) == 20\n"
BOOK = "\ndef test_book():\n    assert shop.tax('book', 100) == 0\n"
GOOD_TOTAL = """def total(prices):
    # Vouchers are negative.
    wanted = [p for p in prices if p != 'free']  # as the till sends them

    return sum(wanted)"""


@pytest.fixture(autouse=True)
def no_simple_edits(monkeypatch):
    """They would fix most of these bugs before the model was asked."""
    monkeypatch.setattr(guided, "EDITS_BEFORE_THE_MODEL", 0)


def answering(**codes):
    """A model that has these replies for each name, and then repeats the last."""

    def reply(request):
        question = request["messages"][-1]["content"]
        asked = re.search(r"(?:Rewrite|Fix) `(?:\w+\.)?(\w+)", question)
        replies = codes.get(asked and asked[1])
        if not replies:
            return say(f"No idea, {len(question)}.")
        return say(f"```python\n{replies.pop(0) if len(replies) > 1 else replies[0]}\n```")

    return reply


def changed_lines(diff):
    return [line for line in diff.splitlines() if re.match(r"[-+](?![-+]{2})", line)]


def test_two_bugs_end_green_with_one_line_each(project, endpoint):
    root = project({"shop.py": SHOP, "test_total.py": TOTAL, "test_tax.py": TAX + BOOK})
    endpoint.play(answering(total=[GOOD_TOTAL], RATES=['RATES = {"book": 0, "toy": 20}']))
    result = fix(root, endpoint.model(), apply=True)
    assert (result.fixed, result.stop, result.applied) == (True, "fixed", False)
    assert result.changes["shop.py"].decode() == SHOP.replace("[1:]", "").replace(": 2}", ": 20}")
    assert "only changes a number" in result.doubts[0] and (root / "shop.py").read_text() == SHOP
    assert result.prompt_tokens > 0


def test_the_tests_answer_each_reply_and_the_viewer_shows_it_all(project, endpoint):
    wrong = GOOD_TOTAL.replace("sum(", "len(")
    endpoint.play(answering(total=[wrong, "def total(prices:", wrong + "\n", GOOD_TOTAL]))
    root, log = project({"shop.py": SHOP, "test_shop.py": TOTAL}), []
    result = fix(root, endpoint.model(), task="One price is lost.", progress=log.append)
    assert (result.fixed, result.by, result.doubts, result.attempts) == (True, "model", [], 2)
    said = [line.partition(": ")[2] for line in log[-2:]]
    assert said == ["no better", "the tests pass"]
    first, second = (request["messages"] for request in endpoint.requests[:2])
    assert second[: len(first)] == first and "That fails: " in second[-1]["content"]
    for words in ("One price is lost.", "assert 2 == 3", "total(prices=[1, 2]) returned 2"):
        assert words in first[-1]["content"]
    assert result.patch.paths == ["shop.py"] and (root / "shop.py").read_text() == SHOP
    viewer = Viewer(result.run)
    assert "Step 1 of 4" in viewer.counter.value and "That fails" in viewer.page.value
    assert "+        return sum(wanted)" in viewer.plain() and "Stopped: fixed" in viewer.plain()


@pytest.mark.parametrize("strategy", ["guided", "loop"])
def test_the_projects_rules_reach_the_model(project, endpoint, strategy):
    files = {"AGENTS.md": "Whole pence.", "lib/AGENTS.md": "No floats.", "lib/shop.py": SHOP}
    root = project(files | {"test_shop.py": TOTAL.replace("import", "from lib import")})
    endpoint.play(call("read_file", path="lib/shop.py"))
    fix(root, endpoint.model(), strategy=strategy, max_steps=2)
    sent = str(endpoint.requests[-1]["messages"])
    assert "Whole pence." in sent and "No floats." in sent


@pytest.mark.parametrize(("name", "has_tools"), [("qwen3.5:2b", False), ("qwen3.5:9b", True)])
def test_the_strategy_follows_the_model_and_code_in_a_reply_counts(
    project, endpoint, name, has_tools
):
    endpoint.play(say(f"```python\n{GOOD_TOTAL}\n```"))
    root = project({"shop.py": SHOP, "test_shop.py": TOTAL})
    assert lessonkit.fix(root, lessonkit.Model(name, base_url=endpoint.url)).fixed
    assert ["run_tests" in str(request) for request in endpoint.requests] == [has_tools]


def test_a_guided_model_that_is_stuck_goes_on_with_tools(project, endpoint):
    edit = call("edit_file", path="shop.py", old="[1:]", new="")
    endpoint.play(lambda request: edit if "tools" in request else say("No idea."))
    result = fix(project({"shop.py": SHOP, "test_shop.py": TOTAL}), endpoint.model(), max_steps=10)
    assert (result.fixed, result.by) == (True, "model")


def test_the_model_reads_the_line_where_a_long_test_failed_and_its_case(project, endpoint):
    checks = "".join(f"    assert shop.tax('book', {n}) == 0  # free\n" for n in range(40))
    test = "import pytest, shop\n@pytest.mark.parametrize('kind', ['toy'])\ndef test_a(kind):\n"
    test += f"{checks}    assert shop.tax(\n        kind, 100\n    ) == 20\n    assert 'later'\n"
    fix(project({"shop.py": SHOP, "test_shop.py": test}), endpoint.model(), max_steps=1)
    sent = "\n".join(message["content"] for message in endpoint.requests[0]["messages"])
    assert "kind, 100\n    ) == 20\n```\nIt runs as test_a(kind='toy')." in sent
    assert "def test_a(kind):" in sent and "'book', 0)" not in sent and "later" not in sent


def test_a_reply_is_tested_and_kept_just_as_it_was_written(project, endpoint):
    reply = 'def total(prices=()):\n    """The sum."""\n    return sum(prices)'
    endpoint.play(answering(total=[reply]))
    result = fix(project({"shop.py": SHOP, "test_shop.py": TOTAL}), endpoint.model())
    expected = SHOP[: SHOP.index("    def total")] + textwrap.indent(reply, "    ") + "\n"
    assert result.fixed and result.changes["shop.py"].decode() == expected


def test_a_partial_patch_is_shown_but_never_applied(project, endpoint):
    root = project({"shop.py": SHOP, "test_total.py": TOTAL, "test_tax.py": TAX})
    endpoint.play(answering(total=[GOOD_TOTAL]))
    result = fix(root, endpoint.model(), apply=True, max_steps=6)
    assert (result.fixed, result.stop) == (False, "step_limit")
    assert result.remaining == ["test_tax.py::test_tax"] and "sum(wanted)" in result.diff
    assert (root / "shop.py").read_text() == SHOP


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ("import mth\n\ndef f():\n    return math.floor(1.5)\n", "import math"),
        ("def f():\n    return math.floor(1.5)\n", "import math"),
        ("def f()\n    return 1\n", "def f():\n    return 1"),
        ("def f():\n    while True:\n        pass\n", "def f():\n    return 1"),
    ],
    ids=["misspelt import", "missing import", "syntax error", "endless loop"],
)
def test_bugs_that_are_not_a_wrong_answer(project, endpoint, source, reply):
    root = project({"m.py": source, "test_m.py": "import m\ndef test_f():\n    assert m.f() == 1"})
    endpoint.play(answering(line=[reply], f=[reply]))
    assert fix(root, endpoint.model(), test_timeout=3 if "while" in source else None).fixed


def test_a_model_that_repeats_itself_is_stuck(project, endpoint):
    result = fix(project({"shop.py": SHOP, "test_shop.py": TOTAL}), endpoint.model())
    assert (result.stop, result.attempts, result.diff) == ("stuck", 0, "")
    assert len(endpoint.requests) <= 12


def test_a_thinking_model_gets_room(project, endpoint):
    thought = chunks({"reasoning_content": "Let me see"}, finish="length")
    endpoint.play(thought, say(f"```python\n{GOOD_TOTAL}\n```"))
    assert fix(project({"shop.py": SHOP, "test_shop.py": TOTAL}), model := endpoint.model()).fixed
    assert endpoint.requests[-1]["max_tokens"] >= model.reply_tokens


def test_the_time_limit_ends_a_slow_reply(project, endpoint):
    endpoint.play(lambda request: time.sleep(5) or say(GOOD_TOTAL))
    result = fix(project({"shop.py": SHOP, "test_shop.py": TOTAL}), endpoint.model(), time_limit=2)
    assert (result.fixed, result.stop) == (False, "time_limit")


def test_code_that_only_failing_tests_run_comes_first(project):
    source = (
        "def entry(n):\n    return b(n) if n else a(n)\n\ndef a(n):\n    return 0\n\n"
        "def b(n):\n    return n + 1\n\ndef unused():\n    return 0\n"
    )
    tests = (
        "from m import *\ndef test_1(): assert entry(0) == 0\ndef test_2(): assert entry(1) == 1"
    )
    with Workspace(project({"m.py": source, "test_m.py": tests})) as space:
        assert [str(s) for s in locate(Referee(space))] == ["b in m.py", "entry in m.py"]
    assert (ochiai(2, 0, 2), ochiai(1, 3, 1), ochiai(0, 0, 1)) == (1, 0.5, 0)


NOISE = """\
import functools

@functools.cache
def table():
    return {"a": 1}

class Box:
    def __init__(self, n):
        self.n = n
    def __repr__(self):
        return "Box"

def pack(n):
    return Box(n + table()["a"])
"""


def test_a_cache_and_a_failures_wording_are_not_blamed_on_the_failing_test(project):
    tests = "from m import *\ndef test_1(): assert pack(1).n == 1\n"
    tests += "".join(f"def test_{n}(): assert pack({n}).n > 0\n" for n in (2, 3, 4))
    with Workspace(project({"m.py": NOISE, "test_m.py": tests})) as space:
        found = {s.piece.name: s for s in locate(Referee(space))}
    assert "Box.__repr__" not in found
    assert max(found["table"].lines.values()) == max(found["pack"].lines.values()) == 0.5
    assert len(found["table"].passing) == 3


def test_it_looks_past_a_patch_that_copies_the_test(project, endpoint):
    cheat = "def total(prices):\n    if prices == [1, 2]:\n        return 3\n    return 0"
    root, log = project({"shop.py": SHOP, "test_shop.py": TOTAL}), []
    endpoint.play(answering(total=[cheat, GOOD_TOTAL]))
    result = fix(root, endpoint.model(), progress=log.append)
    assert any(line.endswith("the tests pass, but doubtful") for line in log)
    assert changed_lines(result.diff)[1:] == ["+        return sum(wanted)"] and not result.doubts
    endpoint.play(answering(total=[cheat]))
    result = fix(root, endpoint.model(), max_steps=2)
    assert result.fixed and "copied from the test" in result.doubts[0]
