"""The reference agent's own code, on the replies and the files that the grader doesn't try."""

import inspect
import itertools
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock, patch

import pytest
from everyday.model import is_side_request
from everyday.reference import conversation, whole_agent  # noqa: F401
from scripted import DONE, call, say

from lessonkit import LessonkitError
from lessonkit.course.borrowed import pieces, placing, terminal
from lessonkit.course.borrowed.messages import Call
from lessonkit.course.borrowed.snapshots import snapshot, taken_back, tell_of_files_set_aside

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


posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It needs signals or modes.")


@pytest.fixture
def agent(whole_agent):  # noqa: F811
    return whole_agent


@pytest.fixture
def work(agent, project, endpoint, home, monkeypatch):
    """Plays a model that reads the files and then gives these replies."""
    monkeypatch.setenv("LESSONKIT_CONFINE", "off")

    def run(files, *replies, task="Go on.", name="stand-in", options=("--yes",), reads=True):
        monkeypatch.chdir(project(files))
        reading = [call("read_file", path=path) for path in files if reads]
        queue = iter([*reading, *(say(r) if isinstance(r, str) else r for r in replies)])
        endpoint.models = [{"id": name}]
        endpoint.play(
            lambda asked: say("files") if is_side_request(asked) else next(queue, say(DONE))
        )
        return conversation(agent, endpoint, name, *options)(task)

    return run


@pytest.mark.parametrize(
    "reply",
    [
        "<function=save><parameter=name>7</parameter><parameter=copies>2</parameter>"
        "<parameter=gzip>False</parameter></function>",
        call("save", name="7", copies="2", gzip="false"),
    ],
)
def test_an_argument_that_came_as_text_gets_its_type(work, reply, endpoint, tmp_path):
    tools = tmp_path / "extra.py"
    tools.write_text("def save(name: str, copies: int, gzip: bool): return repr(locals())")
    work({"a.py": ""}, reply, options=("--yes", "--tools", str(tools)), reads=False)
    result = endpoint.requests[-1]["messages"][-1]["content"]
    assert "{'name': '7', 'copies': 2, 'gzip': False}" in result


@pytest.mark.parametrize(("mode", "is_listed"), [("native", True), ("prompt", False)])
def test_an_edit_tool_is_listed_only_where_the_server_checks_it(
    agent, endpoint, project, monkeypatch, mode, is_listed
):
    monkeypatch.chdir(project({"a.py": "RATE = 21\n"}))
    endpoint.play(call("edit_file", path="a.py", old="21", new="19"), say(DONE))
    say_to = conversation(agent, endpoint, "stand-in", "--yes")
    agent.model.chosen.tool_mode = mode
    say_to("Lower it.")
    first = json.dumps(endpoint.requests[0])
    assert ("edit_file" in first) == is_listed and "run_command" in first
    assert text_of("a.py") == "RATE = 19\n" and "Now answer" not in json.dumps(endpoint.requests)


def test_a_calls_arguments_are_always_a_dictionary():
    found = [Call("read_file", given).arguments for given in ('{"path": "a.py"}', "a.py", None)]
    assert found == [{"path": "a.py"}, {}, {}]


def fenced(code, path="a.py"):
    return f"Here it is.\n\n{path}\n```\n{code}\n```"


def text_of(path):
    return Path(path).read_text("utf-8")


ADD = "def add(self, item):\n    self.items.insert(0, item)"
ADDED = CART.replace("append(item)", "insert(0, item)")
GET = "def get(key):\n    return os.environ[key.upper()]"
UPPER = CART.replace("[key]", "[key.upper()]")
SIZE = "    def size(self):\n        return 0"
MAIN = 'def a():\n    pass\n\n\nif __name__ == "__main__":\n    a()\n'
POINT = "class Point:\n    x = 1\n\n    def up(self):\n        pass"


