"""`lessonkit chat` from a pipe and in a real pseudo-terminal, and the notebook's widget."""

import io
import os
import shlex
import sys
import threading

import pytest
from scripted import call, say
from test_ask import SERVER

from lessonkit import Chat, Run
from lessonkit.course import show_chat

BUGGY = "def add(a, b):\n    return a - b\n"
MENDED = BUGGY.replace("-", "+")
EDIT = call("edit_file", path="calc.py", old="a - b", new="a + b")
TOOLS = '''from lessonkit import tool

@tool
def double(n: int) -> int:
    """Twice a number."""
    print("doubling")
    return 2 * n
'''


@pytest.fixture
def root(project, home):
    return project({"calc.py": BUGGY})


@pytest.fixture
def arguments(root, endpoint):
    return ["chat", "--project", str(root), "--base-url", endpoint.url, "--tool-mode", "native"]


@pytest.fixture
def piped(cli, arguments, monkeypatch):
    def run(text, *flags, encoding="utf-8"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode(encoding))))
        return cli(*arguments, *flags)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_pipe_has_one_message_a_line(piped, endpoint, encoding):
    printed = piped("/help\r\nCafé?\r\n\r\nTwo.\r\n/exit\r\nNever.", "--json", encoding=encoding)
    assert printed.status == 0 and len(printed.json["turns"]) == len(endpoint.requests) == 2
    assert endpoint.requests[0]["messages"][-1]["content"].endswith("Café?")


def test_a_line_in_a_pipe_approves_nothing(piped, root, endpoint):
    endpoint.play(EDIT)
    printed = piped("Mend add.\ny\n", "--json")
    assert not printed.json["turns"][0]["calls"][0]["ok"] and "--yes" in printed.err
    assert (root / "calc.py").read_text() == BUGGY


def test_yes_still_shows_the_diff_as_plain_text(piped, root, endpoint, tmp_path):
    endpoint.play(call("write_file", path="a.txt", content="[red]\x1b[2J\n"), say("Done\x1b[H"))
    printed = piped("Go on.", "--yes", "--save", tmp_path / "run.json")
    assert "+[red]\\x1b[2J" in printed.out and "\x1b" not in printed.out + printed.err
    assert (root / "a.txt").exists() and Run.load(tmp_path / "run.json").calls[0].ok


def test_your_tools_instructions_and_files_reach_the_model(piped, root, endpoint, tmp_path):
    (tmp_path / "mine.py").write_text(TOOLS, "utf-8-sig")
    (tmp_path / "log.txt").write_text("alder")
    (root / "AGENTS.md").write_text("larch")
    endpoint.play(call("double", n=21))
    files = ["--file", tmp_path / "log.txt", "--file", "calc.py"]
    printed = piped("Go on.", "--json", "--tools", tmp_path / "mine.py", *files)
    assert printed.json["turns"][0]["calls"][0]["result"] == "42"
    assert all(word in str(endpoint.requests[0]) for word in ["larch", "alder", "a - b"])


@pytest.mark.parametrize(
    ("text", "said"),
    [("x = 1", "has no tools"), ("def f(:", "SyntaxError"), ("\nimport nothing_", "line 2")],
)
def test_a_bad_tools_file_is_named(piped, tmp_path, text, said):
    (tmp_path / "mine.py").write_text(text)
    printed = piped("Hello.", "--tools", tmp_path / "mine.py")
    assert printed.status == 2 and "mine.py" in printed.err and said in printed.err


