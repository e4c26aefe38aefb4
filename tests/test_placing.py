"""A reply is applied exactly, or refused: a table of files, requests, replies and results."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

import lessonkit
from lessonkit import ToolError
from lessonkit.codemap.pieces import whole_file
from lessonkit.patching.definitions import end_of, pieces_of
from lessonkit.patching.indenting import indent, indented
from lessonkit.patching.placing import Placing


def fence(code):
    return f"Here it is:\n```\n{code.strip(chr(10))}\n```\nThat should do."


def swap(old, new):
    return fence(f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE")


def placing(text, name="", request="", path="a.py", seen=None):
    """The model has been shown the definition `name` and its twins, or else the whole file."""
    pieces, lines = pieces_of(path, text), text.split("\n")
    named = [piece for piece in pieces if name and piece.title == name] or [whole_file(path, text)]
    last = end_of(named[-1], pieces, lines)
    shown = range(named[0].start - len(named[0].remark.splitlines()), last + 1)
    return Placing(text, named[0], shown if seen is None else seen, request)


def placed(text, name, code, request="", path="a.py"):
    return placing(text, name, request, path).of_reply(fence(code))


PAY = '''async def pay(account, amount=1) -> int:
    """With a fee."""
    # The bank wants it.
    fee = 2
    account.total -= fee + amount
    return account.total
'''


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "    # The bank wants it.\n    fee = 2\n    account.total -= fee + ",
            "    account.total -= ",
        ),
        ("async ", ""),
        ("=1", ""),
        (" -> int", ""),
        ("    return account.total\n", ""),
        ("With a fee.", "With a small fee."),
        ("    # The bank wants it.\n", ""),
        ("fee = 2", "fee = 2  # in cents"),
        ("account, amount=1", "payer, account, amount=1"),
        ("async def", "# New.\n@staticmethod\nasync def"),
    ],
)
def test_a_definition_is_replaced_by_just_what_was_written(old, new):
    around = "import os\n\n\n{}\n\ndef other():\n    return os.sep\n"
    reply = PAY.replace(old, new)
    assert placed(around.format(PAY), "pay", reply, "Improve it") == around.format(reply)


@pytest.mark.parametrize("seed", range(4))
def test_any_function_of_a_real_package_takes_a_new_line(seed):
    chance = random.Random(seed)
    for file in chance.sample(sorted(Path(lessonkit.__file__).parent.rglob("*.py")), 12):
        text = file.read_text("utf-8")
        functions = [p for p in pieces_of("a.py", text) if p.kind == "function" and p.lines[1:]]
        functions = [p for p in functions if not p.text.endswith(": ...")]
        for piece in chance.sample(functions, min(2, len(functions))):
            new = f"{piece.text}\n{indent(piece.text)}    return 7919"
            lines = text.split("\n")
            lines[piece.start - 1 : piece.end] = [new]
            reply = f"`````\n{indented(new, 'a.py')}\n`````"
            seen = range(piece.start, piece.end + 1)
            assert Placing(text, piece, seen).of_reply(reply) == "\n".join(lines)


VIEW = '''# Admins only.
@app.route(
    "/admin",
)
@login_required
def admin():
    """Everyone.

    The newest come first.
    """
    return 1
'''
DOCSTRING = VIEW[VIEW.index('    """') : VIEW.index("    return")]


@pytest.mark.parametrize(
    ("request_", "decorators", "old", "new"),
    [
        ("Simplify admin", "", "", ""),
        ("Simplify admin", "@login_required\n", "", ""),
        ("Move it", '@app.route("/a")\n', '(\n    "/admin",\n)', '("/a")'),
        ("Time it", "@login_required\n@timed\n", "def admin", "@timed\ndef admin"),
        ("Take login_required off", "", "@login_required\n", ""),
        ("It needs no docstring", "", DOCSTRING, ""),
        ("Drop the comment", "", "# Admins only.\n", ""),
    ],
)
def test_a_docstring_or_decorator_stays_unless_the_request_speaks_of_it(
    request_, decorators, old, new
):
    start = "from web import app, login_required, timed\n\n\n"
    found = placed(start + VIEW, "admin", f"{decorators}def admin():\n    return 2", request_)
    assert found == start + VIEW.replace(old, new).replace("return 1", "return 2")


