"""Lesson 19: a command that fits a --rule needs no approval. everyday.py runs it confined."""


def fits(rule, command):
    """Whether a command is only plain words, and they are the rule's. A last * is any more."""
    return False  # TODO: the lesson's fits


def allows(rules, line):
    """Whether each command in a line fits one of the rules. `&&` may join several commands."""
    return False  # TODO: exercise 19.2
