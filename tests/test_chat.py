"""Model.chat against servers that misbehave."""

import json
import socket

import pytest
from scripted import DONE, HANG_UP, call, chunks, fail, piece, say

from lessonkit import LessonkitError, Model, settings, tool
from lessonkit.model import faults
from lessonkit.model.connection import tidy_address
from lessonkit.model.faults import ContextFull
from lessonkit.model.reply import Learned

HELLO = [{"role": "user", "content": "Hello"}]
A, B = '{"path": "a"}', '{"path": "b"}'


@tool
def peek(path: str) -> str:
    """Look at a file."""
    return path


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(faults, "WAITS", (0, 0, 0))


@pytest.mark.parametrize(
    "deltas",
    [
        [piece("peek", A), piece("peek", B, 1, "b")],
        [piece("peek", A), piece("peek", B)],
        [piece("peek", A, None, ""), piece("peek", B, None, "")],
        [piece("peek", A + B)],
        [piece("peek", json.loads(A)), piece("peek", json.dumps(B), 1)],
        [
            piece("peek", ""),
            piece("peek", "", 1, "b"),
            piece(None, A, 0, None),
            piece(None, B, 1, None),
        ],
        [piece("peek", A[:4]), piece("peek", A[4:]), piece("peek", B, 1)],
        [piece("peek", A[:4]), piece(None, A[4:], 7, "new"), piece("peek", B, 8)],
        [piece("peek", A[:4]), piece("peek", A[4:], 0, "new"), piece("peek", B, 0, "newer")],
        [piece("pe", ""), piece("ek", A, 0, None), piece("peek", B, 1)],
        [piece("peek", A[:4]), piece(None, A[4:]), piece("peek", A), piece("peek", B, 1)],
        [piece("peek", A), {"content": '[peek(path="a"), peek(path="b")]'}],
    ],
)
def test_streamed_calls_are_put_together(endpoint, deltas):
    endpoint.play(chunks(*deltas))
    calls = endpoint.model().chat(HELLO, [peek]).calls
    assert [(c.name, c.arguments) for c in calls] == [
        ("peek", {"path": "a"}),
        ("peek", {"path": "b"}),
    ]
    assert calls[0].id != calls[1].id


def test_reasoning_stays_out_of_the_text(endpoint):
    endpoint.play(chunks({"reasoning_content": "Hmm."}, {"reasoning": "So."}, {"content": "Yes."}))
    assert endpoint.model().chat(HELLO).text == "Yes."


def test_a_server_that_will_not_stream(endpoint):
    endpoint.play({"status": 200, "json": {"choices": [{"message": {"content": "Whole."}}]}})
    assert endpoint.model().chat(HELLO).text == "Whole."


def test_a_reply_past_the_limit_is_dropped(endpoint):
    endpoint.play(chunks(*[{"content": "a" * 600_000}] * 2))
    reply = endpoint.model().chat(HELLO)
    assert reply.text == "" and "1 MB" in reply.problem


@pytest.mark.parametrize(
    "fault", [fail(429, "slow down"), fail(503, "loading"), HANG_UP, say("Half", finish=None)]
)
def test_passing_faults_are_retried(endpoint, fault):
    endpoint.play(fault, fault)
    assert endpoint.model().chat(HELLO).text == DONE
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize(
    ("fault", "cure", "tries"),
    [
        (fail(401, "no"), "LESSONKIT_API_KEY", 1),
        (fail(404, "no"), "--model", 1),
        (fail(503, "no"), "log", 4),
    ],
)
def test_lasting_faults_come_with_a_cure(endpoint, fault, cure, tries):
    endpoint.play(lambda request: fault)
    with pytest.raises(LessonkitError, match=cure):
        endpoint.model().chat(HELLO)
    assert len(endpoint.requests) == tries


@pytest.mark.parametrize(
    "fault",
    [
        fail(400, "This model's maximum context length is 4096 tokens."),
        fail(500, "request requires 9000 total tokens, which exceeds the model's maximum"),
        {
            "status": 400,
            "json": {"error": "Trying to keep the first 5000 tokens when context overflows"},
        },
        {"status": 400, "json": {"message": "The prompt is longer than the maximum model length"}},
        fail(413, "Payload Too Large"),
    ],
)
def test_overflow_in_any_wording(endpoint, fault):
    endpoint.play(fault)
    with pytest.raises(ContextFull):
        endpoint.model().chat(HELLO)


def test_a_silent_cut_is_noticed(endpoint):
    endpoint.play(say("What was the question?", prompt_tokens=500))
    with pytest.raises(ContextFull, match="read only 500"):
        endpoint.model().chat([{"role": "user", "content": "some words " * 900}])


