"""A turn that changes files says what the tests prove, and asks for one if they prove nothing."""

import json
import sys

import pytest
from scripted import call, say

from lessonkit import Chat, Model, Run

SHOP = "def price(amount, member=False):\n    return amount\n"
RIGHT = SHOP.replace("return amount", "return amount - 10 if member else amount")
WRONG = RIGHT.replace("- 10", "+ 10")
PLAIN = "from shop import price\n\n\ndef test_plain():\n    assert price(100) == 100\n"
MEMBER = "def test_member():\n    assert price(100, True) == 90\n"
FEE = "def fee():\n    return 5\n"
IDLE = "def test_idle():\n    assert price(5) == 5\n"
FILES = {"shop.py": SHOP, "test_shop.py": PLAIN}
WAITING = FILES | {"test_shop.py": f"{PLAIN}\n\n{MEMBER}"}


def code(text):
    return say(f"```python\n{text}```")


@pytest.fixture
def turn(project, home, endpoint):
    def play(files, *replies, message="Members get 10 off in `price`.", **options):
        endpoint.play(*replies)
        chat = Chat(project(files), endpoint.model(), **options)
        return chat.say(f"/edit {message}", lambda approval: True), chat.sandbox.root

    return play


@pytest.mark.parametrize(
    ("files", "replies", "proof", "requests"),
    [
        (WAITING, [RIGHT], "shown", 1),
        (FILES, [f"{RIGHT}\n\n{MEMBER}"], "shown", 1),
        (FILES, [RIGHT, MEMBER], "shown", 2),
        ({"shop.py": SHOP}, [RIGHT, MEMBER], "shown", 2),
        (FILES, [WRONG, MEMBER, RIGHT], "shown", 3),
        (FILES, [RIGHT], "none", 2),
        (FILES, [RIGHT, IDLE], "none", 3),
        (FILES, [RIGHT, IDLE, MEMBER], "shown", 3),
        (WAITING, [WRONG], "none", 2),
        (FILES, [WRONG, MEMBER], "broken", 3),
        (FILES, [SHOP.replace("amount\n", "0\n")], "broken", 2),
        (FILES, [SHOP.replace("amount,", "amount: int,")], "none", 1),
        (FILES, [IDLE], "none", 1),
        (FILES, [f"{FEE}\n\n{SHOP.replace('n amount', 'n 0')}", SHOP], "none", 3),
        (FILES, [FEE, f"from shop import fee\n\n\n{IDLE}"], "none", 3),
        (FILES, [FEE, "def test_fee():\n    assert fee() == 5\n"], "shown", 2),
        (FILES, [RIGHT, MEMBER.replace("member", "plain")], "none", 3),
    ],
    ids=[
        "an old test now passes",
        "the reply has a test",
        "a test is asked for",
        "the project had none",
        "the new test corrects the code",
        "the model declines",
        "the new test passes either way",
        "a second test shows it",
        "an old test still fails",
        "the new test fails",
        "an old test breaks",
        "only a type hint",
        "only a test",
        "the model takes its mistake back",
        "a test only imports the new code",
        "a test calls the new code",
        "the new test would replace an old one",
    ],
)
def test_the_proof(turn, endpoint, files, replies, proof, requests):
    run, _ = turn(files, *map(code, replies))
    assert (run.proof, len(endpoint.requests)) == (proof, requests)
    assert run.stop == ("gave_up" if proof == "broken" else "answered")
    assert f"Proof: {proof}." in run.answer and "Changed " in run.answer


@pytest.mark.quick
def test_the_new_test_is_in_the_diff_and_is_named(turn, tmp_path):
    run, root = turn(FILES, code(RIGHT), code(MEMBER))
    assert (root / "test_shop.py").read_text() == WAITING["test_shop.py"]
    assert "test_plain" in run.steps[0].feedback and "test_shop.py::test_member fails" in run.answer
    run.save(tmp_path / "run.json")
    assert Run.load(tmp_path / "run.json").proof == "shown"


def test_a_failing_test_that_was_written_blind_gets_an_old_one_beside_it_once(turn):
    run, _ = turn(FILES, code(f"{WRONG}\n\n{MEMBER}"), code(WRONG.replace("10", "9")), code(RIGHT))
    assert ["def test_plain" in step.feedback for step in run.steps[:2]] == [True, False]
    assert run.proof == "shown"


def test_a_new_test_is_asked_for_in_an_apps_own_empty_file(turn):
    files = {"till/shop.py": SHOP, "till/tests.py": "", "other/tests.py": ""}
    run, _ = turn(files, code(RIGHT), test_command="true")
    assert "till/tests.py, which `true` runs" in run.steps[0].feedback


