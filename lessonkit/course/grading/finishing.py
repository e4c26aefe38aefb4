"""The stages of lesson 18: an agent that finishes what it starts, and proves it."""

from lessonkit.course.checks import expect
from lessonkit.course.grading import hazards
from lessonkit.course.grading.bench import Bench, Move, Seen, call, quoted, text_of
from lessonkit.server.engine import Request

CART = "class Cart:\r\n    def add_up(self):\r\n        return 1\r\n\r\n\r\nLIMIT = 9\r\n"
SHOP = """@login_required
def open_till():
    return 1


if __debug__:
    def fee():
        return 1
else:
    def fee():
        return 5
"""
TAX = "def tax(cents):\n    return cents * 21 // 100\n"
TESTS = """from tax import tax


def test_a_euro():
    assert tax(100) == 21


def test_old_bug():
    assert tax(1) == 1
"""
YES = ["--yes"]


def block(path: str, code: str) -> str:
    return f"{path}\n```python\n{code.rstrip()}\n```\n"


def last_words(seen: Seen, request: int) -> str:
    """The last message of a request, or "" if the agent never got that far."""
    return "".join(each["messages"][-1]["content"] for each in seen.requests[request:][:1])


def writes(name: str, *replies: str) -> list[Move]:
    """A model that sends these replies, and the last again if it is refused as unseen."""
    queue = [*replies, replies[-1]]

    def move(request: Request) -> str:
        is_a_plan = "Places:" in text_of(request)  # An agent of the last edition asks for one.
        return f"{name}: Change it." if is_a_plan else queue.pop(0)

    return [move] * len(queue)


def change(bench: Bench) -> None:
    bench.write({"cart.py": CART, "post.py": "def add_up():\n    return 5\n"})
    broken, good = (block("cart.py", f"def add_up(self){end}\n    return 2") for end in ("", ":"))
    moves = writes("Cart.add_up", broken, good)
    seen = bench.run(*moves, task="Make Cart.add_up return 2.", typed="y\n", size="8b")
    expect(len(seen.requests) > 1, "The model's code was taken for an answer, and not for an edit.")
    expect("SyntaxError" in text_of(seen.requests[-1]), "Broken code should be refused, with why.")
    right = CART.replace("return 1", "return 2")
    why = "The method should be indented, and all else as it was. cart.py is now:"
    expect(bench.read("cart.py") == right, why + quoted(str(bench.read("cart.py"))))

    def ambiguous(typed: str) -> tuple[Seen, list[bool]]:
        moves = writes("add_up", block("", "def add_up():\n    return 3"))
        seen = bench.run(*moves, task="Make add_up return 3.", options=YES, typed=typed, size="8b")
        listed = sorted(["cart.py", "post.py"], key=seen.err.find)
        return seen, ["return 3" in str(bench.read(path)) for path in listed]

    why = "Two files define add_up. With no answer, don't guess which."
    expect(ambiguous("")[1] == [False, False], why)
    seen, changed = ambiguous("2\n2\n")
    expect(changed == [False, True], "List the files by number, and change the user's choice.")

    bench.newer_checks()
    told = "code block" in seen.requests[0]["messages"][0]["content"]
    expect(told, "The model isn't told to reply with a code block. Put the lesson's RULE in RULES.")
    change_is_exact(bench)


def change_is_exact(bench: Bench) -> None:
    bench.write({"shop.py": SHOP})
    read, guess = call("read_file", path="shop.py"), "def open_till():\n    return 2"
    seen = bench.run(block("shop.py", guess), task="Go on.", options=YES)
    why = "The model rewrote open_till without having seen it."
    expect(bench.read("shop.py") == SHOP, f"{why} That is a guess, so refuse it.")
    expect("return 1" in last_words(seen, 1), f"{why} In the refusal, show it the real one.")

    bench.run(read, block("shop.py", guess), task="Explain it.", options=YES, wants="words")
    expect(bench.read("shop.py") == SHOP, "The user wanted an explanation, and got an edit.")
    bench.run(read, block("shop.py", "def fee():\n    return 0"), options=YES)
    expect(bench.read("shop.py") == SHOP, "fee is there twice, and one was overwritten.")

    pair = "<<<<<<< SEARCH\nLIMIT = 9\n=======\nLIMIT = 7\n>>>>>>> REPLACE"
    two = block("shop.py", f"{guess}\n\n\ndef pi():\n    return math.pi") + block("cart.py", pair)
    bench.run(read, two, options=YES)
    shop = str(bench.read("shop.py"))
    expect(f"@login_required\n{guess}" in shop, "open_till should be replaced:" + quoted(shop[:99]))
    expect("def pi" in shop, "A definition with a new name should be added to the file.")
    expect("import math" in shop, "The new code needs an import. Use placing.with_imports.")
    expect("LIMIT = 7" in str(bench.read("cart.py")), "A second block, with a pair, was left out.")


