"""Lesson 04's exercises."""

from collections.abc import Callable
from typing import Any

from lessonkit.course.checks import Exercise, expect, expect_call


def call(number: int, name: str, **arguments: object) -> Any:
    from lessonkit.model.reply import Call

    return Call(id=f"call{number}", name=name, arguments=arguments)


def answers_every_call(answer_all: Callable[..., list[dict[str, str]]]) -> None:
    def weigh(part: str) -> str:
        if part != "chain":
            raise ValueError(f"no part is called {part}")
        return "300 grams"

    def price(part: str) -> str:
        return {"chain": "24 euros"}[part]

    def texts(*calls: Any) -> list[str]:
        functions = {"weigh": weigh, "price": price, "today": lambda: "Monday"}
        messages = answer_all(list(calls), functions)
        expect(isinstance(messages, list), "Return a list of messages.")
        expect(
            len(messages) == len(calls),
            f"{len(calls)} calls need {len(calls)} messages, and you returned {len(messages)}.",
        )
        expect(
            all(isinstance(message, dict) for message in messages)
            and [message.get("tool_call_id") for message in messages] == [c.id for c in calls],
            "Make each message with its own call's .answer(text), in the calls' order.",
        )
        return [message["content"] for message in messages]

    good = texts(call(1, "weigh", part="chain"), call(2, "today"))
    expect(good == ["300 grams", "Monday"], f"Pass on what each function returns, not {good}.")
    unknown, after = texts(call(1, "paint"), call(2, "today"))
    expect(
        unknown.startswith("Error") and "weigh" in unknown and "today" in unknown,
        f"For an unknown tool, start with Error and name the real ones. You sent {unknown!r}.",
    )
    failed, misnamed, missing, last = texts(
        call(1, "weigh", part="bell"),
        call(2, "weigh", thing="chain"),
        call(3, "price", part="horn"),  # Its KeyError doesn't mean that the tool is unknown.
        call(4, "today"),
    )
    for text, message in [(failed, "no part is called"), (misnamed, "thing"), (missing, "horn")]:
        expect(
            text.startswith("Error") and message in text,
            f"When a call raises, start with Error and pass on its message. You sent {text!r}.",
        )
    expect(after == last == "Monday", "A call that comes after a failed one should still run.")


def notices_repeats(is_stuck: Callable[[list[Any]], bool]) -> None:
    a, b, c = (("read", {"path": name}) for name in "abc")
    for calls, stuck, why in [
        ([a, b, c], False, "These are three different files."),
        ([a, a, a], True, ""),
        ([a, a], False, "Twice is not yet stuck."),
        ([a, b, a, b, a], True, "Going round in a circle counts."),
        ([a, a, a, b], False, "Its newest call is a new one."),
        ([a, a, ("count", {"path": "a"})], False, "The last call is to another tool."),
        ([b, b, b, b], True, ""),
        ([a, b, c, b, a, c, a], True, "The repeats are far apart."),
        ([a, b, b, b, a], False, "The newest call has been made only twice."),
        ([], False, "It hasn't called anything yet."),
    ]:
        expect_call(is_stuck, calls, gives=stuck, why=why)


def names_the_ending(careful_loop: Callable[..., object]) -> None:
    from lessonkit.model.reply import EMPTY, Reply

    def play(story: str, replies: list[Reply], steps: int, wanted: object) -> list[Any]:
        """The messages of the last request."""
        requests: list[Any] = []

        def chat(messages: list[Any]) -> Reply:
            too_often = f"When the model {story}, you asked once too often."
            expect(len(requests) < len(replies), too_often)
            requests.append(list(messages))
            return replies[len(requests) - 1]

        got = careful_loop(chat, lambda call: f"Ran {call.name}.", "What day is it?", steps)
        expect(got == wanted, f"When the model {story}, return {wanted!r}, not {got!r}.")
        expect(len(requests) == len(replies), f"When the model {story}, you gave up too early.")
        return list(requests[-1])

    today, clock = call(1, "today"), call(2, "clock")
    calling, silent, answer = Reply("", [today]), Reply("", problem=EMPTY), Reply("Monday.")
    answered, gave_up = ("Monday.", "answered"), (None, "step_limit")

    sent = play("calls a tool, then answers", [calling, answer], 2, answered)
    wanted = [calling.message, today.answer("Ran today.")]
    expect(sent[1:] == wanted, "Send back the model's reply, then the result.")
    chatty = Reply("Let me look.", [today, clock])
    sent = play("says 'Let me look.' beside two calls, then answers", [chatty, answer], 4, answered)
    wanted = [chatty.message, today.answer("Ran today."), clock.answer("Ran clock.")]
    expect(sent[1:] == wanted, "A reply with two calls goes back once, followed by two results.")
    play("only ever calls tools", [calling] * 3, 3, gave_up)
    sent = play("sends nothing, then answers", [silent, answer], 4, answered)
    expect(
        len(sent) > 1 and sent[-1]["role"] == "user" and sent[-1]["content"],
        "After an empty reply, add a user message that says so.",
    )
    play("only ever sends nothing", [silent] * 2, 2, gave_up)


EXERCISES = {
    "04.1": Exercise(
        "Leave no call unanswered",
        answers_every_call,
        hints=(
            "Write a helper that turns one call into text, and use it for each call.",
            "Test `call.name not in functions` first. Then call the function inside try/except.",
        ),
    ),
    "04.2": Exercise(
        "Notice a stuck model",
        notices_repeats,
        hints=(
            "The newest call is calls[-1], if there is one. Pairs can be compared with ==.",
            "A list's .count(item) says how often the item is in it.",
        ),
    ),
    "04.3": Exercise(
        "Name the ending",
        names_the_ending,
        hints=(
            "A reply is one of three kinds: it has calls, it has only text, or it has neither.",
            'For neither, append {"role": "user", "content": "..."} and let the loop go round.',
            "The line after the `for` loop is reached only when the steps have run out.",
        ),
    ),
}
