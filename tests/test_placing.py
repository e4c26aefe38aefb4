"""Whatever part of the code a model writes, it lands in its place and nothing else is lost."""

from pathlib import Path

import pytest

import lessonkit
from lessonkit import ToolError
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.patching.exports import exported
from lessonkit.patching.merging import Merge
from lessonkit.patching.placing import place
from lessonkit.patching.replies import code_in
from lessonkit.patching.rows import rows_of, text_from


def placed(text, name, reply, request="", path="a.py", fenced=True):
    whole = Piece(path, "lines", (), 1, text.count("\n"), text.removesuffix("\n"))
    piece = next(p for p in outline(path, text) if p.name == name) if name else whole
    reply = f"Here it is:\n```\n{reply}\n```\nThat should do." if fenced else reply
    return place(text, piece, reply, Merge(request))


VIEW = '''from web import app, login_required


@app.route("/admin")
@login_required
async def admin(limit: int = 5) -> list:
    """Everyone."""
    # The newest come first.
    users = list(app.users)  # a copy
    return users[:limit]
'''
MAIN = """import argparse


def main(argv):
    parser = argparse.ArgumentParser()
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args(argv)
    if args.verbose:
        print("starting")
    for name in argv:
        if not name:
            return None
        print(name)
    return 0
"""
QUIET = '    parser.add_argument("--quiet", action="store_true")\n'
ARGS = "    args = parser.parse_args(argv)\n"


def test_rows_give_back_the_same_text():
    for file in Path(lessonkit.__file__).parent.glob("[pm]*/*.py"):
        text = file.read_text("utf-8")
        assert all(text_from(rows_of(text, path)) == text for path in ("a.py", "a.js", "a.md"))


def test_what_a_reply_leaves_out_stays():
    reply = "def admin(limit):\n    users = sorted(app.users)\n    return users[:limit]"
    assert placed(VIEW, "admin", reply) == VIEW.replace("list(app", "sorted(app")


def test_a_comment_outlives_its_line():
    found = placed(VIEW, "admin", "def admin(limit=5):\n    return app.first(limit)")
    assert all(text in found for text in ("async def", "# The newest", "# a copy", "Everyone"))
    assert "users = " not in found


def test_a_reply_that_only_leaves_things_out_is_no_change():
    with pytest.raises(ToolError, match="same as before"):
        placed(
            VIEW, "admin", "def admin(limit):\n  users = list(app.users)\n  return users[:limit]"
        )


@pytest.mark.parametrize(
    ("request_", "gone"),
    [
        ("Take login_required off admin", "@login_required\n"),
        ("admin needn't be async", "async "),
        ("Drop the remark about the newest", "    # The newest come first.\n"),
    ],
)
def test_what_the_request_names_may_go(request_, gone):
    expected = VIEW.replace(gone, "")
    assert placed(VIEW, "admin", expected.partition("\n\n\n")[2], request_) == expected


@pytest.mark.parametrize(
    ("reply", "old", "new"),
    [
        (QUIET, ARGS, QUIET + ARGS),
        (QUIET + ARGS, ARGS, QUIET + ARGS),
        (f"def main(argv):\n    # ... existing code ...\n{QUIET}{ARGS}    ...", ARGS, QUIET + ARGS),
        ("args = parser.parse_args(argv or [])", "(argv)\n", "(argv or [])\n"),
        ("return 1", "return 0", "return 1"),
        (
            "if not argv:\n    return None",
            "    parser = ",
            "    if not argv:\n        return None\n    parser = ",
        ),
        (
            "if args.quiet:\n    return 0\nelif args.dry:\n    return 2",
            ARGS,
            f"{ARGS}    if args.quiet:\n        return 0\n    elif args.dry:\n        return 2\n",
        ),
        (
            'if args.verbose or argv:\n    print("starting")',
            "args.verbose:",
            "args.verbose or argv:",
        ),
        (
            f"try:\n{ARGS}except SystemExit:\n    return 2",
            ARGS,
            f"    try:\n    {ARGS}    except SystemExit:\n        return 2\n",
        ),
        (
            "def main(argv):\n    if not argv:\n        return 3\n    # el resto no cambia",
            "    parser = ",
            "    if not argv:\n        return 3\n    parser = ",
        ),
        ("def main(argv, out=None):\n    ...", "main(argv)", "main(argv, out=None)"),
        ('"""Run it."""', "    parser = ", '    """Run it."""\n    parser = '),
        (
            "for name in argv:\n    ...\n    print(name)\n    print()",
            "print(name)\n",
            "print(name)\n        print()\n",
        ),
    ],
)
def test_only_the_new_lines_are_enough(reply, old, new):
    assert placed(MAIN, "main", reply) == MAIN.replace(old, new)


