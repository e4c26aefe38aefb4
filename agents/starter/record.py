"""Lesson 12: keep a record of every run, so that you can count the cost and read the misses."""

from lessonkit.course.safety import append_safely


def add(path, task, answer, stop, messages, usages):
    """Add one line of JSON to a file, and keep the lines that are there.

    Its keys are task, answer, stop, messages, prompt_tokens and completion_tokens. `usages` has
    an object with those last two attributes for each request that the run made.
    """
    # TODO: append_safely(path, some_bytes) leaves no half line when the disk is full. Let its
    # OSError through, so that the user hears of it.
