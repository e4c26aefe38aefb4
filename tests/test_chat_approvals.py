"""How seldom a chat asks: once for a reply's edits, and not at all where a rule says so."""

import json
import shutil
from pathlib import Path

import pytest
from scripted import call, chunks, piece, say
from test_chat_turns import BUGGY, EDIT, MENDED, TEST, asked, files, yes

from lessonkit import Chat
from lessonkit.agent.last_conversation import LastConversation
from lessonkit.agent.run import ToolUse
from lessonkit.jobs.chat.events import Approval
from lessonkit.jobs.chat.rules import allows, rule_for

system = pytest.mark.parametrize("level", ["system"], indirect=True)
NEW = call("write_file", path="use.py", content="from calc import add\n\nX = add(1, 2)\n")
MORE = call("edit_file", path="use.py", old="1, 2", new="3, 4")


def together(*calls):
    functions = [each["deltas"][0]["tool_calls"][0]["function"] for each in calls]
    pieces = (piece(f["name"], f["arguments"], n, str(n)) for n, f in enumerate(functions))
    return chunks(*pieces, finish="tool_calls")


def told(endpoint):
    return [m["content"] for m in endpoint.requests[-1]["messages"] if m["role"] == "tool"]


@pytest.fixture
def root(project, home):
    return project({"calc.py": BUGGY, "notes.txt": "wren\n"})


@pytest.fixture
def chat(root, endpoint):
    return Chat(root, endpoint.model(), new_test=False)


def test_a_replys_edits_build_on_each_other_and_are_one_question(chat, root, endpoint):
    misfit, read = call("edit_file", path="calc.py", old="a - b", new="0"), "notes.txt"
    renames = [call("rename", name=a, new_name=b) for a, b in [("add", "plus"), ("plus", "total")]]
    endpoint.play(together(EDIT, misfit, NEW, call("read_file", path=read), MORE, *renames))
    [question] = asked(chat, "Go on.", Approval.approve)
    assert question.question == "Write calc.py, use.py?" and "+X = total(3, 4)" in question.shown
    assert (root / "calc.py").read_text() == MENDED.replace("add", "total")
    assert (root / "use.py").read_text() == "from calc import total\n\nX = total(3, 4)\n"
    assert [use.ok for use in chat.runs[0].calls] == [True, False, *[True] * 5]
    assert [text.startswith("Error") for text in told(endpoint)] == [False, True, *[False] * 5]


@pytest.mark.parametrize(
    ("answer", "words"),
    [("no", "They said: no"), ("saves", "meanwhile"), ("ctrl-c", "never approved")],
)
def test_if_they_are_not_written_the_model_hears_that_of_each(chat, root, endpoint, answer, words):
    endpoint.play(together(EDIT, NEW, MORE))
    events = chat.send("Go on.")
    question = next(event for event in events if isinstance(event, Approval))
    if answer == "saves":
        (root / "calc.py").write_text("mine = 1\n")
        question.approve()
    elif answer == "no":
        question.refuse("no")
    events.close() if answer == "ctrl-c" else list(events)
    chat.say("And?")
    assert [words in text for text in told(endpoint)] == [True] * 3
    assert not any(use.ok for use in chat.runs[0].calls) and not (root / "use.py").exists()


def test_ctrl_c_between_two_edits_or_after_the_write_leaves_a_true_record(chat, root, endpoint):
    for last, is_written in [("write_file", False), ("Wrote calc.py, use.py.", True)]:
        endpoint.play(together(EDIT, NEW))
        for event in (events := chat.send("Go on.")):
            if isinstance(event, Approval):
                event.approve()
            if last in (getattr(event, "name", ""), getattr(event, "text", "")):
                events.close()
        assert chat.runs[-1].calls[0].ok == (root / "use.py").exists() == is_written
        assert chat.runs[-1].sources == []


def test_a_call_that_needs_an_edit_sees_it_and_not_a_later_one(chat, endpoint):
    endpoint.play(together(NEW, call("read_file", path="use.py"), MORE))
    assert len(asked(chat, "Go on.", Approval.approve)) == 2 and "1, 2" in told(endpoint)[1]


def test_edits_that_cancel_out_ask_nothing(chat, root, endpoint):
    before, back = files(root), call("edit_file", path="calc.py", old="a + b", new="a - b")
    endpoint.play(together(EDIT, back))
    assert asked(chat, "Go on.", Approval.approve) == [] and files(root) == before
    assert all("change nothing" in text for text in told(endpoint))


@pytest.mark.parametrize(
    "line", ["ruff", "ruff check .", "ruff check 'a; b' \"c d\" *.py", "ruff check && ruff format"]
)
def test_a_rule_fits_a_plain_command(line):
    assert allows(["ruff *"], line)


@pytest.mark.parametrize(
    "line",
    [
        *(f"ruff x{joint}rm -rf ." for joint in ["; ", " && ", " || ", " | ", " & ", "\n", "\r"]),
        *("ruff $(rm x)", "ruff `rm x`", 'ruff "$(rm x)"', "ruff $HOME", "ruff <(rm x)"),
        *("ruff > a", "ruff 2>a", "ruff < a", "ruff \\' ; rm x \\'", 'ruff "\\" \'"; rm x #\''),
        *("ruffle", "./ruff", "X=1 ruff", "(ruff)", "ruff {a,b}", "ruff 'a", "", "rm ruff"),
        "git show HEAD:.env",
    ],
)
def test_a_rule_fits_nothing_else(line):
    assert not allows(["ruff *", "git *", "*"], line)


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("ruff check .", "ruff *"),
        ("python -m pytest -q", "python -m pytest *"),
        ("npm run lint", "npm run lint *"),
        *((line, "") for line in ["python -c 'x'", "bash a.sh", "rm a", "git show", "a && b"]),
    ],
)
def test_the_rule_that_is_offered(line, rule):
    assert rule_for(line) == rule