SORT = "def f(x, n=-1):\n    x = x + 1\n    out = []\n    for i in x:\n        out.append(i)\n"
SORT += "    print(out)\n    return out\n"
GUARD = "    if x is None:\n        return None\n"
INIT = "def f(self):\n    self.a = 1\n    self.b = []\n    self.c = {}\n"


@pytest.mark.parametrize(
    ("text", "reply", "old", "new"),
    [
        (SORT, f"def f(x, n=-1):\n{GUARD}", "    x = x", f"{GUARD}    x = x"),
        (SORT, "out.sort()", "    print", "    out.sort()\n    print"),
        (SORT, SORT.replace("=-1", "=1"), "=-1", "=1"),
        (SORT, SORT.replace(", n=-1", ""), ", n=-1", ""),
        (SORT, SORT.replace("print(out)", "# Removed the print"), "    print(out)\n", ""),
        (INIT, "def f(self):\n    self.d = 0", "{}\n", "{}\n    self.d = 0\n"),
    ],
)
def test_a_signature_and_some_lines(text, reply, old, new):
    assert placed(text, "f", reply, "No print, please") == text.replace(old, new)


def test_a_decorator_stays_beside_another_change_even_if_it_is_named():
    reply = "def admin(limit):\n    return app.first(limit)"
    assert "@login_required" in placed(VIEW, "admin", reply, "Simplify, but keep login_required")


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("requests==2.0\nclick==8.0\n", "pytest==8.0", "requests==2.0\nclick==8.0\npytest==8.0\n"),
        ("requests==2.0\nclick==8.0\n", "click==8.1", "requests==2.0\nclick==8.1\n"),
        ("# Shop\n\nJam.\n", "## Licence\n\nMIT.", "# Shop\n\nJam.\n\n## Licence\n\nMIT.\n"),
    ],
)
def test_new_lines_of_a_text_file_replace_nothing_else(text, reply, expected):
    assert placed(text, "", reply, path="a.txt") == expected


def test_a_long_function_loses_nothing_that_a_reply_skips_in_silence():
    text = "def f(x):\n" + "".join(f"    v{n} = x + {n}\n" for n in range(60)) + "    return x\n"
    reply = "def f(x):\n    v30 = x * 30\n    v31 = x + 31"
    assert placed(text, "f", reply) == text.replace("x + 30", "x * 30")


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("```python\ndef main(argv):\n    parser = 1", "no finished"),
        ("```python\ndef main(argv):\n    return head(argv)\n```", "`head` is not defined"),
        ("```python\nprint(main([]))\n```", "no new version"),
        ("```python\ndef other():\n    return 1\n```", "no new version"),
        ("I can't do that.", "parse"),
        ("OK", "not defined"),
    ],
)
def test_a_reply_that_is_no_use(reply, why):
    with pytest.raises(ToolError, match=why):
        placed(MAIN, "main", reply, fenced=False)


TILL = "import os\n\n\nclass Till:\n    def total(self, prices):\n        return 0\n"
TILL += "\n\ndef other():\n    return 1\n"


@pytest.mark.parametrize(
    "reply",
    [
        "START = 0\ndef _sum(values):\n    return sum(values, START)\n"
        "def total(self, prices):\n    return _sum(prices)\ndef unused(): pass",
        "class Till:\n    def total(self, prices):\n        return self._sum(prices)\n"
        "    def _sum(self, values):\n        return math.fsum(values)",
        "    def total(self, prices):\n        return self._sum(prices) * other()\n"
        "    @staticmethod\n    def _sum(values):\n        return sum(values)\n"
        "    def other():\n        return 5",
        "from functools import reduce\nimport unused\n\nreturn reduce(operator.add, prices)",
        "def total(self, prices):\n    queue = list(prices); return queue.pop() + 1",
    ],
)
def test_the_helpers_and_imports_that_a_reply_needs_come_with_it(reply):
    exec(text := placed(TILL, "Till.total", reply), names := {})
    assert names["Till"]().total([1, 2]) == 3 and names["other"]() == 1
    assert "unused" not in text and "import queue" not in text


