"""The simple edits, and the doubts about a patch."""

import pytest

from lessonkit import fix
from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.codemap.pieces import pieces
from lessonkit.jobs.fix.simple_edits import simple_edits
from lessonkit.patching.doubts import doubts
from lessonkit.paths import PACKAGE


def edited(text, piece):
    suspect = Suspect(piece, 1, [], lines=dict.fromkeys(range(piece.start, piece.end + 1), 1))
    return [edit.applied_to(text) for edit in simple_edits([suspect], {piece.path: text}, "")]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("return 'é' if a > (b) else 0", "return 'é' if a >= b else 0"),
        ("return (a + b) * 2 > 1", "return (a + b) / 2 > 1"),
        ("return range(a - 1)", "return range(a)"),
        ("return f'{a} é {b}'", "return f'{int(a)} é {b}'"),
        ("return g(a, b, 1)", "return g(a, b)"),
        ("return list(range(a, b))", "return list(range(a, b + 1))"),
        ("return a.get('k') or b", "return a.get('k', b)"),
        ("return divmod(a, b)", "return divmod(b, a)"),
        ("return a[0], b[0]", "return a[1], b[1]"),
        ("a.strip(); return a", "a = a.strip(); return a"),
    ],
)
def test_the_right_edit_is_among_them(wrong, right):
    text = "class A:\n    def f(self, a, b):\n        {}  # kept\n"
    [piece] = pieces("m.py", text.format(wrong))
    assert text.format(right) in edited(text.format(wrong), piece)


def test_an_attribute_that_an_error_misses_gets_a_first_value(project):
    source = (
        "class Door:\n    def __init__(self):\n        self.is_lit = False\n\n"
        "    def lock(self):\n        self.is_locked = True\n\n"
        "    def opens(self):\n        return not self.is_locked\n"
    )
    root = project({"m.py": source, "test_m.py": "import m\ndef test_a(): assert m.Door().opens()"})
    result = fix(root, strategy="edits")
    assert "+        self.is_locked = False" in result.diff and result.attempts == 1


def test_real_code_gives_edits_that_stay_inside_their_function():
    text = (PACKAGE / "patching/verdict.py").read_text("utf-8")
    for piece in (piece for piece in pieces("m.py", text) if piece.kind == "function"):
        head, tail = text.split(piece.text)
        versions = edited(text, piece)
        assert versions and all(v.startswith(head) and v.endswith(tail) for v in versions)


def test_two_places_change_at_once_with_no_model(project):
    source = "def low(n):\n    return n < 3\n\n\ndef high(n):\n    return n > 7\n"
    tests = "from m import *\ndef test_a():\n    assert low(3) and not low(4) and low(0)\n"
    tests += "    assert high(7) and not high(6) and high(9)\n"
    root = project({"m.py": source, "test_m.py": tests})
    result = fix(root, strategy="edits", apply=True)
    assert (result.fixed, result.by, result.doubts, result.model) == (True, "edits", [], "")
    assert (root / "m.py").read_text() == source.replace("<", "<=").replace(">", ">=")


def test_only_time_bounds_the_edits_when_no_model_waits(project, cli, monkeypatch):
    monkeypatch.setattr("lessonkit.jobs.fix.guided.EDITS_BEFORE_THE_MODEL", 1)
    noise = "".join(f"    x = a < {n + 10}\n" for n in range(12))
    code = f"def f(a, b):\n{noise}    return x and a + b\n"
    test = "import m\ndef test_f(): assert m.f(5, 3) == 2"
    root = project({"m.py": code, "test_m.py": test})
    printed = cli("fix", "--project", root, "--strategy", "edits", "--json")
    assert printed.status == 0 and printed.json["attempts"] > 12
    assert "a - b" in printed.json["diff"] and "no model" in printed.err


@pytest.mark.parametrize(
    ("diff", "words"),
    [
        ("-LIMIT = 10\n+LIMIT = 9\n", "only changes a number"),
        ("-    check(a)\n+    pass\n", "takes out code"),
        ("-if a and b:\n+if b:\n", "takes out code"),
        ("-f(a, d.get(k) or 2)\n+f(a, d.get(k, 2))\n", None),
        ("-if a and b:\n+if a or b:\n", "lets more cases through"),
        ("-f('a and b')\n+f('a or b')\n", None),
        ("-import mth\n", None),
        ("-import mth\n+import math\n", None),
        ("-import a\n+import b\n-    check(a)\n", "takes out code"),
        ("-if a:\n+if False:\n", "switches a check off"),
        ("+try:\n+    f()\n+except Exception:\n+    pass\n-f()\n", "hides every kind"),
        ("--- a/m.py\n+++ b/m.py\n-if a > 10:\n+if a >= 10:\n", None),
    ],
)
def test_doubts(diff, words):
    assert [words in doubt for doubt in doubts(diff, "assert f(10)")] == ([True] if words else [])
