"""Lesson 19: Ctrl-C stops the work, and keeps it. The user can then say what to do instead."""

from lessonkit.course.borrowed.terminal import ask

from . import model

UNKNOWN = "Error: the work was interrupted. This call may have run, so check before you repeat it."
QUESTION = "\nInterrupted. What should I do instead? Press Enter to stop. "


def mended(messages):
    """The messages, with a result for each call, and with a reply at the end.

    A server will then take a new message from the user. An empty list stays empty.
    """
    answered = [each.get("tool_call_id") for each in messages]
    made = [call["id"] for each in messages for call in each.get("tool_calls") or []]
    result = {"role": "tool", "content": UNKNOWN}
    messages = messages + [result | {"tool_call_id": each} for each in made if each not in answered]
    if messages and messages[-1]["role"] != "assistant":
        messages.append({"role": "assistant", "content": "(I was interrupted.)"})
    return messages


def steered(work, messages):
    """The answer and the stop from `work()`, or (None, "interrupted") if the user ends it.

    `work` goes on from wherever `messages` ends, so it can be called again.
    """
    while True:
        try:
            return work()
        except KeyboardInterrupt:
            messages[:] = mended(messages)
        if not (line := ask(QUESTION).strip()):
            return None, "interrupted"
        messages.append(model.user(line))
