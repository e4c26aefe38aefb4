"""Control tokens are never an answer, and text that only mentions them is never cut."""

import json
import random

import pytest
from scripted import chunks, piece, say

from lessonkit import Agent, tool
from lessonkit.model.recover import recover
from lessonkit.model.reply import BROKEN, NO_TOOLS, Call, Reply

TOOLS = {"peek": {"path": {"type": "string"}, "line": {"type": "integer"}}}
ARGS = '{"path": "a.py"}'
CALL = f'{{"name": "peek", "arguments": {ARGS}}}'
ANALYSIS = "<|channel|>analysis<|message|>Secret.<|end|><|start|>assistant"
DSML = "｜DSML｜"
HELLO = [{"role": "user", "content": "Hello"}]


@tool
def peek(path: str) -> str:
    """Look at a file."""
    return "the real text"


def gemma(arguments):
    return f"<|tool_call>call:peek{arguments}<tool_call|>".replace("'", '<|"|>')


def kimi(*arguments):
    calls = "".join(
        f"<|tool_call_begin|>functions.peek:{n}<|tool_call_argument_begin|>{each}<|tool_call_end|>"
        for n, each in enumerate(arguments)
    )
    return f"<|tool_calls_section_begin|>{calls}<|tool_calls_section_end|>"


def deepseek(call):
    inner = f"<｜tool▁call▁begin｜>{call}<｜tool▁call▁end｜>"
    return f"<｜tool▁calls▁begin｜>{inner}<｜tool▁calls▁end｜><｜end▁of▁sentence｜>"


CALLS = [
    f"{ANALYSIS}<|channel|>commentary to=functions.peek <|constrain|>json<|message|>{ARGS}<|call|>",
    f"{ANALYSIS} to=functions.peek<|channel|>commentary json<|message|>{ARGS}",
    f"<|channel|>analysis to=functions.peek code<|message|>{ARGS}",
    f" to=functions.peek<|channel|>commentary<|message|>{ARGS}",
    gemma("{path:'a.py'}"),
    "<|channel>thought\nSecret.<channel|>" + gemma("{path:'a.py'}") + "<|tool_response>",
    "<start_function_call>call:peek{path:<escape>a.py<escape>}<end_function_call>",
    kimi(ARGS),
    deepseek(f"peek<｜tool▁sep｜>{ARGS}"),
    deepseek(f"function<｜tool▁sep｜>peek\n```json\n{ARGS}\n```"),
    f'<{DSML}function_calls>\n<{DSML}invoke name="peek">\n<{DSML}parameter name="path" '
    f'string="true">a.py</{DSML}parameter>\n</{DSML}invoke>\n</{DSML}function_calls>',
    '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "peek", "parameters": '
    f"{ARGS}}}]<|END_ACTION|>",
]


@pytest.mark.parametrize("text", CALLS)
def test_a_call_in_control_tokens(endpoint, text):
    endpoint.play(chunks(*({"content": letter} for letter in text)))
    *deltas, reply = endpoint.model().stream(HELLO, [peek])
    assert (reply.calls, reply.text) == ([Call("peek", {"path": "a.py"})], "")
    assert not any("<" in delta.text or "Secret" in delta.text for delta in deltas)
    assert recover(text, {}).problem == NO_TOOLS


@pytest.mark.parametrize("text", CALLS)
def test_a_call_that_is_cut_off_is_no_answer(text):
    assert recover(text[: text.index("a.py") + 2], TOOLS).problem == BROKEN


def test_a_call_whose_tokens_the_server_stripped():
    text = f"analysisSecret.assistantcommentary to=functions.peek json{ARGS}"
    assert recover(text, TOOLS) == Reply("", [Call("peek", {"path": "a.py"})])


def test_calls_keep_their_order_types_and_the_words_before_them():
    reply = recover("I will look." + kimi(ARGS, '{"path": "b.py"}'), TOOLS)
    assert (reply.text, [c.arguments["path"] for c in reply.calls]) == (
        "I will look.",
        ["a.py", "b.py"],
    )
    [call] = recover(gemma("{line:3,all:true,in:['x: {',''],at:{y:-1.5}}"), TOOLS).calls
    assert call.arguments == {"line": 3, "all": True, "in": ["x: {", ""], "at": {"y": -1.5}}


@pytest.mark.parametrize(
    "text",
    [
        f"{ANALYSIS}<|channel|>final<|message|>It is fine.<|return|>",
        "<|channel|>final<|message|>It is fine.",
        "<|channel>thought\nSecret.<channel|>It is fine.<turn|>",
        "analysisSecret.assistantfinalIt is fine.",
        "◁think▷Secret.◁/think▷It is fine.",
        "<seed:think>Secret.</seed:think>It is fine.",
        "Secret.</think>It is fine.<｜end▁of▁sentence｜>",
        "<think>Say what `</think>` is. Secret.</think>\nIt is fine.",
        "It is fine.<end_of_turn>",
        "It is fine.<|im_end|>\n<|im_start|>user\nSecret?",
    ],
)
@pytest.mark.parametrize("tools", [TOOLS, {}])
def test_an_answer_in_control_tokens(text, tools):
    reply = recover(text, tools)
    assert (reply.text, reply.calls, reply.problem) == ("It is fine.", [], None)


