"""In these projects NAME marks a place that must be renamed, and `old` one that must stay.

KEY is a shorthand that must become `old: fresh`. A line that must be listed says "undecided".
"""

import importlib.machinery
import sys

import pytest

from lessonkit import Sandbox, ToolError
from lessonkit.actions.renaming.by_name import parameters
from lessonkit.actions.renaming.rename import rename
from lessonkit.codemap.pieces import outline
from lessonkit.patching.patch import Patch

VENV = {".venv/pyvenv.cfg": "", ".venv/bin/python": ""}
PACKAGES = ".venv/lib/python3.11/site-packages"
PYTHON = {}
PYTHON["a function"] = {
    "pkg/core.py": """\
__all__ = ["NAME"]

def NAME(n):
    return NAME(n - 1) if n else 0

def shadow(old):
    fresh = old
    return fresh

def swap():
    global NAME
    NAME = print

squares = [old * old for old in range(3)], lambda old: old

class Box:
    def old(self):
        return self.old, f"é {NAME(1)}"
""",
    "pkg/__init__.py": "from .core import NAME\n\n__all__ = ['Box']\n__all__ += ['NAME']\n",
    "use.py": """\
import pkg.core as c
from pkg import NAME as short, NAME as NAME

c.NAME(short(1))
getattr(c, "old")  # undecided
(lambda thing: thing.old())  # undecided
match 1:
    case 1:
        NAME(2)
""",
    "star.py": "from pkg import *\n__all__ = ['NAME']\nNAME(1)\n",
    "other.py": "__all__ = ['old']  # undecided\ndef old(): ...\ndef fresh(): old()\n",
    "broken.py": "from pkg import old(  # undecided\n",
}
PYTHON["words that are no code"] = {
    "shop.py": """\
def NAME(db, row):
    '''Call old twice. undecided'''
    db.execute("SELECT old FROM items")  # undecided
    db.get(f"https://example.com/old/{NAME}")  # undecided
    return row["old"]  # undecided
""",
    "README.md": "Call `old`. undecided\n",
    "pyproject.toml": 'run = "shop:old"  # undecided\n',
    ".github/workflows/ci.yml": "run: python -m shop old  # undecided\n",
    ".gitignore": "data/\n",
    "data/rows.csv": "old\n",
    "data/made.py": "from shop import old\n",
    ".env": "TASK=old\n",
}
PYTHON["libraries"] = {
    "client.py": """\
import absent
import fetchlib

def NAME(path):
    absent.old(path)  # undecided
    absent.get(old=1)  # undecided
    return fetchlib.old(path), fetchlib.get(old=1)
""",
    "installed.py": "from fetchlib import old\nold()\n",
    "missing.py": "from absent import old  # undecided\nold()  # undecided\n",
    f"{PACKAGES}/fetchlib.py": "def old(path): ...\ndef get(old): ...\n",
    **VENV,
}
PYTHON["a library named as our module"] = {
    "app/redis.py": "import redis\ndef NAME(): redis.old()  # undecided\n",
    "main.py": "from app.redis import NAME\n",
}
PYTHON["a library named as a module of our package"] = {
    "app/redis.py": "def NAME(): ...\n",
    "app/__init__.py": "from .redis import NAME\n",
    "app/use.py": "import redis\nredis.old()  # undecided\n",
}
PYTHON["installed too"] = {
    "lib/click/utils.py": "def NAME(): ...\n",
    "lib/click/__init__.py": "from click.utils import NAME\n",
    "tests/test_a.py": "import click\nclick.NAME()\n",
}
PYTHON["a method"] = {
    "cart.py": """\
from base import Base

class Cart(Base):
    def NAME(self):
        return super().NAME()

class Stranger:
    def old(self): ...  # undecided

def use(cart: Cart, thing):
    Stranger().old(), cart.NAME(), Cart().NAME()
    thing.old()  # undecided

use(Cart(), Cart())

def local():
    class One(Cart): ...
    class Two(One):
        def NAME(self): ...
""",
    "base.py": "class Base:\n    def NAME(self): ...\n    def show(self): self.NAME()\n",
    "sibling.py": "import base\nclass A(base.Base): ...\nclass B(A):\n    def NAME(self): ...\n",
}
PYTHON["a property of a generic class"] = {
    "a.py": """\
from abc import ABC
from typing import Generic, Protocol, TypeVar
T = TypeVar("T")
class A(ABC, Generic[T]):
    @property
    def NAME(self): ...
    @NAME.setter
    def NAME(self, value): ...
class P(Protocol):
    def NAME(self): ...
class B(A[int], P):
    NAME = 1
""",
}
PYTHON["an attribute"] = {
    "a.py": """\
class A:
    __slots__ = ("NAME",)
    NAME: int
    def f(self, old):
        self.NAME = A.NAME + self.NAME + old
        del old.old  # undecided
""",
}
PYTHON["a field"] = {
    "a.py": """\
from dataclasses import asdict, dataclass
@dataclass
class Item:
    NAME: int
item = Item(NAME=1)
item.NAME
asdict(item)["old"]  # undecided
dict(old=1)  # undecided
""",
}
PYTHON["a named tuple"] = {
    "a.py": "import typing\nclass Row(typing.NamedTuple):\n    NAME: int\nRow(NAME=1).NAME\n",
    "b.py": "import a, absent\na.Row(NAME=absent.f(old=1))  # undecided\n",
}
PYTHON["annotations"] = {
    "a.py": """\
from __future__ import annotations
from typing import Annotated, Literal
def early(x: NAME, y: "list[NAME] | None") -> dict[str, "NAME"]: ...
class NAME:
    def copy(self) -> NAME: ...
kind: Literal["old"]  # undecided
size: Annotated[int, "old"]  # undecided
""",
    "b.py": """\
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    import a
    from a import NAME
def f(x: "NAME", y: "a.NAME"): ...
""",
    "c.py": "from decimal import Decimal as old\nx: 'old'\n",
}
PYTHON["doctests"] = {
    "a.py": '''\
def NAME():
    """Not so old. undecided

    >>> for n in range(2):
    ...     NAME()
    """

def other():
    """
    >>> old = 3
    >>> old
    """
''',
    "README.md": ">>> from a import NAME\n>>> NAME()\n",
    "docs/other.rst": ">>> from absent import old  # undecided\n",
    "CHANGELOG.md": ">>> from a import old  # undecided\n",
}
PYTHON["a fixture"] = {
    "conftest.py": "import pytest\n@pytest.fixture\ndef NAME(): ...\n",
    "test_a.py": "def test_a(NAME):\n    assert NAME\ndef helper(old): return old\n",
    "test_b.py": "def test_a(NAME): ...\ndef test_b(NAME): ...\n",
}

