"""Lesson 19: Ctrl-C stops the work, and keeps it. The user can then say what to do instead."""

from lessonkit.course.borrowed.terminal import ask

from . import model


def mended(messages):
    """The messages, with a result for each call, and with a reply at the end.

    A server will then take a new message from the user. An empty list stays empty.
    """
    return messages  # TODO: the lesson's mended


def steered(work, messages):
    """The answer and the stop from `work()`, or (None, "interrupted") if the user ends it.

    `work` goes on from wherever `messages` ends, so it can be called again.
    """
    # TODO: after a KeyboardInterrupt, mend the same list, with `messages[:] = ...`. Then
    # ask(question) what to do instead. If the line is blank, stop. Otherwise add
    # model.user(line) to the messages, and work again. The user may interrupt that too.
    return work()
