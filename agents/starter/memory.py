"""Lesson 09: a conversation that outlives the program."""

from lessonkit.course.safety import write_safely


class Damaged(ValueError):
    """A memory file that can't be read. The agent stops, and leaves it as it is."""


def load(path):
    """The [question, answer] pairs in a file. With no file there are none."""
    return []  # TODO: exercise 09.1, with Damaged for its ValueError. Name the file in it.


def save(path, turns):
    """Write the turns, so that a failure halfway leaves the old file whole."""
    # TODO: write them as JSON. write_safely(path, some_bytes) is the lesson's safe_save, and it
    # also keeps the file's permissions. Let its OSError through, so that the user hears of it.
