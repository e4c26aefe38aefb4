"""The reference agent's own code, on the replies and the files that the grader doesn't try."""

import importlib
import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock, patch

import pytest

from lessonkit.paths import material

CART = '''"""A cart."""

import os


class Cart:
    def __init__(self):
        self.items = []

    def add(self, item):
        """Add one item.

        It may be there already.
        """
        self.items.append(item)


def get(key):
    return os.environ[key]
'''


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    root = tmp_path_factory.mktemp("agent")
    for part in ("starter", "reference"):
        shutil.copytree(material("agents") / part, root / "whole_agent", dirs_exist_ok=True)
    with pytest.MonkeyPatch.context() as patching:
        patching.syspath_prepend(root)
        importlib.import_module("whole_agent.__main__")
    return sys.modules["whole_agent"]


@pytest.fixture
def work(agent, project, monkeypatch):
    """Gives a small model's replies to the steps of a task, and returns the report."""

    def run(files, task, *replies):
        monkeypatch.chdir(project(files))
        monkeypatch.setattr(
            agent.model, "request", Mock(side_effect=map(agent.model.Reply, replies))
        )
        monkeypatch.setattr(agent.model, "chosen", SimpleNamespace(small=True))
        loop = SimpleNamespace(tools={}, checks=[], messages=[], yes=True, work=lambda _: "loop")
        return agent.finish.work(loop, task)

    return run


def fenced(code):
    return f"Here it is:\n```python\n{code}\n"  # As it is when it has been stopped at the fence.


def test_a_change_of_several_parts_is_made_and_its_test_passes(agent, work):
    answer, stop = work(
        {"shop/cart.py": CART, "tests/test_cart.py": "def test_add():\n    assert 'time'\n"},
        "Note the time in Cart.add, start it at None in __init__, and test it.",
        "1. `__init__`: Set it to None.\nCart.add(item): Set it.\na new test: Check it.\nget: No.",
        fenced("class Cart:\n    def __init__(self):\n        self.items, self.at = [], None"),
        fenced(
            "import json, time\ndef add(self, item):\n    'A guess.'\n    self.at = time.time()\n"
            "def __init__(self):\n    pass\ndef size(self):\n    return 0\nprint(Cart())"
        ),
        fenced("class Cart:\n    pass\ndef test_at():\n    assert Cart().at is None"),
    )
    assert (answer, stop) == ("Done: Cart.__init__\nDone: Cart.add\nDone: a new test", "answered")
    assert agent.files.text_of("shop/cart.py") == (
        CART.replace("import os\n", "import os\nimport time\n")
        .replace("self.items = []", "self.items, self.at = [], None")
        .replace("self.items.append(item)", "self.at = time.time()\n\n    def size(self):\n@")
        .replace("@", "        return 0")
    )
    code = "import runpy; runpy.run_path('tests/test_cart.py')['test_at']()"
    assert subprocess.run([sys.executable, "-B", "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n")]
)
def test_a_file_keeps_its_bytes_and_the_change_can_be_undone(agent, work, encoding, end):
    before = "RATE = 21\n# Caf\u00e9\n".replace("\n", end).encode(encoding)
    work({"tax.py": before}, "Set RATE to 19.", "RATE: 19.", fenced("RATE = 19"))
    file = agent.files.project / "tax.py"
    assert file.read_bytes() == before.replace(b"21", b"19")
    assert agent.edits.undo(agent.edits.history) and file.read_bytes() == before


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("I have edited the file.", "code block"),
        ("```\ndef get(key):\n    return [cut off]", "code block"),
        (fenced("def get(key):\n    return os.environ[key]"), "changes nothing"),
        (fenced("def fetch(key):\n    return os.environ[key]"), "keep its name"),
        (fenced("def get(key:"), "SyntaxError"),
        (fenced("def get(key):\n    # ... as before\n    return 1"), "every line"),
    ],
)
def test_a_useless_reply_is_not_done_and_writes_nothing(agent, work, reply, why):
    answer, stop = work({"cart.py": CART}, "Improve get().", "get: Improve it.", reply, reply)
    assert stop == "unfinished" and answer.startswith("Not done: get.") and why in answer
    assert agent.files.text_of("cart.py") == CART


