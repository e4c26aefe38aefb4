"""A chat with tools: the thread, approvals, undo, and files that the user changes meanwhile."""

import json
import sys
from itertools import pairwise

import pytest
from scripted import call, fail, say

from lessonkit import Chat, LessonkitError, Memory, tool
from lessonkit.jobs.chat.events import Approval

BUGGY = "def add(a, b):\n    return a - b\n"
MENDED = BUGGY.replace("-", "+")
TEST = "from calc import add\n\n\ndef test_zero():\n    assert add(2, 0) == 2\n"
EDIT = call("edit_file", path="calc.py", old="a - b", new="a + b")
REWRITE = call("write_file", path="calc.py", content=MENDED)
READ = call("read_file", path="calc.py")


def yes(approval):
    return True


def touch(name):
    return call("run_command", command=f"\"{sys.executable}\" -c \"open('{name}', 'a')\"")


def files(root):
    return {p.relative_to(root): p.is_file() and p.read_bytes() for p in root.rglob("*")}


def asked(chat, message, answer):
    """The questions of one turn, each given to `answer`."""
    return [(e, answer(e))[0] for e in chat.send(message) if isinstance(e, Approval)]


@pytest.fixture
def root(project, home):
    return project({"calc.py": BUGGY})


@pytest.fixture
def chat(root, endpoint):
    return Chat(root, endpoint.model())


def last_sent(endpoint):
    return endpoint.requests[-1]["messages"][-1]["content"]


def test_each_request_starts_with_the_whole_of_the_last(chat, endpoint):
    endpoint.play(READ, say("It subtracts."), EDIT, say("Mended."))
    for message in ["What does add do?", "Mend it.", "Thanks."]:
        chat.say(message, yes)
    sent = [request["messages"] for request in endpoint.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(sent))
    assert len(sent) == 6 and BUGGY in [message["content"] for message in sent[-1]]


def test_a_change_is_shown_and_written_only_after_a_yes(chat, root, endpoint):
    endpoint.play(EDIT)

    def approve(approval):
        assert "-    return a - b\n+    return a + b\n" in approval.shown
        assert (root / "calc.py").read_text() == BUGGY
        return True

    assert chat.say("Mend add.", approve).calls[0].ok
    assert (root / "calc.py").read_text() == MENDED


@pytest.mark.parametrize("reply", [EDIT, REWRITE, touch("ran")])
def test_a_refusal_changes_nothing_and_the_model_hears_why(chat, root, endpoint, reply):
    before = files(root)
    endpoint.play(reply)
    assert len(asked(chat, "Go on.", lambda approval: approval.refuse("not on Fridays"))) == 1
    assert files(root) == before and not chat.runs[0].calls[0].ok
    assert "not on Fridays" in last_sent(endpoint)


def test_an_edit_that_cannot_be_made_asks_nothing(chat, endpoint):
    endpoint.play(
        call("edit_file", path="calc.py", old="a * b", new="a"),
        call("write_file", path="calc.py", content="def add(:"),
        call("write_file", path="../outside.py", content=""),
        call("write_file", path=".env", content=""),
    )
    assert asked(chat, "Go on.", Approval.approve) == []
    assert [use.ok for use in chat.runs[0].calls] == [False] * 4


