"""Lesson 16: let code find the evidence, so that the model has one step less to get right."""

from lessonkit.course.borrowed.pieces import as_block, excerpt, is_test, pieces_in, words_in
from lessonkit.course.borrowed.prompts import is_tiny

from . import files, model

SHORT_FILE = 2000  # In characters. A task that names a longer file gets only some of its pieces.
MOST_CHARACTERS = 4000
ROOM = (1000, 420, 420)  # The best piece gets the most.


def ranked(task, pieces):
    """The pieces that share words with a task, best first. A rare word counts for more."""
    # TODO: start from the lesson's score. words_in(text) gives a text's words, and a piece has a
    # `path`, a `name` and a `text`. Leave out a piece that shares no word.
    return []


def evidence(task):
    """The short files that a task names, or else the pieces that fit it best, each as a block.

    It is put in front of the task, so it stays within MOST_CHARACTERS. With nothing found, "".
    """
    # TODO: a named file must be one of files.paths(), which leaves out the secrets. Show it with
    # as_block(path, text) if it is a SHORT_FILE. If that finds nothing, rank
    # pieces_in(files.paths()), and show the best three with excerpt(piece, task, room). To change a
    # definition, the model must see all of it, so give the best one more room unless the task ends
    # in "?". A model that is_tiny(model.chosen) should then get only that one.
    return ""
