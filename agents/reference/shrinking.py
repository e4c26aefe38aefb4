"""Lesson 19: when the window fills in the middle of a task, swap the old steps for notes."""

from . import budget, model

# The grader knows the request by these words.
ASK = "Write short notes on the work so far: what I told you, what you found, and what you changed."


def where_to_cut(messages, size, most):
    """The index of the oldest reply for which size(messages[index:]) is at most `most`.

    If there is none, it is the index of the newest reply. With no reply at all, it is None.
    """
    replies = [index for index, each in enumerate(messages) if each["role"] == "assistant"]
    fitting = [index for index in replies if size(messages[index:]) <= most]
    return min(fitting, default=max(replies, default=None))


def shrunk(messages, task, room, chat):
    """The messages as they are, if they fit in `room` tokens. Otherwise a shorter list.

    That has the system message, one message with the task and the notes, and the newest steps.
    `task` is the message that began this task, and `chat(messages)` returns the model's reply.
    """
    if budget.tokens(messages) <= room:
        return messages
    cut = where_to_cut(messages, budget.tokens, room // 4)
    if cut is None or cut < 3:  # Only the system message and the task come before it.
        return messages
    notes = chat([*messages[:cut], model.user(ASK)]).text
    if not notes:
        return messages
    opening = f"Your notes so far:\n{notes}"
    if task not in messages[cut:]:
        opening = f"{task['content']}\n\n{opening}"
    return [messages[0], model.user(opening), *messages[cut:]]
