"""Lesson 06: make a conversation fit the context window."""


def tokens(messages):
    """The size of some messages, guessed on the safe side."""
    return 0  # TODO: the lesson's tokens


def shorten(text, limit):
    """The text in at most `limit` characters, with [cut] in place of its middle."""
    return text  # TODO: exercise 06.3


def trim(messages, budget):
    """A copy of the messages, with old results removed until it fits in `budget` tokens."""
    return messages  # TODO: start from the lesson's trim.
