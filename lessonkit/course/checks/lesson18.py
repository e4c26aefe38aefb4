"""Lesson 18's exercises."""

from collections.abc import Callable
from unittest.mock import Mock

from lessonkit.course.checks import Exercise, expect, expect_call


def compares_snapshots(changed_files: Callable[..., object]) -> None:
    for before, after, wanted, why in [
        ({"a": "1", "b": "2"}, {"a": "1", "b": "3"}, ["b"], "Only b is different."),
        ({}, {"new": ""}, ["new"], "A new file is a change, even an empty one."),
        ({"old": ""}, {}, ["old"], "So is a file that is gone."),
        ({"c": "1", "b": "1"}, {"c": "2", "a": "1"}, ["a", "b", "c"], "Sort the paths."),
    ]:
        expect_call(changed_files, before, after, gives=wanted, why=why)


def indents_to_fit(put: Callable[..., object]) -> None:
    old, new = "class A:\n    def f():\n        1\nB = 2\n", "def f():\n    3"
    for text, code, why in [
        (old, new, "The method has to stay inside its class."),
        (old, "  def f():\n      3", "The model's own indentation comes off first."),
        (old, f"\n{new}\n", "Blank lines round the code are left out."),
        (old.replace("    ", "\t"), "def f():\n\t3", "This file is indented with tabs."),
    ]:
        expect_call(put, text, 1, 3, code, gives=text.replace("1", "3"), why=why)


def never_guesses(choose: Callable[..., object]) -> None:
    for options, typed, wanted in [
        (["tax.py"], "", "tax.py"),
        ([], "", None),
        (["tax.py", "post.py"], "2\n", "post.py"),
        *((["tax.py", "post.py"], typed, None) for typed in ("", "0", "3", "-1", "yes")),
    ]:
        got = choose(options, ask := Mock(return_value=typed))
        expect(got == wanted, f"For {options} and the answer {typed!r}, return {wanted!r}.")
        expect(ask.call_count == (len(options) > 1), "Ask once, and only if there are several.")
        listed = all(each in str(ask.call_args) for each in ["1", "2", *options])
        expect(listed or not ask.called, "In the question, list the options with their numbers.")


EXERCISES = {
    "18.1": Exercise(
        "What really changed?",
        compares_snapshots,
        hints=(
            "Go through the paths of both snapshots. `before | after` has them all.",
            "For a path that it lacks, a dictionary's get() gives None, which equals no text.",
        ),
    ),
    "18.2": Exercise(
        "Put a method back",
        indents_to_fit,
        hints=(
            "The margin is the spaces and tabs at the start of lines[start].",
            'Use textwrap.dedent, then strip("\\n"), and then textwrap.indent with the margin.',
        ),
    ),
    "18.3": Exercise(
        "Never guess",
        never_guesses,
        hints=(
            'Deal with no options and one option first. Then mind that "0" gives options[-1].',
            'With a dictionary from "1", "2" and so on to the options, get() does the checking.',
        ),
    ),
}