@pytest.mark.parametrize(
    ("before", "reply", "after"),
    [
        (CART, fenced(ADD), ADDED),
        (CART, fenced("class Cart:\n    " + ADD.replace("\n", "\n    ")), ADDED),
        (CART, fenced(SIZE), CART.replace("append(item)\n", f"append(item)\n\n{SIZE}\n")),
        (CART, fenced(POINT), f"{CART}\n\n{POINT}\n"),
        (CART, fenced("MOST = 9"), CART.replace("import os\n", "import os\nMOST = 9\n")),
        (CART, fenced(GET, ""), UPPER),
        (CART, fenced(f"# a.py\n{GET}", "Like this:"), UPPER),
        (CART, fenced(GET, "**File: `a.py`**"), UPPER),
        (CART, fenced(GET, "a.py:").removesuffix("```"), UPPER),
        (CART, fenced(GET) + "\nUse it so:\n```\nprint(get('a'))\n```", UPPER),
        (CART, fenced(UPPER), UPPER),
        (
            MAIN,
            fenced("def b():\n    pass"),
            MAIN.replace("if __", "def b():\n    pass\n\n\nif __"),
        ),
        (
            "@admin\ndef a():\n    return 1\n",
            fenced("def a():\n    return 2"),
            "@admin\ndef a():\n    return 2\n",
        ),
        (
            "def a():\n    pass\n",
            fenced("def a():\n    return time.time()"),
            "import time\n\n\ndef a():\n    return time.time()\n",
        ),
    ],
    ids=range(14),
)
def test_a_reply_is_applied_exactly(work, before, reply, after):
    _, stop, report = work({"a.py": before}, reply)
    assert (text_of("a.py"), stop, report[0]) == (after, "answered", "Files changed: a.py")


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (say("a.py\n```\ndef get(key):\n    return 1", finish="length"), "not whole"),
        (fenced("def get(key):\n    return os.environ[key]"), "No file has changed"),
        (fenced("def get(key:"), "SyntaxError"),
        (fenced("def get(key):\n    # ... as before\n    pass"), "every line"),
        (fenced("def get(key):\n    return look_up(key)"), "`look_up` is not defined"),
        (fenced(f"{GET}\nprint(get('a'))"), "is no definition"),
        (fenced(f"{GET}\n{GET}"), "twice"),
        (fenced("def test_get():\n    assert get"), "test file's path"),
        (fenced("def fetch():\n    pass", ""), "Put the file's path"),
        (fenced("KEY = 1", "../b.py"), "outside the project"),
        (fenced("KEY = 1", "secrets.toml"), "private"),
        (fenced("Other words.", "notes.md"), "SEARCH"),
        (fenced("<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE", "b.txt"), "Check the path"),
    ],
    ids=range(13),
)
def test_any_other_reply_is_refused_with_the_reason(work, endpoint, reply, why):
    files = {"a.py": CART, "notes.md": "Words.\n"}
    _, stop, report = work(files, reply)
    assert (stop, report) == ("unfinished", ["Files changed: none"])
    assert any(why in each["content"] for each in endpoint.requests[-1]["messages"][6:])
    assert {path.name: text_of(path) for path in Path().iterdir()} == files


def test_a_property_with_a_setter_is_left_alone(work, endpoint):
    getter = "    @property\n    def size(self):\n        return 1\n"
    text = f"class A:\n{getter}\n    @size.setter\n    def size(self, value):\n        pass\n"
    work({"a.py": text}, fenced(getter.replace("1", "2")))
    assert text_of("a.py") == text and "there 2 times" in str(endpoint.requests)


def test_a_guessed_path_makes_no_new_file(work, endpoint):
    work({"shop/cart.py": CART}, fenced(GET, "cart.py"), reads=False)
    assert not Path("cart.py").exists() and "shop/cart.py:\n```" in str(
        endpoint.requests[-1]
    ).replace("\\n", "\n")


def test_a_file_that_was_left_out_is_reported(work):
    reply = f"{fenced(GET)}\n{fenced('def b(:', 'b.py')}"
    _, stop, report = work({"a.py": CART, "b.py": "B = 1\n"}, reply)
    assert stop == "unfinished" and report[-1].endswith("wrote for b.py")


def test_a_declined_change_is_not_asked_for_again(work, endpoint, monkeypatch):
    monkeypatch.setattr("sys.stdin", Mock(readline=Mock(side_effect=["n\n"])))
    assert work({"a.py": CART}, fenced(GET), options=())[1] == "unfinished"
    assert text_of("a.py") == CART and is_side_request(endpoint.requests[-1])


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n")]
)
def test_a_file_keeps_its_bytes_and_the_change_can_be_undone(agent, work, encoding, end):
    before = "RATE = 21\n# Caf\u00e9\n".replace("\n", end).encode(encoding)
    work({"a.py": before}, fenced("RATE = 19"))
    assert Path("a.py").read_bytes() == before.replace(b"21", b"19")
    assert agent.edits.undo(agent.edits.history) and Path("a.py").read_bytes() == before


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


def test_a_failed_write_is_not_done_and_a_failed_undo_can_be_tried_again(agent, work):
    no_room = patch("os.fsync", side_effect=OSError(28, "No space left on device"))
    change = ({"a.py": "RATE = 21\n"}, fenced("RATE = 19"))
    with no_room:
        assert work(*change)[1] == "unfinished"
    assert [(each.name, each.read_text()) for each in Path().iterdir()] == [*change[0].items()]
    work(*change)
    with no_room, pytest.raises(OSError):
        agent.__main__.undo()
    assert text_of("a.py") == "RATE = 19\n"
    agent.__main__.undo()
    assert text_of("a.py") == "RATE = 21\n"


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
def test_other_languages_are_changed_in_place(work, path, text):
    [piece] = [each for each in pieces.pieces_of(path, text) if each.short_name == "total"]
    work({path: text}, pieces.shown(piece).replace("1", "2"))
    assert text_of(path) == text.replace("1", "2")


