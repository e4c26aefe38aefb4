"""Lesson 13's exercises."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from unittest.mock import patch

from lessonkit.course.checks import Exercise, NotYet, expect, expect_call, folder, try_call


def keeps_line_ends(replace_once: Callable[[str, str, str], object]) -> None:
    expect_call(replace_once, "a\nb\nc\n", "a\nb", "x\ny", gives="x\ny\nc\n")
    windows = "a\r\nb\r\nc\r\n"
    for old, new, wanted, why in [
        ("b", "x\ny", "a\r\nx\r\ny\r\nc\r\n", "New lines end as the file's do."),
        ("a\nb", "x", "x\r\nc\r\n", "The model writes \\n."),
        ("a\r\nb", "x\r\ny", "x\r\ny\r\nc\r\n", "Now and then a model does write \\r\\n."),
    ]:
        expect_call(replace_once, windows, old, new, gives=wanted, why=why)
    bad = [("a\n", "b", "isn't there"), ("a a\n", "a", "is there twice"), ("", "", "is empty")]
    for text, old, why in bad:
        try:
            call, got = try_call(replace_once, text, old, "x")
        except ValueError:
            continue
        raise NotYet(f"{call} gave {got!r}. `old` {why}, so raise a ValueError.")


def undoes_safely(undo: Callable[[list[Any]], object]) -> None:
    with folder({"edited": "two", "theirs": "the user's", "new": "made", "filled": "x"}) as root:
        history = [(root / "new", None, b"made"), (root / "edited", b"one\r\n", b"two")]
        expect(undo(history), "When the file still holds `after`, return True.")
        expect((root / "edited").read_bytes() == b"one\r\n", "Undo the newest entry first.")
        expect(len(history) == 1, "Take the entry off the list.")
        done = undo([(root / "theirs", b"one", b"two")])
        kept = (root / "theirs").read_bytes() == b"the user's"
        expect(kept, "The user had changed the file since, and you wrote over their work.")
        expect(not done, "When you leave a file alone, return False.")
        expect(undo(history) and not (root / "new").exists(), "Delete a file that was created.")
        undo([(root / "filled", b"", b"x")])
        expect((root / "filled").exists(), "A file that was empty before should be empty again.")
        expect(not undo([(root / "gone", b"one", b"two")]), "Leave a deleted file deleted.")
    keeps_the_only_copy(undo)
    expect(not undo([]), "With nothing to undo, return False.")


def keeps_the_only_copy(undo: Callable[[list[Any]], object]) -> None:
    with folder({"edited": "two"}) as root:
        history = [(root / "edited", b"one", b"two")]
        full_disk = patch("lessonkit.course.safety.overwrite", side_effect=OSError("No room."))
        with full_disk as write, suppress(OSError):
            undo(history)
        expect(history or not write.called, "The write failed, and the entry is off the list.")


def allows_whole_words(is_allowed: Callable[[str, list[str]], object]) -> None:
    allowed = ["pytest", "git status"]
    for command, wanted, why in [
        ("pytest", True, ""),
        ("pytest -q tests", True, "Options may follow."),
        ("git status --short", True, "An entry may have two words."),
        ("pytest-of-doom", False, "That is another program."),
        ("git push", False, "Only git status is allowed."),
        ("echo pytest", False, "It has to come first."),
        ("", False, ""),
    ]:
        expect_call(is_allowed, command, allowed, gives=wanted, why=why)
    for rest in ("; echo", "&& echo", "| echo", "> a.py", "< a", "$(echo)", "`echo`", "\necho"):
        why = "The shell would do something more."
        expect_call(is_allowed, f"pytest {rest}", allowed, gives=False, why=why)


EXERCISES = {
    "13.1": Exercise(
        "Leave the line ends alone",
        keeps_line_ends,
        hints=(
            'If "\\r\\n" is in the text, convert `old` and `new` to match it before you search.',
            'Turn "\\r\\n" into "\\n" first, and then every "\\n" into "\\r\\n".',
        ),
    ),
    "13.2": Exercise(
        "Undo without losing work",
        undoes_safely,
        hints=(
            "Return False early for an empty list, a file that has gone, and one that has changed.",
            'b"" and None are both false, so test `before is None`. file.unlink() deletes.',
        ),
    ),
    "13.3": Exercise(
        "Always allow a command",
        allows_whole_words,
        hints=(
            "Refuse the shell's marks first. Then compare lists of words, and not strings.",
            "For an entry of two words, compare command.split()[:2] with entry.split().",
        ),
    ),
}