OTHERS = {}
OTHERS["JavaScript keys"] = {
    "api.js": """\
const NAME = 7;
function owner(res) {
  fetch(`/users/old/${NAME}`); // undecided
  send({ KEY }, { id: NAME }, ...NAME, rows[NAME]);
  send({ old: NAME }); // undecided
  return res.data.old === NAME; // undecided
}
({ KEY } = row);
const body = { KEY };
body.old = NAME; // undecided
function a(res) { const { old } = res; return old; } // undecided
function b({ old }) { return { old }; } // undecided
function c({ old: id = NAME }) { return NAME; } // undecided
function d() { { var old; } return old; } // undecided
function e(rows) {
  rows.map(old => old); // undecided
  for (const old of rows) old; // undecided
  try {} catch (old) { old; } // undecided
  return NAME;
}
""",
    "near.js": "old(); // undecided\n",
}
OTHERS["JavaScript imports"] = {
    "lib/util.js": "export function NAME(x) { return NAME(x); }\nexport default NAME;\n",
    "lib/index.js": "export { NAME } from './util.js';\nexport { NAME as kept } from './util';\n",
    "all.js": "export * from './lib';\n",
    "a.ts": "import { NAME } from './all';\nNAME(1);\nJSON.old(); // undecided\n",
    "b.js": "import * as u from './lib';\nimport { NAME as f } from './lib';\nu.NAME();\n",
    "c.js": "import { old } from 'util'; // undecided\nold('./x'); // undecided\n",
    "d.js": "import { old } from './util'; // undecided\n",
    "e.jsx": "import { NAME } from './lib';\n<old old={NAME} />; // undecided\n",
    "f.js": "import old from './lib/util'; // undecided\n",
}
OTHERS["the aliases of tsconfig.json"] = {
    "web/src/ui/card.tsx": "export function NAME() {}\n",
    "web/src/ui/index.ts": "export { NAME } from './card';\n",
    "web/tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
    "web/src/app.tsx": "import { NAME } from '@/ui';\nNAME();\n",
    "admin/jsconfig.json": '{"baseUrl": "../web",\n"paths": {"@ui/*": ["src/ui/*"]}}',
    "admin/a.js": "import { NAME } from '@ui/card';\n",
    "admin/b.js": "import { old } from '@/ui'; // undecided\n",
}
OTHERS["require"] = {
    "util.js": "function NAME() {}\nmodule.exports = { NAME };\n",
    "a.js": "const { NAME } = require('./util');\nNAME({ KEY });\n",
    "b.js": "var u = require('./util');\nconst { NAME: f } = u;\nu.NAME();\n",
    "c.js": "let u = require('./util');\nu = other;\nu.old(); // undecided\n",
    "d.js": "const { NAME } = require('./util');\nmodule.exports = { NAME: NAME };\n",
}
OTHERS["exports"] = {
    "util.js": "exports.NAME = function NAME() {};\n",
    "a.js": "var short = require('./util').NAME;\n",
}
OTHERS["a prototype"] = {
    "a.js": "function A() {}\nA.prototype.NAME = function () { this.NAME(); };\nnew A().NAME();\n"
}
OTHERS["a class of JavaScript"] = {
    "cart.js": """\
export default class Cart {
  NAME() { return { total: this.NAME(), later: () => this.NAME() }; }
  a() { return function () { this.old(); }; } // undecided
  b() { return { c() { this.old(); } }; } // undecided
  c() { old(); } // undecided
}
""",
    "big.js": """\
import Cart from './cart';
class Big extends Cart { NAME() { super.NAME(); } }
const big = new Big();
big.NAME();
cart.old(); // undecided
""",
}
OTHERS["TypeScript"] = {
    "cart.ts": """\
interface Priced { NAME(): number }
export class Cart implements Priced { NAME(): number { return 1; } }
export function make(): Cart { return new Cart(); }
class Shop { cart: Cart; f(p: Priced) { this.cart.NAME(); p.NAME(); make().NAME(); } }
interface Row { old: number } // undecided
function f(carts: Cart[]) { carts.old(); } // undecided
""",
}
OTHERS["a constant of TypeScript"] = {
    "a.ts": """\
export const NAME = 7;
let pair: [old: typeof NAME]; // undecided
namespace N { export const old = 1; } // undecided
type F = (old: number) => void; // undecided
""",
    "b.ts": "import { NAME } from './a.js';\n",
}
OTHERS["a method of Go"] = {
    "cart.go": "package p\nfunc (c *Cart) NAME() { c.NAME() }\ntype Cart struct{}\n",
    "use.go": """package p
type Box struct{ cart *Cart }
func New() *Cart { return &Cart{} }
func f(c *Cart, b Box) { c.NAME(); b.cart.NAME(); d := New(); d.NAME() }
func g(c *Box) { c.old() } // undecided
func (b Box) old() {} // undecided
""",
}
OTHERS["a function of Go"] = {
    "cart/cart.go": "package cart\nfunc NAME() {}\n",
    "cart/use.go": """package cart
func f() {
    old := NAME() // undecided
    use(old) // undecided
}
var row = Row{old: NAME} // undecided
func g(a, old int) { old++ } // undecided
""",
    "go.mod": "module example.com/shop\n",
    "main.go": 'package main\nimport "example.com/shop/cart"\nfunc main() { cart.NAME() }\n',
    "lib.go": 'package main\nimport "other.org/cart"\nfunc f() { cart.old() } // undecided\n',
}
OTHERS["a type of Rust"] = {
    "src/cart.rs": "pub struct NAME { n: u8 }\nimpl NAME { fn make() -> NAME { NAME { n: 1 } } }\n",
    "src/lib.rs": "use crate::cart::NAME;\nimpl Clone for NAME {}\nfn f() { NAME::make(); }\n",
}
OTHERS["a function of Rust"] = {
    "src/cart.rs": """\
pub fn NAME() {}
fn f(row: Row) {
    Row { KEY };
    row.old(); // undecided
    println!("{old}", old = NAME()); // undecided
    let old = NAME(); // undecided
    old; // undecided
}
mod tests { use super::*; fn t() { assert_eq!(NAME(), 1); } }
mod apart { use other::*; fn t() { old(); } } // undecided
""",
    "src/lib.rs": "mod cart;\npub use self::{cart::{NAME}};\nfn f() { cart::NAME(); }\n",
    "src/a.rs": "use other::cart::old; // undecided\n",
    "Cargo.toml": '[package]\nname = "my-shop"\n',
    "tests/a.rs": "use my_shop::NAME;\nfn f() { NAME(); }\n",
}
OTHERS["a method of Rust"] = {
    "src/lib.rs": """\
trait Priced { fn NAME(&self); }
struct Cart { old: u8 } // undecided
impl Priced for Cart { fn NAME(&self) { self.NAME(); Self::NAME(self); } }
fn f(cart: &Cart) {
    assert!(cart.NAME());
    assert!(cart.old > cart.old); // undecided
    cart.old; // undecided
}
""",
}
OTHERS["Java"] = {
    "shop/Cart.java": """package shop;
public class Cart {
  int NAME() { return 1; }
  int old; // undecided
  int f(int old) { return NAME() + old; } // undecided
}
""",
    "shop/Big.java": "package shop;\nclass Big extends Cart { @Override int NAME() {} }\n",
    "Use.java": """import shop.Cart;
class Use {
  Cart cart;
  int f() { var c = new Cart(); return cart.NAME() + c.NAME() + g(Cart::NAME); }
  int g(Box cart) { return cart.old(); } // undecided
}
""",
    "All.java": "import java.util.*;\nimport shop.*;\nclass All { int x = new Big().NAME(); }\n",
    "Lib.java": "import other.Cart;\nclass Lib { int f(Cart c) { c.old(); } } // undecided\n",
}
OTHERS["a static import"] = {
    "a/Sums.java": "package a;\nclass Sums {\n  static int NAME() {}\n}\n",
    "Use.java": "import static a.Sums.NAME;\nclass Use { int x = NAME() + a.Sums.NAME(); }\n",
}
PROJECTS = PYTHON | OTHERS


