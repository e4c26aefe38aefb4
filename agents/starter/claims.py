"""Lesson 07: send back an answer that points at a line which the model never saw."""

from . import files


def places_in(answer):
    """A pair of path and line number for each `shop/tax.py:12` or `shop/tax.py, line 12`."""
    return []  # TODO: use re.findall. A path may have folders, dots and dashes.


def objection(answer, messages):
    """What is wrong with the places that an answer names, in words for the model, or None."""
    # TODO: object if a file isn't in files.paths(), if it has no such line, or if that line's
    # text is in no message from the user or a tool. Name the file in the objection.
    return None
