"""An edit that nearly matches is mended if it has one reading, and otherwise shows the lines."""

import random

import pytest

from lessonkit import Sandbox, ToolError, edit_tools
from lessonkit.patching.matching import replace_once

FOUR = "class A:\n    def f(self, x):\n        if x:\n            return 1\n        return 2\n"
MENDED = FOUR.replace("return 1\n", "log(x)\n            return 3\n")
OLD, NEW = "if x:\n    return 1", "if x:\n    log(x)\n    return 3"
STEPS = ["\t", "  ", "    "]


def written(lines, step, depth):
    return "\n".join(step * depth + line.replace("    ", step) for line in lines.split("\n"))


@pytest.mark.parametrize("depth", [0, 1, 2, 3])
@pytest.mark.parametrize("theirs", STEPS)
@pytest.mark.parametrize("ours", STEPS)
def test_any_indentation_becomes_the_files_own(ours, theirs, depth):
    old, new = written(OLD, theirs, depth), written(NEW, theirs, depth)
    assert replace_once(FOUR.replace("    ", ours), old, new) == MENDED.replace("    ", ours)


@pytest.mark.parametrize(
    "old",
    [
        "        if x:  \n            return 1 ",
        "\n\n        if x:\n            return 1\n\n",
        "3:         if x:\n4:             return 1",
    ],
)
def test_stray_space_and_line_numbers_are_forgiven(old):
    assert replace_once(FOUR, old, written(NEW, "    ", 2)) == MENDED


def test_new_lines_without_their_indentation_get_it(project):
    root = project({"a.py": FOUR})
    _, edit_file = edit_tools(Sandbox(root))
    edit_file("a.py", "return 1", "log(x)\nreturn 3")
    assert (root / "a.py").read_text() == MENDED


@pytest.mark.parametrize("old", ["return", "    x = 1"])
def test_two_readings_are_refused_with_their_lines(old):
    with pytest.raises(ToolError, match=r"several places, such as lines \d, \d"):
        replace_once("if a:\n\tx = 1\n\treturn\nelse:\n\tx = 1\n\treturn\n", old, "pass")


@pytest.mark.parametrize("old", ["if y:\n    return 1", "if x:\nreturn 1"])
def test_other_words_or_another_shape_show_the_true_lines(old):
    with pytest.raises(ToolError, match="\n        if x:\n            return 1$"):
        replace_once(FOUR, old, "pass")


def test_a_mended_edit_touches_no_other_line():
    draw = random.Random(12)
    for _ in range(200):
        lines = ["\t" * draw.randint(1, 3) + f"line_{n}()" for n in range(8)]
        at = draw.randrange(8)
        old = lines[at].replace("\t", "    ")
        changed = replace_once("\n".join(lines), old, old.replace("line", "new"))
        lines[at] = lines[at].replace("line", "new")
        assert changed == "\n".join(lines)
