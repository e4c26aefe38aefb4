"""Lesson 14: between two tasks, swap a long conversation for its summary."""

from . import budget, model

SHORT = 400  # A summary of so little would save nothing.


def compact(messages):
    """The messages as they are, or the system message and one turn with a summary of the rest.

    The system message can't be cut, so it doesn't count. The rest may take up half of what it
    leaves of `model.room()`, and never less than SHORT tokens.
    """
    return messages  # TODO: budget.tokens measures, and model.chat(messages).text summarises.
