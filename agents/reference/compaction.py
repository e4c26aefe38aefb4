"""Lesson 14: between two tasks, swap a long conversation for its summary."""

from . import budget, calls, model

SHORT = 400  # A summary of so little would save nothing.
REQUEST = "Summarise our conversation so far. Keep every name, number, path and decision."


def compact(messages):
    """The messages as they are, or the system message and one turn with a summary of the rest.

    The system message can't be cut, so it doesn't count. The rest may take up half of what it
    leaves of `model.room()`, and never less than SHORT tokens.
    """
    free = model.room() - budget.tokens(messages[:1])
    if budget.tokens(messages[1:]) < max(free // 2, SHORT):
        return messages
    asked = model.user(REQUEST)
    summary = model.chat(budget.trim([*messages, asked], model.room())).text
    return [messages[0], asked, model.Reply(calls.without_thinking(summary)).message]
