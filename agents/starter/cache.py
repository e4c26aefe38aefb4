"""Lesson 20: tell the user when a request makes the server read old messages again."""

from lessonkit.course.borrowed.terminal import note


def first_change(before, after):
    """The index of the first message of `before` that is not in its place in `after`, or None."""
    return None  # TODO: exercise 20.1


def watched(chat):
    """A function like `chat(messages, tools, **options)`, which warns of a changed message."""
    # TODO: keep a copy of the last request's messages. If the new ones change any of them, call
    # note(words) before you send. Use the word "cache", and say which message it was.
    return chat