def test_every_piece_of_a_real_package_can_be_shown_and_sent_back(agent):
    for file in Path(inspect.getfile(json)).parent.glob("*.py"):
        text = file.read_text("utf-8")
        for piece in (each for each in pieces.pieces_of(file.name, text) if each.name):
            [(path, code)] = agent.change.blocks_in(pieces.shown(piece))
            if len(placing.namesakes(piece.name, path, text)) == 1:
                assert agent.change.replaced(path, text, code, said=text) == text


@pytest.mark.parametrize(("name", "is_guided"), [("qwen3:1.7b", True), ("qwen3:4b", False)])
def test_only_a_tiny_model_starts_with_one_definition_and_no_tools(work, endpoint, name, is_guided):
    work({"a.py": CART}, task="Make get and add log the item.", name=name, reads=False)
    first = endpoint.requests[0]
    assert ("read_file" not in str(first)) == is_guided
    assert (first["messages"][1]["content"].count("def ") == 1) == is_guided


@posix_only
def test_the_tests_run_in_the_project_s_own_environment(work, project):
    root = project({".venv/bin/python": "#!/bin/sh\necho No module named pytest; exit 1\n"})
    (root / ".venv/bin/python").chmod(0o755)
    project({".venv/pyvenv.cfg": ""})
    _, stop, report = work({"a.py": CART, "test_a.py": "def test_a():\n    pass\n"}, fenced(GET))
    assert stop == "answered" and report[1].startswith("Proof: none. The tests did not run.")
    assert "No module named pytest" in report[1]


@posix_only
def test_a_change_that_is_taken_back_returns_whatever_happens(project, monkeypatch, capsys):
    monkeypatch.chdir(project({"changed": "old", "gone": "old", "saved": "old"}))
    before = snapshot()
    project({"changed": "new", "saved": "new", "made": "new"})
    Path("gone").unlink()
    Path("made").chmod(0o750)
    after = snapshot()
    with pytest.raises(SystemExit), taken_back(before, before | after):
        assert snapshot() == before
        Path("saved").write_text("the user's")
        os.kill(os.getpid(), signal.SIGHUP)
    assert snapshot() == after | {"saved": b"the user's"}
    assert Path("made").stat().st_mode & 0o777 == 0o750
    [kept] = [file for file in Path().glob(".my-agent-*/**/*") if file.is_file()]
    assert kept.read_text() == "new" and f"version of saved is in {kept}" in capsys.readouterr().err


def test_a_hard_kill_loses_no_change_that_was_taken_back(project, monkeypatch, capsys):
    monkeypatch.chdir(project({"shop/a.py": "new", "b.py": "made"}))
    program = """import os
from lessonkit.course.borrowed.snapshots import taken_back
with taken_back({"shop/a.py": b"old"}, ["shop/a.py", "b.py"]):
    os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    tell_of_files_set_aside()
    named = re.findall(r" is in (.+)\. Move", capsys.readouterr().err)
    assert [text_of(path) for path in named] == ["made", "new"]


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("moment", range(4))
def test_a_save_at_any_moment_of_taking_back_is_kept(project, monkeypatch, moment, has_links):
    monkeypatch.chdir(project({"a.py": "new"}))
    moves = itertools.count()

    def after_a_save(move):
        def moved(source, target):
            if next(moves) == moment:
                Path("a.py").write_text("the user's")
            if move is None:
                raise PermissionError
            return move(source, target)

        return moved

    monkeypatch.setattr("os.link", after_a_save(os.link if has_links else None))
    monkeypatch.setattr(Path, "rename", after_a_save(Path.rename) if has_links else Path.rename)
    with taken_back({"a.py": b"old"}, ["a.py"]):
        pass
    assert text_of("a.py") == ("the user's" if next(moves) > moment else "new")


@pytest.mark.parametrize(("at_a_terminal", "out"), [(True, ""), (False, "Six.\\x1b\n")])
def test_a_streamed_answer_is_on_the_screen_once(capsys, monkeypatch, at_a_terminal, out):
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: at_a_terminal)
    terminal.say("")
    capsys.readouterr()
    terminal.live("Six")
    terminal.live(".\x1b")
    terminal.show_ending("Six.\x1b", "answered", [])
    assert capsys.readouterr() == (out, "Six.\\x1b\n")


def test_an_mcp_server_that_hangs_is_ended(agent, monkeypatch):
    monkeypatch.setattr(agent.mcp, "SECONDS", 0.2)
    with pytest.raises(LessonkitError, match="gave no answer in 0.2 seconds"):
        agent.mcp.tools_of(f'"{sys.executable}" -c "import time; time.sleep(99)"')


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