def opened(project, files):
    """The project, and the first definition of `old` in its first file."""
    before = {p: text.replace("NAME", "old").replace("KEY", "old") for p, text in files.items()}
    sandbox, path = Sandbox(project(before)), next(iter(files))
    return sandbox, next(p for p in outline(path, before[path]) if "old" in p.names)


def check(sandbox, files, patch, undecided):
    expected = {
        path: text.replace("NAME", "fresh").replace("KEY", "old: fresh")
        for path, text in files.items()
        if "NAME" in text
    }
    assert {path: patch.text(sandbox, path) for path in patch.paths} == expected
    assert sorted(undecided) == sorted(
        f"{path}:{number}: {line.strip().replace('NAME', 'old')}"
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if "undecided" in line
    )


@pytest.mark.parametrize("name", PROJECTS)
@pytest.mark.slow
def test_what_is_proved_changes_and_the_rest_is_listed(project, name):
    sandbox, piece = opened(project, PROJECTS[name])
    check(sandbox, PROJECTS[name], *rename(sandbox, piece, "old", "fresh"))


def test_a_parameter_takes_its_keywords_and_overrides_along(project):
    text = '''\
import absent
class A:
    def run(self, NAME):
        """:param NAME: how long"""
        def inner():
            nonlocal NAME
            NAME += 1
        absent.run(old=NAME)  # undecided
        return f"{NAME}", lambda old: old
class B(A):
    def run(self, NAME):
        return super().run(NAME=NAME)
def run(old):
    return B().run(NAME=old), run(old=1)
'''
    sandbox = Sandbox(project({"a.py": text.replace("NAME", "old")}))
    method = next(p for p in outline("a.py", sandbox.shown("a.py")) if p.title == "A.run")
    check(sandbox, {"a.py": text}, *rename(sandbox, parameters(method)[1], "old", "fresh"))
    with pytest.raises(ToolError, match="already means"):
        rename(sandbox, parameters(method)[1], "old", "absent")