def test_a_new_test_is_asked_for_in_the_file_that_is_named_after_the_class(turn):
    till = "class CashTill:\n    def count(self):\n        return 1\n"
    using = "from shop import CashTill\n" + "".join(
        f"\n\ndef test_{name}():\n    assert CashTill()\n" for name in "ab"
    )
    files = {
        "shop.py": till,
        "test_day.py": using,
        "test_till.py": using.partition("\n\n\ndef test_b")[0],
    }
    run, _ = turn(files, code(till.replace("1", "2")), message="`CashTill.count` gives 2.")
    assert "test for test_till.py" in run.steps[0].feedback


def test_an_old_test_that_was_made_to_fit_is_named(turn):
    run, _ = turn(FILES, code(SHOP.replace("n amount", "n 0")), code(PLAIN.replace("= 100", "= 0")))
    assert "Changed or removed old tests: test_plain." in run.answer


def test_a_command_that_failed_in_the_same_way_before_is_not_broken(turn):
    assert turn(FILES, code(RIGHT), test_command="exit 3")[0].proof == "none"


def test_no_test_is_asked_for_if_the_user_says_so_or_for_docs(turn, endpoint):
    assert turn(FILES, code(RIGHT), new_test=False)[0].proof == "none"
    docs = call("write_file", path="README.md", content="# Shop\n")
    assert turn(FILES, docs)[0].proof == "none" and len(endpoint.requests) == 3


def test_a_test_that_fails_in_any_copy_shows_nothing(turn):
    here = "def test_here():\n    assert open('data/rates.csv').read()\n"
    files = FILES | {".gitignore": "data/\n", "data/rates.csv": "1", "test_here.py": here}
    assert turn(files, code(RIGHT))[0].proof == "none"


def test_a_break_counts_although_the_copy_lacks_what_the_test_reads(turn):
    test = PLAIN.replace("price(100)", "price(int(open('data/n.csv').read()))")
    files = {"shop.py": SHOP, "test_shop.py": test, ".gitignore": "data/\n", "data/n.csv": "100"}
    run, root = turn(files, code(SHOP.replace("amount\n", "0\n")))
    assert run.proof == "broken"


def test_a_turn_that_meets_its_limit_is_tested_too(turn):
    run, _ = turn(FILES, call("edit_file", path="shop.py", old="n amount", new="n 0"), max_steps=1)
    assert (run.stop, run.proof) == ("step_limit", "broken")


def test_a_commands_change_is_tested(turn):
    write = f"open('shop.py', 'w').write({RIGHT!r})"
    files = WAITING | {"mend.py": write}
    assert (
        turn(files, call("run_command", command=f'"{sys.executable}" mend.py'))[0].proof == "shown"
    )


def test_tests_that_were_not_allowed_prove_nothing(project, home, endpoint):
    endpoint.play(code(RIGHT))
    chat = Chat(project(WAITING), endpoint.model())
    run = chat.say("/edit Mend `price`.", lambda approval: approval.kind == "change")
    assert (run.proof, len(endpoint.requests)) == ("none", 1)


@pytest.mark.parametrize(("reply", "proof"), [(RIGHT, "shown"), (WRONG, "broken")])
def test_a_test_command_counts_as_one_test(turn, reply, proof):
    check = "import shop\nassert (n := shop.price(100, True)) == 90, n\nopen('node_modules/a')"
    files = {"shop.py": SHOP, "check.py": check, "node_modules/a": "a"}
    assert (
        turn(files, code(reply), test_command=f'"{sys.executable}" -B check.py')[0].proof == proof
    )


def test_fix_offers_the_fixers_patch_with_its_proof(project, home, endpoint):
    endpoint.play(code(RIGHT))
    chat = Chat(root := project(WAITING), endpoint.model())
    run = chat.say("/fix", lambda approval: True)
    assert (run.proof, (root / "shop.py").read_text()) == ("shown", RIGHT)
    chat.say("Why?")
    assert "+    return amount - 10" in endpoint.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("lines", [["/test", "Why?"], ["Why does test_member fail?"]])
def test_a_failure_is_explained_from_the_code_that_ran(project, home, endpoint, lines):
    chat = Chat(project(WAITING), Model("a:2b", base_url=endpoint.url))
    for line in lines:
        for event in chat.send(line):
            getattr(event, "approve", str)()
    sent = json.dumps(endpoint.requests[-1])
    assert "return amount" in sent and "assert 100 == 90" in sent