BOX = """def size(items):
    return len(items)


class Box:
    LID = 1

    @property
    def size(self):
        return self.n

    @size.setter
    def size(self, n):
        self.n = n

    @staticmethod
    def make():
        return Box()
"""


@pytest.mark.parametrize(
    ("name", "reply", "old", "new"),
    [
        ("Box.size", "def size(self):\n    return 0", "return self.n", "return 0"),
        ("Box.size", "def size(self, n):\n    self.n = -n", "= n", "= -n"),
        ("Box.size", "@size.setter\ndef size(self, n):\n    self.n = -n", "= n", "= -n"),
        ("Box.size", "class Box:\n  @property\n  def size(self):\n    return 0", "self.n\n", "0\n"),
        ("size", "def size(items):\n    return 0", "len(items)", "0"),
        ("Box", "LID = 2", "LID = 1", "LID = 2"),
        ("Box", "class Box(dict):\n    ...", "Box:", "Box(dict):"),
        ("Box", "class Box:\n    TOP = 2", "= 1\n", "= 1\n    TOP = 2\n"),
        (
            "Box",
            "def top(self):\n  return 1",
            "Box()\n",
            "Box()\n\n    def top(self):\n        return 1\n",
        ),
        (
            "Box.make",
            "@classmethod\ndef make(cls):\n    return cls()",
            "@staticmethod\n    def make():\n        return Box()",
            "@classmethod\n    def make(cls):\n        return cls()",
        ),
        (
            "size",
            "MOST = 9\ndef _cap(n):\n    return min(n, MOST)\ndef size(items):\n    return _cap(1)",
            "def size(items):\n    return len(items)",
            "MOST = 9\n\n\ndef _cap(n):\n    return min(n, MOST)\n\n\n"
            "def size(items):\n    return _cap(1)",
        ),
        ("", "class Lid:\n    top = 1", "Box()\n", "Box()\n\n\nclass Lid:\n    top = 1\n"),
    ],
)
def test_a_definition_finds_the_one_of_its_name(name, reply, old, new):
    assert placed(BOX, name, reply) == BOX.replace(old, new)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (fence("total += 1"), "Send the whole new `size`"),
        (fence("total = 0"), "Send the whole new `size`"),
        (fence("if not items:\n    return 0"), "Send the whole new `size`"),
        (fence("def size(items):\n    return 0\n\nprint(size([]))"), "no other lines"),
        (fence("def size(items):\n    return 0\ndef size(items):\n    return 1"), "twice"),
        (fence("def size(items):\n    return head(items)"), "`head` is not defined"),
        (fence("def size(items)\n    return 0"), "doesn't parse"),
        (fence("def size(items):\n    return len(items)"), "same as before"),
        (fence("class Box:\n    def make():\n        return 1"), "same as before"),
        ("```python\ndef size(items):\n    items = 1", "not finished"),
        ("I can't do that.", "Send the whole"),
        (swap("return 5", "return 6"), "exactly one place"),
        ("<<<<<<< SEARCH\nreturn len(items)\n=======\nreturn", "just this form"),
    ],
)
def test_anything_else_is_refused_with_a_reason(reply, why):
    with pytest.raises(ToolError, match=why):
        placing(BOX, "size").of_reply(reply)


def test_what_the_model_has_not_seen_is_never_replaced():
    work = placing(BOX, "size")
    invented = "import math\nclass Box:\n    def make():\n        return 1\n"
    found = work.of_reply(fence(f"{invented}def size(items):\n    return math.inf"))
    assert found == "import math\n\n\n" + BOX.replace("len(items)", "math.inf")
    assert [*map(str, work.unseen)] == ["Box.make in a.py"]
    with pytest.raises(ToolError, match="same as before"):
        placing(PAY, "pay", seen=[1, 2, 6]).of_reply(fence("def pay(account):\n    return 1"))


