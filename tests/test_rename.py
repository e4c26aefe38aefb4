"""In these projects NAME marks a place that must be renamed, and `old` one that must stay."""

import pytest

from lessonkit import Sandbox, ToolError
from lessonkit.actions.rename import rename
from lessonkit.codemap.pieces import outline

FUNCTION = {
    "pkg/core.py": """\
__all__ = ["NAME"]

def NAME(n):
    return NAME(n - 1) if n else 0

def shadow(old):
    new = old
    return new

def swap():
    global NAME
    NAME = print

class Box:
    def old(self):
        return self.old, f"é {NAME(1)}"
""",
    "pkg/__init__.py": "from .core import NAME\n\n__all__ = ['Box']\n__all__ += ['NAME']\n",
    "use.py": """\
import pkg.core as c
from pkg import NAME as short

c.NAME(short(1))
getattr(c, "old")  # undecided
(lambda thing: thing.old())  # undecided
""",
    "other.py": "def old(): ...\ndef new(): old()\n",
    "README.md": "Call `old`. undecided\n",
}
METHOD = {
    "cart.py": """\
from base import Base

class Cart(Base):
    def NAME(self):
        return super().NAME()

class Stranger:
    def old(self): ...

def use(cart: Cart, thing):
    Stranger().old(), cart.NAME(), Cart().NAME()
    thing.old()  # undecided
""",
    "base.py": "class Base:\n    def NAME(self): ...\n    def show(self): self.NAME()\n",
    "sibling.py": "import base\nclass A(base.Base): ...\nclass B(A):\n    def NAME(self): ...\n",
}
INSTALLED_TOO = {
    "lib/click/utils.py": "def NAME(): ...\n",
    "lib/click/__init__.py": "from click.utils import NAME\n",
    "tests/test_a.py": "import click\nclick.NAME()\n",
}
CONSTANT = {
    "a.py": "class A:\n    NAME = 1\n    def f(self):\n        self.NAME = A.NAME + self.NAME\n"
}
SCRIPT = {
    "lib/util.js": "function NAME(x) { return NAME(x); }\nmodule.exports = { NAME };\n",
    "a.ts": "import { NAME } from './lib/util';\nNAME(1);\nJSON.old(); // undecided\n",
    "b.js": "const u = require('./lib/util');\nu.NAME();\nlet a = { old: 1 }; // undecided\n",
    "c.js": "import { old } from 'lodash'; // undecided\nold('./x'); // undecided\n",
}
EXPORTED = {
    "util.js": "exports.NAME = function NAME() {};\n",
    "a.js": "var short = require('./util').NAME;\n",
}
PROTOTYPE = {"a.js": "A.prototype.NAME = function NAME() { this.NAME(); };\n"}
GO = {
    "cart.go": "package p\nfunc (c *Cart) NAME() { c.NAME() }\n",
    "use.go": """package p
func f(c *Cart) { c.NAME() }
func g(c *Box) { c.old() } // undecided
func (b Box) old() {} // undecided
""",
}
RUST = {
    "src/cart.rs": "pub struct NAME { n: u8 }\nimpl NAME { fn make() -> NAME { NAME { n: 1 } } }\n",
    "src/lib.rs": "use crate::cart::NAME;\nimpl Clone for NAME {}\nfn f() { NAME::make(); }\n",
}
JAVA = {
    "Cart.java": "class Cart {\n  int NAME() { return 1; }\n  int f(int n) { return NAME(); }\n}\n",
    "Use.java": "class Use {\n  Cart cart;\n  int f() { return cart.NAME(); }\n}\n",
}


def renamed(project, files, new):
    sandbox = Sandbox(project({path: text.replace("NAME", "old") for path, text in files.items()}))
    path = next(iter(files))
    piece = next(piece for piece in outline(path, sandbox.shown(path)) if "old" in piece.names)
    return sandbox, *rename(sandbox, piece, "old", new)


