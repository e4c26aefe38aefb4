"""Lesson 19: when the window fills in the middle of a task, swap the old steps for notes."""

from . import budget, model

# The grader knows the request by these words.
ASK = "Write short notes on the work so far: what I told you, what you found, and what you changed."


def where_to_cut(messages, size, most):
    """The index of the oldest reply for which size(messages[index:]) is at most `most`.

    If there is none, it is the index of the newest reply. With no reply at all, it is None.
    """
    return None  # TODO: exercise 19.3


def shrunk(messages, task, room, chat):
    """The messages as they are, if they fit in `room` tokens. Otherwise a shorter list.

    That has the system message, one message with the task and the notes, and the newest steps.
    `task` is the message that began this task, and `chat(messages)` returns the model's reply.
    """
    # TODO: as in the lesson's `shrink`, but messages[0] is the system message, and it stays.
    # budget.tokens measures. Cut at where_to_cut, and keep about a quarter of `room`.
    # Change nothing if the cut is None or under 3, or if the notes come back empty.
    # If `task` is among the messages that you keep, don't put it in a second time.
    return messages