@system
def test_a_rule_outlives_the_chat_and_runs_confined(level, chat, root, endpoint, tmp_path):
    endpoint.play(call("run_command", command="touch a"))
    asked(chat, "Go on.", lambda approval: approval.approve(rule=True))
    later = Chat(root, endpoint.model())
    assert later.command("/allow").endswith("touch *")
    endpoint.play(call("run_command", command=f"touch b {tmp_path / 'outside'}"))
    assert asked(later, "Go on.", Approval.approve) == []
    assert {path.name for path in files(root)} == {"calc.py", "notes.txt", "a", "b"}
    assert not (tmp_path / "outside").exists() and later.runners.wrote_unread
    for message in ["/ask Well?", "/disallow touch *", "Go on."]:
        endpoint.play(call("run_command", command="touch c"))
        later.command(message)
    assert not (root / "c").exists() and "no rules" in later.command("/allow")


@pytest.mark.parametrize("level", ["guard"], indirect=True)
def test_under_the_guard_every_command_asks(level, chat, endpoint):
    assert "No rule counts here" in chat.command("/allow echo *")
    endpoint.play(call("run_command", command="echo a"), call("run_command", command="ls"))
    assert [each.rule for each in asked(chat, "Go on.", Approval.refuse)] == ["", ""]


@pytest.mark.parametrize("rule", ["*", "a; b", "a && b", "a * b", "git *"])
def test_what_is_no_rule_is_not_kept(chat, rule):
    chat.command(f"/allow {rule}")
    assert "no rules" in chat.command("/allow")


@pytest.mark.parametrize(("go_on", "stop"), [(True, "answered"), (False, "step_limit")])
def test_at_the_step_limit_the_user_decides_and_the_tests_run(project, home, endpoint, go_on, stop):
    root = project({"calc.py": BUGGY, "test_calc.py": TEST})
    chat = Chat(root, endpoint.model(), max_steps=1, new_test=False, ask_to_go_on=True)
    endpoint.play(EDIT)
    questions = asked(chat, "Mend it.", lambda q: (go_on or q.kind != "steps") and q.approve())
    assert [each.kind for each in questions] == ["change", "steps", "tests"]
    assert chat.runs[0].stop == stop and "No test broke" in chat.runs[0].answer


def test_the_model_and_the_strategy_change_and_the_conversation_stays(chat, endpoint):
    endpoint.models = [{"id": "stand-in"}, {"id": "tiny-1b", "max_model_len": 8000}]
    endpoint.play(say("It is larch.", prompt_tokens=1021))
    assert chat.window == "0% of 4,096"
    chat.say("Which tree?")
    assert chat.window == "25% of 4,096" and "tiny-1b" in chat.command("/model")
    assert "has no tinny" in chat.command("/model tinny") and chat.model.name == "stand-in"
    assert chat.command("/model tiny-1b") == "Model: tiny-1b (guided)."
    assert chat.window == "13% of 8,000"
    chat.say("Again?")
    last = endpoint.requests[-1]
    assert last["model"] == "tiny-1b" and "larch" in str(last) and "tools" not in last
    assert "no strategy" in chat.command("/strategy fast")
    assert chat.command("/strategy loop") == "Strategy: loop."
    chat.say("Once more?")
    assert "tools" in endpoint.requests[-1]


def test_the_last_conversation_keeps_only_masked_words(root, endpoint, home):
    def start(resume):
        return Chat(root, endpoint.model(), memory=LastConversation(root, resume))

    for word in ["one", "two", "three"]:
        start(False).say(f"Say {word}.")
    endpoint.play(call("read_file", path="notes.txt"), say("It is larch."))
    start(False).say('Is password = "made-up-7731" right?')
    kept = "".join(file.read_text() for file in (home / "conversations").rglob("*.json"))
    assert "larch" in kept and not any(word in kept for word in ["made-up", "wren", "Say one"])
    (chat := start(True)).say("Again?")
    assert "larch" in str(endpoint.requests[-1]) and "Say three" not in str(endpoint.requests[-1])
    chat.command("/clear")
    assert not list((home / "conversations").rglob("*.json"))


def test_the_stored_conversation_opens(root, endpoint):
    shutil.copytree(Path(__file__).parent / "stored/conversations-1", LastConversation(root).all)
    Chat(root, endpoint.model(), memory=LastConversation(root)).say("Again?")
    assert "It subtracts." in json.dumps(endpoint.requests[-1])


def test_a_hint_is_given_once(chat, root, endpoint):
    (root / "long.txt").write_text("word\n" * 5000)
    said = []
    for _ in range(2):
        endpoint.play(call("read_file", path="long.txt"), say("See made_up.py."))
        chat.say("What is in it?", yes)
        said.append(" ".join(chat.remarks()))
    assert ["LESSONKIT_CONTEXT" in each for each in said] == [True, False]
    assert "made_up.py" in said[0]


@pytest.mark.parametrize(
    ("name", "arguments", "line"),
    [
        ("edit_file", {"old": "a", "new": "b", "path": "c.py"}, "edit_file c.py"),
        ("read_file", {"path": "c.py", "start_line": 9}, "read_file c.py start_line=9"),
        ("run_command", {"command": "a\n" + "b" * 200}, f"run_command a {'b' * 83}..."),
    ],
)
def test_a_call_is_one_short_line(name, arguments, line):
    assert ToolUse(id="a", name=name, arguments=arguments).headline == line