@pytest.mark.parametrize(
    "files",
    [FUNCTION, METHOD, INSTALLED_TOO, CONSTANT, SCRIPT, EXPORTED, PROTOTYPE, GO, RUST, JAVA],
)
def test_the_right_names_change_and_the_doubtful_ones_are_listed(project, files):
    new = "new" if files is FUNCTION else "fresh"
    sandbox, patch, undecided = renamed(project, files, new)
    for path, text in files.items():
        assert patch.text(sandbox, path) == text.replace("NAME", new)
    doubtful = sum(text.count("undecided") for text in files.values())
    assert len(undecided) == sum("undecided" in place for place in undecided) == doubtful


@pytest.mark.parametrize(
    ("files", "new", "why"),
    [
        (FUNCTION, "swap", "already means"),
        (FUNCTION, "n", "already means"),
        (FUNCTION, "print", "already means"),
        (FUNCTION, "class", "keyword"),
        (FUNCTION, "a b", "can't be"),
        (METHOD, "show", "already has"),
        (
            {"a.py": "import b\nclass A(b.B):\n def NAME(s): 1", "b.py": "class B: x = 1"},
            "x",
            "has",
        ),
        (SCRIPT, "x", "already means"),
        (JAVA, "f", "already means"),
        (GO, "func", "would not parse"),
    ],
)
def test_a_clash_is_refused(project, files, new, why):
    with pytest.raises(ToolError, match=why):
        renamed(project, files, new)


def test_a_method_that_a_library_calls_is_not_renamed(project):
    text = "import json\nclass A(json.JSONEncoder):\n    def default(self, o): ...\n"
    sandbox = Sandbox(project({"a.py": text}))
    with pytest.raises(ToolError, match="overrides a method of JSONEncoder"):
        rename(sandbox, outline("a.py", text)[-1], "default", "fallback")


def test_examples_follow_a_name_that_nothing_else_has(project):
    files = {
        "a.py": 'def NAME():\n    """Not so old.\n\n    >>> NAME()\n    """\n',
        "README.md": "from a import NAME\nCall `NAME`, or NAME(), in old age.\n",
        "CHANGELOG.md": "Added `old`.\n",
    }
    sandbox, patch, undecided = renamed(project, files, "fresh")
    for path, text in files.items():
        assert patch.text(sandbox, path) == text.replace("NAME", "fresh")
    assert len(undecided) == 3


@pytest.mark.parametrize(
    ("old", "other", "follows"),
    [
        ("add_all", "", True),
        ("add", "", False),
        ("add_all", "class B:\n    def add_all(self): ...\n", False),
    ],
)
def test_an_object_of_unknown_type_follows_a_name_that_is_rare(project, old, other, follows):
    use = f"def test_it(db):\n    db.{old}()\n"
    files = {"a.py": f"class A:\n    def {old}(self): ...\n", "b.py": other, "test_a.py": use}
    sandbox = Sandbox(project(files))
    patch, undecided = rename(sandbox, outline("a.py", files["a.py"])[-1], old, "fresh")
    assert patch.text(sandbox, "test_a.py") == (use.replace(old, "fresh") if follows else use)
    assert len(undecided) == (not follows)


def test_prose_follows_a_rare_name_but_data_and_history_do_not(project):
    files = {
        "a.py": 'def NAME(row):\n    """Call NAME twice."""\n    return row["add_all"]  # NAME\n',
        "README.md": "Use NAME for that.\n",
        "CHANGELOG.md": "Added `add_all`.\n",
    }
    sandbox = Sandbox(project({p: text.replace("NAME", "add_all") for p, text in files.items()}))
    patch, left = rename(sandbox, outline("a.py", sandbox.shown("a.py"))[0], "add_all", "fresh")
    assert {p: patch.text(sandbox, p) for p in files} == {
        p: text.replace("NAME", "fresh") for p, text in files.items()
    }
    assert len(left) == 2
