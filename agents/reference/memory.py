"""Lesson 09: a conversation that outlives the program."""

import json

from lessonkit.course.safety import write_safely


class Damaged(ValueError):
    """A memory file that can't be read. The agent stops, and leaves it as it is."""


def load(path):
    """The [question, answer] pairs in a file. With no file there are none."""
    try:
        turns = json.loads(path.read_bytes())
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise Damaged(f"{path} is damaged. Fix it, or name another file.") from error
    if not isinstance(turns, list):
        raise Damaged(f"{path} does not hold a list of turns. Name another file.")
    return turns


def save(path, turns):
    """Write the turns, so that a failure halfway leaves the old file whole."""
    write_safely(path, json.dumps(turns, indent=1).encode())