def test_the_inside_of_a_string_and_the_files_own_indentation_stay():
    text = "class A:\n\tdef f(self):\n\t\treturn 1\n"
    reply = 'def f(self):\n    if self:\n        return """a\n  b"""'
    guard = '\t\tif self:\n\t\t\treturn """a\n  b"""\n'
    assert placed(text, "A.f", reply) == text.replace("\t\treturn", f"{guard}\t\treturn")


@pytest.mark.parametrize(
    ("path", "text", "name", "reply"),
    [
        (
            "a.ts",
            "// Late.\nexport async function fee(d: number) {\n  // Per day.\n  return d * 5;\n}\n",
            "fee",
            "function fee(d: number) {\n    return d * 7;\n}",
        ),
        (
            "a.js",
            "class A {\n  fee(d) {\n    log(d);\n    return d * 5;\n  }\n}\n",
            "A.fee",
            "fee(d) {\n  // ... existing code\n  return d * 7;\n}",
        ),
        (
            "a.go",
            "package a\n\nfunc (a *A) Fee(d int) int {\n\tlog(d)\n\treturn d * 5\n}\n",
            "A.Fee",
            "return d * 7",
        ),
        (
            "a.rs",
            "impl A {\n    #[inline]\n    pub fn fee(d: u8) -> u8 {\n        d * 5\n    }\n}\n",
            "A.fee",
            "fn fee(d: u8) -> u8 {\n    d * 7\n}",
        ),
        (
            "A.java",
            "class A {\n    @Pure\n    public int fee(int d) {\n        return d * 5;\n    }\n}\n",
            "A.fee",
            "public class A {\n  int fee(int d) {\n    return d * 7;\n  }\n}",
        ),
    ],
)
def test_other_languages(path, text, name, reply):
    assert placed(text, name, reply, path=path) == text.replace("* 5", "* 7")


README = "# Shop\n\nSells jam.\n\n## Use\n\n```python\nimport shop\n```\n\n## Licence\n\nMIT.\n"
INSTALL = README.replace("Sells jam.", "Sells jam. Get it with pip.")


@pytest.mark.parametrize(
    "reply",
    [
        INSTALL,
        f"```markdown\n{INSTALL}```",
        f"Here you are:\n\n````\n{INSTALL}````\nAnything else?",
        "```\n# Shop\n\nSells jam. Get it with pip.\n```",
        "```\n# Shop\n\nSells jam. Get it with pip.\n\n...\n```",
    ],
)
def test_a_readme_with_a_code_block(reply):
    assert placed(README, "", reply, "Say how to get it", "README.md", fenced=False) == INSTALL


def test_a_section_goes_only_if_the_request_names_it():
    shorter = README.partition("\n## Licence")[0]
    assert placed(README, "", shorter, "Drop the licence", "README.md", fenced=False) == shorter
    with pytest.raises(ToolError, match="same as before"):
        placed(README, "", shorter, "Tidy it", "README.md", fenced=False)


def test_a_file_that_does_not_parse():
    text = "def add(a, b)\n    return a + b\n"
    assert placed(text, "", "def add(a, b):\n    return a + b") == text.replace("b)", "b):")


CASES = """def describe(span, unit) -> str:
    if not isinstance(unit, str):
        raise TypeError(unit)
    if span.days < 1:
        if span.seconds == 0:
            return "now"
        if span.seconds < 60:
            return "soon"
    if unit == "a":
        word = "day"
    elif unit == "b":
        word = "week"
    else:
        word = ""
    return word
"""


@pytest.mark.parametrize(
    ("reply", "before"),
    [
        ('if span.seconds == 50:\n    return "nearly"', "        if span.seconds == 0"),
        ('elif unit == "c":\n    word = "year"', '    elif unit == "b"'),
        ('if unit.lower() == "d":\n    unit = "a"', "    if span.days"),
    ],
)
def test_a_new_case_goes_where_it_is_reached(reply, before):
    margin = before[: len(before) - len(before.lstrip())]
    lines = "".join(f"{margin}{line}\n" for line in reply.split("\n"))
    assert placed(CASES, "describe", reply) == CASES.replace(before, lines + before)


def test_a_new_parameter_does_not_cost_the_return_type():
    reply = "def describe(span, unit, short=False):\n    ..."
    assert placed(CASES, "describe", reply) == CASES.replace("unit) ->", "unit, short=False) ->")