@pytest.mark.parametrize("level", ["system"], indirect=True)
def test_always_covers_every_change_but_only_that_command(level, chat, root, endpoint):
    new = call("write_file", path="new.txt", content="x")
    endpoint.play(EDIT, new, touch("a"), touch("a"), touch("b"))
    questions = asked(chat, "Go on.", lambda approval: approval.approve(always=True))
    assert [question.kind for question in questions] == ["change", "command", "command"]
    assert "your rights" in questions[1].question
    assert {path.name for path in files(root)} == {"calc.py", "new.txt", "a", "b"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_undo_takes_back_one_turn_at_a_time_byte_for_byte(chat, root, endpoint, encoding):
    (root / "calc.py").write_bytes(BUGGY.replace("\n", "\r\n").encode(encoding))
    first = files(root)
    endpoint.play(READ, EDIT, call("edit_file", path="calc.py", old="a + b", new="b + a"))
    chat.say("Mend add.", yes)
    second = files(root)
    endpoint.play(call("write_file", path="a/b/new.py", content="X = 1\n"))
    chat.say("Add a file.", yes)
    chat.say("A turn with no change.")
    assert "+    return b + a" in chat.command("/diff") and "+X = 1" in chat.command("/diff")
    assert chat.command("/undo").startswith("Removed a/b/new.py.") and files(root) == second
    assert chat.command("/undo").startswith("Restored calc.py.") and files(root) == first
    assert "nothing" in chat.command("/undo") and "no file" in chat.command("/diff")
    chat.say("And now?")
    assert "Restored calc.py" in last_sent(endpoint)


def test_undo_leaves_a_file_that_has_changed_since(chat, root, endpoint):
    endpoint.play(EDIT, call("write_file", path="new.py", content="X = 1\n"))
    chat.say("Go on.", yes)
    (root / "calc.py").write_text("mine = 1\n")
    assert "Nothing was undone, because calc.py" in chat.command("/undo")
    assert sorted(files(root).values(), reverse=True) == [b"mine = 1\n", b"X = 1\n"]


@pytest.mark.parametrize("reply", [EDIT, REWRITE, call("write_file", path="n.py", content="1")])
def test_a_file_that_is_saved_while_the_question_waits_stays(chat, root, endpoint, reply):
    def save_then_approve(approval):
        for name in ("calc.py", "n.py"):
            (root / name).write_text("mine = 1\n")
        return True

    endpoint.play(reply)
    assert not chat.say("Go on.", save_then_approve).calls[0].ok
    assert set(files(root).values()) == {b"mine = 1\n"} and "meanwhile" in str(endpoint.requests)


def test_a_file_that_was_saved_after_it_was_read_must_be_read_again(chat, root, endpoint):
    endpoint.play(READ)
    chat.say("Look.")
    (root / "calc.py").write_text(BUGGY + "mine = 1\n")
    endpoint.play(
        REWRITE, EDIT, call("write_file", path="calc.py", content="X = 1\n"), READ, REWRITE
    )
    run = chat.say("Mend it.", yes)
    assert [use.ok for use in run.calls] == [False, True, False, True, True]


def test_new_failures_go_back_to_the_model_and_old_ones_do_not(project, home, endpoint):
    old = "\n\ndef test_old():\n    assert 'never' == 'passed'\n"
    root = project({"calc.py": BUGGY, "test_calc.py": TEST + old})
    wrong = call("edit_file", path="calc.py", old="a - b", new="a * b")
    right = call("edit_file", path="calc.py", old="a * b", new="a + b")
    endpoint.play(wrong, say("Done."), right, say("Now it is."))
    run = Chat(root, endpoint.model()).say("Mend add.", yes)
    feedback = run.steps[1].feedback
    assert "test_zero" in feedback and "assert 0 == 2" in feedback and "test_old" not in feedback
    assert run.steps[3].text == "Now it is." and len(files(root)) == 2


def test_the_tests_run_only_with_leave(project, home, endpoint):
    root = project({"calc.py": BUGGY, "test_calc.py": "open('ran', 'w')\n"})
    endpoint.play(EDIT)
    Chat(root, endpoint.model()).say("Mend add.", lambda approval: approval.kind == "change")
    assert (root / "calc.py").read_text() == MENDED and not (root / "ran").exists()


@pytest.mark.parametrize("reply", [EDIT, touch("ran")])
def test_ctrl_c_at_a_question_ends_only_that_turn(chat, root, endpoint, reply):
    def interrupt(approval):
        raise KeyboardInterrupt

    before = files(root)
    endpoint.play(reply)
    assert chat.say("Go on.", interrupt).stop == "interrupted"
    assert chat.say("Hello.", yes).stop == "answered" and files(root) == before
    assert "never " in json.dumps(endpoint.requests[-1])


def test_a_failed_request_ends_only_that_turn(chat, endpoint):
    endpoint.play(say("Noted."), fail(400, "Out of order."))
    stops = [chat.say(message).stop for message in ["One.", "Two.", "Three."]]
    assert stops == ["answered", "error", "answered"] and "Out of order" in chat.runs[1].error
    assert "One." in json.dumps(endpoint.requests[-1])


def test_a_message_that_cannot_fit_is_refused_and_forgotten(chat, endpoint):
    assert "too long" in chat.say("word " * 200_000).error and endpoint.requests == []
    assert chat.say("Hello.").history == []


@pytest.mark.slow
def test_a_long_chat_is_compacted_seldom_and_keeps_its_start(root, endpoint):
    def reply(request):
        asked = request["messages"][-1]["content"]
        return say("The word is wren." if "Summarise" in asked and "wren" in asked else "ok " * 150)

    endpoint.play(reply)
    chat = Chat(root, endpoint.model())
    for message in ["The word is wren.", *["Go on."] * 39]:
        assert chat.say(message).stop == "answered"
    sent = [request["messages"] for request in endpoint.requests if "tools" in request]
    misses = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(sent))
    assert 1 <= misses <= 8 and "wren" in json.dumps(sent[-1])


