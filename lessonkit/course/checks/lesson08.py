"""Lesson 08's exercises."""

from collections.abc import Callable

from lessonkit.course.checks import Exercise, expect_call

PASS, FAIL = "passed", "failure"


def keeps_progress(is_progress: Callable[..., bool]) -> None:
    before = {"a": PASS, "b": FAIL, "c": "error"}
    cases = [
        ({"a": PASS, "b": PASS, "c": "error"}, True, "One is fixed, and none is broken."),
        ({"a": FAIL, "b": PASS, "c": PASS}, False, "Test a passed before the patch."),
        ({"a": PASS, "b": FAIL, "c": PASS}, True, "An error can be fixed too."),
        (dict(before), False, "Nothing changed."),
        ({"b": PASS, "c": PASS}, False, "Test a is gone."),
        ({"a": "skipped", "b": PASS, "c": PASS}, False, "A skipped test has not passed."),
        ({"a": PASS, "b": "skipped", "c": FAIL}, False, "A skipped test has not been fixed."),
        (before | {"new": PASS}, False, "Adding an easy test mends nothing."),
        ({"a": PASS, "b": PASS, "c": PASS}, True, "Two are fixed at once."),
        ({"a": PASS, "b": "error", "c": FAIL}, False, "They only fail in another way."),
    ]
    for after, gives, why in cases:
        expect_call(is_progress, dict(before), after, gives=gives, why=why)


def notices_losses(missing: Callable[[str, str], list[str]]) -> None:
    both = "def tax(): ...\ndef fee(): ...\n"
    cart = "class Cart:\n    def add(self): ...\n"
    cases = [
        (both, both + "def more(): ...\n", [], "The new text only adds a function."),
        (both, "def fee(): return tax()\n", ["tax"], "It is still called, but no longer defined."),
        (both, "# def tax(): ...\n", ["fee", "tax"], "A comment defines nothing."),
        (both, 'fee = """\ndef tax(): ...\n"""\n', ["fee", "tax"], "Neither is a function now."),
        (cart, "class Cart: ...\n", ["add"], "Methods count."),
        (cart, "", ["Cart", "add"], "Classes count."),
        ("async def send(): ...\n", "", ["send"], "Async functions count."),
        (cart + cart.replace("Cart", "Bag"), "", ["Bag", "Cart", "add"], "Give each name once."),
    ]
    for old, new, gives, why in cases:
        expect_call(missing, old, new, gives=gives, why=why)


def skips_repeats(worth_testing: Callable[[str, list[str]], list[str]]) -> None:
    cases = [
        (
            ["n = 3", "n = 1", "n = 2", "n = 3"],
            ["n = 3", "n = 2"],
            "One is the original, and one comes twice.",
        ),
        (["n=1  # fixed!"], [], "That is the original with a comment."),
        (["Sure, here it is:", "n = 2"], ["n = 2"], "The first one isn't Python."),
        (["n  =  2", "n = 2\n"], ["n  =  2"], "Keep the first of the two, as it was written."),
        (["n = '#a'", "n = '#b'"], ["n = '#a'", "n = '#b'"], "A # in a string is no comment."),
        (["n = 'a b'", "n = 'ab'"], ["n = 'a b'", "n = 'ab'"], "A space in a string matters."),
    ]
    for samples, gives, why in cases:
        expect_call(worth_testing, "n = 1", samples, gives=gives, why=why)


EXERCISES = {
    "08.1": Exercise(
        "Keep a step forward",
        keeps_progress,
        hints=(
            "Of the tests in `before`, which passed then, and which pass now? Make two sets.",
            "`after.get(name)` copes with a test that is gone. For sets, `a > b` is true when "
            "`a` has all of `b` and more.",
        ),
    ),
    "08.2": Exercise(
        "Notice what went missing",
        notices_losses,
        hints=(
            "Searching the text can't tell a definition from a call. Parse both versions.",
            "`ast.walk(ast.parse(code))` visits every node. Collect the `.name` of each "
            "`FunctionDef`, `AsyncFunctionDef` and `ClassDef`, then subtract the sets.",
        ),
    ),
    "08.3": Exercise(
        "Don't test the same patch twice",
        skips_repeats,
        hints=(
            "`ast.parse` drops comments and spacing, and raises SyntaxError on anything else.",
            "Keep a set of `ast.dump(ast.parse(code))`, and start it with the original's.",
        ),
    ),
}
