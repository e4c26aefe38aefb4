"""The llama.cpp engine, for real, on a model with random weights."""

import json
import os
import shutil
import zipfile
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import httpx2
import nbformat
import openai
import psutil
import pytest

from lessonkit import LessonkitError, Model, settings
from lessonkit.course import offline, probe
from lessonkit.gguf import files, wheel
from lessonkit.jobs.evaluation.relay import Relay
from lessonkit.kind import Kind
from lessonkit.model import launch
from lessonkit.model.faults import ContextFull
from lessonkit.server import llamacpp
from lessonkit.server.engine import Finish, Refusal, Thought, ToolCall

HELLO = [{"role": "user", "content": "Say hello, in a few words."}]


@pytest.fixture(scope="module")
def tiny(needs):
    needs(find_spec("gguf") and find_spec("xllamacpp"), "pip install -r requirements-dev.txt")
    import tiny_gguf

    return tiny_gguf


@pytest.fixture(scope="module")
def file(tiny, tmp_path_factory):
    yield str(tiny.write(tmp_path_factory.mktemp("my modèls") / "tiny.gguf", context=32_768))
    launch.free_memory()


@pytest.fixture
def own_home(home):
    yield home
    launch.free_memory()


def test_the_client_knows_the_model_before_its_first_request(file):
    model = Model(file)
    assert (model.name, model.size, model.kind.real) == ("tiny", 30_048, True)
    assert (model.context_tokens, model.tool_mode) == (32_768, "auto")
    without, offered = (model.chat(HELLO, tools, max_tokens=1) for tools in ([], [probe.read_file]))
    assert offered.prompt_tokens > without.prompt_tokens


def test_a_follow_up_reads_only_what_is_new(file):
    create = Model(file).client.chat.completions.create
    messages = [{"role": "user", "content": "Something else. " * 20}]
    first = create(model="tiny", messages=messages, max_tokens=5)
    assert first.usage.prompt_tokens_details.cached_tokens < 20
    assert (len(first.choices[0].message.content), first.choices[0].finish_reason) == (5, "length")
    second = create(
        model="tiny", messages=[*messages, first.choices[0].message, *HELLO], max_tokens=1
    )
    assert second.usage.prompt_tokens_details.cached_tokens >= first.usage.prompt_tokens


def test_a_schema_binds_the_reply_and_an_overflow_is_named(file):
    schema = {"type": "object", "properties": {"a": {"const": "b"}}, "required": ["a"]}
    reply = Model(file).chat(HELLO, schema=schema | {"additionalProperties": False}, max_tokens=200)
    assert json.loads(reply.text) == {"a": "b"}
    with pytest.raises(ContextFull):
        Model(file).chat([{"role": "user", "content": "ab" * 20_000}])