def test_a_memory_resumes_the_chat(root, endpoint):
    endpoint.play(say("It is wren."))
    Chat(root, endpoint.model(), memory=Memory("calc")).say("What does add return?")
    Chat(root, endpoint.model(), memory=Memory("calc")).say("Again?")
    assert "It is wren." in json.dumps(endpoint.requests[-1])
    assert [turn.question for turn in Memory("calc").turns()] == ["What does add return?", "Again?"]


def test_an_added_file_is_sent_once_and_again_when_it_changes(chat, root, endpoint):
    (root / "my notes.txt").write_text("larch\n")
    assert "no file" in chat.command("/add nothing.txt") and "secrets" in chat.command("/add .env")
    assert chat.command("/add my notes.txt") == "Added: my notes.txt."
    chat.say("One.")
    chat.say("Two.")
    assert json.dumps(endpoint.requests[-1]).count("larch") == 1
    (root / "my notes.txt").write_text("alder\n")
    chat.say("Three.")
    assert "alder" in last_sent(endpoint)
    chat.command("/clear")
    chat.say("Four.")
    assert len(endpoint.requests[-1]["messages"]) == 2 and chat.added == []


def test_more_files_than_fit_are_not_added(chat, root):
    for name in "ab":
        (root / name).write_text("word\n" * 5000)
    assert chat.command("/add a") == "Added: a." and "no room" in chat.command("/add b")
    assert chat.say("Go on.").stop == "answered"


def test_slash_commands_ask_no_model(project, home, endpoint):
    chat = Chat(project({"calc.py": "", "test_calc.py": TEST}), endpoint.model())
    assert "/undo" in chat.command("/help") and "no such command" in chat.command("/nope")
    assert chat.command("/run echo wren") == "wren" and "1 failed" in chat.command("/test")
    assert endpoint.requests == []
    chat.say("Why?")
    assert "wren" in last_sent(endpoint) and "cannot import name 'add'" in last_sent(endpoint)


def test_your_own_tool_needs_approval_if_it_changes_something(root, endpoint):
    sent = []

    @tool(changes=True)
    def notify(text: str) -> None:
        """Send a message."""
        sent.append(text)

    chat = Chat(root, endpoint.model(), tools=[notify])
    for text, approve in [("no", None), ("yes", yes)]:
        endpoint.play(call("notify", text=text))
        chat.say("Tell them.", approve)
    assert sent == ["yes"]
    with pytest.raises(LessonkitError, match="Two tools"):
        Chat(root, endpoint.model(), tools=[notify, notify.with_example("Hi.")])