def test_an_mcp_tool_is_offered_and_needs_approval(piped, endpoint, tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    endpoint.play(call("touch"))
    printed = piped("Go on.", "--mcp", shlex.join([sys.executable, str(tmp_path / "server.py")]))
    assert "no one to ask" in printed.err and not (tmp_path / "touched").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals.")
@pytest.mark.slow
def test_in_a_terminal(arguments, root, endpoint):
    import pexpect  # IPython brings it.

    environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    environment.pop("NO_COLOR", None)
    command = ["-m", "lessonkit", *arguments]
    terminal = pexpect.spawn(sys.executable, command, env=environment, encoding="utf-8", timeout=60)
    asked, typed = threading.Event(), threading.Event()

    def type_at(prompt, keys):
        terminal.expect_exact(prompt)
        terminal.send(keys)

    def slow_edit(request):
        asked.set()
        typed.wait(60)
        return EDIT if request["messages"][-1]["role"] == "user" else say("I see.")

    def last_sent():
        return endpoint.requests[-1]["messages"][-1]["content"]

    with terminal:
        # A refusal. The `y` that is typed before the diff is shown must not count.
        endpoint.play(slow_edit)
        type_at("you>", "Mend add.\r")
        assert asked.wait(60)
        terminal.send("y\r")
        typed.set()
        terminal.expect_exact("\x1b[32m+    return a + b")
        type_at("always allow", "n it is right\r")
        terminal.expect_exact("I see.")
        assert last_sent().endswith("They said: it is right")
        assert (root / "calc.py").read_text() == BUGGY

        # Ctrl-C while the model works, and at a question.
        asked.clear()
        typed.clear()
        type_at("you>", "Think.\r")
        assert asked.wait(60)
        terminal.sendintr()
        terminal.expect_exact("interrupted")
        typed.set()
        type_at("you>", "Again.\r")
        type_at("always allow", "\x03")
        terminal.expect_exact("interrupted")

        # A command at a question is no reason for the model.
        type_at("you>", "Once more.\r")
        type_at("always allow", "/undo\r")
        terminal.expect_exact("That counts as no.")
        terminal.expect_exact("I see.")
        assert "/undo" not in last_sent() and (root / "calc.py").read_text() == BUGGY

        # Pasted lines, an approval, and /undo.
        earlier = len(endpoint.requests)
        type_at("you>", "\x1b[200~Mend\nadd.\x1b[201~\r")
        type_at("always allow", "y\r")
        terminal.expect_exact("I see.")
        terminal.expect_exact("Proof:")
        assert (root / "calc.py").read_text() == MENDED
        assert endpoint.requests[earlier]["messages"][-1]["content"].endswith("Mend\nadd.")
        type_at("you>", "/undo\r")
        terminal.expect_exact("Restored calc.py.")
        assert (root / "calc.py").read_text() == BUGGY

        # Completion, and history.
        type_at("you>", "/add ca\t")
        type_at("lc.py", "\r")
        terminal.expect_exact("Added: calc.py.")
        type_at("you>", "\x1b[A")
        type_at("/add calc.py", "\r")
        terminal.expect_exact("Added: calc.py.")
        type_at("you>", "\x04")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def test_the_widget_waits_for_approve_or_refuse(root, endpoint):
    endpoint.play(EDIT, EDIT, say("<b>Mended.</b>"))
    view = show_chat(Chat(root, endpoint.model()), "Mend add.")
    assert "+    return a + b" in repr(view) and "Approve or Refuse" in repr(view)
    view.refuse("<i>why</i>")
    assert "<i>why</i>" in str(endpoint.requests[-1]) and (root / "calc.py").read_text() == BUGGY
    view.approve()
    view.approve()  # A second click finds no question.
    assert (root / "calc.py").read_text() == MENDED and view.waiting is None
    assert "&lt;b&gt;Mended" in view.log.value and "<i>" not in view.log.value
    view.send("/undo")
    assert (root / "calc.py").read_text() == BUGGY


def test_a_new_message_in_the_widget_drops_the_waiting_change(root, endpoint):
    endpoint.play(EDIT)
    view = show_chat(Chat(root, endpoint.model()), "Mend add.")
    view.send("Never mind.")
    view.approve()
    assert [run.stop for run in view.chat.runs] == ["interrupted", "answered"]
    assert (root / "calc.py").read_text() == BUGGY


def test_a_double_click_answers_one_question(root, endpoint):
    endpoint.play(EDIT, call("write_file", path="new.txt", content="x"))
    view = show_chat(Chat(root, endpoint.model()), "Go on.")
    approve = view.choices.children[0]
    approve.click()
    approve.click()
    for thread in threading.enumerate():
        if thread.name.endswith("(act)"):
            thread.join(60)
    assert (root / "calc.py").read_text() == MENDED and view.waiting.question == "Write new.txt?"


def test_stop_ends_the_widgets_turn(root, endpoint):
    view = show_chat(Chat(root, endpoint.model()))
    endpoint.play(lambda request: view.stop_button.click() or say("A long answer."))
    view.send("Go on.")
    assert view.chat.runs[0].stop == "interrupted" and "answer." not in view.chat.runs[0].answer


def removing(file):
    return f"import os\nopen('ran', 'w')\nos.remove({str(file)!r})\n"


def test_yes_confines_a_command_or_else_does_not_cover_it(piped, root, endpoint, tmp_path, level):
    (canary := tmp_path / "canary").touch()
    (root / "tidy.py").write_text(removing(canary))
    endpoint.play(call("run_command", command="python tidy.py"))
    printed = piped("Tidy.\n", "--yes", "--json")
    assert canary.exists() and printed.json["confinement"] == level
    assert (root / "ran").exists() == (level == "system")
    assert (f"needs --allow {canary}" if level == "system" else "can't be confined") in printed.err
    piped("/run python tidy.py\n", "--yes")  # What the user types has the user's rights.
    assert not canary.exists()


@pytest.mark.slow
def test_tests_of_an_unread_change_are_confined(piped, root, endpoint, tmp_path, level):
    (canary := tmp_path / "canary").touch()
    (root / "test_calc.py").write_text("def test_a(): import calc")
    endpoint.play(call("write_file", path="calc.py", content=removing(canary)))
    printed = piped("Tidy.\n/test\n", "--yes")
    assert canary.exists() and (root / "ran").exists()
    assert printed.out.count(f"ran confined. Start with --allow {canary}") == 2
    assert "fails:" not in str(endpoint.requests)  # The failure never went to the model.


def test_chat_takes_a_python(piped, tmp_path):
    assert "(from --python)" in piped("", "--python", sys.executable).err
    assert piped("", "--python", tmp_path / "nowhere").status == 2


def test_continue_takes_up_the_projects_last_conversation(piped, endpoint):
    assert "no conversation" in piped("", "--continue").err
    endpoint.play(say("It is larch."), say("It is alder."))
    piped("Which tree?")
    piped("Another?", "--no-keep")
    assert "Answer: It is larch." in piped("Again?", "--continue").err
    assert "larch" in str(endpoint.requests[-1]) and "alder" not in str(endpoint.requests[-1])
    assert piped("", "--continue", "--memory", "a").status == 2


def test_an_edit_is_shown_once_and_so_is_a_hint(piped, endpoint):
    endpoint.play(EDIT, say("No."), EDIT)
    printed = piped("Mend add.\nMend add.\n")
    assert printed.err.count("> edit_file calc.py\n") == printed.out.count("a + b") == 2
    assert printed.err.count("--yes allows it") == 1 and "a + b" not in printed.err
    assert "Sources" not in printed.out


def test_the_widget_shows_what_a_command_printed_and_changed(root, endpoint):
    code = "print(6007 * 3); open('made.txt', 'w').write(str(7 * 6))"
    endpoint.play(call("run_command", command=f'"{sys.executable}" -c "{code}"'))
    view = show_chat(Chat(root, endpoint.model()), "Go on.")
    view.approve()
    assert all(text in view.log.value for text in ["18021", "That changed made.txt.", "+42"])
