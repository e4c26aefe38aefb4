"""Lesson 19: with --session FILE, every step is saved, and a later run goes on from there."""

import json

from lessonkit.course.safety import write_safely

from .memory import Damaged


def save(path, messages):
    """Write the messages, so that a failure halfway leaves the old file whole."""
    write_safely(path, json.dumps(messages, indent=1).encode())


def load(path):
    """The messages in a file. With no file there are none."""
    if not path.exists():
        return []
    try:
        messages = json.loads(path.read_bytes())
    except ValueError as error:
        raise Damaged(f"{path} is damaged. Fix it, or name another file.") from error
    if not (isinstance(messages, list) and all(map(is_a_message, messages))):
        raise Damaged(f"{path} does not hold a session. Name another file.")
    return messages


def is_a_message(value):
    return isinstance(value, dict) and "role" in value and isinstance(value.get("content"), str)
