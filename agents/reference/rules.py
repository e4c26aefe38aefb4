"""Lesson 19: a command that fits a --rule needs no approval. everyday.py runs it confined."""

import re

PLAIN = re.compile(r"[\w ./:=,+-]+")  # A shell finds nothing to run in these characters.


def fits(rule, command):
    """Whether a command is only plain words, and they are the rule's. A last * is any more."""
    if not PLAIN.fullmatch(command):
        return False
    wanted, words = rule.split(), command.split()
    if wanted[-1:] == ["*"]:
        return words[: len(wanted) - 1] == wanted[:-1]
    return words == wanted


def allows(rules, line):
    """Whether each command in a line fits one of the rules. `&&` may join several commands."""
    return all(any(fits(rule, command) for rule in rules) for command in line.split("&&"))