def test_a_native_call_arrives_whole(tiny, file):
    parameters = {"type": "object", "properties": {"a": {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": "look", "parameters": parameters}}]
    reply = Model(file).client.chat.completions.create(
        model="tiny", messages=HELLO, tools=tools, max_tokens=1, logit_bias=[[tiny.CALL, 100]]
    )
    [call] = reply.choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("look", {"a": "b"})


def test_a_reply_that_nobody_waits_for_is_dropped(file):
    create, log = (
        Model(file).client.chat.completions.create,
        launch.server_folder(file) / "server.log",
    )
    before = log.read_bytes().count(b"cancel task")
    create(model="tiny", messages=HELLO, stream=True).close()
    assert create(model="tiny", messages=HELLO, max_tokens=1).usage.completion_tokens == 1
    assert log.read_bytes().count(b"cancel task") == before + 1


def test_both_ports_are_private_and_the_server_stops(file):
    server = psutil.Process(launch.find_or_start(file)["pid"])
    ports = [each.laddr for each in server.net_connections("tcp") if each.status == "LISTEN"]
    assert [address.ip for address in ports] == ["127.0.0.1"] * 2
    for address in ports:
        with httpx2.Client(base_url=f"http://127.0.0.1:{address.port}", trust_env=False) as http:
            assert http.post("/v1/chat/completions", json={"messages": HELLO}).status_code == 401
            assert http.get("/props").status_code == 401
            assert http.get("/").status_code in (401, 404)
    launch.free_memory()
    server.wait(10)


def test_a_template_that_drops_calls_gets_prompt_mode(tiny, own_home, tmp_path):
    model = Model(str(tiny.write(tmp_path / "drops.gguf", tiny.template(calls=""))))
    assert model.tool_mode == "prompt"
    with Relay(model) as relay:  # As under `eval --agent`, where there is no /props.
        url, key = relay.variables["LESSONKIT_BASE_URL"], relay.key
        tools = [{"type": "function", "function": {"name": "look", "parameters": {}}}]
        create = openai.OpenAI(base_url=url, api_key=key).chat.completions.create
        with pytest.raises(openai.BadRequestError, match="does not support tools"):
            create(model="drops", messages=HELLO, tools=tools)
        assert create(model="drops", messages=HELLO, max_tokens=3).usage.completion_tokens == 3


@pytest.mark.slow
def test_a_lesson_is_recorded_and_replays(file, cli, tmp_path):
    code = f"import lessonkit; print(lessonkit.Model().chat({HELLO}, max_tokens=4).text)"
    cells = [nbformat.v4.new_code_cell(code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "mine.ipynb")
    printed = cli("record", tmp_path / "mine.ipynb", "--model", file, "--out", tmp_path / "r.json")
    assert printed.status == 0 and "they replay" in printed.out
    assert Kind.of_spec(str(tmp_path / "r.json")) is Kind.RECORDED


def test_any_part_or_link_leads_to_the_model(tiny, own_home, tmp_path):
    first = tiny.write(tmp_path / "big.gguf", tensors_per_part=5)
    last = tmp_path / "big-00003-of-00003.gguf"
    if os.name == "posix":  # As in Hugging Face's cache.
        first.symlink_to(first.rename(tmp_path / "0a1b2c"))
        assert Kind.of_spec(str(tmp_path / "0a1b2c")) is Kind.GGUF
    assert (Model(str(last)).name, Model(str(first)).size) == ("big", 30_048)
    last.unlink()
    with pytest.raises(LessonkitError, match=f"missing: {last.name}"):
        Model(str(first))


@pytest.mark.parametrize(
    ("keep", "words"), [(0, "can't be read"), (200, "can't be read"), (-9000, "could not load")]
)
def test_a_damaged_file_gets_one_message(file, own_home, cli, tmp_path, keep, words):
    (tmp_path / "cut.gguf").write_bytes(Path(file).read_bytes()[:keep])
    printed = cli("setup", "--model", tmp_path / "cut.gguf")
    assert printed.status == 2 and words in printed.err and len(printed.err.splitlines()) == 2
    assert settings.choose() == (None, None)


def test_a_file_is_no_name_on_the_saved_server(file, home, cli, monkeypatch):
    settings.save(settings.Settings(model="saved", base_url="http://127.0.0.1:9/v1"))
    monkeypatch.chdir(Path(file).parent)
    assert settings.choose("tiny.gguf") == ("tiny.gguf", None)
    assert settings.choose("other.gguf")[1] and settings.choose("someone/model:q4_0")[1]
    printed = cli("doctor", "--model", "tiny.gguf")
    assert "32,768 tokens" in printed.out and not (home / "servers").exists()


@pytest.mark.parametrize(
    ("memory", "more", "asked", "tokens"),
    [
        (8, {}, "", 8192),
        (2, {}, "", 4096),
        (64, {}, "", 32_768),
        (8, {}, "20000", 20_000),
        (8, {}, "900000", 100_000),
        (4, {"full_attention_interval": 4}, "", 16_384),
        (4, {"attention.head_count_kv": [8, 0, 0, 0] * 8}, "", 16_384),
    ],
)
def test_the_window_fits_the_memory(tiny, tmp_path, monkeypatch, memory, more, asked, tokens):
    about = {"context_length": 100_000, "block_count": 32, "embedding_length": 4096}
    about |= {"attention.head_count": 32, "attention.head_count_kv": 8} | more
    writer = tiny.gguf.GGUFWriter(tmp_path / "header.gguf", "any")
    for name, value in about.items():
        (writer.add_array if isinstance(value, list) else writer.add_uint32)(f"any.{name}", value)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=memory * 2**30))
    monkeypatch.setenv("LESSONKIT_CONTEXT", asked)
    assert files.plan(tiny.save(writer, tmp_path / "header.gguf")).tokens == tokens


def test_calls_are_put_together_and_a_broken_reply_is_refused():
    def line(**delta):
        return f"data: {json.dumps({'choices': [{'delta': delta}]})}"

    lines = [
        ":",
        line(reasoning_content="Hm."),
        line(tool_calls=[{"index": 0, "function": {"name": "read", "arguments": '{"a"'}}]),
        line(tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
        line(tool_calls=[{"index": 1, "function": {"name": "list", "arguments": "{}"}}]),
    ]
    with pytest.raises(Refusal, match="broke off"):
        list(llamacpp.pieces_of(lines))
    with pytest.raises(Refusal, match="Failed to parse"):
        list(llamacpp.pieces_of([*lines, 'data: {"error": {"message": "Failed to parse input"}}']))
    usage = {"prompt_tokens": 9, "completion_tokens": 3}
    usage["prompt_tokens_details"] = {"cached_tokens": 5}
    lines.append('data: {"choices": [{"finish_reason": "tool_calls"}]}')
    lines += [f"data: {json.dumps({'choices': [], 'usage': usage})}", "data: [DONE]"]
    assert [piece for piece in llamacpp.pieces_of(lines) if piece] == [
        Thought("Hm."),
        ToolCall("read", '{"a": 1}'),
        ToolCall("list", "{}"),
        Finish("tool_calls", 9, 3, 5),
    ]


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """pip looks only in this folder, and llama.cpp seems not to be installed."""
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setattr(wheel, "find_spec", lambda name: None)
    return tmp_path


@pytest.mark.slow
def test_the_wheel_is_installed_once_in_the_home_and_in_a_bundle(
    file, home, wheels, capsys, monkeypatch
):
    with pytest.raises(LessonkitError, match="(?s)Could not install.*uv pip install"):
        launch.fetch(file)
    assert not wheel.installed()
    name, version = wheel.REQUIREMENT.split("==")
    assert wheel.REQUIREMENT in (offline.SOURCE / "requirements-dev.txt").read_text("utf-8")
    with zipfile.ZipFile(wheels / f"{name}-{version}-py3-none-any.whl", "w") as made:
        made.writestr(f"{name}.py", "")
        about = f"{name}-{version}.dist-info"
        made.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        )
        made.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        made.writestr(f"{about}/RECORD", "")
    capsys.readouterr()
    assert launch.fetch(file) == launch.fetch(file) == file
    assert capsys.readouterr().err.count("Installing llama.cpp") == 1

    monkeypatch.setattr(offline, "gather_wheels", lambda target: None)
    offline.make_bundle(wheels / "usb", file, print)
    shutil.rmtree(home)
    offline.adopt(wheels / "usb/offline")
    assert (home / wheel.FOLDER / f"{name}.py").exists()
    assert Path(settings.load().model).read_bytes() == Path(file).read_bytes()
