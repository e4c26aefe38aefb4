"""Lesson 18: code lists the places that a task could mean, and the model picks from the list."""

import builtins
import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from . import calls, files, model
from .pieces import STOP_WORDS, Piece, all_pieces, ranked

MOST = 6
RULE = (
    "Split the user's request into edits. Write one line for each place that must be edited: its "
    "name, a colon, and what to do there. If the user wants no edit, reply NONE."
)
EXAMPLES = {
    "load_user, TIMEOUT, a new function\nUser: load_user waits for ever. It should use TIMEOUT.": (
        "load_user: Give up after TIMEOUT seconds."
    ),
    "parse_date\nUser: Explain what parse_date does with a bad month.": "NONE",
    "Cart.add, Cart.total, Cart.__init__, a new function, a new test\n"
    "User: Keep an item_count in Cart.add, and test it.": (
        "Cart.__init__: Set `self.item_count` to 0.\n"
        "Cart.add: Add 1 to `self.item_count`.\n"
        "a new test: Check `item_count` after add."
    ),
    "read_rows, a new function\nUser: We need read_one, like read_rows but for one row.": (
        "a new function: Write read_one, which calls read_rows."
    ),
    "merge, a new test\nUser: merge([]) has no coverage.": "a new test: Check merge([]).",
}


@dataclass
class Step:
    label: str  # Its place, as the model and the user see it.
    options: list  # The pieces that the label could mean. More than one is a question for the user.
    order: str = ""  # What to do there.
    tested: Piece | None = None  # For a new test, the code that it is about.

    @property
    def adds(self):
        """Whether it writes something new, next to its piece."""
        return self.label.startswith("a new ")


def looks_like_code(name, task):
    """`get` may be only an English word, but get_user, getUser and get() are names."""
    return re.search(r"_|[a-z][A-Z]", name) or re.search(rf"[`.]{name}\b|\b{name}\(", task)


def named_in(task, code):
    """From a label to the pieces that it could mean. `code` has the pieces that fit best first."""
    words = set(re.findall(r"\w+", task)) | set(re.findall(r"\w[\w./-]*\w", task))

    def pointed_at(piece):
        return {piece.path, PurePosixPath(piece.path).name, piece.name.rpartition(".")[0]} & words

    alone = set(re.findall(r"\b\w+\b(?!(?:\(\))?\.\w)", task))  # In Cart.add, only add is meant.
    named = [each for each in code if each.short_name in alone]
    named = [each for each in named if not STOP_WORDS.fullmatch(each.short_name)]
    sure = [each for each in named if looks_like_code(each.short_name, task) or pointed_at(each)]
    near, found = {each.path for each in sure or named[:1]}, {}
    for piece in (each for each in named if each.path in near):
        alike = [each for each in named if each.short_name == piece.short_name]
        if meant := list(filter(pointed_at, alike)):
            found |= {each.name if len(meant) == 1 else str(each): [each] for each in meant}
        else:
            found[piece.short_name] = alike
    inside = list(filter(pointed_at, code))
    for piece in inside:  # A task that names a class often means its __init__.
        if piece.short_name == "__init__" and found.pop(piece.name.rpartition(".")[0], None):
            found[piece.name] = [piece]
    # A task may name only a class or a file, or nothing. Then go by its other words.
    if not any(map(pointed_at, named)):
        likely = inside[:3] or ([] if sure else code[:1])
        found |= {each.name: [each] for each in likely if each not in named}
    return dict(list(found.items())[:MOST])


def candidates(task):
    """From a label to a step that the task might need."""
    # Of two definitions with one name in one file, the later one counts.
    defined = {(each.path, each.name): each for each in all_pieces() if each.name}
    best = ranked(task, list(defined.values()))
    found = named_in(task, [each for each in best if not each.in_tests])
    steps = [Step(label, options) for label, options in found.items()]
    words = set(re.findall(r"\w[\w./-]*\w", task))
    for path in files.paths():
        if {path, PurePosixPath(path).name} & words:
            steps.append(Step(f"a new part of {path}", [end_of(path)]))
    if found:
        first = steps[0].options[0]
        known = set(re.findall(r"\w+", files.text_of(first.path))) | set(dir(builtins))
        if any(looks_like_code(word, task) for word in set(re.findall(r"\w+", task)) - known):
            steps.append(Step("a new function", [first]))
        if re.search(r"(?i)\b(test|cover)", task):
            steps.append(Step("a new test", [test_beside(first, best)], tested=first))
    return {step.label: step for step in steps}


def end_of(path):
    """The place after a file's last line. Its text is the last few, to show how the file looks."""
    lines = files.text_of(path).split("\n") if path in files.paths() else []
    return Piece(path, "", len(lines), len(lines), "\n".join(lines[-12:]))


def test_beside(piece, best):
    """A short test that fits the task, for the model to copy from. Otherwise a test file's end."""
    suffix = PurePosixPath(piece.path).suffix
    tests = [each for each in best if each.in_tests and each.path.endswith(suffix)]
    short = [each for each in tests if len(each.text) < 700]
    examples = [each for each in short if each.short_name.lower().startswith("test_")]
    others = [path for path in files.paths() if path.endswith(suffix) and end_of(path).in_tests]
    others.sort(key=lambda path: piece.short_name not in files.text_of(path))
    new = f"test_{PurePosixPath(piece.path).stem.strip('_')}{suffix}"
    return examples[0] if examples else end_of([*(each.path for each in tests), *others, new][0])


def label_in(head, labels):
    """The label that a line of the plan starts with. A model may write `1. add(x)` for Cart.add."""
    head = re.sub(r"^[-*\d. ]*|[*`]|\(.*", "", head).strip().lower()
    short = head.rpartition(".")[2]
    exact = [each for each in labels if each.lower() == head]
    alike = [each for each in labels if each.lower().rpartition(".")[2] == short]
    return exact[0] if exact else alike[0] if len(alike) == 1 else None


def plan(task):
    """The steps of a task, each at one place. A question has none, and nor has a rename."""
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
        if label and order and not re.match(r"(?i)no(\.|ne| change| edit)", order):
            orders[label] = f"{orders.get(label, '')} {order}".strip()
    steps = [replace(found[label], order=order) for label, order in orders.items()]
    if any("rename" in step.order.lower() for step in steps):
        return []  # The same word may be a library's or a column's, so each use must be read.
    # A step is told only its own part, or a small model does the whole task at every place.
    if sum(not step.tested for step in steps) < 2:
        later = "\nThe test comes later. Don't write it now." * ("a new test" in orders)
        steps = [replace(step, order=task if step.tested else task + later) for step in steps]
    return sorted(steps, key=lambda step: step.label == "a new test")