MIXIN = "import json\nclass M:\n    def default(self): ...\nclass A(M, json.JSONEncoder): ...\n"
FALLBACK = "try:\n    from absent import old\nexcept ImportError:\n    def old(): ...\nold()\n"


@pytest.mark.parametrize(
    ("name", "new", "why"),
    [
        ("a function", "swap", "already means"),
        ("a function", "n", "already means"),
        ("a function", "print", "already means"),
        ("a function", "class", "keyword"),
        ("a function", "a b", "can't be"),
        ("a method", "show", "already has"),
        ("JavaScript imports", "x", "already means"),
        ("a class of JavaScript", "b", "already means"),
        ("Java", "f", "already means"),
        ("a function of Go", "g", "already means"),
    ],
)
def test_a_clash_is_refused(project, name, new, why):
    with pytest.raises(ToolError, match=why):
        rename(*opened(project, PROJECTS[name]), "old", new)


@pytest.mark.parametrize(
    ("path", "text", "old", "why"),
    [
        ("a.py", MIXIN, "default", "overrides a member of JSONEncoder"),
        ("a.py", "class A(dict):\n    def get(self): ...\n", "get", "overrides a member of dict"),
        ("a.py", "import absent\nclass A(absent.B):\n    old = 1\n", "old", "can't find"),
        ("a.py", FALLBACK, "old", "can mean two things"),
        ("a.rs", "struct A;\nimpl Display for A {\n fn fmt() {}\n}\n", "fmt", "overrides"),
        ("A.java", "class A extends B {\n @Override void run() {}\n}\n", "run", "overrides"),
    ],
)
def test_a_name_that_a_library_may_rely_on_is_not_renamed(project, path, text, old, why):
    piece = [piece for piece in outline(path, text) if old in piece.names][-1]
    with pytest.raises(ToolError, match=why):
        rename(Sandbox(project({path: text})), piece, old, "fresh")


