"""Lesson 19's exercises."""

from collections.abc import Callable

from lessonkit.course.checks import Exercise, expect_call


def joins_the_pieces(join_calls: Callable[..., object]) -> None:
    def piece(**function: str | None) -> dict[str, object]:
        return {"function": function}

    read = {"name": "read", "arguments": '{"n": 1}'}
    start, end = piece(name="read", arguments='{"n"'), piece(arguments=": 1}")
    for pieces, wanted, why in [
        ([piece(**read)], [read], ""),
        ([start, end], [read], "The arguments came in two pieces."),
        ([start, end, start, end], [read, read], "One tool was called twice."),
        ([start, piece(name=None, arguments=": 1}")], [read], "A name of None starts no call."),
        ([piece(name="read", arguments=None), piece(arguments='{"n": 1}')], [read], "It is None."),
        ([{"id": "a"}, start, {"function": None}, end], [read], "A piece may have no function."),
        ([], [], "The reply was only text."),
    ]:
        expect_call(join_calls, pieces, gives=wanted, why=why)


def allows_only_the_rules(allows: Callable[[list[str], str], object]) -> None:
    rules = ["ruff *", "npm test"]
    for line, wanted, why in [
        ("ruff check src/a.py", True, ""),
        ("npm test", True, "Any one of the rules will do."),
        ("ruff x && rm y", False, "Every command must fit a rule."),
        ("ruff format . && npm test", True, "Each command may fit a different rule."),
        ("ruff", True, "A last * may stand for no words."),
        ("ruffle x", False, "Compare whole words."),
        ("npm test --update", False, "A rule with no * allows no more words."),
        ("ruff x; rm y", False, "After ; comes another command."),
        ("ruff x\nrm y", False, "A new line starts another command."),
        ("ruff x & rm y", False, "A single & starts another command."),
        ("ruff x | sh", False, "A pipe starts another command."),
        ("ruff $(rm y)", False, "The shell runs what is in $( )."),
        ("ruff `rm y`", False, "The shell runs what is in backticks."),
        ("ruff x > a.py", False, "This writes over a.py."),
    ]:
        expect_call(allows, rules, line, gives=wanted, why=why)
    expect_call(allows, [], "ruff x", gives=False, why="With no rules, nothing is allowed.")


def cuts_before_a_reply(where_to_cut: Callable[..., object]) -> None:
    roles = ["user", "assistant", "tool", "assistant", "tool", "tool", "assistant", "tool"]
    messages = [{"role": role} for role in roles]
    for most, wanted, why in [
        (2, 6, "The last step fits exactly."),
        (4, 6, "A cut at 4 would keep two results, and lose their calls."),
        (5, 3, "Two steps fit exactly."),
        (99, 1, "Every step fits, so cut at the oldest reply."),
        (1, 6, "No step fits. Keep the newest all the same."),
    ]:
        expect_call(where_to_cut, messages, len, most, gives=wanted, why=why)
    expect_call(where_to_cut, messages[:1], len, 5, gives=None, why="There is no reply yet.")

    def tenfold(some: list[object]) -> int:
        return 10 * len(some)

    expect_call(where_to_cut, messages, tenfold, 50, gives=3, why="Measure with `size`.")


EXERCISES = {
    "19.1": Exercise(
        "Join a streamed call",
        joins_the_pieces,
        hints=(
            "Keep a list of calls. Append to it for a name, and add the arguments to `calls[-1]`.",
            '`piece.get("function") or {}` covers both a missing key and None.',
        ),
    ),
    "19.2": Exercise(
        "Two commands in one line",
        allows_only_the_rules,
        hints=(
            'line.split("&&") gives the commands. `fits` refuses any other shell syntax.',
            "All of the commands must each fit any of the rules: use all() round any().",
        ),
    ),
    "19.3": Exercise(
        "Keep more than one step",
        cuts_before_a_reply,
        hints=(
            "First list the indexes of the assistant's messages. Only those are places to cut.",
            "Return the first of them that fits. After the loop, return the last, if there is one.",
        ),
    ),
}