@pytest.mark.parametrize(("request_", "stays"), [("Add a note", True), ("Drop verbose", False)])
def test_an_addition_takes_the_place_of_nothing(request_, stays):
    gone = '    if args.verbose:\n        print("starting")\n'
    reply = MAIN.replace(gone, "    note = 1\n").replace(
        '"--verbose"', '"-v"' if not stays else '"--verbose"'
    )
    piece = outline("a.py", MAIN)[-1]
    new = place(MAIN, piece, f"```\n{reply}```", Merge(request_, only_adds=True))
    assert new == (MAIN.replace(gone, f"{gone}    note = 1\n") if stays else reply)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", '__all__ = ["one"]\n', '__all__ = ["one", "two"]\n'),
        (
            "a.py",
            "__all__ = (\n    'a',\n    'b',\n)\n",
            "__all__ = (\n    'a',\n    'b',\n    'two',\n)\n",
        ),
        ("a.py", "names = ['one']\n", "names = ['one']\n"),
        ("a.js", "module.exports = { one };\n", "module.exports = { one, two };\n"),
        ("a.js", "exports.one = one;\n", "exports.one = one;\nexports.two = two;\n"),
    ],
)
def test_a_new_function_is_exported_like_the_others(path, old, new):
    reply = "def two(): ...\ndef _own(): ..." if path == "a.py" else "function two() {}"
    assert exported(old, code_in(reply, path).statements) == new


SEND = """function send(url, options) {
  var size = url.length;
  if (!options) return url;
  if (options.mode) {
    url += options.mode;
  }
  return url + size;
}
"""


@pytest.mark.parametrize(
    ("asked", "before"),
    [("size > 99", "  if (!options)"), ("options.mode === 'x'", "  if (options.mode) {")],
)
def test_a_new_check_comes_where_what_it_reads_can_be_read(asked, before):
    check = f"  if ({asked}) {{\n    throw new Error('no');\n  }}\n"
    assert placed(SEND, "send", check, path="a.js") == SEND.replace(before, check + before)


def test_a_reply_that_quotes_a_part_of_a_chain_is_no_change():
    chain = "    if n == 1:\n        x = 1\n    elif n == 2:\n        x = 2\n"
    text = f"def f(n):\n{chain}    elif n == 3:\n        x = 3\n    return x\n"
    with pytest.raises(ToolError, match="no new version"):
        placed(text, "f", chain)


KIND = """def kind(n, parser):
    parser.add(
        "--loud",
        default=1,
    )
    if not n:
        raise ValueError("n is missing")
    if n > 9:
        raise ValueError("n is too large")
    if n == 1:
        word = "one"
        odd = True
    elif n == 2:
        word = "two"
    else:
        word = "many"
    return word
"""
OPTION = '    parser.add(\n        "--quiet",\n        default=2,\n    )\n'


@pytest.mark.parametrize(
    ("reply", "old", "new"),
    [
        ('raise ValueError("n is far too large")', "is too", "is far too"),
        (OPTION, "    if not n:", OPTION + "    if not n:"),
        ("word = word.title()", "    return", "    word = word.title()\n    return"),
        ('if n == 1:\n    word = "one"\nelse:\n    word = "lots"', "many", "lots"),
        ('if n == 1:\n    word = "one"\nelif n < 3:\n    word = "two"', "n == 2", "n < 3"),
        ('word = "a"\nodd = True', '"one"', '"a"'),
    ],
)
def test_a_few_lines_overwrite_no_lines_that_only_look_like_them(reply, old, new):
    assert placed(KIND, "kind", reply) == KIND.replace(old, new)


def test_a_line_that_fits_several_places_is_not_guessed():
    with pytest.raises(ToolError, match="several places"):
        placed(KIND, "kind", 'word = "some"')


def test_a_change_in_the_else_of_a_script_is_not_lost():
    block = "  if (a) {\n    b = 1;\n  } else {\n    b = 2;\n  }\n"
    text = f"function f(a) {{\n  let b;\n{block}  return b;\n}}\n"
    assert placed(text, "f", block.replace("2", "3"), path="a.js") == text.replace("2", "3")


def test_a_line_that_reads_a_loops_variable_goes_into_the_loop():
    check = "        if name == '-':\n            continue\n"
    assert placed(MAIN, "main", check) == MAIN.replace("        if not", check + "        if not")


def test_an_equals_sign_in_a_string_assigns_nothing():
    text = "function f(a) {\n  send({\n    url: '/find?q=1',\n  });\n  return a;\n}\n"
    check = "  if (!a) {\n    throw new Error('no');\n  }\n"
    assert placed(text, "f", check, path="a.js") == text.replace("  send", check + "  send")