@pytest.mark.parametrize("always", [False, True])
def test_only_a_command_that_was_read_has_the_users_rights(root, endpoint, tmp_path, level, always):
    endpoint.play(*[touch((tmp_path / "outside").as_posix())] * 2)
    questions = asked(Chat(root, endpoint.model()), "Go.", lambda each: each.approve(always))
    is_confined = always and level == "system"  # The guard can't hold a shell, so it asks again.
    assert (len(questions), (tmp_path / "outside").exists()) == (2 - is_confined, not is_confined)


def test_add_shows_a_file_that_git_ignores(project, endpoint):
    root = project({".gitignore": "*.yaml", "a.yaml": "port: 8421\npassword: made-up-7731\n"})
    chat = Chat(root, endpoint.model())
    chat.command("/add a.yaml")
    chat.say("Which port?")
    assert "8421" in last_sent(endpoint) and "made-up" not in last_sent(endpoint)


def test_a_false_claim_counts_for_nothing(chat, root, endpoint):
    claim = say("I have edited calc.py for you.")
    endpoint.play(call("edit_file", path="calc.py", old="a * b", new="a"), claim, claim)
    run = chat.say("Fix add.", yes)
    assert (run.error, run.stop) == ("No file was changed.", "gave_up")
    assert "No file has changed" in last_sent(endpoint)
    endpoint.play(claim)
    assert chat.command("Fix add.") == "No file was changed."
    endpoint.play(claim, EDIT, claim)
    assert chat.say("/edit Fix add.", yes).proof and (root / "calc.py").read_text() == MENDED


@pytest.mark.parametrize("reply", [EDIT, touch("ran")])
def test_ask_changes_nothing(chat, root, endpoint, reply):
    before = files(root)
    endpoint.play(reply)
    assert not chat.say("/ask Is add right?", yes).calls[0].ok and files(root) == before


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("/ask What does add do?", "It returns True if the file has been modified."),
        ("/ask What does add print?", "I have updated your order."),
        ("What does add do?", "It returns True if the file has been modified."),
        ("Explain add", 'It prints "I have updated your order", and we added that in 2.0.'),
    ],
)
def test_an_answer_about_a_change_is_no_claim(chat, endpoint, message, answer):
    endpoint.play(say(answer))
    run = chat.say(message, yes)
    assert (run.stop, run.answer, len(endpoint.requests)) == ("answered", answer, 1)


@pytest.mark.parametrize("by_hand", [False, True])
def test_what_a_test_writes_is_shown_and_undone(project, home, endpoint, by_hand):
    root = project({"stock.json": "[41]\n", ".gitignore": "*.log\n", "run.log": "old\n"})
    before, chat = files(root), Chat(root, endpoint.model())
    test = "def test_it():\n    for name in ('stock.json', 'run.log'):\n        open(name, 'w')\n"
    endpoint.play(call("write_file", path="test_it.py", content=test))
    chat.say("Write a test.", lambda approval: approval.kind == "change" or not by_hand)
    if by_hand:
        assert "while the tests ran: run.log, stock.json." in chat.command("/test")
    assert "-[41]" in chat.command("/diff") and "no diff to show: run.log" in chat.command("/diff")
    chat.command("/undo")
    assert {path: data for path, data in files(root).items() if path in before} == before


def test_a_turn_does_no_more_searching_late_in_a_long_chat(chat, monkeypatch):
    searches, search = [], chat.codemap.definitions
    monkeypatch.setattr(chat.codemap, "definitions", lambda n: searches.append(n) or search(n))
    counts = []
    for _ in range(12):
        chat.say("Bump it")
        counts.append(len(searches))
        searches.clear()
    assert 0 < counts[-1] == counts[3]
