"""Code in a reply is an edit: a table of files, a request, a reply, and the files afterwards."""

import json
import re
import shutil
import textwrap
from itertools import pairwise

import pytest
from everyday.model import is_side_request
from scripted import call, say

from lessonkit import Chat, Model, ask
from lessonkit.actions.project_agent import MORE

NET = """\
LIMIT = 5


def first(items):
    return items[0]


def tidy(items):
    items.sort()
    return items


class Range:
    def __init__(self, low):
        self.low = low

    def size(self):
        return LIMIT - self.low
"""
USE = "from net import first\n\n\ndef head(rows):\n    return first(rows)\n"
FILES = {"net.py": NET, "pkg/use.py": USE}
OLD, NEW = "def first(items):\n    return items[0]", "def first(items):\n    return items[-1]"
LAST = {"net.py": NET.replace("[0]", "[-1]")}
HEAD = "def head(rows):\n    return first(rows or [None])"
NEW_HEAD = {"pkg/use.py": USE.replace("first(rows)", "first(rows or [None])")}
TEST = "def test_last():\n    assert first([1, 2]) == 2"
README = "# Net\n\nRanges.\n\n```python\nimport net\n```\n\n## Licence\n\nMIT.\n"
LOG = "# Log\n\n" + "".join(f"## 1.{n}\n\n- Feature {n}.\n\n" for n in range(90))
SIZES = pytest.mark.parametrize("name", ["qwen3.5:2b", "qwen3.5:9b"])


def block(code, path="", tag="python"):
    return f"{path}\n```{tag}\n{code}\n```\n"


