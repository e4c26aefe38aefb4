"""A chat in a Git repository: commands that only look, a review, and /commit."""

import subprocess

import pytest
from scripted import call, say
from test_chat_turns import BUGGY, MENDED, asked, last_sent, yes

from lessonkit import Chat
from lessonkit.jobs.chat.events import Approval

system = pytest.mark.parametrize("level", ["system"], indirect=True)
SETTINGS = 'PORT = 1\npassword = "made-up-7731"\n'
FILES = {"calc.py": BUGGY, "settings.py": SETTINGS, ".env": "MODE=heron\n", ".gitignore": "*.csv\n"}


def git(root, *words):
    done = subprocess.run(["git", *words], cwd=root, check=True, capture_output=True, text=True)
    return done.stdout


def start(root):
    git(root, "init", "-q")
    git(root, "config", "user.name", "Test")
    git(root, "config", "user.email", "test@example.invalid")


def committed(root):
    return git(root, "show", "--name-only", "--format=%s").split("\n")[:-1]


def hook(root, script):
    (file := root / ".git/hooks/pre-commit").parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


@pytest.fixture
def root(project, home):
    """A repository with a secret in its history, and with changes that are not committed."""
    start(root := project(FILES | {"sub/a.txt": "one\n"}))
    git(root, "add", ".")
    git(root, "commit", "-qm", "First")
    changes = {"calc.py": MENDED, "settings.py": SETTINGS.replace("= 1", "= 2")}
    return project(changes | {".env": "MODE=egret\n", "data.csv": "plum\n", "new.txt": "pear\n"})


@pytest.fixture
def chat(root, endpoint):
    return Chat(root, endpoint.model(), new_test=False)


@system
def test_a_command_that_only_looks_is_not_asked_about_and_shows_no_secret(level, chat, endpoint):
    shows = {
        "git status --short": " M calc.py",
        "git diff": "+    return a + b",
        "git --no-pager diff HEAD -- settings.py": "+PORT = 2",
        "git diff --stat": "2 files changed",
        "git diff --cached": "no differences",
        "git log --oneline -n 3 && ls *.py": "First\ncalc.py",
        "head -n 1 calc.py": "def add",
    }
    endpoint.play(*(call("run_command", command=command) for command in shows))
    assert asked(chat, "/ask What is new?", Approval.refuse) == []
    for use, words in zip(chat.runs[0].calls, shows.values(), strict=True):
        assert use.ok and words in use.result, use
    sent = str(endpoint.requests)
    assert not any(word in sent for word in ["heron", "egret", "made-up", "plum"])
    assert "+pear" in sent and not chat.runners.wrote_unread


@system
def test_any_other_command_is_asked_about(level, chat, root):
    secret = git(root, "rev-parse", "HEAD:.env").strip()
    others = [
        *("git show HEAD:.env", "git show", "git log -p", "git log -L1,2:.env", "git log -Sheron"),
        *("git diff --output=a", "git diff --no-index a b", "git diff --ext-diff", "git diff .env"),
        *(f"git diff {secret} {secret}", "git diff HEAD:.env calc.py", "git status -v"),
        *("git -c core.pager=a log", "git branch new", "git branch -D a", "git stash"),
        *("cat .env", "cat data.csv", "cat settings.py", "cat *.py", "cat .git/config"),
        *("head -c 30 calc.py", "tail -f calc.py", "find . -delete", "find . -exec a ';'"),
        *("ls ..", "ls ~", "ls > a", "ls; rm a", "ls && rm a", "ls $(rm a)", "./ls", "git", 7),
    ]
    assert [command for command in others if chat.looking.prepare(command)] == []


@system
def test_git_shows_only_the_projects_part_of_a_repository(level, root, endpoint):
    (root / "sub/a.txt").write_text("two\n")
    endpoint.play(*(call("run_command", command=c) for c in ["git status -s", "git diff HEAD"]))
    status, diff = Chat(root / "sub", endpoint.model()).say("/ask What is new?").calls
    assert status.result == " M a.txt" and "+two" in diff.result and "calc" not in diff.result


@system
def test_looking_runs_no_program_that_the_settings_name(level, chat, root, endpoint):
    (root / ".gitattributes").write_text("* filter=a diff=a\n")
    for name in ("filter.a.clean", "diff.a.textconv", "diff.external", "core.fsmonitor"):
        git(root, "config", name, "touch ran; cat")
    endpoint.play(*(call("run_command", command=c) for c in ["git status", "git diff"]))
    run = chat.say("Review the diff.")
    assert "a + b" in run.preface and "a + b" in run.calls[1].result
    assert not (root / "ran").exists()


