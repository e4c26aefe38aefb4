"""Lesson 19: with --session FILE, every step is saved, and a later run goes on from there."""

import json

from lessonkit.course.safety import write_safely

from .memory import Damaged


def save(path, messages):
    """Write the messages, so that a failure halfway leaves the old file whole."""
    # TODO: write them as JSON, with write_safely(path, some_bytes).


def load(path):
    """The messages in a file. With no file there are none."""
    # TODO: unless the file is JSON with a list of messages, raise Damaged(words), and name the
    # file in the words. The agent then stops, and doesn't write over it.
    return []
