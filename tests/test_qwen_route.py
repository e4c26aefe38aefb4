"""What a learner with Qwen goes through, on the real runtime, with a puppet for the model."""

import json
import os
import subprocess
import sys

import nbformat
import psutil
import puppet
import pytest
from run_notebooks import execute

from lessonkit import Agent, Model, connect
from lessonkit.course.probe import read_file
from lessonkit.model import launch
from lessonkit.server import catalog

pytestmark = pytest.mark.skipif(not catalog.installed(), reason="Foundry Local is not installed.")
HELLO = [{"role": "user", "content": "Hello"}]


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def laptop(tmp_path_factory):
    """A home that has the download. Gives what `doctor`, and then `setup`, printed."""
    home = tmp_path_factory.mktemp("home")
    puppet.download(home)
    with puppet.Catalog() as listing, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LESSONKIT_HOME", str(home))
        patch.setenv("LESSONKIT_CATALOG_URL", listing.url)
        patch.delenv("LESSONKIT_MODEL")
        examined = python("-m", "lessonkit", "doctor", "--model", puppet.ALIAS)
        assert "is on disk" in examined  # Otherwise `setup` would try to download it.
        yield examined, python("-m", "lessonkit", "setup", "--model", puppet.ALIAS)
        launch.free_memory()
        listing.shutdown()


def test_setup_takes_an_alias_and_finds_native_calls(laptop):
    examined, set_up = laptop
    assert "32,768 tokens" in examined and "conversations kept: 2" in examined
    assert "works best in native mode" in set_up and "follow-up" in set_up
    model = Model()
    assert (model.label, model.tool_mode, model.small) == (puppet.ALIAS, "native", True)


def test_a_native_call_goes_round():
    run = Agent(Model(), [read_file]).run("Which port?")
    assert [(str(use), use.result) for use in run.calls] == [
        ("read_file(path='server.toml')", "port = 7391")
    ]
    assert (run.stop, run.answer) == ("answered", puppet.ANSWER)


def test_after_a_result_the_model_is_told_how_to_answer():
    reminder = "If you can answer now, write MESSAGE"
    model = Model()
    first = model.chat(HELLO, [read_file])
    history = [*HELLO, first.message, first.calls[0].answer("")]
    read = [
        model.client.chat.completions.create(
            model="any",
            messages=history,
            tools=[read_file.schema],
            tool_choice=choice,
            max_tokens=20,
        ).usage.prompt_tokens
        for choice in ("required", "auto")
    ]
    assert read[1] - read[0] >= len(reminder)  # The puppet's tokens are single bytes.


def test_thinking_is_off_and_the_conversation_is_kept():
    chat = connect().chat.completions.create
    first = chat(model="any", messages=HELLO).choices[0].message
    assert first.to_dict() == {"role": "assistant", "content": puppet.ANSWER}
    tell = {"role": "user", "content": puppet.TELL}
    first = chat(model="any", messages=[tell]).choices[0].message
    second = chat(model="any", messages=[tell, first, tell])
    assert second.choices[0].message.content == puppet.FROM_CACHE
    assert second.usage.prompt_tokens_details.cached_tokens


def test_thinking_shows_apart_from_the_answer_and_gets_room(monkeypatch):
    monkeypatch.setenv("LESSONKIT_THINKING", "on")
    *deltas, reply = Model().stream(HELLO, max_tokens=2)
    assert deltas[0].thinking and reply.text == puppet.ANSWER
    assert reply.reasoning == {"reasoning_content": puppet.THOUGHT}
    whole = connect().chat.completions.create(model="any", messages=HELLO, max_tokens=2, seed=1)
    assert whole.choices[0].message.content == puppet.ANSWER


def test_a_schema_with_keywords_that_a_grammar_lacks_is_taken():
    schema = {"properties": {"a": {"type": "string", "format": "path"}, "b": {"not": {}}}}
    bound = {"type": "json_schema", "json_schema": {"type": "object", **schema}}
    reply = connect().chat.completions.create(
        model="any", messages=HELLO, response_format=bound, max_tokens=1
    )
    assert reply.choices[0].message.content == "{"


def test_the_runtime_gets_the_capped_window_and_the_files_stay_as_they_were():
    code = f"""
from lessonkit.server import catalog, window
window.GB = 2**20
model, planned = catalog.load({puppet.ALIAS!r})
import foundry_local_sdk as sdk
request = sdk.Request().add_item(sdk.MessageItem(sdk.MessageRole.USER, "Hello"))
print(planned.tokens, sdk.ChatSession(model).preflight_request(request).context_limit_tokens)
print(catalog.config_of({puppet.ALIAS!r}).read_text())
"""
    limits, config = python("-c", code).split("\n", 1)
    assert limits == "8192 8192"
    assert json.loads(config)["model"]["context_length"] == 32_768


def test_notebooks_share_one_server_that_ends_with_the_lab(tmp_path):
    launch.free_memory()
    cell = f"""
from lessonkit import Model
from lessonkit.model import launch
print(Model().chat({HELLO}).text, launch.find_or_start({puppet.ALIAS!r})["pid"])
"""
    printed = set()
    waiting = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE) as lab:
        for _ in range(2):  # The first kernel has ended when the second starts.
            notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
            execute(
                notebook, tmp_path, 120, False, os.environ | {"LESSONKIT_OWNER_PID": str(lab.pid)}
            )
            printed.add(notebook.cells[0].outputs[0].text)
        [line] = printed
        assert line.startswith(puppet.ANSWER)
        server = psutil.Process(int(line.split()[-1]))
    psutil.wait_procs([server], 10)
    assert not launch._running(server.pid)


def test_a_model_that_cannot_undo_a_turn_reads_the_conversation_again():
    code = f"""
from lessonkit.server import catalog, kept
model, _ = catalog.load({puppet.ALIAS!r})
def refuse(session, count):
    raise kept.FoundryLocalException("cannot rewind")
kept.sdk.ChatSession.undo_turns = refuse
conversations = kept.Kept(model, 1)
def ask(*texts):
    roles = ["user", "assistant", "user"]
    messages = [dict(role=role, content=text) for role, text in zip(roles, texts)]
    options = dict(max_tokens=9, chat_template_kwargs=dict(enable_thinking=False))
    *words, finish = conversations.reply(dict(messages=messages, **options))
    print("".join(words), bool(finish.cached_tokens))
    return "".join(words)
first = ask("Tell")
ask("Tell", first, "Two")
ask("Tell", first, "Tell")
"""
    printed = python("-c", code).splitlines()
    assert printed == [f"{puppet.FROM_START} False", f"{puppet.ANSWER} True", printed[0]]
