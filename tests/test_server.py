"""The web app, over real HTTP, in front of an engine that the test writes."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import openai
import pytest
import uvicorn

from lessonkit.server.app import make_app
from lessonkit.server.engine import Finish, Refusal, ToolCall
from lessonkit.server.worker import Worker

ASK = {"model": "any", "messages": [{"role": "user", "content": "hi"}]}


@pytest.fixture(scope="module")
def served():
    engine = SimpleNamespace(name="toy", kind="practice", context_tokens=99, reply=None)
    worker = Worker(engine)
    server = uvicorn.Server(uvicorn.Config(make_app(worker, "secret"), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        with httpx2.Client(base_url=url, trust_env=False) as http:
            client = openai.OpenAI(base_url=url, api_key="secret", http_client=http, max_retries=0)
            chat = client.chat.completions.create
            yield SimpleNamespace(engine=engine, worker=worker, http=http, client=client, chat=chat)
        server.should_exit = True
        thread.join()


def test_a_reply_is_the_same_streamed_or_whole(served):
    pieces = ["", "hé", "llo", ToolCall("f", "{}"), ToolCall("g", '{"a": 1}')]
    served.engine.reply = lambda request: iter([*pieces, Finish("tool_calls", 7, 3)])
    with served.client.chat.completions.stream(**ASK) as stream:
        streamed = stream.get_final_completion()
    for reply in (served.chat(**ASK), streamed):
        message = reply.choices[0].message
        assert (message.role, message.content) == ("assistant", "héllo")
        calls = [(call.function.name, call.function.arguments) for call in message.tool_calls]
        assert calls == [("f", "{}"), ("g", '{"a": 1}')]
        assert len({call.id for call in message.tool_calls}) == 2
        assert (reply.choices[0].finish_reason, reply.usage.total_tokens) == ("tool_calls", 10)


def test_the_model_is_listed(served):
    [model] = served.client.models.list()
    assert (model.id, model.owned_by, model.max_model_len) == ("toy", "practice", 99)


@pytest.mark.parametrize("route", ["GET /models", "POST /chat/completions", "POST /stop"])
@pytest.mark.parametrize("key", [None, b"Bearer wrong", b"Bearer s\xe9cret", b"secret"])
def test_every_route_needs_the_key(served, route, key):
    headers = {b"Authorization": key} if key else {}
    answer = served.http.request(*route.split(), headers=headers, json=ASK)
    assert (answer.status_code, answer.json()["error"]["code"]) == (401, "invalid_api_key")


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"{", 400, "Invalid JSON"),
        (b"[]", 400, "Invalid request"),
        (b'{"messages": []}', 400, "messages"),
        (b'{"messages": [{"role": "cat"}]}', 400, "messages.0.role"),
        (b'{"messages": [{"role": "user", "content": [{"image_url": 1}]}]}', 400, "text only"),
        (b'{"messages": [{"role": "user"}], "max_tokens": 0}', 400, "max_tokens"),
        pytest.param(b" " * 10_000_001, 413, "10 MB", id="huge"),
    ],
)
def test_a_bad_request_is_named(served, body, status, words):
    headers = {"Authorization": "Bearer secret"}
    answer = served.http.post("/chat/completions", content=body, headers=headers)
    assert answer.status_code == status
    assert words in answer.json()["error"]["message"]


def test_an_engine_gets_one_form_of_request(served):
    seen = []
    served.engine.reply = lambda request: seen.append(request) or iter([Finish()])
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    messages = [{"role": "user", "content": parts}, {"role": "assistant", "content": None}]
    served.chat(model="any", messages=messages, max_completion_tokens=5, seed=None)
    tidy = [{"role": "user", "content": "ab"}, {"role": "assistant", "content": ""}]
    assert seen == [{"model": "any", "messages": tidy, "max_tokens": 5}]


@pytest.mark.parametrize(("error", "status"), [(Refusal("no way"), 400), (OSError("no way"), 500)])
def test_a_failure_is_a_status_before_the_stream_and_an_event_within_it(served, error, status):
    def reply(request):
        yield from request["before"]
        raise error

    served.engine.reply = reply
    with pytest.raises(openai.APIStatusError, match="no way") as raised:
        served.chat(**ASK, stream=True, extra_body={"before": []})
    assert raised.value.status_code == status
    stream = served.chat(**ASK, stream=True, extra_body={"before": ["half"]})
    assert next(stream).choices[0].delta.content == "half"
    with pytest.raises(openai.APIError, match="no way"):
        next(stream)


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_leaves_cancels_its_reply(served, stream):
    cancelled = threading.Event()

    def reply(request):
        try:
            for _ in range(3000):
                yield "more"
                time.sleep(0.01)
        except GeneratorExit:
            cancelled.set()

    served.engine.reply = reply
    if stream:
        with served.chat(**ASK, stream=True):
            assert served.worker.idle_seconds() == 0
    else:
        with pytest.raises(openai.APITimeoutError):
            served.chat(**ASK, timeout=0.5)
    assert cancelled.wait(10)


def test_requests_take_turns(served):
    order = []

    def reply(request):
        order.append("in")
        time.sleep(0.02)
        yield request["user"]
        order.append("out")
        yield Finish()

    served.engine.reply = reply
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda name: served.chat(**ASK, user=name), "abcd"))
    assert [reply.choices[0].message.content for reply in replies] == list("abcd")
    assert order == ["in", "out"] * 4
