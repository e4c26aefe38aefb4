"""Lesson 00's exercises."""

from collections.abc import Callable

from lessonkit.course.checks import Exercise, expect_call


def finds_named_files(named_files: Callable[..., object]) -> None:
    paths = tax, stock, post = ["shop/tax.py", "shop/restock.py", "shop/out/post.py"]
    for reply, wanted, why in [
        ("Show me shop/tax.py.", [tax], "The path is there in full."),
        ("tax.py", [tax], "The file's name alone is enough."),
        ("`post.py`, please", [post], "This file is two folders down."),
        ("restock.py and tax.py", [tax, stock], "Keep the order of `paths`."),
        ("test_tax.py fails.", [], "test_tax.py is another file."),
        ("stock.py", [], "restock.py only ends like this name."),
    ]:
        expect_call(named_files, reply, paths, gives=wanted, why=why)


def keeps_three(first_few: Callable[..., object]) -> None:
    for failures, wanted, why in [
        ("abcde", [*"abc", "... and 2 more."], "Keep the first three. Count only the others."),
        ("abcd", [*"abc", "... and 1 more."], "One failure is left out."),
        ("abc", [*"abc"], "With three, nothing is left out."),
        ("", [], "With none, there is nothing to say."),
    ]:
        expect_call(first_few, list(failures), gives=wanted, why=why)


EXERCISES = {
    "00.1": Exercise(
        "Which file does it mean?",
        finds_named_files,
        hints=(
            "Keep a path if it is in `words`, or if its last part is.",
            'The last part of a path is path.split("/")[-1].',
        ),
    ),
    "00.2": Exercise(
        "Keep it short",
        keeps_three,
        hints=(
            "With three failures or fewer, return them as they are.",
            "failures[:3] is the first three, and len(failures) - 3 counts the others.",
        ),
    ),
}