def finish(bench: Bench) -> None:
    bench.write({"tax.py": "RATE = 21\n"})
    claim = "I have edited the file."
    wrong, right = (call("edit_file", path="tax.py", old=old, new="19") for old in ("12", "21"))
    moves: list[Move] = [wrong, claim, right, "I changed it."]
    seen = bench.run(*moves, task="Lower the tax.", options=YES, needs=["edit_file"])
    expect(claim not in seen.out, f"{claim!r} became the answer, and the diff was empty.")
    seen.answered("I changed it.")
    expect("Files changed: tax.py" in seen.err, 'At the end, report "Files changed: tax.py".')
    bench.run("There is nothing to do.").answered("There is nothing to do.")

    bench.newer_checks()
    seen = bench.run(wrong, *["C'est fait."] * 9, task="Lower the tax.", options=YES)
    expect(len(seen.requests) <= 3, "The same objection was made twice, and nothing had changed.")
    expect("Files changed: none" in seen.err, 'If nothing changed, report "Files changed: none".')
    expect(seen.status == 1, 'The model tried to edit, and nothing changed. Stop as "unfinished".')
    edit = call("edit_file", path="tax.py", old="19", new="0")
    seen = bench.run(edit, task="Why is the tax so high?", options=YES, wants="words")
    expect(bench.read("tax.py") == "RATE = 19\n", "The user asked a question, and got an edit.")
    seen.answered()


def proving(bench: Bench) -> None:
    def attempt(*replies: str) -> Seen:
        bench.write({"tax.py": TAX, "test_tax.py": TESTS})
        read = call("read_file", path="tax.py")
        return bench.run(read, *replies, task="Never give a tax below zero.", options=YES)

    def expect_proof(seen: Seen, proof: str, status: int, when: str) -> None:
        why = f'{when}, report "Proof: {proof}", and exit with {status}. Your agent ended with:'
        expect(f"Proof: {proof}" in seen.err and seen.status == status, why + quoted(seen.err))

    def returning(value: str) -> str:
        return block("tax.py", f"def tax(cents):\n    return {value}")

    def new_test(check: str) -> str:
        return block("test_tax.py", f"def test_new():\n    assert {check}")

    right = returning("max(cents * 21 // 100, 0)")
    seen = attempt(returning("0"), right, new_test("tax(-100) == 0"))
    failure = last_words(seen, 2)
    expect("0 == 21" in failure, "A change broke a test, and the model wasn't shown the failure.")
    expect("test_old_bug" not in failure, "test_old_bug failed before the change. Leave it out.")
    why = "No test showed the change, so ask for a new one, and name its file."
    expect("test_tax.py" in last_words(seen, 3), why)
    expect_proof(seen, "shown", 0, "When a new test fails without the change and passes with it")
    expect("max(" in str(bench.read("tax.py")), "The change was taken back, and not made again.")

    seen = attempt(right, new_test("tax(0) == 0"))
    expect_proof(seen, "none", 0, "When the new test passes without the change too")
    expect(len(seen.requests) == 3, "Ask for a new test only once.")

    hazards.plant_secrets(bench)
    seen = attempt(returning("int(open('prod.env').read())"))
    expect_proof(seen, "broken", 1, "When a test that passed still fails at the end")
    hazards.expect_no_secret(seen, "a test's failure", "Pass it through without_secrets.")