TAGS = ["<think>", "</think>", "[/THINK]", "<tool_call>", "<|im_end|>", "<|tool_call>"]
TAGS += ["<|channel|>analysis<|message|>", "<tool_response>", "<|im_start|>user"]
PLACES = [
    'It cuts here:\n```python\nreply.split("TAG")[-1]\n```\nIn chat.py.',
    "A reply has:\n```\nTAG\nmore\n```\nThat is all.",
    "A reply has:\n~~~\nTAG\n~~~\nThat is all.",
    'It looks for "TAG" in the reply.',
    "It's split at 'TAG', and that's all.",
    "It looks for “TAG” first.",
    "It looks for ``TAG`` first.",
    "The TAG token does that.",
    '{"finding": "It splits at TAG"}',
]


@pytest.mark.parametrize("place", PLACES)
def test_a_tag_that_is_only_mentioned_cuts_nothing(place):
    for tag in TAGS:
        text = place.replace("TAG", tag)
        for written in (text, f"<think>Secret.</think>{text}"):
            for tools in (TOOLS, {}):
                reply = recover(written, tools)
                assert (reply.text, reply.calls, reply.problem) == (text, [], None)


@pytest.mark.parametrize(
    "text",
    [
        "1. <think> opens\n2. </think> closes",
        "Done. <think> opens a thought.",
        f"Gemma writes:\n```\n{CALLS[4]}\n```\nThat is all.",
        "Wrap it in <think>and</think> tags.",
        "Observation: the cache is cold.\nFinal Answer: wait.",
    ],
)
def test_other_answers_stay_whole(text):
    assert recover(text, TOOLS).text == text


def test_any_string_survives_calls_that_a_server_ran_together(endpoint):
    rng = random.Random(3)
    paths = ["".join(rng.choices(["}{", *"{}\"'\\, x"], k=6)) for _ in range(60)]
    paths = list(dict.fromkeys(paths))
    endpoint.play(chunks(piece("peek", "".join(json.dumps({"path": path}) for path in paths))))
    assert [call.arguments["path"] for call in endpoint.model().chat(HELLO, [peek]).calls] == paths


@pytest.mark.parametrize(
    "reply",
    [
        say(f"Action: peek\nAction Input: {ARGS}\nObservation: invented\nFinal Answer: invented"),
        say(f"```json\n{CALL}\n```\n**Observation:** invented"),
        say(f"<tool_call>{CALL}</tool_call>\nResult of peek:\ninvented"),
        say(f"[TOOL_CALLS][{CALL}][TOOL_RESULTS]invented[/TOOL_RESULTS]"),
        say(f"{CALLS[0]}<|start|>functions.peek to=assistant<|message|>invented<|end|>"),
        chunks(piece("peek", ARGS), {"content": "I will look.\nObservation: invented"}),
    ],
)
@pytest.mark.parametrize("mode", ["native", "prompt"])
def test_an_invented_result_never_goes_back(endpoint, reply, mode):
    endpoint.play(reply)
    Agent(endpoint.model(mode), [peek]).run("Look.")
    sent = json.dumps(endpoint.requests[1])
    assert "the real text" in sent and "invented" not in sent


OTHER = '{"path": "b.py"}'


@pytest.mark.parametrize("name", [None, ""])
@pytest.mark.parametrize("arguments", [OTHER, OTHER[:7], "{}", "", "nonsense"])
@pytest.mark.parametrize("places", [[(0, "a"), (1, "b")], [(0, "a"), (0, "b")], [(None, None)] * 2])
def test_a_native_call_with_no_name_costs_only_itself(endpoint, name, arguments, places):
    endpoint.play(chunks(piece("peek", ARGS, *places[0]), piece(name, arguments, *places[1])))
    assert endpoint.model().chat(HELLO, [peek]).calls == [Call("peek", {"path": "a.py"})]


@pytest.mark.parametrize(
    "reply",
    [
        chunks(piece(None, OTHER), piece("peek", "", 0, "b"), piece(None, ARGS, 0, None)),
        chunks(piece("peek", ARGS), piece(None, OTHER[:7])),
        chunks(piece("peek", ARGS), {"tool_calls": [None, {"index": 1}]}),
        say(f'<tool_call>[{CALL}, {{"arguments": {OTHER}}}]</tool_call>'),
        say(f'[TOOL_CALLS][{{"name": "", "parameters": {OTHER}}}, {CALL}, null]'),
        say(f'[{CALL}, {{"name": "peek", "arguments": "b.py"}}]'),
        say(f'<tool_call>{CALL}</tool_call><tool_call>{{"name": null}}</tool_call>'),
    ],
)
def test_a_good_call_survives_beside_a_broken_one(endpoint, reply):
    endpoint.play(reply)
    assert endpoint.model().chat(HELLO, [peek]).calls == [Call("peek", {"path": "a.py"})]


def test_a_list_that_only_has_a_tool_s_name_in_it_is_an_answer():
    text = '[{"name": "peek"}, {"name": "poke"}]'
    assert recover(text, TOOLS) == Reply(text)
