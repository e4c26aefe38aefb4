import re

TICKET = re.compile(r"#(\d)")
MERGE = re.compile(r"^Merge (branch|pull request)\b")


def tickets_in(message):
    return [int(number) for number in TICKET.findall(message)]


def is_merge(message):
    return MERGE.match(message) is not None