@pytest.mark.parametrize("strategy", ["loop", "guided"])
def test_a_review_starts_from_the_diff(root, endpoint, strategy):
    endpoint.play(say("It adds now.\n```\nMend add\n```"), say("files"))
    chat = Chat(root, endpoint.model(), strategy=strategy)
    run = chat.say("Review my changes and write a commit message")
    first = endpoint.requests[0]["messages"][-1]["content"]
    assert "-    return a - b\n+    return a + b" in first and "+pear" in first
    assert not any(word in first for word in ["heron", "egret", "made-up", "plum"])
    assert (run.stop, run.warnings) == ("answered", []) and str(run.sources[0]) == "calc.py:1-2"


def test_other_messages_get_one_line_once_or_nothing(chat, endpoint):
    line = "Not committed (see `git diff HEAD`): calc.py, settings.py, new.txt."
    messages = ["What is in calc.py?", "Sieh dir meine Änderungen an", "Und?"]
    assert [line in chat.say(message).preface for message in messages] == [False, True, False]


def test_a_commit_holds_what_was_shown_and_no_secret(chat, root, endpoint):
    (root / "sub/a.txt").write_text('api_key = "made-up-5512-key"\n')
    endpoint.play(call("write_file", path="b [1].py", content="B = 1\n"), say("Done."))
    chat.say("Add a file.", yes)
    endpoint.play(say("```\nMend it\n```"), say("**Commit Message:**\n\nMend add"))
    first, second = asked(
        chat, "/commit", lambda q: q.approve() if "Mend add" in q.shown else q.refuse("name it")
    )
    assert first.shown.startswith("Mend it\n\nThe files:\n  changed: calc.py\n")
    assert "secret in it: .env, sub/a.txt." in second.shown and "in Git: new.txt." in second.shown
    assert all(words in last_sent(endpoint) for words in ["a + b", "name it", "Add a file."])
    assert "made-up" not in last_sent(endpoint) and "egret" not in last_sent(endpoint)
    assert committed(root) == ["Mend add", "", "b [1].py", "calc.py", "settings.py"]


def test_what_is_staged_is_committed_and_nothing_else(root, endpoint):
    git(root, "add", "calc.py", ".env")
    (root / "calc.py").write_text("later = 1\n")
    [question] = asked(Chat(root / "sub", endpoint.model()), "/commit Mine", Approval.approve)
    assert "../calc.py" in question.shown and "secret, in ../.env" in question.question
    assert question.must_be_read and endpoint.requests == []
    assert committed(root) == ["Mine", "", ".env", "calc.py"]
    assert git(root, "show", "HEAD:calc.py") == MENDED


@pytest.mark.parametrize("why", ["refused", "saved meanwhile", "hook"])
def test_a_commit_that_is_not_made_leaves_all_as_it_was(chat, root, why):
    def approve(approval):
        if why == "saved meanwhile":
            (root / "calc.py").write_text("unseen = 1\n")
        return why != "refused"

    if why == "hook":
        hook(root, "echo Not today; exit 1")
    before, said = git(root, "status", "-s"), chat.command("/commit Mine", approve)
    assert git(root, "status", "-s") == before and committed(root)[0] == "First"
    assert any(words in said for words in ["Nothing was", "meanwhile", "Not today"])


def test_hooks_never_run_unasked(chat, root, endpoint):
    hook(root, "touch ran")
    endpoint.play(call("write_file", path="b.txt", content="b\n"))
    chat.say("Add a file.", yes, unread=True)
    [question] = asked(chat, "/commit Mine", lambda q: q.approve(unread=True))
    assert "pre-commit" in question.question and "written unread" in question.question
    assert committed(root)[0] == "First"
    asked(chat, "/commit --no-verify Mine", lambda q: q.approve(unread=True))
    assert committed(root)[0] == "Mine" and not (root / "ran").exists()


def test_a_first_commit_and_none(project, home, endpoint):
    chat = Chat(root := project({"a.txt": "a\n"}), endpoint.model())
    assert "no Git repository" in chat.command("/commit")
    start(root)
    assert "nothing to commit" in chat.command("/commit") and endpoint.requests == []
    git(root, "add", "a.txt")
    chat.command("/commit First", yes)
    assert committed(root) == ["First", "", "a.txt"]


@system
def test_always_does_not_make_git_commit_fail(level, chat, root, endpoint):
    endpoint.play(call("run_command", command="git add calc.py && git commit -m Mend"))
    [question] = asked(chat, "Go on.", lambda approval: approval.approve(always=True))
    assert committed(root)[0] == "Mend" and not (question.scope or question.rule)