def test_a_class_without_a_method_that_the_request_names_is_not_guessed_at():
    shorter = BOX[BOX.index("class") : BOX.index("    @staticmethod")].replace("= 1", "= 2")
    with pytest.raises(ToolError, match="leaves out `Box.make`"):
        placed(BOX, "Box", shorter, "Set LID to 2, and drop make")


def test_a_name_that_shares_its_line_is_not_replaced():
    for text in ("A = 1; B = 2\n", "A, B = 1, 2\n"):
        with pytest.raises(ToolError, match="with other names"):
            placed(text, "", "A = 3")


def test_every_block_counts_but_a_quote_or_an_example():
    old, new = "def f():\n    return 1", "def f():\n    return g()"
    blocks = [old, new, "def g():\n    return 2", "x = f()\nprint(x)"]
    reply = "\n\n".join(map(fence, blocks))
    assert placing(f"{old}\n", "f").of_reply(reply) == f"{new}\n\n\n{blocks[2]}\n"


def test_a_last_fence_may_be_indented():
    new = "def f():\n    return 2\n"
    assert placing("def f():\n    return 1\n", "f").of_reply(f"```python\n{new}    ```") == new


def test_a_whole_script_replaces_the_file():
    old = "import sys\n\n\ndef main():\n    return 1\n\n\nmain()\n"
    new = old.replace("\nmain()", "\nsys.exit(main())")
    assert placed(old, "", new) == new


@pytest.mark.parametrize(
    ("has", "offered", "call", "expected"),
    [
        ("", "import importlib.metadata", "importlib.metadata.version('a')", "{offered}"),
        ("import importlib", "import importlib.metadata", "importlib.metadata", "{has}\n{offered}"),
        ("", "", "urllib.parse.quote('')", "import urllib.parse"),
        ("", "", "os.path.join('')", "import os"),
        ("", "import numpy as np  # fast", "np.e", "{offered}"),
        ("", "", "Optional", "from typing import Optional"),
        ("from os import sep", "from os import name, sep", "name", "{has}\nfrom os import name"),
        ("import os", "from __future__ import annotations", "os", "{offered}\n{has}"),
        ("from .cart import Cart", "from shop.cart import Cart", "Cart", "{has}"),
    ],
)
def test_imports(has, offered, call, expected):
    text, new = f"{has}\n\n\ndef f():\n    return 1\n".lstrip(), f"def f():\n    return {call}\n"
    imports = expected.format(has=has, offered=offered)
    assert placed(text, "f", f"{offered}\n{new}") == f"{imports}\n\n\n{new}"


def test_an_import_never_hides_a_name_of_the_file():
    text = "import datetime\n\n\ndef f():\n    return datetime.MAXYEAR\n"
    with pytest.raises(ToolError, match="The file has `import datetime`"):
        placed(text, "f", "from datetime import datetime\ndef f():\n    return datetime.max")


def test_the_inside_of_a_string_and_the_files_own_indentation_stay():
    text = "class A:\n\tdef f(self):\n\t\treturn 1\n"
    reply = 'def f(self):\n    if self:\n        return """a\n    b"""'
    new = '\t\tif self:\n\t\t\treturn """a\n    b"""'
    assert placed(text, "A.f", reply) == text.replace("\t\treturn 1", new)


