import re

PLAIN = re.compile(r"[\w ./:=,+-]+")


def fits(rule, command):
    if not PLAIN.fullmatch(command):
        return False
    wanted, words = rule.split(), command.split()
    if wanted[-1:] == ["*"]:
        return words[: len(wanted) - 1] == wanted[:-1]
    return words == wanted


def allows(rules, line):
    return all(any(fits(rule, command) for rule in rules) for command in line.split("&&"))
