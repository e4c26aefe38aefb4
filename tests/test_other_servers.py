"""Ollama, LM Studio and llama.cpp's router: what they say of a model, and how they fail."""

import json

import pytest
import scripted
from scripted import DONE, call, chunks, fail, piece, say

from lessonkit import Agent, LessonkitError, Model, connect, settings, tool
from lessonkit.actions.project_agent import strategy_for
from lessonkit.course import probe
from lessonkit.model.reply import BROKEN, Call

HELLO = [{"role": "user", "content": "Hello"}]
IN_WORDS = '<tool_call>{"name": "peek", "arguments": {"path": "a.py"}}</tool_call>'


@tool
def peek(path: str, line: int = 1) -> str:
    """Look at a file."""
    return "the real text"


class Handler(scripted.Handler):
    """It also has the `pages` of one kind of server. Each is a function of no arguments."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.asked.append(self.path)
        if path == "/v1/models":
            super().do_GET()
        elif path in self.server.pages:
            self.respond(200, "application/json", json.dumps(self.server.pages[path]()))
        else:
            self.respond(404, "text/plain", "404 page not found")

    def do_POST(self):
        if self.path.startswith("/v1/"):
            return super().do_POST()
        self.rfile.read(int(self.headers["Content-Length"]))
        return self.do_GET()

    def respond(self, status, kind, text):
        marked = json.dumps({"system_fingerprint": self.server.fingerprint})[:-1]
        super().respond(status, kind, text.replace("data: {", f"data: {marked}, "))


@pytest.fixture
def server(endpoint, home):
    endpoint.RequestHandlerClass = Handler
    endpoint.pages, endpoint.asked, endpoint.fingerprint = {}, [], None
    return endpoint


def ollama(server, name="gpt-oss:latest", size="20.9B", window=32_768, loaded=False, shown=None):
    """It loads the model at the first chat request, unless it is `loaded`."""
    server.models, server.fingerprint = [{"id": name, "owned_by": "library"}], "fp_ollama"
    other = {"name": "other:1b", "details": {"parameter_size": "1B"}, "context_length": 999}
    running = [other, {"name": name, "context_length": window}]
    server.pages = {
        "/api/tags": lambda: {
            "models": [other, {"name": name, "details": {"parameter_size": size}}]
        },
        "/api/ps": lambda: {"models": running if loaded or server.requests else [other]},
        "/api/show": lambda: shown or {},
    }


@pytest.mark.parametrize("name", ["gpt-oss", "gpt-oss:latest", "GPT-OSS", None])
@pytest.mark.parametrize(
    ("size", "small", "strategy"),
    [("20.9B", False, "loop"), ("3.2B", True, "loop"), ("494.03M", True, "guided")],
)
def test_ollama_states_size_and_window(server, name, size, small, strategy):
    ollama(server, size=size, loaded=True)
    model = Model(name, base_url=server.url)
    assert (model.small, strategy_for(model, None)) == (small, strategy)
    assert (model.context_tokens, model.window_is_guessed, server.requests) == (32_768, False, [])


def test_the_window_is_asked_for_again_once_the_model_is_loaded(server):
    ollama(server)
    model = Model(base_url=server.url)
    assert (model.size, model.context_tokens, model.window_is_guessed) == (20.9e9, 4096, True)
    model.in_mode("prompt").chat(HELLO)
    assert (model.context_tokens, model.window_is_guessed) == (32_768, False)
    server.asked.clear()
    model.chat(HELLO)
    assert not server.asked and len(server.requests) == 2


@pytest.mark.parametrize(("chosen", "window"), [(16_384, 16_384), (999_999, 131_072)])
def test_a_modelfile_gives_the_window_before_the_load(server, chosen, window):
    facts = {"general.architecture": "gptoss", "gptoss.context_length": 131_072}
    ollama(server, shown={"parameters": f"top_k   20\nnum_ctx   {chosen}", "model_info": facts})
    assert Model(base_url=server.url).context_tokens == window


def test_the_users_window_stands(server, monkeypatch):
    ollama(server, loaded=True)
    assigned = Model(base_url=server.url)
    assigned.context_tokens = 2000
    monkeypatch.setenv("LESSONKIT_CONTEXT", "2000")
    for model in (assigned, Model(base_url=server.url)):
        model.chat(HELLO)
        assert model.context_tokens == 2000


def test_a_request_that_was_made_for_a_saved_window_is_made_again_for_the_real_one(server):
    ollama(server, window=4096)
    settings.save(settings.Settings(contexts={Model(base_url=server.url).key: 32_768}))
    history = [*HELLO, {"role": "assistant", "content": "some words " * 2000}]
    server.play(say("What was the question?"))
    run = Agent(Model(base_url=server.url)).run("The task.", history)
    assert (run.answer, run.steps[0].context_tokens) == (DONE, 4096)
    assert ["some words" in json.dumps(request) for request in server.requests] == [True, False]


def test_setup_saves_the_window_for_when_the_model_is_not_loaded(server, cli):
    ollama(server)
    assert cli("setup", "--base-url", server.url).status == 0
    server.requests.clear()
    assert Model().context_tokens == 32_768


@pytest.mark.parametrize(
    ("name", "size", "window"),
    [("a/coder", 30e9, 8192), ("mine", 30e9, 16_384), ("idle", 270e6, 4096), ("new", None, 4096)],
)
def test_lm_studio_states_size_and_window(server, name, size, window):
    loaded = [
        {"id": "mine", "config": {"context_length": 16_384}},
        {"id": "a/coder", "config": {"context_length": 8192}},
    ]
    models = [
        {"key": "idle", "params_string": "270M", "max_context_length": 32_768},
        {"key": "new", "params_string": None, "loaded_instances": []},
        {"key": "a/coder", "params_string": "30B-A3B", "loaded_instances": loaded},
    ]
    server.models = [{"id": name, "owned_by": "organization_owner"}]
    server.pages = {
        "/api/tags": lambda: {"error": "Unexpected endpoint or method."},
        "/api/v1/models": lambda: {"models": models},
    }
    model = Model(base_url=server.url)
    assert (model.size, model.context_tokens) == (size, window)


@pytest.mark.parametrize("trained", [{"context_length": 262_144}, {"meta": {"n_ctx": 262_144}}])
def test_the_routers_window_counts_only_for_a_loaded_model(server, trained):
    server.models = [{"id": "m", "owned_by": "llamacpp", "status": {"value": "unloaded"}} | trained]
    loaded = {"default_generation_settings": {"n_ctx": 8192}}
    server.pages = {"/props": lambda: loaded if server.requests else {}}
    model = Model(base_url=server.url)
    assert model.window_is_guessed
    model.chat(HELLO)
    assert model.context_tokens == 8192


@pytest.mark.parametrize("page", [None, "text", {"models": 3}, {"models": [None, "stand-in", {}]}])
def test_another_servers_page_at_those_routes_is_ignored(server, page):
    server.pages = dict.fromkeys(["/api/tags", "/api/v1/models"], lambda: page)
    model = server.model()
    assert (model.chat(HELLO).text, model.size, model.window_is_guessed) == (DONE, None, True)


def test_a_server_that_lists_the_window_is_asked_nothing_more(server):
    server.models = [{"id": "stand-in", "max_model_len": 9000}]
    server.model().chat(HELLO)
    assert server.asked == ["/v1/models"]


# Calls that the server can't parse

PARSE_FAULTS = [
    fail(500, "XML syntax error on line 5: element <parameter> closed by </function>"),
    fail(500, "expected element type <function> but have <parameter>"),
    fail(500, "invalid character '}' looking for beginning of value"),
    fail(500, "unexpected end of JSON input"),
    fail(500, "EOF"),
    fail(500, "error parsing tool call: raw='think of the context_length', err=invalid"),
    say("Let me look.", finish=None),  # Once Ollama streams, it drops the error.
]


def looks_once(request):
    if "the real text" in json.dumps(request["messages"]):
        return say(DONE)
    return call("peek", path="a.py") if "tools" in request else say(IN_WORDS)


@pytest.mark.parametrize("fault", PARSE_FAULTS)
@pytest.mark.parametrize(
    ("mode", "faults", "with_tools"),
    [
        ("auto", 1, [True, False, False]),
        ("auto", 2, [True, False, True, True]),
        ("native", 1, [True] * 3),
        ("prompt", 1, [False] * 3),
    ],
)
def test_a_call_that_ollama_cannot_parse(server, fault, mode, faults, with_tools):
    ollama(server)
    server.play(lambda request: fault if len(server.requests) <= faults else looks_once(request))
    run = Agent(Model(base_url=server.url, tool_mode=mode), [peek]).run("Look.")
    assert (run.answer, run.calls[0].result) == (DONE, "the real text")
    assert ["tools" in request for request in server.requests] == with_tools
    assert server.requests[-1]["reasoning_effort"] == "none"


def test_auto_goes_back_if_the_server_cannot_parse_the_calls_of_prompt_mode(endpoint):
    endpoint.play(
        fail(500, "EOF"), say("<tool_call>peek("), fail(500, "EOF"), call("peek", path="")
    )
    assert Agent(endpoint.model("auto"), [peek]).run("Look.").answer == DONE
    assert ["tools" in each for each in endpoint.requests] == [True, False, False, True, True]


@pytest.mark.parametrize(
    "fault",
    [fail(400, "invalid character 'x' in the request"), fail(500, "runner crashed: read: EOF")],
)
def test_other_faults_are_not_taken_for_a_bad_call(endpoint, fault):
    endpoint.play(fault)
    with pytest.raises(LessonkitError, match="server's log"):
        endpoint.model("auto").chat(HELLO, [peek])


def test_an_overflow_that_loses_the_question(endpoint):
    lost = fail(500, "chat prompt error: no user query found in messages")
    endpoint.play(lambda request: lost if len(json.dumps(request)) > 3000 else say(DONE))
    history = [*HELLO, {"role": "assistant", "content": "some words " * 400}]
    assert Agent(endpoint.model()).run("The task.", history).answer == DONE


XML = "<parameter=path>\na.py\n</parameter>\n<parameter=line>3</parameter>"


@pytest.mark.parametrize(
    "arguments",
    [
        XML,
        f"\n{XML}\n</function>\n</tool_call>",
        f"<function=peek>\n{XML}\n</function>",
        f"<tool_call>\n<function=peek>\n{XML}\n</function>\n</tool_call>",
        '<invoke name="peek">' + XML.replace("=path", ' name="path"') + "</invoke>",
        "<tool_call>peek\n<arg_key>path</arg_key><arg_value>a.py</arg_value><line>3</line>",
        "<path>a.py</path><line>3</line>",
    ],
)
def test_xml_in_place_of_arguments(endpoint, arguments):
    endpoint.play(chunks(piece("peek", arguments[:9]), piece("", arguments[9:])))
    assert endpoint.model().chat(HELLO, [peek]).calls == [Call("peek", {"path": "a.py", "line": 3})]


@pytest.mark.parametrize(
    "arguments",
    [f"{XML}<parameter=text>half", f"{XML}</function><function=erase></function>", "<>", "path a"],
)
def test_arguments_that_cannot_be_read_never_run_and_auto_does_without_tools(endpoint, arguments):
    broken = chunks(piece("peek", arguments))
    endpoint.play(lambda request: broken if "tools" in request else looks_once(request))
    run = Agent(endpoint.model("auto"), [peek]).run("Look.")
    assert [step.feedback for step in run.steps] == [BROKEN, BROKEN, None, None]
    assert (run.answer, len(run.calls)) == (DONE, 1)


# Sampling


@pytest.mark.parametrize(
    ("name", "given", "sent"),
    [
        ("qwen3.5:4b", {"temperature": 0.9}, [0.9, 0.8, 20]),
        ("Qwen/Qwen3-8B", {}, [0.7, 0.8, 20]),
        ("qwen3:8b", {"reasoning_effort": "high"}, [0.6, 0.95, 20]),
        ("qwen3:8b", {"top_p": 0.5, "extra_body": {"top_k": 5}}, [0.7, 0.5, 5]),
        ("qwen3:8b", {"temperature": 0}, [0, None, None]),
        ("qwen2.5:3b", {"temperature": 0.9}, [0.9, None, None]),
    ],
)
def test_the_makers_sampling_fills_the_gaps(endpoint, name, given, sent):
    connect(name, endpoint.url).chat.completions.create(model=name, messages=HELLO, **given)
    assert [endpoint.requests[0].get(key) for key in ("temperature", "top_p", "top_k")] == sent


@pytest.mark.parametrize(
    ("key", "words"),
    [("top_k", "'top_k' is unsupported"), ("top_k", "Unknown field"), ("top_p", "No top_p here")],
)
def test_a_server_may_refuse_the_makers_sampling(endpoint, key, words):
    endpoint.play(lambda request: fail(400, words) if key in request else say(DONE))
    assert Model("qwen3", base_url=endpoint.url).chat(HELLO, temperature=0.7).text == DONE


# The trial's follow-up


@pytest.mark.parametrize(
    ("waits", "finish", "ok", "words"),
    [
        (
            [8, 0.5],
            "stop",
            True,
            "0.5 seconds, against 8.0 for the first message: the server reads",
        ),
        ([8, 8.4], "stop", None, "read it all again"),
        ([0.2, 0.3], "stop", True, "both are quick"),
        ([8], "length", None, "not timed"),
    ],
)
def test_the_trial_times_a_follow_up(endpoint, monkeypatch, waits, finish, ok, words):
    """The clock is the test's own: each request moves it on."""
    clock = type("Clock", (), {"perf_counter": lambda: sum(waits[: len(endpoint.requests)])})
    monkeypatch.setattr(probe, "time", clock)
    endpoint.play(lambda request: say("OK", finish=finish))
    check = probe._follow_up(endpoint.model("prompt"))
    assert check.ok is ok and words in check.detail
    first, last = (endpoint.requests[n]["messages"] for n in (0, -1))
    assert last[: len(first)] == first
