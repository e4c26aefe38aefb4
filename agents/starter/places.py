"""Lesson 18: code lists the places that a task could mean, and the model picks from the list."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from . import calls, files, model
from .pieces import Piece, all_pieces, ranked

MOST = 6
RULE = (
    "Split the user's request into edits. Write one line for each place that must be edited: its "
    "name, a colon, and what to do there. If the user wants no edit, reply NONE."
)
EXAMPLES = {
    "load_user, TIMEOUT\nUser: load_user waits for ever. It ought to use TIMEOUT.": (
        "load_user: Give up after TIMEOUT seconds."
    ),
    "parse_date\nUser: Explain what parse_date does with a bad month.": "NONE",
    "Cart.total, Cart.clear, Cart.add, a new test\n"
    "User: Keep a `count` in Cart.add, reset it in clear, and test it.": (
        "Cart.add: Add 1 to `self.count`.\n"
        "Cart.clear: Set `self.count` to 0.\n"
        "a new test: Check `count` after add and after clear."
    ),
}


@dataclass
class Step:
    label: str  # Its place, as the model and the user see it.
    order: str  # What to do there.
    options: list  # The pieces that the label could mean.


def candidates(task):
    """From a label to the places that it could mean. More than one is a question for the user."""
    words = set(re.findall(r"\w+", task)) | set(re.findall(r"\w[\w./-]*\w", task))
    # Of two definitions with one name in one file, the later one counts.
    defined = {(each.path, each.name): each for each in all_pieces() if each.name}
    code = ranked(task, [each for each in defined.values() if not each.in_tests])
    named_files = [path for path in files.paths() if {path, PurePosixPath(path).name} & words]

    def pointed_at(piece):
        return piece.path in named_files or piece.name.rpartition(".")[0] in words

    def is_clear(piece):  # `get` may be only an English word, but `get_user` and get() are names.
        name = piece.short_name
        return not name.isalpha() or not name.islower() or re.search(rf"`{name}`|{name}\(", task)

    named = [each for each in code if each.short_name in words]
    clear = [each for each in named if is_clear(each) or pointed_at(each)] or named[:1]
    near = {each.path for each in clear}
    found = {}
    for piece in (each for each in named if each in clear or each.path in near):
        alike = [each for each in named if each.short_name == piece.short_name]
        if meant := list(filter(pointed_at, alike)):
            found |= {each.name if len(meant) == 1 else str(each): [each] for each in meant}
        else:
            found[piece.short_name] = alike
    # A task may name only a class or a file, or nothing. Then go by its words.
    inside = [each for each in code if pointed_at(each)]
    if not any(found_at[0] in inside for found_at in found.values()):
        found |= {each.name: [each] for each in (inside or ([] if named else code))[:3]}
    found = dict(list(found.items())[:MOST])
    for path in named_files:
        found[f"new text in {path}"] = [end_of(path)]
    if found and re.search(r"\btest", task, re.IGNORECASE):
        first = next(iter(found.values()))[0]
        if first.name and first.path.endswith(".py"):
            found["a new test"] = [test_for(first)]
    return found


def end_of(path, text=""):
    """The empty place after a file's last line."""
    end = len(files.text_of(path).split("\n")) if path in files.paths() else 0
    return Piece(path, "", end, end, text)


def test_for(piece):
    """The end of a test file for one definition. Its text has the import that a test needs."""
    name, module = piece.name.partition(".")[0], PurePosixPath(piece.path).with_suffix("")
    dotted = ".".join(module.parts).removeprefix("src.").removesuffix(".__init__")
    tests = [PurePosixPath(path) for path in files.paths() if re.search(r"(^|/)test_.*\.py$", path)]
    folders = [each.parent.as_posix() for each in tests] or ["tests"]
    path = PurePosixPath(max(folders, key=folders.count), f"test_{name.strip('_').lower()}.py")
    return end_of(path.as_posix(), f"from {dotted} import {name}\n\n{piece.text}")


def label_in(head, labels):
    """The label that a line of the plan starts with. A model may write `1. add(x)` for Cart.add."""
    head = re.sub(r"^[-*\d. ]*|[*`]|\(.*", "", head).strip().lower()
    short = head.rpartition(".")[2]
    exact = [each for each in labels if each.lower() == head]
    alike = [each for each in labels if each.lower().rpartition(".")[2] == short]
    return exact[0] if exact else alike[0] if len(alike) == 1 else None


def plan(task):
    """The steps of a task, each at one place. A question has none."""
    if not (found := candidates(task)):
        return []
    messages = [{"role": "system", "content": RULE}]
    for asked, answer in EXAMPLES.items():
        messages += [model.user(f"Places: {asked}"), model.Reply(answer).message]
    messages.append(model.user(f"Places: {', '.join(found)}\nUser: {task}"))
    orders = {}
    for line in calls.without_thinking(model.chat(messages).text).splitlines():
        head, _, order = line.partition(": ")
        label = label_in(head, found)
        if label and order and not order.upper().startswith(("NONE", "NO CHANGE", "NO EDIT")):
            orders[label] = f"{orders.get(label, '')} {order}".strip()
    # A step is told only its own part, or a small model does the whole task at every place.
    alone = f"{task}\n" if len(orders) == 1 else ""
    return [Step(label, alone + order, found[label]) for label, order in orders.items()]
