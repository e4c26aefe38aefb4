"""Lesson 04's exercises."""

from collections.abc import Callable
from types import SimpleNamespace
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

    def texts(*calls: Any) -> list[str]:
        messages = answer_all(list(calls), {"weigh": weigh, "today": lambda: "Monday"})
        expect(isinstance(messages, list), "Return a list of messages.")
        expect(
            len(messages) == len(calls),
            f"{len(calls)} calls need {len(calls)} messages, and you returned {len(messages)}.",
        )
        expect(
            [message["tool_call_id"] for message in messages] == [each.id for each in calls],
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
    failed, misnamed, last = texts(
        call(1, "weigh", part="bell"), call(2, "weigh", thing="chain"), call(3, "today")
    )
    for text, message in [(failed, "no part is called bell"), (misnamed, "thing")]:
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
        ([a, a], False, "Twice is not yet a rut."),
        ([a, b, a, b, a], True, "Going round in a circle counts."),
        ([a, a, a, b], False, "Its newest call is a new one."),
        ([a, a, ("count", {"path": "a"})], False, "The last call is to another tool."),
        ([b, b, b, b], True, ""),
        ([], False, "It hasn't called anything yet."),
    ]:
        expect_call(is_stuck, calls, gives=stuck, why=why)


def names_the_ending(careful_loop: Callable[..., object]) -> None:
    def play(story: str, texts: list[str | None], steps: int, wanted: object) -> list[Any]:
        """Each of `texts` is one reply, where None is a tool call."""
        requests: list[Any] = []

        def chat(messages: list[Any]) -> SimpleNamespace:
            expect(len(requests) < len(texts), f"When the model {story}, you asked once too often.")
            text = texts[len(requests)]
            requests.append(list(messages))
            calls = [call(len(requests), "today")] if text is None else []
            message = {"role": "assistant", "content": text or ""}
            return SimpleNamespace(text=text or "", calls=calls, message=message)

        got = careful_loop(chat, lambda _: "Monday", "What day is it?", steps)
        expect(got == wanted, f"When the model {story}, return {wanted!r}, not {got!r}.")
        expect(len(requests) == len(texts), f"When the model {story}, you gave up too early.")
        return [message["role"] for message in requests[-1]]

    roles = play("calls a tool, then answers", [None, "Monday."], 2, ("Monday.", "answered"))
    expect(roles == ["user", "assistant", "tool"], "Send back the model's reply, then the result.")
    play("only ever calls tools", [None] * 3, 3, (None, "step_limit"))
    roles = play("sends nothing, then answers", ["", "Friday."], 4, ("Friday.", "answered"))
    expect(roles[1:][-1:] == ["user"], "After an empty reply, add a user message that says so.")
    play("only ever sends nothing", ["", ""], 2, (None, "step_limit"))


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
            "A reply is one of three kinds: it has calls, it has text, or it has neither.",
            'For neither, append {"role": "user", "content": "..."} and let the loop go round.',
            "The line after the `for` loop is reached only when the steps have run out.",
        ),
    ),
}