def swap(old, new, path=""):
    return block(f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE", path, "")


def changes(approval):
    return approval.kind == "change"


def texts(root):
    return {p.relative_to(root).as_posix(): p.read_text() for p in root.rglob("*") if p.is_file()}


def sent(endpoint, number=-1):
    return "\n".join(message["content"] for message in endpoint.requests[number]["messages"])


@pytest.fixture
def chat_on(project, home, endpoint):
    def make(name="qwen3.5:9b", files=FILES):
        return Chat(project(files), Model(name, base_url=endpoint.url), new_test=False)

    return make


CASES = {
    "a function": ("Make `first` take the last.", block(NEW), LAST),
    "with its path": ("Make `first` take the last.", block(NEW, "**net.py**"), LAST),
    "beside its old version": ("Mend `first`.", f"Was:{block(OLD)}Now:{block(NEW)}", LAST),
    "beside a command": ("Mend `first`.", block(NEW) + block("pytest", "Run:", "bash"), LAST),
    "beside an example": ("Mend `first`.", block(NEW) + block("x = first([1])", "Use:"), LAST),
    "beside settings": ("Mend `first`.", block(NEW) + block('LIMIT = "1"', "", "toml"), LAST),
    "without its last line": (
        "`tidy` should return nothing.",
        block("def tidy(items):\n    items.sort()"),
        {"net.py": NET.replace("    return items\n\n", "\n")},
    ),
    "a lone method": (
        "`Range.size` is one short.",
        block("def size(self):\n    return LIMIT - self.low + 1"),
        {"net.py": NET.replace("- self.low", "- self.low + 1")},
    ),
    "a new method": (
        "Give Range a high().",
        block("class Range:\n    def high(self):\n        return LIMIT"),
        {"net.py": f"{NET}\n    def high(self):\n        return LIMIT\n"},
    ),
    "two files": (
        "Change `first` and `head`.",
        block(NEW, "net.py") + block(HEAD, "use.py"),
        LAST | NEW_HEAD,
    ),
    "two files in one block": (
        "Change `first` and `head`.",
        block(f"{NEW}\n\n\n{HEAD}"),
        LAST | NEW_HEAD,
    ),
    "a new file, with its import": (
        "Add `second` in a module of its own, like `first`.",
        block("def second(items):\n    return first(items[1:])", "more.py"),
        {"more.py": "from net import first\n\n\ndef second(items):\n    return first(items[1:])\n"},
    ),
    "a test goes to the tests": (
        "Mend `first`, and test it.",
        block(f"{NEW}\n\n\n{TEST}"),
        LAST | {"tests/test_net.py": f"from net import first\n\n\n{TEST}\n"},
    ),
    "pairs for two files": (
        "Change `first` and `head`.",
        swap("    return items[0]", "    return items[-1]", "net.py")
        + swap("    return first(rows)", "    return first(rows or [None])", "pkg/use.py"),
        LAST | NEW_HEAD,
    ),
    "an invented helper": (
        "Mend `first`.",
        block(f"{NEW}\n\n\ndef tidy(items):\n    return sorted(items)"),
        LAST,
    ),
    "a file that a sentence names": (
        "Add `second`, like `first`.",
        block("def second(items):\n    return 2", "Create a new file `more.py`:"),
        {"more.py": "def second(items):\n    return 2\n"},
    ),
    "a file with no suffix": (
        "Mend `first`.",
        block("*.pyc", "### 1. `.gitignore`", "") + block("all:", "**File:** Makefile", "make"),
        {".gitignore": "*.pyc\n", "Makefile": "all:\n"},
    ),
    "a file that is only spoken of": (
        "Mend `first`.",
        block(NEW, "As use.py wants it:") + block("pytest", "Then run test_net.py:", "bash"),
        LAST,
    ),
    "in a list": ("Mend `first`.", textwrap.indent(f"1. So:{block(NEW)}", "   ").strip(), LAST),
    "a stub for a method": (
        "Give Range a reset().",
        block(
            "class Range:\n    def __init__(self, low):\n        pass  # unchanged\n\n"
            "    def reset(self, low):\n        self.low = low"
        ),
        {},
    ),
    "a pair with no fence, beside a block": (
        "Mend `first`, and test it.",
        swap("    return items[0]", "    return items[-1]").replace("```", "") + block(TEST),
        LAST | {"tests/test_net.py": f"from net import first\n\n\n{TEST}\n"},
    ),
    "a class in two blocks": (
        "`Range.size` is one short.",
        block("class Range:\n    def size(self):\n        return LIMIT - self.low + 1")
        + block("class Range:\n    def high(self):\n        return LIMIT"),
        {"net.py": f"{NET[:-1]} + 1\n\n    def high(self):\n        return LIMIT\n"},
    ),
    "with its path in a fence": ("Mend `first`.", f"```python\n{block(NEW, 'net.py')}```", LAST),
    "a test with a line that runs it": (
        "Mend `first`, and test it.",
        block(f"{NEW}\n\n\n{TEST}\n\n\nif __name__ == '__main__':\n    pytest.main()"),
        LAST | {"tests/test_net.py": f"from net import first\n\n\n{TEST}\n"},
    ),
    "a lone line": ("Mend `first`.", block("return items[-1]"), {}),
    "half a block": ("Mend `first`.", block(NEW)[:-5], {}),
    "outside the project": ("Mend `first`.", block(NEW, "../net.py"), {}),
    "words": ("Mend `first`.", "I have edited net.py.", {}),
}


@SIZES
@pytest.mark.parametrize(("message", "reply", "changed"), CASES.values(), ids=CASES)
@pytest.mark.slow
def test_what_a_reply_changes(chat_on, endpoint, name, message, reply, changed):
    chat = chat_on(name)
    endpoint.play(lambda request: say(reply))
    run = chat.say(f"/edit {message}", changes)
    assert texts(chat.sandbox.root) == FILES | changed
    assert (run.stop, run.proof) == (("answered", "none") if changed else ("gave_up", None))


@pytest.mark.parametrize(
    ("path", "old", "reply", "new"),
    [
        ("README.md", README, README.replace("Ranges", "Spans"), README.replace("Ranges", "Spans")),
        ("README.md", README, block(README + "More.", "README.md", "md"), README + "More.\n"),
        ("README.md", README, block("## Install\n\npip install net", tag="md"), README),
        ("LOG.md", LOG, block("# Log\n\n## Next\n\n- More.", tag="md"), LOG),
        ("LOG.md", LOG, swap("# Log", "# Log\n\n- More."), LOG.replace("Log", "Log\n\n- More.")),
        ("README.md", README, f"{README}\n{block(NEW, 'net.py')}", README),
        ("README.md", "# Net\n", block("+More.", "README.md", "diff"), "# Net\n"),
        ("a.json", '{"a": 1, "bb": 2}', block('{"a": 3}', tag="json"), '{"a": 1, "bb": 2}'),
        ("pins.txt", "flask\n", block("print(1)"), "flask\n"),
    ],
)
def test_a_file_with_no_definitions(chat_on, endpoint, path, old, reply, new):
    chat = chat_on(files={path: old})
    endpoint.play(lambda request: say(reply))
    chat.say(f"/edit Improve {path}", changes)
    assert texts(chat.sandbox.root) == {path: new}


def test_a_text_that_was_cut_off_is_not_written(chat_on, endpoint):
    chat = chat_on(files={"README.md": README})
    endpoint.play(say(README.replace("Ranges", "Spans")[:-3], finish="length"))
    assert chat.say("/edit Improve README.md", changes).stop == "gave_up"
    assert texts(chat.sandbox.root) == {"README.md": README}


@SIZES
@pytest.mark.parametrize(
    ("message", "verdict", "writes"),
    [
        ("/ask Make `first` take the last.", "files", False),
        ("show me how `first` could take the last", "Words.", False),
        ("How could `first` take the last?", "No idea.", False),
        ("Could you make `first` take the last?", "files", True),
        ("Make `first` take the last.", "No idea.", True),
        ("Could `first` take the last?", "They want it changed, so I edit files.", True),
        ("find `first`", "They want a place, so I search files.", False),
        ("thanks", "They are done, so I don't edit files.", False),
    ],
)
def test_only_a_request_for_a_change_writes(chat_on, endpoint, name, message, verdict, writes):
    chat = chat_on(name)
    endpoint.play(say(block(NEW)), say(verdict))
    assert chat.say(message, changes).stop == "answered"
    assert texts(chat.sandbox.root) == FILES | (LAST if writes else {})


@pytest.mark.parametrize(
    ("name", "message", "sees_its_code"),
    [
        ("stand-in-2b", "Make `first` take the last.", False),
        ("stand-in-9b", "Could `first` take the last?", False),
        ("stand-in-9b", "Make `first` take the last.", True),
    ],
)
def test_a_model_that_its_own_code_could_sway_is_asked_afresh(
    chat_on, endpoint, name, message, sees_its_code
):
    chat = chat_on(name)
    endpoint.play(say(block(NEW)), say("words"))
    chat.say(message, changes)
    asked = str(endpoint.requests[1]["messages"])
    assert message in asked and ("[-1]" in asked) == sees_its_code


@pytest.mark.parametrize(("verdict", "writes"), [("words", False), ("files", True)])
def test_a_question_does_not_write_with_a_tool_either(chat_on, endpoint, verdict, writes):
    chat = chat_on()
    endpoint.play(call("edit_file", path="net.py", old="[0]", new="[-1]"), say(verdict))
    chat.say("Could `first` take the last?", changes)
    assert texts(chat.sandbox.root) == FILES | (LAST if writes else {})


def test_a_class_keeps_its_bases_and_a_function_its_export(chat_on, endpoint):
    files = {"net.py": NET.replace("Range:", "Range(dict):"), "a.js": "export function f() {}\n"}
    chat, method = chat_on(files=files), "    def high(self):\n        return 1"
    endpoint.play(
        say(block(f"class Range:\n{method}") + block("function f() { g(); }", "a.js", "js"))
    )
    chat.say("/edit Give Range a high(), and have f() call g.", changes)
    assert texts(chat.sandbox.root) == files | {"net.py": f"{files['net.py']}\n{method}\n"}


def test_a_definition_that_was_guessed_is_shown_and_may_then_change(chat_on, endpoint):
    guess = "class Range:\n    def __init__(self, low):\n        self.count = 0"
    right = guess.replace("self.count", "self.low = low\n        self.count")
    chat = chat_on()
    endpoint.play(say(block(guess)), say(block(right)))
    run = chat.say("/edit Count the calls of `Range.size`.", changes)
    assert "self.low = low" in run.steps[0].feedback and "self.low = low" not in sent(endpoint, 0)
    assert right in texts(chat.sandbox.root)["net.py"] and "Not applied" not in run.answer


def test_a_refusal_names_the_sound_functions_that_were_lost_with_it(chat_on, endpoint):
    stub = "    def __init__(self, low):\n        ...\n        self.count = 0"
    size = "    def size(self):\n        self.count += 1\n        return LIMIT - self.low"
    endpoint.play(say(block(f"class Range:\n{stub}\n\n{size}") + block(OLD, "net.py")))
    told = chat_on().say("/edit Have Range count its sizes.", changes).steps[0].feedback
    assert "send `Range.size` again" in told and "all of `Range.__init__`" in told


def test_code_beside_a_call_is_written_before_the_call_runs(chat_on, endpoint):
    reading = '<tool_call>[{"name": "read_file", "arguments": {"path": "net.py"}}]'
    endpoint.play(say(block(NEW) + reading))
    assert "items[-1]" in chat_on().say("/edit Mend `first`.", changes).calls[0].result


def test_a_part_that_is_refused_is_reported_and_the_rest_is_kept(chat_on, endpoint):
    chat = chat_on()
    endpoint.play(say(block(NEW, "net.py") + block("return None", "pkg/use.py")))
    run = chat.say("/edit Change `first` and `head`.", changes)
    assert [(s.place, s.done) for s in run.plan] == [
        ("first in net.py", True),
        ("pkg/use.py", False),
    ]
    assert (
        run.stop == "gave_up" and "Not applied: what the model wrote for pkg/use.py" in run.answer
    )


@pytest.mark.parametrize("quoted", [OLD, NEW, "print(first([1, 2]))"])
def test_code_in_a_summary_undoes_nothing(chat_on, endpoint, quoted):
    chat = chat_on()
    endpoint.play(call("edit_file", path="net.py", old="[0]", new="[-1]"), say(block(quoted)))
    assert chat.say("Mend `first`.", changes).stop == "answered" and len(endpoint.requests) == 2
    assert texts(chat.sandbox.root) == FILES | LAST


def test_a_file_that_is_saved_while_the_model_writes_stays(chat_on, endpoint):
    chat, mine = chat_on(), NET.replace("items[0]", "items[0]  # mine")

    def reply(request):
        (chat.sandbox.root / "net.py").write_text(mine)
        return say(block(NEW))

    endpoint.play(reply)
    chat.say("/edit Mend `first`.", changes)
    assert texts(chat.sandbox.root)["net.py"] == mine


@pytest.mark.parametrize(("reason", "requests"), [("", 1), ("keep it short", 3)])
def test_a_reason_gets_another_try_and_a_plain_no_does_not(chat_on, endpoint, reason, requests):
    chat = chat_on()
    endpoint.play(say(block(NEW)), say("Very well."))
    for event in chat.send("/edit Mend `first`."):
        getattr(event, "refuse", str)(reason)
    assert reason in sent(endpoint) and (len(endpoint.requests) > 1) == (requests > 1)
    assert chat.runs[0].stop == "gave_up" and texts(chat.sandbox.root) == FILES


@SIZES
@pytest.mark.parametrize(
    "how", [say(block(NEW)), call("run_command", command="sed -i.bak s/0]/-1]/ net.py")]
)
def test_a_follow_up_sees_the_last_change(chat_on, endpoint, name, how, needs):
    needs(shutil.which("sed"), "Install sed.")
    chat = chat_on(name)
    endpoint.play(how)
    chat.say("/edit Mend `first`.", lambda approval: True)
    endpoint.play(say(block(OLD.replace("[0]", "[len(items) - 1]"))))
    chat.say("no, do it the other way", changes)
    asked = [each for each in endpoint.requests if not is_side_request(each)][-1]["messages"]
    assert "items[0]" in str(asked) and "items[-1]" in str(asked)
    assert "len(items) - 1" in texts(chat.sandbox.root)["net.py"]


def test_a_guided_model_gets_one_definition_at_a_time_and_then_the_tools(chat_on, endpoint):
    chat = chat_on("qwen3.5:2b")
    endpoint.play(say("Hm."), say("Hm."), say("Hm."), call("read_file", path="net.py"))
    chat.say("/edit Change `first` and `head`.", changes)
    shown = [
        [text in sent(endpoint, n) for text in (OLD, "def head", "read_file(")] for n in range(4)
    ]
    assert [row.count(True) for row in shown] == [1, 2, 2, 3] and chat.runs[0].calls[0].ok
    messages = [request["messages"] for request in endpoint.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(messages))
    assert not any("tools" in request for request in endpoint.requests)


def test_a_method_comes_with_the_names_of_its_classs_other_members(chat_on, endpoint):
    more = "\n    step = 1\n\n    def grow(self):\n        self.grown: bool = True\n"
    chat_on(files={"net.py": NET + more}).say("/edit `Range.size` is one short.")
    assert "```\nRange also has grown, step, grow()." in sent(endpoint, 0)


def test_a_guided_model_is_shown_no_more_guesses_once_it_has_made_a_change(chat_on, endpoint):
    endpoint.play(say(block("def tidy(items):\n    items.sort(reverse=True)\n    return items")))
    run = chat_on("qwen3.5:2b").say("/edit sort the items backwards", changes)
    assert run.proof == "none" and len(endpoint.requests) == 1


def test_a_guided_model_may_search_when_the_evidence_misses(project, endpoint):
    searching = (
        '<tool_call>[{"name": "search_code", "arguments": {"pattern": "LIMIT"}}]</tool_call>'
    )
    endpoint.play(say(f"{MORE}."), say(searching), say("It is 5."))
    run = ask("What does `head` stop at?", project(FILES), Model("a:2b", base_url=endpoint.url))
    assert "read_file(" not in sent(endpoint, 0) and "LIMIT = 5" in sent(endpoint)
    assert run.answer == "It is 5."


@pytest.mark.parametrize(
    ("name", "strategy"),
    [("qwen3:1.7b", "guided"), ("llama3.2:3b", "loop"), ("qwen3-coder:latest", "loop")],
)
def test_only_a_model_that_is_known_to_be_tiny_is_guided(chat_on, name, strategy):
    assert chat_on(name).strategy == strategy


@pytest.mark.parametrize("mode", ["auto", "prompt"])
def test_each_tool_is_described_once_and_no_cue_asks_for_an_answer(project, endpoint, mode):
    endpoint.play(call("read_file", path="net.py"))
    Chat(project(FILES), endpoint.model(mode)).say("Mend `first`.")
    first, last = (json.dumps(endpoint.requests[n]) for n in (0, -1))
    assert first.count("Run a shell command") == 1 and "analyze_code" not in first
    assert len(first) < 3600 and "Question:" not in last and "Now answer" not in last


@pytest.mark.parametrize(
    ("name", "new_name", "old", "new"),
    [
        ("first", "front", "first", "front"),
        ("Range.low", "start", "self.low", "self.start"),
        ("net.py:Range.size", "span", "size", "span"),
        ("head.rows", "lines", "rows", "lines"),
    ],
)
def test_a_rename_is_a_tool(chat_on, endpoint, name, new_name, old, new):
    chat = chat_on()
    endpoint.play(call("rename", name=name, new_name=new_name))
    assert chat.say("Give it a better name.", changes).calls[0].ok
    assert texts(chat.sandbox.root) == {path: t.replace(old, new) for path, t in FILES.items()}


@pytest.mark.parametrize(
    ("message", "changed"),
    [
        ("Rename `head` to top", {"pkg/use.py": USE.replace("head", "top")}),
        (
            "Delete the function tidy",
            {"net.py": NET[: NET.index("def tidy")] + NET[NET.index("class") :]},
        ),
        ("Delete the function first", {}),
        ("Rename frist to front", {}),
    ],
)
def test_a_plain_rename_or_deletion_needs_no_guided_model(chat_on, endpoint, message, changed):
    chat = chat_on("qwen3.5:2b")
    assert chat.say(message, changes).stop == ("answered" if changed else "gave_up")
    assert texts(chat.sandbox.root) == FILES | changed and endpoint.requests == []


@SIZES
@pytest.mark.parametrize(
    ("old", "new", "definition"),
    [
        ("first", "front", OLD),
        ("LIMIT", "MOST", "LIMIT = 5"),
        ("size", "span", "class Range:\n" + NET[NET.index("    def size") :]),
        ("Range", "Span", NET[NET.index("class") :]),
    ],
)
def test_a_copy_under_the_new_name_is_sent_back_for_the_tool(
    chat_on, endpoint, name, old, new, definition
):
    def does_as_told(request):
        told = re.search('<tool_call>.*"rename".*', request["messages"][-1]["content"])
        return say(told[0] if told else next(replies, "Done."))

    chat, replies = chat_on(name), iter([block(definition.replace(old, new), "net.py")])
    endpoint.play(does_as_told)
    assert chat.say(f"/edit `{old}` would read better as {new}", changes).stop == "answered"
    assert texts(chat.sandbox.root) == {path: t.replace(old, new) for path, t in FILES.items()}


def test_code_beside_a_rename_adds_no_copy(chat_on, endpoint):
    renaming = '<tool_call>[{"name": "rename", "arguments": {"name": "tidy", "new_name": "neat"}}]'
    endpoint.play(say(block("def neat(items):\n    return items") + renaming))
    run = (chat := chat_on()).say("/edit Find a better name for `tidy`.", changes)
    assert texts(chat.sandbox.root)["net.py"] == NET.replace("tidy", "neat")
    assert "not saved" in run.steps[0].feedback


def test_a_mention_that_a_rename_listed_is_renamed_by_its_line(chat_on, endpoint):
    duck = "def span(thing):\n    return thing.size()\n\n\ndef other(box):\n    return box.size()\n"
    chat = chat_on(files=FILES | {"duck.py": duck})
    places = ["Range.size", "duck.py:2", "duck.py:3", "duck.py:99"]
    endpoint.play(*(call("rename", name=place, new_name="width") for place in places))
    run = chat.say("/edit Range.size is really a width.", changes)
    assert [use.ok for use in run.calls] == [True, True, False, False]
    assert texts(chat.sandbox.root)["duck.py"] == duck.replace("thing.size", "thing.width")


def test_a_copy_that_is_sent_again_is_meant(chat_on, endpoint):
    chat, copy = chat_on(), OLD.replace("first", "front")
    endpoint.play(say(block(copy)), say(f"A copy it is.{block(copy)}"))
    chat.say("/edit Add front, a copy of `first`.", changes)
    assert OLD in texts(chat.sandbox.root)["net.py"] and copy in texts(chat.sandbox.root)["net.py"]


def test_a_name_with_two_meanings_is_not_renamed(chat_on, endpoint):
    chat = chat_on("qwen3.5:2b", FILES | {"other.py": OLD})
    run = chat.say("Rename first to front", changes)
    assert "net.py:first" in run.error and "other.py:first" in run.error
    chat.say("Rename other.py:first to front", changes)
    assert texts(chat.sandbox.root) == FILES | {"other.py": OLD.replace("first", "front")}


@pytest.mark.parametrize("stated", [{}, {"max_model_len": 4096}])
def test_a_cut_for_a_guessed_window_is_told(chat_on, endpoint, stated):
    endpoint.models = [{"id": "qwen3.5:9b"} | stated]
    endpoint.play(call("read_file", path="long.txt"))
    run = chat_on(files={"long.txt": "line\n" * 2000}).say("Look.")
    assert any("LESSONKIT_CONTEXT" in warning for warning in run.warnings) == (not stated)


def test_code_answers_what_a_guided_model_would_invent(chat_on, endpoint):
    chat = chat_on("qwen3.5:2b")
    assert chat.command("What have we changed?") == "This chat has changed no file."
    assert chat.command("Undo that.") == "There is nothing to undo." and endpoint.requests == []
