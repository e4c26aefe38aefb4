"""Lesson 20's exercises."""

import json
from collections.abc import Callable

from lessonkit.course.checks import Exercise, expect_call


def finds_the_change(first_change: Callable[..., object]) -> None:
    rules, task, reply, result, cut = (
        {"role": role, "content": text}
        for role, text in [
            ("system", "Be brief."),
            ("user", "Fix it."),
            ("assistant", "read a.py"),
            ("tool", "A = 1"),
            ("tool", "[cut]"),
        ]
    )
    clock = {"role": "system", "content": "It is 9:01."}
    whole = [rules, task, reply, result]
    for before, after, wanted, why in [
        ([rules, task], whole, None, "Messages were only added."),
        (whole, whole, None, "Nothing changed."),
        ([rules, task], [clock, task], 0, "The system message is new."),
        (whole, [rules, task, reply, cut, task], 3, "An old result was cut to save room."),
        (whole, [rules, reply, result, task], 1, "Give the first place that differs."),
        (whole, [rules, task], 2, "Messages were taken off the end."),
        ([], [rules], None, "This is the first request."),
    ]:
        expect_call(first_change, before, after, gives=wanted, why=why)


def counts_a_stream(tokens_read: Callable[[list[str]], object]) -> None:
    def event(usage: object) -> str:
        return f"data: {json.dumps({'usage': usage})}"

    word, done = 'data: {"choices": [{"delta": {"content": "usage"}}]}', "data: [DONE]"
    plain = {"prompt_tokens": 900}
    cached = plain | {"prompt_tokens_details": {"cached_tokens": 850}}
    for lines, wanted, why in [
        ([word, event(plain)], 900, ""),
        ([word, "", event(plain), "", done], 900, "Blank lines and [DONE] are not JSON."),
        ([": ping", event(cached), done], 50, "The server did not read the cached tokens again."),
        ([event(plain), event(plain), done], 900, "Some servers repeat the count in each event."),
        ([event(plain), event(None), done], 900, "A later event may have a usage of null."),
        ([event(plain | {"prompt_tokens_details": None})], 900, "The details may be null."),
        ([word, word], None, "The stream was cut off. Unknown is not 0."),
    ]:
        expect_call(tokens_read, lines, gives=wanted, why=why)


def keeps_the_task_whole(command_for: Callable[[str, str, str], object]) -> None:
    url = "http://localhost/v1"
    for task, why in [
        ("Fix it.", "The task is one argument."),
        ('It\'s "slow"; echo $HOME', "The task's quotes are only text."),
        ("Rename {url} in a.py.", "Braces in the task are only text."),
        ("Use\n  C:\\new", "Line breaks and backslashes stay."),
    ]:
        wanted = ["agent", f"--api={url}", task]
        expect_call(command_for, "agent --api={url} {task}", task, url, gives=wanted, why=why)
    template, wanted = "agent --test 'pytest -q' {task}", ["agent", "--test", "pytest -q", "Go"]
    why = "Quotes in the template keep words together."
    expect_call(command_for, template, "Go", url, gives=wanted, why=why)


EXERCISES = {
    "20.1": Exercise(
        "Find what broke the cache",
        finds_the_change,
        hints=(
            "Go through `before` with enumerate, and compare each message with the one in `after`.",
            "`after` may be the shorter list. Check the index against its length first.",
        ),
    ),
    "20.2": Exercise(
        "Count a stream",
        counts_a_stream,
        hints=(
            'Skip a line that does not start with "data:", and skip "data: [DONE]".',
            '`event.get("usage") or usage` keeps the newest count that is not null.',
        ),
    ),
    "20.3": Exercise(
        "Keep a task as text",
        keeps_the_task_whole,
        hints=(
            "Split the template first, with shlex.split. Then fill in each word.",
            "Put the task in last, so that nothing looks at its text again.",
        ),
    ),
}