@pytest.mark.parametrize("order", ["Rename to with_tax.", "Simply rename `add_tax` everywhere"])
def test_a_rename_goes_to_the_loop(agent, work, order):
    files = {"tax.py": "def add_tax(net_price):\n    return 1\n", "sales.csv": "add_tax,3\n"}
    assert work(files, "Call add_tax with_tax everywhere", f"add_tax: {order}") == "loop"
    assert {path: agent.files.text_of(path) for path in files} == files


GETTER = "    @property\n    def a_b(self):\n        return 1\n"
SETTER = "    @a_b.setter\n    def a_b(self, value):\n        pass\n"
PLAIN = "def a_b():\n    return 2"


@pytest.mark.parametrize(
    ("path", "text", "reply", "why"),
    [
        ("a.py", "@login_required\ndef a_b():\n    return 1\n", PLAIN, "@login_required"),
        (
            "a.py",
            "@x.route('/')\n@admin\ndef a_b():\n    return 2\n",
            f"@admin\n{PLAIN}",
            "@x.route",
        ),
        ("a.py", "@dataclass\nclass a_b:\n    c = 1\n", "class a_b:\n    c = 2", "@dataclass"),
        ("a.py", f"class A:\n{GETTER}", "def a_b(self):\n    return 2", "@property"),
        ("a.py", f"class A:\n{GETTER}\n{SETTER}", GETTER.replace("1", "2"), "2 times"),
        ("a.py", f"class A:\n{GETTER}", f"class A:\n{SETTER}{GETTER}", "only once"),
        (
            "a.js",
            "class A {\n  get a_b() {\n  }\n  set a_b(c) {\n  }\n}\n",
            "get a_b() {\n}",
            "2 times",
        ),
        ("a.js", "function a_b() {\n  return 1\n}\n", "return 2", "the whole"),
    ],
)
def test_a_step_loses_no_decorator_and_no_twin(agent, work, path, text, reply, why):
    answer, stop = work({path: text}, "Make a_b give 2.", "a_b: Give 2.", *[fenced(reply)] * 2)
    assert stop == "unfinished" and why in answer
    assert agent.files.text_of(path) == text


def test_a_step_may_keep_a_decorator_and_hides_no_import_behind_a_guess(agent, work):
    text = "from b import check\n\n\n@route('/')\ndef a_b():\n    return 1\n"
    reply = f"def check():\n    pass\n@route('/2')\n{PLAIN}"
    work({"a.py": text}, "Make a_b give 2.", "a_b: Give 2.", fenced(reply))
    assert agent.files.text_of("a.py") == text.replace("1", "2").replace("/", "/2")


VIEW = "@login_required\ndef view():\n    return 1\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [(VIEW, "def view():\n    return 2\n"), ("def view", "def helper():\n    pass\ndef view")],
)
def test_an_edit_drops_no_decorator_by_accident(agent, project, monkeypatch, old, new):
    monkeypatch.chdir(project({"a.py": VIEW}))
    with pytest.raises(ValueError, match="@login_required on view"):
        agent.edits.edit_file("a.py", old, new)
    assert agent.files.text_of("a.py") == VIEW


@pytest.mark.parametrize("old", ["@login_required\n", VIEW])
def test_an_edit_may_remove_a_decorator_or_its_function(agent, project, monkeypatch, old):
    monkeypatch.chdir(project({"a.py": VIEW}))
    agent.edits.edit_file("a.py", old, "")
    assert agent.files.text_of("a.py") == VIEW.replace(old, "")


def test_a_failed_step_is_not_done_and_a_failed_undo_can_be_tried_again(agent, work):
    no_room = patch("os.fsync", side_effect=OSError(28, "No space left on device"))
    change = ({"tax.py": "RATE = 21\n"}, "Set RATE to 19.", "RATE: 19.", fenced("RATE = 19"))
    with no_room:
        answer, stop = work(*change)
    assert stop == "unfinished" and "No space" in answer
    assert [(each.name, each.read_text()) for each in Path().iterdir()] == [*change[0].items()]
    work(*change)
    with no_room:
        assert not agent.__main__.undo()
    assert agent.files.text_of("tax.py") == "RATE = 19\n"
    assert agent.__main__.undo() and agent.files.text_of("tax.py") == "RATE = 21\n"