def test_a_class_of_java_takes_its_file_along(project):
    sandbox, piece = opened(project, {"old.java": "public class old {\n  old() {}\n}\n"})
    patch, left = rename(sandbox, piece, "old", "Fresh")
    assert patch.files["old.java"][1] is None and not left
    assert patch.text(sandbox, "Fresh.java") == "public class Fresh {\n  Fresh() {}\n}\n"


def test_a_listed_line_is_masked(project):
    files = {"a.py": "def old(): ...\n", "run.sh": 'old --url "postgres://me:Zq81xPl3v9Tr@db"\n'}
    (line,) = rename(*opened(project, files), "old", "fresh").undecided
    assert line.startswith("run.sh:1: old --url") and "Zq81xPl3v9Tr" not in line


def test_imports_are_followed_through_the_patch(project):
    sandbox, piece = opened(project, {"a.py": "def old(): ...\n"})
    patch = Patch().with_text(sandbox, "b.py", "from a import old\n")
    patch = patch.with_text(sandbox, "c.py", "from b import old\n")
    patch = rename(sandbox, piece, "old", "fresh", patch).patch
    assert patch.text(sandbox, "c.py") == "from b import fresh\n"


def test_the_named_python_has_the_libraries(project, tmp_path):
    (packages := tmp_path / "env/lib/python3.12/site-packages").mkdir(parents=True)
    (packages / "editable.pth").write_text(f"{tmp_path}\n")
    (tmp_path / "fetchlib.py").write_text("def old(): ...\n")
    sandbox, piece = opened(project, {"a.py": "import fetchlib\ndef old(): fetchlib.old()\n"})
    assert rename(sandbox, piece, "old", "fresh").undecided
    assert not rename(sandbox, piece, "old", "fresh", None, tmp_path / "env/bin/python").undecided


def test_no_code_of_the_project_or_its_environment_runs(project, tmp_path, monkeypatch):
    mark = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    names = ["gi", "distutils", "fast.inner"]  # Jedi or setuptools would import these.
    files = {"a.py": "def old(): ...\n" + "".join(f"import {n}\n{n}.old()\n" for n in names)}
    files |= {f"{PACKAGES}/{name}/__init__.py": mark for name in ("gi", "setuptools", "fast")}
    files[f"{PACKAGES}/fast/inner{importlib.machinery.EXTENSION_SUFFIXES[0]}"] = ""
    files |= {f"{PACKAGES}/start.pth": f"import os; {mark}", **VENV}
    sandbox, piece = opened(project, files)
    monkeypatch.syspath_prepend(sandbox.root / PACKAGES)
    hooks = list(sys.meta_path)
    assert rename(sandbox, piece, "old", "fresh").patch.paths == ["a.py"]
    assert not (tmp_path / "ran").exists() and sys.meta_path == hooks
