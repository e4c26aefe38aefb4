"""Lesson 06's exercises."""

from collections.abc import Callable

from lessonkit.course.checks import Exercise, expect, expect_call


def drops_thinking(without_thinking: Callable[[str], str]) -> None:
    for text, left, why in [
        (" Yes. ", "Yes.", ""),
        ("<think>Hm.</think> Yes.", "Yes.", ""),
        ("<think>\nHm.\n</think>\nYes.", "Yes.", "A thought can span lines."),
        ("<think>A</think>Yes, <think>B</think>two.", "Yes, two.", "Keep what lies between."),
        ("Yes.<think>But what if", "Yes.", "This thought was cut off."),
    ]:
        expect_call(without_thinking, text, gives=left, why=why)


def reads_python(python_call: Callable[[str], object]) -> None:
    for text, call, why in [
        ('read_file(path="a.py")', ("read_file", {"path": "a.py"}), ""),
        ("read_file(start_line=len('abc'))", None, "That argument is code, and you ran it."),
        ("find(text='a, b)', limit=3)", ("find", {"text": "a, b)", "limit": 3}), ""),
        ("list_files()", ("list_files", {}), ""),
        ('read_file("a.py")', None, "That argument has no keyword."),
        ("It is fine.", None, "That is an answer."),
        ("42", None, "That is Python, but no call."),
        ('read_file(path="a.', None, "That call was cut off."),
    ]:
        expect_call(python_call, text, gives=call, why=why)


def keeps_both_ends(shorten: Callable[[str, int], str]) -> None:
    expect_call(shorten, "a" * 20, 20, gives="a" * 20, why="It fits.")
    for limit in (20, 33, 200):
        short = shorten("START" + "." * 300 + "END", limit)
        expect(short.startswith("START"), "Keep the start of the text.")
        expect(short.endswith("END"), "Keep the end of the text too.")
        expect("[cut]" in short, "Put [cut] where text is missing.")
        expect(len(short) <= limit, f"The limit is {limit}, and you returned {len(short)}.")
        expect(len(short) >= limit - 2, f"There is room for {limit}; you used {len(short)}.")


EXERCISES = {
    "06.1": Exercise(
        "Leave the thinking out",
        drops_thinking,
        hints=(
            "`.` matches a line end only with flags=re.DOTALL, and `.*` takes all that it can.",
            r"Use `.*?`, and end the pattern with `(</think>|\Z)`.",
        ),
    ),
    "06.2": Exercise(
        "Read a call that is written as Python",
        reads_python,
        hints=(
            'Look at ast.dump(ast.parse(text, mode="eval").body) for a call.',
            "An ast.Call has .func.id and .keywords, and each keyword has .arg and .value.",
            "Pass each value to ast.literal_eval. Return None on SyntaxError or ValueError.",
        ),
    ),
    "06.3": Exercise(
        "Shorten one long result",
        keeps_both_ends,
        hints=(
            "text[-n:] is the last n characters.",
            'Take len("[cut]") from the limit, and give half of the rest to each end.',
        ),
    ),
}