@pytest.mark.parametrize(
    ("path", "text", "name", "reply", "old", "new"),
    [
        (
            "a.ts",
            "// Late.\nexport async function fee(d: number) {\n  return d * 5;\n}\n",
            "fee",
            "export function fee(d: number) {\n    return d * 5;\n}",
            "async ",
            "",
        ),
        (
            "a.js",
            "class A {\n  fee(d) {\n    log(d);\n    return d;\n  }\n}\n",
            "A.fee",
            "fee(d) {\n  return d;\n}\nfree() {\n  return 0;\n}",
            "    log(d);\n    return d;\n  }\n",
            "    return d;\n  }\n\n  free() {\n    return 0;\n  }\n",
        ),
        (
            "a.js",
            "class A {\n  get n() {\n    return 1;\n  }\n  set n(v) {\n    log(v);\n  }\n}\n",
            "A.n",
            "set n(v) {\n  save(v);\n}",
            "log",
            "save",
        ),
        (
            "a.js",
            "import { a } from './x';\n\nfunction f() {}\n\nmodule.exports = { f };\n",
            "",
            "import { a, b } from './x';\nfunction g() {}\nmodule.exports = { f, g };",
            "a } from './x';\n\nfunction f() {}\n\nmodule.exports = { f",
            "a, b } from './x';\n\nfunction f() {}\n\nfunction g() {}\n\nmodule.exports = { f, g",
        ),
        (
            "a.go",
            'package a\n\nimport "os"\n\nfunc (a *A) Fee() int {\n\treturn 5\n}\n',
            "A.Fee",
            'package a\nimport (\n\t"os"\n\t"math"\n)\nfunc (a *A) Fee() int {\n    return 7\n}',
            '"os"\n\nfunc (a *A) Fee() int {\n\treturn 5',
            '"os"\nimport "math"\n\nfunc (a *A) Fee() int {\n\treturn 7',
        ),
        (
            "a.rs",
            "struct A;\nimpl A {\n"
            "    #[inline]\n    pub fn fee(&self) -> u8 {\n        5\n    }\n}\n",
            "A.fee",
            "impl A {\n    pub fn fee(&self) -> u8 {\n        7\n    }\n}\nimpl Copy for A {}",
            "5\n    }\n}\n",
            "7\n    }\n}\n\nimpl Copy for A {}\n",
        ),
        (
            "A.java",
            "class A {\n  int f() {\n    return 1;\n  }\n"
            "  @Pure\n  int f(int d) {\n    return 5;\n  }\n}\n",
            "A.f",
            "public class A {\n    int f(int d) {\n        return 7;\n    }\n}",
            "5",
            "7",
        ),
    ],
)
def test_other_languages(path, text, name, reply, old, new):
    assert placed(text, name, reply, path=path) == text.replace(old, new)


LONG = (
    "class A:\n    def f(self):\n        x = 0\n        x += 1\n        x += 1\n        return x\n"
)


def test_an_old_text_that_fits_one_place_is_replaced():
    reply = swap("    x = 0", "    x = 0\n    x += math.pi") + "\n" + swap("return x", "return -x")
    expected = LONG.replace("= 0\n", "= 0\n        x += math.pi\n").replace("return ", "return -")
    assert placing(LONG, "A.f").of_reply(reply) == f"import math\n\n\n{expected}"
    with pytest.raises(ToolError, match="exactly one place"):
        placing(LONG, "A.f").of_reply(swap("        x += 1", "        x += 2"))


README = "# Shop\n\nSells jam.\n\n## Use\n\n```python\nimport shop\n```\n\n## Licence\n\nMIT.\n"
INSTALL = README.replace("Sells jam.", "Sells jam. Get it with pip.")
LOG = "# Changelog\n\n" + "".join(f"## 1.{n}\n\n### Added\n\n- Part {n}.\n\n" for n in range(40))
PINS = "".join(f"package{n}==1.0\n" for n in range(9))


@pytest.mark.parametrize(
    ("path", "text", "reply", "expected"),
    [
        ("a.md", README, INSTALL, INSTALL),
        ("a.md", README, f"```markdown\n{INSTALL}```", INSTALL),
        ("a.md", README, f"Here:\n\n````\n{INSTALL}````\nAnything else?", INSTALL),
        ("a.md", README, README[:-18], README[:-18]),
        (
            "a.md",
            LOG,
            swap("## 1.0", "## New\n\n## 1.0"),
            LOG.replace("## 1.0", "## New\n\n## 1.0"),
        ),
        ("a.md", "", fence("# New"), "# New\n"),
        ("a.txt", PINS, fence(PINS.replace("1.0", "2.0")), PINS.replace("1.0", "2.0")),
        ("a.txt", "1.0\n", fence("two") + "\n```bash\ncat a.txt\n```", "two\n"),
        ("a.py", "def f()\n    return 1\n", fence("def f():\n    pass"), "def f():\n    pass\n"),
    ],
)
def test_for_a_file_with_no_definitions_the_reply_is_the_file(path, text, reply, expected):
    assert replace(placing(text, path=path), insists=True).of_reply(reply) == expected


