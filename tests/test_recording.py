import contextlib
import json
import os
import tempfile
from pathlib import Path

import nbformat
import openai
import pytest
from scripted import call, fail, say

from lessonkit import Agent, Model, connect
from lessonkit.course import recording, step_through
from lessonkit.course.probe import read_file
from lessonkit.errors import LessonkitError
from lessonkit.server.engine import Refusal
from lessonkit.server.recorded import Recorded, Recording, digest

STORED = Path(__file__).parent / "stored" / "recording-1.json"
KEY = "a-key-that-must-not-leak"
LESSON = """
from lessonkit import Model

model = Model()
look = {"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}
question = [{"role": "user", "content": "What is in it?"}]
seen = [model.label, model.chat(question, [look]).calls[0].name, model.tool_mode]
seen += [model.chat(question, temperature=0.8).text for _ in range(3)]
"""


def asking(text, **options):
    return {"messages": [{"role": "user", "content": text}], **options}


@pytest.mark.slow
def test_a_lesson_replays_with_its_fallback_and_its_samples(endpoint, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LESSONKIT_API_KEY", KEY)
    endpoint.play(
        fail(400, f"this model does not support tools (key {KEY})"),
        say('<tool_call>{"name": "look", "arguments": {}}</tool_call>'),
        fail(503, "busy"),
        *map(say, ["one", "two", f"in {Path.home()}/notes"]),
    )
    lesson, out = tmp_path / "mine.ipynb", tmp_path / "class.json"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(LESSON)]), lesson)
    done = cli("record", lesson, "--out", out, "--base-url", endpoint.url, "--model", "stand-in")
    assert done.status == 0 and "5 requests" in done.out, done.err
    assert endpoint.keys == [f"Bearer {KEY}"] * 6
    assert KEY not in out.read_text() and "What is in it" not in out.read_text()

    monkeypatch.setenv("LESSONKIT_MODEL", str(out))
    for _ in range(2):
        exec(LESSON, names := {})
        label = "stand-in (recorded replies)"
        assert names["seen"] == [label, "look", "auto", "one", "two", "in ~/notes"]
    with pytest.raises(LessonkitError, match="^The recording has no reply to this request.*mine"):
        Model().chat(asking("Something else")["messages"])
    assert len(endpoint.requests) == 6


@pytest.fixture
def lesson_is(monkeypatch):
    """Puts a list of requests in the place of a notebook and its kernel."""

    def use(*requests):
        def run_on(engine, lesson):
            for request in requests:
                try:
                    list(engine.reply(request))
                except (Refusal, LessonkitError):
                    break  # as an agent does

        monkeypatch.setattr(recording, "run_on", run_on)

    return use


def test_lessons_are_added_and_replaced_but_never_mixed(endpoint, tmp_path, lesson_is):
    out, model = tmp_path / "class.json", endpoint.model("schema")
    endpoint.play(say("old"), call("look", path="a.py"), say("new"))
    for name in "aba":
        lesson_is(asking(name))
        assert recording.record(Path(name), model, out) == 1
    engine = Recorded(out)
    assert next(engine.reply(asking("a"))) == "new"
    assert next(engine.reply(asking("b"))).arguments == '{"path": "a.py"}'
    with recording.serving(engine) as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        assert Model().tool_mode == "schema"
    with pytest.raises(LessonkitError, match="another model, context or tool mode"):
        recording.record(Path("c"), endpoint.model("prompt"), out)


def test_a_lesson_that_asks_something_new_each_run_is_noticed(endpoint, tmp_path, lesson_is):
    out = tmp_path / "class.json"
    lesson_is(asking("It is 10:00"))
    recording.record(Path("a"), endpoint.model(), out)
    assert recording.replays(Path("a"), out)
    lesson_is(asking("It is 10:01"))
    assert not recording.replays(Path("a"), out)


def test_a_failing_server_records_nothing(endpoint, tmp_path, lesson_is):
    endpoint.play(fail(401, "no"))
    lesson_is(asking("a"))
    with pytest.raises(LessonkitError, match="LESSONKIT_API_KEY"):
        recording.record(Path("a"), endpoint.model(), tmp_path / "class.json")
    assert not (tmp_path / "class.json").exists()


def test_scripted_replies_cannot_pass_for_a_recording(cli, tmp_path):
    refused = cli("record", "01", "--model", "practice", "--out", tmp_path / "class.json")
    assert refused.status == 2 and "Only a real model" in refused.err


def test_a_digest_ignores_only_what_varies_between_runs():
    temporary = Path(tempfile.gettempdir()).resolve()
    one = asking(f"{temporary / 'lessonkit-a1' / 'x.py'}\r\n<f at 0x7f01> passed in 0.31s")
    other = asking(f"{temporary.as_posix()}/lessonkit-b2/x.py\n<f at 0x55AA> passed in 2.05s")
    assert digest(one) == digest(other)
    options = [{}, {"temperature": 0.8}, {"tools": [{"a": 1}]}, {"response_format": {"a": 1}}]
    assert len({digest(asking(text, **each)) for text in ("3", "4") for each in options}) == 8


