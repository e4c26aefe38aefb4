import json

import pytest

from lessonkit.server.engine import Finish, Refusal, ToolCall
from lessonkit.server.practice import Practice
from lessonkit.server.scripts import playing

SCRIPTS = r"""
[[script]]
when = "where is the fine"
[[script.step]]
call = { name = "search_code", arguments = { pattern = "fine" } }
[[script.step]]
call = { name = "read_file", arguments = { path = '<<result: ^(\S+?):>>', start_line = '<<result: :(\d+):>>' } }
[[script.step]]
say = '<<result count: def >> functions: <<result all: def (\w+)>>.'

[[script]]
when = "my name"
step = [{ say = "I don't know." }]

[[script]]
when = "my name"
context = "call me"
step = [{ json = { name = '<<messages: Call me (\w+)>>' } }]

[[script]]
when = "In $path, what is $name?"
otherwise = ['It has only <<result: (\w+) =>>.', "I found no $name."]
step = [
  { call = { name = "read_file", arguments = { path = "$path" } } },
  { say = '$name is <<result: $name = (.+)>>.' },
]

[[script]]
when = "look for ever"
repeat = true
step = [{ call = { name = "search_code" } }]

[[script]]
when = "guess first"
step = [{ say = "A guess." }, { call = { name = "search_code" } }, { say = "A fact." }]

[[script]]
when = ["go", "round"]
repeat = true
step = [{ say = '<tool_call>{"name": "list_fi', finish = "length" }]
"""  # noqa: E501
TOOLS = [{"type": "function", "function": {"name": "search_code"}}]


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "01.toml").write_text(SCRIPTS, encoding="utf-8")

    def ask(*turns, **request):
        messages = [{"role": role, "content": content} for role, content in turns]
        return list(Practice(tmp_path).reply({"messages": messages, **request}))

    return ask


def text(pieces):
    return "".join(piece for piece in pieces if isinstance(piece, str))


QUESTION = ("user", "Where  is\nthe FINE?")
CALLED = ("assistant", "")


def test_a_call_is_native_only_when_tools_are_offered(ask):
    call, finish = ask(QUESTION, tools=TOOLS)
    assert call == ToolCall("search_code", '{"pattern": "fine"}')
    assert finish.reason == "tool_calls"
    assert text(ask(QUESTION)) == (
        '<tool_call>{"name": "search_code", "arguments": {"pattern": "fine"}}</tool_call>'
    )


@pytest.mark.parametrize(
    "result",
    [
        lambda text: ("tool", text),
        lambda text: ("user", f"Result of search:\n{text}\n\nNow answer: Why?"),
    ],
)
def test_replies_are_built_from_tool_results(ask, result):
    found = [QUESTION, CALLED, result("fees.py:12: # my name is fine")]
    call, _ = ask(*found, tools=TOOLS)
    assert json.loads(call.arguments) == {"path": "fees.py", "start_line": 12}
    assert text(ask(*found, CALLED, result("def a(): ...\ndef b(): ..."))) == "2 functions: a, b."


def test_a_broken_tool_changes_the_reply(ask):
    reply = text(ask(QUESTION, CALLED, ("tool", "no matches"), tools=TOOLS))
    assert reply == playing.OFF_SCRIPT.format("no matches")


def test_a_name_in_the_question_may_change(ask):
    asked = ("user", "In src/a.b.py, what is Top_1?")
    assert json.loads(ask(asked, tools=TOOLS)[0].arguments) == {"path": "src/a.b.py"}
    assert text(ask(asked, CALLED, ("tool", "Top = 1\nTop_1 = two"))) == "Top_1 is two."
    assert text(ask(asked, CALLED, ("tool", "Top = 1"))) == "It has only Top."
    assert text(ask(asked, CALLED, ("tool", "Refused."))) == "I found no Top_1."


def test_max_tokens_cuts_a_reply_off(ask):
    *written, finish = ask(("user", "my name"), max_tokens=2)
    assert (text(written), finish.reason, finish.completion_tokens) == ("I don't ", "length", 2)
    assert ask(("user", "my name"), max_tokens=4)[-1].reason == "stop"
    *written, finish = ask(QUESTION, tools=TOOLS, max_tokens=5)
    assert finish.reason == "length" and not any(isinstance(p, ToolCall) for p in written)


def test_a_blank_inside_a_result_stays_text(ask):
    call, _ = ask(QUESTION, CALLED, ("tool", "<<question>>:3: x"), tools=TOOLS)
    assert json.loads(call.arguments)["path"] == "<<question>>"


def test_the_script_that_matches_most_wins(ask):
    assert text(ask(("user", "What is my name?"))) == "I don't know."
    told = [("user", "Call me Ada"), ("assistant", "Hello"), ("user", "What is my name?")]
    assert text(ask(*told)) == '{"name": "Ada"}'


def test_raw_text_can_be_malformed_and_repeat(ask):
    pieces = ask(("user", "go round"), *[CALLED, ("user", "That was broken.")] * 5)
    assert text(pieces) == '<tool_call>{"name": "list_fi'
    assert pieces[-1].reason == "length"


def test_it_says_when_it_has_no_script(ask):
    assert text(ask(("user", "go"))) == playing.NO_SCRIPT
    assert text(ask(("user", "my name"), CALLED, ("user", "And yours?"))) == playing.NO_SCRIPT
    assert "scripted" in playing.NO_SCRIPT


@pytest.mark.parametrize("task", ["look for ever", "where is the fine"])
@pytest.mark.parametrize(
    "since",
    [
        [CALLED, ("tool", "a.py:1: fine")],
        [("assistant", "An answer, as a memory keeps it.")],
        [CALLED, ("tool", "a.py:1: fine"), ("user", "Hello?"), ("assistant", playing.NO_SCRIPT)],
    ],
)
def test_a_new_question_never_goes_on_with_an_earlier_task(ask, task, since):
    pieces = ask(("user", task), *since, ("user", "Who wrote this?"), tools=TOOLS)
    assert text(pieces) == playing.NO_SCRIPT


def test_an_answer_that_is_sent_back_goes_on_with_its_script(ask):
    turns = [("user", "guess first"), ("assistant", "A guess."), ("user", "Look it up.")]
    assert ask(*turns, tools=TOOLS)[0].name == "search_code"
    turns += [CALLED, ("tool", "found")]
    assert text(ask(*turns)) == "A fact."
    assert text(ask(*turns, ("user", "Who wrote this?"))) == playing.NO_SCRIPT


def test_a_long_request_overflows_and_max_tokens_counts(ask):
    long = ("user", "word" * 8000)
    assert isinstance(ask(long)[-1], Finish)
    with pytest.raises(Refusal, match="maximum context length of 8192 tokens") as caught:
        ask(long, max_tokens=500)
    assert caught.value.status == 400


def test_a_broken_script_is_named(ask, tmp_path):
    (tmp_path / "02.toml").write_text("[[script]]\nwen = 'typo'", encoding="utf-8")
    with pytest.raises(Refusal, match="02.toml"):
        ask(QUESTION)


def test_no_two_of_the_course_scripts_answer_the_same_request():
    keys = [
        tuple(frozenset(map(playing.plain, playing.listed(texts))) for texts in (s.when, s.context))
        for s in playing.load()
    ]
    assert keys and len(set(keys)) == len(keys)