def test_auto_falls_back_when_tools_are_refused_and_native_does_not(endpoint):
    refusal = fail(400, "tiny does not support tools")
    endpoint.play(lambda request: refusal if "tools" in request else say('peek("a")'))
    model = endpoint.model("auto")
    learned = Learned()
    first = model.chat(HELLO, [peek], learned=learned)
    assert first.calls[0].arguments == {"path": "a"}
    assert (model.tool_mode, learned.tool_mode) == ("auto", "prompt")
    model.chat([*HELLO, first.message, first.calls[0].answer("text")], [peek], learned=learned)
    assert ["tools" in request for request in endpoint.requests] == [True, False, False]
    with pytest.raises(LessonkitError, match="--tool-mode prompt"):
        endpoint.model("native").chat(HELLO, [peek])


@pytest.mark.parametrize("takes_calls", [True, False])
def test_auto_knows_its_mode_before_the_first_request_and_keeps_it(endpoint, takes_calls):
    endpoint.models = [{"id": "stand-in", "owned_by": "llamacpp"}]
    endpoint.props = {"chat_template_caps": {"supports_tool_calls": takes_calls}}
    endpoint.play(say('peek("a")'))
    model, learned = endpoint.model("auto"), Learned()
    first = model.chat(HELLO, [peek], learned=learned)
    model.chat([*HELLO, first.message, first.calls[0].answer("text")], [peek], learned=learned)
    assert ["tools" in request for request in endpoint.requests] == [takes_calls] * 2
    assert ("peek" in json.dumps(first.sent)) is not takes_calls


def test_auto_uses_the_saved_mode(endpoint, home):
    settings.save(settings.Settings(tool_modes={endpoint.model().key: "schema"}))
    assert endpoint.model("auto").tool_mode == "schema"
    assert endpoint.model("native").tool_mode == "native"


@pytest.mark.parametrize("mode", ["prompt", "schema"])
def test_each_request_starts_like_the_last(endpoint, mode):
    written = ' {"name":"peek",  "arguments":{"path":"a"}}\n'
    endpoint.play(say(written))
    model = endpoint.model(mode)
    first = model.chat(HELLO, [peek])
    second = model.chat([*HELLO, first.message, first.calls[0].answer("text of a")], [peek])
    assert second.sent[:-1] == [*first.sent, {"role": "assistant", "content": written}]
    assert second.sent[-1]["role"] == "user" and "text of a" in second.sent[-1]["content"]
    assert "tools" not in endpoint.requests[1]


def test_schema_mode_sends_both_forms_and_unwraps_the_answer(endpoint):
    endpoint.play(say('{"answer": "Forty-two."}'))
    assert endpoint.model("schema").chat(HELLO, [peek]).text == "Forty-two."
    sent = endpoint.requests[0]["response_format"]["json_schema"]
    assert sent["anyOf"] == sent["schema"]["anyOf"]
    assert sent["anyOf"][0]["properties"]["arguments"]["required"] == ["path"]


@pytest.mark.parametrize(
    "typed",
    ["11434", ":11434", " localhost:11434/ ", '"http://localhost:11434/v1/"']
    + ["localhost:11434/api/chat", "HTTP://localhost:11434/v1/chat/completions"],
)
def test_addresses_as_people_type_them(typed):
    assert tidy_address(typed) == "http://localhost:11434/v1"


@pytest.mark.parametrize("typed", ["ftp://localhost", "localhost:port", "http://", "my server"])
def test_what_is_no_address(typed):
    with pytest.raises(LessonkitError, match="Write it like"):
        tidy_address(typed)


def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]


def test_no_server():
    port = closed_port()
    with pytest.raises(LessonkitError, match=str(port)):
        Model("any", base_url=f"127.0.0.1:{port}")


def test_loopback_skips_the_proxy_and_gets_no_openai_key(endpoint, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{closed_port()}")
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    endpoint.play(call("peek", path="a"))
    assert endpoint.model().chat(HELLO, [peek]).calls
    assert endpoint.keys == ["Bearer none"]


def test_the_only_chat_model_needs_no_name(endpoint, home):
    endpoint.models = [{"id": "nomic-embed"}, {"id": "big", "max_model_len": 32000}]
    model = Model(base_url=endpoint.url)
    assert (model.name, model.context_tokens) == ("big", 32000)
    endpoint.models.append({"id": "small"})
    with pytest.raises(LessonkitError, match="big, small"):
        Model(base_url=endpoint.url)


def test_prompt_mode_shows_examples_and_asks_the_question_again(endpoint):
    endpoint.play(say('[peek("a"), peek("b")]'))
    model, tools = endpoint.model("prompt"), [peek.with_example("What is in c?", path="c")]
    first = model.chat(HELLO, tools)
    sent = model.chat([*HELLO, first.message, *(c.answer("text") for c in first.calls)], tools).sent
    assert 'What is in c?\n<tool_call>[{"name": "peek"' in sent[0]["content"]
    assert sent[-1]["content"].count("Result of peek:\ntext") == 2
    assert sent[-1]["content"].count("Hello") == 1 and sent[-1]["content"].endswith("Hello")
