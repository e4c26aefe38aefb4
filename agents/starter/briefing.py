"""Lesson 16: let code find the evidence, so that the model has one step less to get right."""

from . import files, pieces

MOST_CHARACTERS = 2000


def evidence(task):
    """The files that a task names, or else the pieces that fit it best, each under its path.

    It is put in front of the task, so it stays within MOST_CHARACTERS. With nothing found, "".
    """
    # TODO: start from the lesson's evidence. pieces.ranked(task, pieces.all_pieces()) gives the
    # project's functions and paragraphs, best first, and pieces.excerpt shortens a long one.
    # A named file must be one of files.paths(), which leaves out the secrets.
    return ""
