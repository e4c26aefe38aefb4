"""Lesson 20: tell the user when a request makes the server read old messages again."""

from lessonkit.course.borrowed.terminal import note


def first_change(before, after):
    """The index of the first message of `before` that is not in its place in `after`, or None."""
    for index, message in enumerate(before):
        if index == len(after) or after[index] != message:
            return index
    return None


def watched(chat):
    """A function like `chat(messages, tools, **options)`, which warns of a changed message."""
    last = []

    def watching(messages, tools, **options):
        index = first_change(last, messages)
        if index is not None:
            note(f"! Message {index} has changed, so the server's cache is lost from there on.")
        last[:] = [dict(message) for message in messages]
        return chat(messages, tools, **options)

    return watching