def test_the_first_version_still_replays():
    engine = Recorded(STORED)
    with pytest.raises(Refusal, match="does not support tools"):
        list(engine.reply(asking("Hello", tools=[{"type": "function"}])))
    assert list(engine.reply(asking("Hello")))[:-1] == ["Good", " morning."]


@pytest.mark.parametrize(
    "content, cause",
    [
        (json.dumps({"version": 2}), "newer lessonkit"),
        (json.dumps({"version": 1}), "not a recording"),
        ('{"version": 1, "mod', "not a recording"),
        ("[]", "not a recording"),
    ],
)
def test_another_file_is_refused_and_left_alone(endpoint, tmp_path, content, cause):
    (path := tmp_path / "class.json").write_text(content)
    with pytest.raises(LessonkitError, match=cause):
        recording.record(Path("a"), endpoint.model(), path)
    assert path.read_text() == content


def test_a_recording_saved_again_as_utf16_still_opens(tmp_path):
    (path := tmp_path / "class.json").write_text(STORED.read_text("utf-8"), "utf-16")
    assert Recording.load(path) == Recording.load(STORED)


def test_a_servers_own_fault_is_tried_again_and_never_saved(endpoint, tmp_path, lesson_is):
    out, fault = tmp_path / "class.json", fail(500, "out of memory")
    lesson_is(asking("a"))
    endpoint.play(lambda request: fault)
    with pytest.raises(LessonkitError, match=f"{endpoint.server_port}.*out of memory"):
        recording.record(Path("a"), endpoint.model(), out)
    assert not out.exists()
    endpoint.play(fault, {"status": 200, "json": {"choices": [{"message": {"content": "Whole."}}]}})
    recording.record(Path("a"), endpoint.model(), out)
    assert next(Recorded(out).reply(asking("a"))) == "Whole."


def test_an_error_names_the_real_server_and_the_courses_ends_with_the_command(
    endpoint, cli, tmp_path, monkeypatch
):
    monkeypatch.delenv("LESSONKIT_OWNER_PID")
    endpoint.play(fail(400, "No."))
    code = "from lessonkit import Model; Model().chat([{'role': 'user', 'content': 'a'}])"
    lesson = tmp_path / "mine.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), lesson)
    where = ["--out", tmp_path / "class.json", "--base-url", endpoint.url, "--model", "stand-in"]
    done = cli("record", lesson, *where)
    assert done.status == 2 and f"{endpoint.url}/ answered 400: No." in done.err
    assert os.environ["LESSONKIT_OWNER_PID"] == str(os.getpid())


@pytest.fixture
def replayed(endpoint, tmp_path, lesson_is, monkeypatch):
    """Records the requests as lesson 04, and replays them to `Model()`."""

    @contextlib.contextmanager
    def replay(*requests):
        lesson_is(*requests)
        recording.record(Path("04_loop"), endpoint.model(), tmp_path / "class.json")
        with recording.serving(Recorded(tmp_path / "class.json")) as variables:
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            yield

    return replay


def test_a_lesson_that_the_recording_lacks_says_so_at_once(replayed, monkeypatch, capsys):
    with replayed(asking("a")):
        for notebook, warned in [("04_loop.mine-1", False), ("08_fixer", True)]:
            monkeypatch.setenv("JPY_SESSION_NAME", f"/course/{notebook}.ipynb")
            Model()
            assert ("no replies for 08_fixer" in capsys.readouterr().out) == warned


def test_a_changed_question_gets_two_lines_in_a_plain_call(replayed):
    with replayed(asking("a")), pytest.raises(openai.BadRequestError) as raised:
        connect().chat.completions.create(model="any", **asking("b"))
    cause, cure = raised.value._render_traceback_()
    assert "no reply to this request" in cause and "unchanged" in cure


def test_recorded_thinking_does_not_change_the_next_request(endpoint, replayed):
    endpoint.play(say("<think>Hm.</think>One."), say("Two."))
    with replayed(asking("a", max_tokens=50), asking("b", max_tokens=50)):
        model = Model()
        replies = [model.chat(asking(text)["messages"], max_tokens=50).text for text in "ab"]
    assert replies == ["One.", "Two."]


def test_an_edited_result_goes_on_with_the_script_and_says_so(endpoint, replayed):
    endpoint.play(*[call("read_file", path="server.toml")] * 2)
    Agent(endpoint.model(), [read_file], max_steps=1).run("Which port?")
    with replayed(endpoint.requests[0]):
        viewer = step_through(Agent(Model(), [read_file]), "Which port?")
        viewer.approve()
        viewer.go_on("port = 1")
    assert (viewer.run.stop, len(viewer.run.steps)) == ("answered", 2)
    assert "recorded replies), then practice (scripted" in viewer.run.model