def test_tests_stay_out_of_the_code_and_join_the_project_s_own(agent, work):
    files = {"a.js": "function addTax(n) {\n  return 1\n}\n", "test/all.js": "check(1)\n"}
    code = "function addTax(n) {\n  return 2\n}"
    plan = "a new function: Write it.\na new test: Check it."
    work(files, "addTax should give newValue 2. Test it.", plan, fenced(code), fenced("check(2)"))
    assert agent.files.text_of("a.js") == f"{code}\n"
    assert agent.files.text_of("test/all.js").split() == ["check(1)", "check(2)"]

    code = "def get_all():\n    return 1"
    reply = fenced(f"{code}\ndef test_it():\n    assert get_all()")
    work({"cart.py": CART}, "Add get_all beside get().", "a new function: Write it.", reply)
    assert agent.files.text_of("cart.py").split() == f"{CART}{code}".split()


def test_a_question_goes_to_the_loop(work):
    assert work({"cart.py": CART}, "What does Cart.add do?") == "loop"
    assert work({}, "Explain Cart.add.", "NONE") == "loop"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.js", "export function total(a) {\n  if (a) {\n    return '}' + 1;\n  }\n}\nlet b;\n"),
        ("a.ts", "class A {\n  total(a: number): number {\n    return 1;\n  }\n}\n"),
        ("a.go", "package a\n\nfunc (c *Cart) total() int {\n\treturn 1\n}\n"),
        ("a.rs", "impl A {\n    pub fn total(&self) -> u8 {\n        1\n    }\n}\n"),
        ("A.java", "class A {\n    public int total(int a) {\n        return 1;\n    }\n}\n"),
    ],
)
def test_other_languages_are_changed_in_place(agent, work, path, text):
    [piece] = [each for each in agent.pieces.pieces_of(path, text) if each.name == "total"]
    reply = fenced(agent.splicing.shown(piece).replace("1", "2"))
    work({path: text}, "Make total give 2.", "total: Give 2.", reply)
    assert agent.files.text_of(path) == text.replace("1", "2")


def test_a_task_that_names_only_a_file_can_add_to_it(agent, work):
    task, code = "Add a function half to cart.py.", "def half(n):\n    return n / 2"
    work({"cart.py": CART}, task, "a new part of cart.py: Add half.", fenced(code))
    assert agent.files.text_of("cart.py") == f"{CART}\n\n{code}\n"


def test_a_new_function_gets_a_test_beside_the_others(agent, work):
    tests = "class TestAll:\n    def test_get(self):\n        assert 1\n"
    answer, stop = work(
        {"src/cart.py": CART, "test_all.py": tests},
        "Could you add get_int, like get() but a number, with a test?",
        "a new test: Check it.\na new function: Add get_int.",
        fenced("def get(key):\n    pass\ndef get_int(key):\n    return int(get(key))"),
        fenced("from yours import get_int\ndef test_int(self):\n    assert get_int"),
    )
    assert (answer, stop) == ("Done: a new function\nDone: a new test", "answered")
    added = "\n\ndef get_int(key):\n    return int(get(key))\n"
    assert agent.files.text_of("src/cart.py") == CART + added
    added = "\n    def test_int(self):\n        assert get_int\n"
    assert agent.files.text_of("test_all.py") == f"from cart import get_int\n{tests}{added}"


def test_every_piece_of_a_real_package_can_be_shown_and_put_back(agent):
    for file in Path(inspect.getfile(json)).parent.glob("*.py"):
        text = file.read_text("utf-8")
        for piece in (each for each in agent.pieces.pieces_of(file.name, text) if each.name):
            step = agent.places.Step(piece.name, [piece])
            with pytest.raises(ValueError, match="changes nothing"):
                agent.change.changed(text, piece, step, fenced(agent.splicing.shown(piece)))


def test_a_server_s_command_is_looked_up_as_a_shell_would(agent, monkeypatch):
    monkeypatch.setattr("shutil.which", {"npx": "C:/node/npx.cmd"}.get)
    monkeypatch.setattr("subprocess.Popen", started := Mock())
    agent.mcp.Server("npx -y server")
    assert started.call_args.args == (["C:/node/npx.cmd", "-y", "server"],)


def test_the_mcp_client_works_with_the_sdk_in_both_versions(agent):
    command = f'"{sys.executable}" -m lessonkit.course.mcp_server'
    modern = agent.mcp.Server(command)
    modern.extra = {"_meta": agent.mcp.META}
    listed = [each["name"] for each in modern.request("tools/list")["tools"]]
    modern.process.communicate()
    tools = agent.mcp.tools_of(command)
    tools[0].function.args[0].process.communicate()
    assert listed == [each.name for each in tools]