@pytest.mark.parametrize(
    ("path", "text", "reply", "seen"),
    [
        ("a.md", LOG, fence("## New\n\n### Added\n\n- More."), None),
        ("a.md", LOG, fence(LOG[: len(LOG) // 3]), None),
        ("a.md", LOG, fence(LOG[:-40]), range(50)),
        ("a.md", README, "I have added it.", None),
        ("a.md", "", "I can't do that.", None),
        ("a.txt", "click==8.0\nrich==15\n", fence("pytest"), None),
        ("a.txt", PINS, fence(PINS) + "\n" + fence("more"), None),
    ],
)
def test_a_text_is_not_replaced_by_a_part_of_it_or_by_talk(path, text, reply, seen):
    with pytest.raises(ToolError, match="would delete much|in one block"):
        placing(text, path=path, seen=seen).of_reply(reply)


USER = "@dataclass\nclass User:\n    name: str\n    age: int\n"
ADD = "class A {\n    int add(int a) {\n        return a;\n    }\n}\n"
SCRIPT = "import os\nimport sys\n\n\ndef f():\n    return os.sep\n\n\nf()\n"


@pytest.mark.parametrize(
    ("path", "text", "name", "reply"),
    [
        ("a.py", USER, "User", "@dataclass\nclass User:\n    age: int\n    name: str = ''\n"),
        ("a.py", "class A:\n    pass\n", "A", "class A:\n    size = 1\n"),
        ("A.java", ADD, "A", ADD[:-2] + "\n    int add() {\n        return 0;\n    }\n}\n"),
        ("a.py", SCRIPT, "", SCRIPT.replace("import sys\n", "")),
        ("a.py", SCRIPT, "", f"# Copyright.\n{SCRIPT}"),
        ("a.js", "// a.js\nlog(1);\nlog(3);\n", "", "// a.js\nlog(2);\nlog(3);\n"),
    ],
)
def test_a_class_or_file_that_has_all_of_its_definitions_is_taken_whole(path, text, name, reply):
    assert placed(text, name, reply, path=path) == reply


@pytest.mark.parametrize("rest", ['"""About."""\n', "# Licence.\n\n", "os.nice(1)\n"])
def test_a_reply_with_a_files_only_function_and_import_loses_no_other_line(rest):
    text = f"{rest}import os\n\n\ndef f():\n    return os.sep\n"
    reply = "import os\n\n\ndef f():\n    return os.name"
    assert placed(text, "", reply) == text.replace("sep", "name")


def test_a_function_without_its_last_line_is_no_quote():
    text, helper = "def f(x):\n    print(x)\n    return x\n", "def g():\n    pass"
    reply = fence("def f(x):\n    print(x)") + "\n" + fence(helper)
    assert placing(text, "f").of_reply(reply) == f"def f(x):\n    print(x)\n\n\n{helper}\n"


@pytest.mark.parametrize("after", ['if __name__ == "__main__":', "try:\n    pass\nfinally:"])
def test_a_class_ends_before_the_block_that_follows_it(after):
    start = 'class A:\n    TEXT = """a\nb"""\n# A remark.\n    def f(self):\n        pass\n'
    text, method = f"{start}\n\n{after}\n    A()\n", "\n    def g(self):\n        pass\n"
    assert placed(text, "A", method) == text.replace(start, start + method)
    assert placed(text, "A", start + method) == text.replace(start, start + method)


def test_a_new_method_does_not_part_a_field_from_its_docstring():
    text, method = (
        'class A:\n    size: int\n    """In cm."""\n',
        "\n    def g(self):\n        pass\n",
    )
    assert placed(text, "A", method) == text + method


def test_a_whole_class_keeps_the_decorators_that_it_leaves_out():
    text = "class A:\n    @property\n    def n(self):\n        return 1\n"
    reply = "class A:\n    def n(self):\n        return 2"
    assert placed(text, "A", reply) == text.replace("1", "2")


@pytest.mark.parametrize(
    ("old", "request_", "new", "body", "expected"),
    [
        ("@app.get('/')\n", "Only accept POST", "@app.post('/')\n", "1", "@app.post('/')\n"),
        ("@lru_cache\n", "Have no limit", "@cache\n", "1", "@cache\n"),
        ("@app\n@cache\n", "Remove all decorators", "", "2", ""),
        ("@lru_cache\n", "Stop caching it", "", "1", ""),
        ("@app.route('/')\n", "Make the route give 2", "", "2", None),
    ],
)
def test_a_decorator_goes_only_if_that_is_plain(old, request_, new, body, expected):
    start = "from web import app, cache, lru_cache\n\n\n"
    text, rest = f"{start}{old}def f():\n    return 1\n", f"def f():\n    return {body}\n"
    if expected is None:
        with pytest.raises(ToolError, match="That drops"):
            placed(text, "f", new + rest, request_)
    else:
        assert placed(text, "f", new + rest, request_) == start + expected + rest


@pytest.mark.parametrize("example", ["rate = 100", "register(f)"])
def test_an_example_of_use_is_not_written(example):
    text = "rate = 5\n\n\ndef f():\n    return 1\n"
    work = placing(text)
    assert work.of_reply(fence("def f():\n    return 2") + fence(example)) == text.replace("1", "2")
    assert work.examples == [f"`{example}`"]


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("a.sh", "```bash\none\ntwo\n```\nIt prints:\n```\nok\n```"),
        ("a.md", "```markdown\none\ntwo\n```\nCheck it:\n```bash\ncat a.md\n```"),
        ("a.md", "# a.md\n```\none\ntwo\n```"),
    ],
)
def test_only_the_files_own_block_becomes_its_text(path, reply):
    assert placing("one\n", path=path).of_reply(reply) == "one\ntwo\n"


@pytest.mark.parametrize(
    ("path", "text", "name", "reply", "why"),
    [
        ("A.java", ADD, "A.add", ADD[:-2] + "    int add() { return 0; }\n}", "twice"),
        ("a.py", USER, "User", USER.replace("age", "born"), "leaves out `User.age`"),
        ("a.py", "def f():\n    def g():\n        pass\n", "f", "def g():\n    return 1", "whole"),
        ("a.py", "def f():\n    pass\n", "f", "from lib import f", "defines `f` itself"),
        ("a.js", "import { a, b } from 'x';\n", "", "import { a, c } from 'x';", "The file has"),
        (
            "a.md",
            "# Log\n\n## 1\n\n- One.\n- Two.\n",
            "",
            "# Log\n\n## 2\n\n- More.",
            "delete much",
        ),
        ("a.txt", PINS * 2, "", PINS.replace("1.0", "1.1", 1) + PINS[:14], "delete much"),
    ],
)
def test_a_reply_that_could_mean_two_things_is_refused(path, text, name, reply, why):
    with pytest.raises(ToolError, match=why):
        placed(text, name, reply, path=path)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", 'x = {"k":\n    """a\nb"""}'),
        ("a.js", 'x = /"/;\ny = {k:\n  `a\nb`};'),
        ("a.rs", 'let q = \'"\';\nlet s = "a\nb";'),
    ],
)
def test_only_the_lines_in_a_string_keep_their_margin(path, code):
    start, _, last = code.rpartition("\n")
    assert indented(code, path, "\t") == "\t" + start.replace("\n", "\n\t") + f"\n{last}"
