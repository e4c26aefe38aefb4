"""A patch that passes is tried on the neighbours of the tests' inputs."""

import pytest

from lessonkit.patching.challenge import challenge
from lessonkit.patching.referee import Referee
from lessonkit.patching.workspace import Workspace

pytestmark = pytest.mark.slow
CODE = """\
import time

def pages(items, size=10):
    return len(items) // size + 1

def may_delete(user):
    return user["role"] == "admin"

def price(count):
    return count > 10

def target(rooms, room):
    return rooms.get(room) or 20

def stamp(n):
    return time.time_ns() % 2**40, n

class Cart:
    total = 1
    def cost(self):
        return self.totl
    def refund(self):
        return -self.totl
"""
TESTS = """\
from m import *
def test_short(): assert pages([0] * 12) == 2 and stamp(1)
def test_full(): assert pages([0] * 20) == 2
def test_admin(): assert may_delete({"role": "admin"})
def test_owner(): assert may_delete({"role": "owner"})
def test_nine(): assert not price(9)
def test_ten(): assert price(10)
def test_hall(): assert target({"hall": 17}, "hall") == 17
def test_garage(): assert target({"garage": 0}, "garage") == 0
"""


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "m.py").write_text(CODE)
    (root / "test_m.py").write_text(TESTS + "def test_cost(): assert Cart().cost()")
    with Workspace(root) as space:
        referee = Referee(space)

        def find(changes):
            code = CODE
            for old, new in changes.items():
                code = code.replace(old, new)
            space.put({"m.py": code.encode()})
            return challenge(referee, space.patch)

        yield find


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "len(items) //",
            "(len(items) - 1) //",
            "`pages(items=[], size=10)` gave 1, and now gives 0",
        ),
        ('== "admin"', '>= "admin"', "gave False, and now gives True"),
        ("count > 10", "str(count > 10)", "gave False, and now gives 'False'"),
        (".get(room) or 20", "[room]", "gave 20, and now gives the error KeyError"),
        ("return self.totl", "return self.total", "corrects `self.totl`, but not at m.py:23"),
    ],
)
def test_a_wrong_fix_is_doubted(findings, old, new, words):
    [doubt] = findings({old: new}).doubts
    assert words in doubt


def test_a_check_that_now_lets_everything_through_is_doubted(project):
    code = "def is_adult(age):\n    return age > 18\n"
    root = project({"m.py": code, "test_m.py": "import m\ndef test_a(): assert m.is_adult(18)"})
    with Workspace(root) as space:
        referee = Referee(space)
        space.put({"m.py": code.replace("> 18", "is not None").encode()})
        [doubt] = challenge(referee, space.patch).doubts
    assert "`is_adult(age=17)` gave False, and now gives True" in doubt


def test_right_fixes_are_not_doubted_and_what_else_they_change_is_shown(findings):
    found = findings(
        {
            "len(items) // size + 1": "max(1, -(-len(items) // size))",
            '== "admin"': 'in ("admin", "owner")',
            "> 10": ">= 10",
            ") or 20": ", 20)",
            "totl": "total",
        }
    )
    assert found.doubts == [] and "stamp" not in str(found.notes)
    assert "`target(rooms={'hall': 0}, room='hall')` gave 20, and now gives 0." in found.notes
