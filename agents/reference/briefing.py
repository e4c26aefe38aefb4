"""Lesson 16: let code find the evidence, so that the model has one step less to get right."""

import re

from . import files, pieces

MOST_CHARACTERS = 2000
ROOM = (1000, 420, 420)  # In characters. The best piece gets the most.


def evidence(task):
    """The files that a task names, or else the pieces that fit it best, each under its path.

    It is put in front of the task, so it stays within MOST_CHARACTERS. With nothing found, "".
    """
    words = set(re.findall(r"\w[\w./-]*\w", task))
    found = [f"{path}:\n{files.read_file(path)}" for path in files.paths() if path in words]
    if not found:
        best = pieces.ranked(task, pieces.all_pieces())
        found = [pieces.excerpt(each, task, room) for each, room in zip(best, ROOM, strict=False)]
    return "\n\n".join(found)[:MOST_CHARACTERS]
