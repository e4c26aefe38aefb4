import json
import sys
import threading
import time
from contextlib import suppress
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import ipywidgets
import psutil
import pytest
from scripted import call, fail, say, whole

from lessonkit import Agent, Chat, LessonkitError, Model, Run, tool
from lessonkit.agent.run import Step, ToolUse
from lessonkit.course import finished, show, show_chat, show_diff, step_through
from lessonkit.course.views import controls
from lessonkit.course.views.chat import ChatBox
from lessonkit.course.views.diff import DiffView, classify
from lessonkit.course.views.explorer import Explorer
from lessonkit.course.views.viewer import Viewer

ODD = '</pre></code><img src=x> "$x$" &amp; \x1b[31m \u202e \ud800'
ODD_SHOWN = '</pre></code><img src=x> "$x$" &amp; \\x1b[31m \\u202e \\ud800'


class Page(HTMLParser):
    """What a browser would make of a view."""

    def __init__(self, view):
        super().__init__()
        self.tags, self.open, self.text, self.typeset = set(), [], "", ""
        self.visit(view.box)

    def visit(self, widget):
        if widget.layout.display != "none":
            if isinstance(widget, ipywidgets.HTML):
                self.feed(widget.value)
            for child in getattr(widget, "children", ()):
                self.visit(child)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data
        self.typeset += "" if {"pre", "code"} & set(self.open) else data


def index_of(*hits):
    found = [SimpleNamespace(path=p, start_line=1, end_line=4, text=t) for p, t in hits]
    return SimpleNamespace(search=lambda query, count: found[:count])


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def settle():
    for thread in threading.enumerate():
        if thread.name.endswith("(act)"):
            thread.join(30)
            assert not thread.is_alive()


def press(button):
    button.click()
    settle()


def send(chat, text):
    chat.entry.value = text
    press(chat.send_button)


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(controls, "TEXT_DELAY", 0)


@pytest.fixture
def shelf(endpoint):
    """An agent with one tool, and the list of parts that the tool has removed."""
    removed = []

    @tool(changes=True)
    def remove(part: str) -> str:
        """Take a part off the shelf."""
        removed.append(part)
        return f"Removed {part}.\r\n"

    endpoint.play(call("remove", part="chain"), call("remove", part="bell"), say("Both gone."))
    return Agent(endpoint.model(), [remove], approve=lambda use: True), removed


def test_foreign_text_stays_text_in_every_view():
    use = ToolUse.model_construct(id="a", name=ODD, arguments={ODD: ODD}, result=ODD)
    sent = [{"role": ODD, "content": ODD, ODD: ODD}, {"role": "user", "content": [ODD]}]
    step = Step.model_construct(sent=sent, raw=ODD, calls=[use], feedback=ODD)
    texts = dict.fromkeys(["task", "model", "answer", "stop", "error"], ODD)
    explorer = Explorer(index_of((ODD, ODD)), "query", 1)
    for view in (Viewer(Run.model_construct(steps=[step], **texts)), DiffView(ODD), explorer):
        page = Page(view)
        assert ODD_SHOWN in page.text
        assert "img" not in page.tags
        assert "$" not in page.typeset
        assert ODD_SHOWN in repr(view)
        assert set(view._repr_mimebundle_()) == {
            "text/plain",
            "application/vnd.jupyter.widget-view+json",
        }


def test_the_viewer_shows_each_step_as_it_was_sent(shelf, endpoint):
    run = shelf[0].run("Clear the shelf.")
    viewer = Viewer(run)
    for step, request in zip(run.steps, endpoint.requests, strict=True):
        text = Page(viewer).text
        assert all(m["content"].replace("\r", "") in text for m in request["messages"])
        assert step.raw in text
        assert f"{step.prompt_tokens + step.completion_tokens} of 4,096 tokens" in text
        assert ("Stopped: answered" in text) == viewer.next.disabled == (step is run.steps[-1])
        viewer.next.click()
    viewer.back.click()
    assert "Step 2 of 3" in Page(viewer).text


def test_a_saved_run_has_a_plain_view_without_tokens_times_or_ids(shelf, tmp_path, capsys):
    shelf[0].run("Clear the shelf.").save(tmp_path / "run.json")
    show(tmp_path / "run.json")
    assert capsys.readouterr().out.splitlines() == [
        "Model: stand-in",
        "Task: Clear the shelf.",
        "Step 1: remove(part='chain') [ok]",
        "    Removed chain.",
        "Step 2: remove(part='bell') [ok]",
        "    Removed bell.",
        "Answer: Both gone.",
        "Stopped: answered",
    ]


def test_a_run_with_no_steps_shows_and_other_things_are_refused():
    assert "Stopped: interrupted" in Page(Viewer(Run(task="Go.", stop="interrupted"))).text
    for thing in (None, "no such file"):
        with pytest.raises(LessonkitError):
            show(thing)


def test_no_call_runs_without_a_click_of_its_own(shelf, endpoint):
    agent, removed = shelf
    viewer = step_through(agent, "Clear the shelf.")
    press(viewer.go_on_button)
    assert removed == []
    press(viewer.approve_button)
    press(viewer.approve_button)
    assert (removed, len(endpoint.requests)) == (["chain"], 1)
    press(viewer.go_on_button)
    assert endpoint.requests[1]["messages"][-1]["content"] == "Removed chain.\r\n"
    press(viewer.refuse_button)
    press(viewer.go_on_button)
    assert endpoint.requests[2]["messages"][-1]["content"].startswith("Refused")
    assert (removed, viewer.run.stop) == (["chain"], "answered")


def test_the_model_is_sent_the_edited_result(shelf, endpoint):
    viewer = step_through(shelf[0], "Clear the shelf.")
    viewer.approve()
    viewer.editor.value = "It is stuck."
    press(viewer.go_on_button)
    viewer.approve()
    viewer.go_on("")
    results = [m["content"] for m in endpoint.requests[-1]["messages"] if m["role"] == "tool"]
    assert results == ["It is stuck.", ""]


@pytest.mark.parametrize(
    ("error", "stop"), [(KeyboardInterrupt, "interrupted"), (KeyError, "error")]
)
def test_a_live_run_that_breaks_says_so_and_keeps_its_steps(shelf, endpoint, error, stop):
    def check(answer, run):
        raise error

    agent = shelf[0]
    agent.check = check
    endpoint.play(call("remove", part="chain"), say("Gone."))
    viewer = step_through(agent, "Clear the shelf.")
    viewer.approve()
    viewer.go_on()
    assert f"Stopped: {stop}" in Page(viewer).text
    assert "Working" not in Page(viewer).text
    assert viewer.run.calls[0].ok


def test_the_chat_keeps_its_history_until_told_to_forget(endpoint):
    endpoint.play(say("<img src=x>"), fail(400, "No <b>good</b>."))
    chat = ChatBox(endpoint.model(), system="Be brief.")
    for text in ("One", " ", "Two", "Three"):
        send(chat, text)
    page = Page(chat)
    assert "No <b>good</b>." in page.text
    assert not {"img", "b"} & page.tags
    chat.forget()
    send(chat, "Four")
    assert [[m["content"] for m in request["messages"]] for request in endpoint.requests[2:]] == [
        ["Be brief.", "One", "<img src=x>", "Three"],
        ["Be brief.", "Four"],
    ]


@pytest.mark.parametrize("begun", [True, False], ids=["in mid-reply", "before any reply"])
@pytest.mark.parametrize("widget", ["chat box", "chat"])
def test_stop_frees_a_widget_from_a_silent_server(widget, begun, tmp_path):
    asked, stopped, hung_up = (threading.Event() for _ in range(3))

    class Stalling(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            asked.set()
            assert begun or stopped.wait(60)
            self.send_response(200)
            self.end_headers()
            chunk = {"choices": [{"delta": {"content": "Once upon"}}]}
            with suppress(ConnectionError):
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                self.connection.recv(1)
            hung_up.set()

    with ThreadingHTTPServer(("127.0.0.1", 0), Stalling) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        model = Model("slow", base_url=f"127.0.0.1:{server.server_port}")
        view = show_chat(Chat(tmp_path, model, strategy="loop")) if widget == "chat" else None
        view = view or ChatBox(model)
        view.entry.value = "Tell me a story."
        view.entry._handle_custom_msg({"event": "submit"}, [])
        wait_for(lambda: "Once upon" in view.log.value if begun else asked.is_set())
        assert not hung_up.is_set()
        press(view.controls.stop_button)
        assert Page(view).text.endswith(("Stopped.", "Interrupted."))
        stopped.set()
        assert hung_up.wait(30)
        server.shutdown()


def test_stop_ends_a_command_that_is_running(endpoint, tmp_path):
    slow = "import os, time\nos.mkdir(f'pid{os.getpid()}')\ntime.sleep(60)\nopen('late', 'w')"
    (tmp_path / "slow.py").write_text(slow)
    endpoint.play(call("run_command", command=f'"{sys.executable}" slow.py'))
    view = show_chat(Chat(tmp_path, endpoint.model(), strategy="loop"), "Run slow.py.")
    view.choices.children[0].click()
    wait_for(lambda: list(tmp_path.glob("pid*")))
    command = psutil.Process(int(next(tmp_path.glob("pid*")).name[3:]))
    press(view.stop_button)
    wait_for(lambda: not command.is_running() or command.status() == psutil.STATUS_ZOMBIE)
    assert repr(view).endswith("[may have run]\nInterrupted.")
    assert not (tmp_path / "late").exists() and len(endpoint.requests) == 1


def test_a_long_diff_waits_outside_the_log_under_its_name_and_size(endpoint, tmp_path):
    endpoint.play(call("write_file", path="long.txt", content="line\n" * 80), say("Done."))
    view = show_chat(Chat(tmp_path, endpoint.model(), strategy="loop"), "Write it.")
    heading = "<b>Lines: 80 added, 0 removed</b> <code>long.txt</code>"
    assert heading in view.question.value and "+line" not in view.log.value
    assert f"Folder: {tmp_path.resolve()}" in Page(view).text
    view.approve()
    assert f'<details class="lk-diff"><summary>{heading}' in view.log.value


@pytest.mark.parametrize("stop", ["error", "interrupted"])
@pytest.mark.parametrize("of_a_job", [False, True])
def test_a_run_that_ends_early_prints_its_calls_and_ends_the_cell(shelf, capsys, stop, of_a_job):
    run = shelf[0].run("Clear the shelf.")
    assert finished(run) is run and not capsys.readouterr().out
    run.stop, run.error = stop, "The server fell over."
    with pytest.raises(LessonkitError if stop == "error" else KeyboardInterrupt) as raised:
        finished(SimpleNamespace(stop=stop, run=run) if of_a_job else run)
    assert "remove(part='bell') [ok]" in capsys.readouterr().out
    assert ("fell over" in str(raised.value)) == (stop == "error")


def test_the_explorer_searches_again_when_a_control_changes():
    explorer = Explorer(index_of(("a.md", "First."), ("b.md", "Second.")), "", 1)
    assert "First." not in Page(explorer).text
    explorer.query.value = "returns"
    assert repr(explorer) == "Search: returns\n1. a.md:1-4"
    explorer.count.value = 2
    assert "Second." in Page(explorer).text
    assert "Nothing was found" in Page(Explorer(index_of(), "returns", 3)).text


def test_a_diff_tells_its_headers_from_lines_that_look_like_them():
    one = ["--- a/q.sql", "+++ b/q.sql", "@@ -1,2 +1,2 @@", "--- old", "+++ new", " end"]
    kinds = ["file", "file", "place", "removed", "added", "same"]
    assert [kind for kind, _ in classify(one * 2)] == kinds * 2


def test_two_texts_make_a_diff(capsys):
    show_diff("a\r\nb\r\n", "a\nc\n")
    show_diff("same", "same")
    show_diff("")
    changed = "--- before\n+++ after\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"
    assert capsys.readouterr().out == changed + "No changes.\n" * 2


def test_enter_sends_the_whole_text_and_leaving_the_box_sends_nothing(endpoint, monkeypatch):
    arrived = threading.Event()
    monkeypatch.setattr(controls, "time", SimpleNamespace(sleep=lambda _: arrived.wait(30)))
    chat = ChatBox(endpoint.model())
    chat.entry.value = "Half a"
    chat.entry._handle_custom_msg({"event": "submit"}, [])  # Enter comes before its text.
    chat.entry.value = "Half a thought, finished."
    arrived.set()
    settle()
    chat.entry._handle_custom_msg({"event": "submit"}, [])
    settle()
    chat.entry.value = "And half a"
    assert [each.question for each in chat.exchanges] == ["Half a thought, finished."]


def test_a_tool_that_is_stopped_halfway_may_have_run(endpoint):
    @tool(changes=True)
    def slow() -> str:
        """Take a long time."""
        raise KeyboardInterrupt

    endpoint.play(call("slow"))
    viewer = step_through(Agent(endpoint.model(), [slow]), "Go.")
    assert "[not run]" in repr(viewer)
    assert "never ran" in viewer.run.messages()[-1]["content"]
    viewer.approve()
    assert "[may have run]" in repr(viewer) and "not run" not in Page(viewer).text
    assert "may have run" in viewer.run.messages()[-1]["content"]


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (say("Once upon", finish=None), "broke off"),
        (say(""), "The model sent an empty reply."),
        ({"status": 200, "json": whole(say("All at once."))}, "All at once."),
    ],
    ids=["breaks off", "is empty", "is no stream"],
)
def test_a_chat_reply_never_looks_whole_or_pending_when_it_is_not(
    endpoint, monkeypatch, reply, shown
):
    monkeypatch.setattr("lessonkit.model.faults.WAITS", ())
    endpoint.play(reply)
    chat = ChatBox(endpoint.model())
    send(chat, "Tell me a story.")
    assert shown in Page(chat).text and "…" not in Page(chat).text


def test_the_viewer_opens_on_the_step_that_is_named(shelf, monkeypatch):
    shown, run = [], shelf[0].run("Clear the shelf.")
    monkeypatch.setattr("lessonkit.course.views.viewer.display", shown.append)
    for step in (1, 2, -1, 9):
        show(run, step=step)
    assert [viewer.place for viewer in shown] == [0, 1, 2, 2]


def test_after_stop_the_live_viewer_shows_the_last_whole_step_and_the_words_so_far(shelf, endpoint):
    def stop(delta):
        raise KeyboardInterrupt

    endpoint.play(call("remove", part="chain"), say("Once upon a time"))
    shelf[0].listen = stop
    viewer = step_through(shelf[0], "Clear the shelf.")
    viewer.approve()
    viewer.go_on()
    text = Page(viewer).text
    assert all(words in text for words in ["Removed chain.", "Once", "Stopped: interrupted"])


@pytest.mark.parametrize("by", ["Forget", "Jupyter"])
def test_forget_and_jupyters_stop_end_a_reply(endpoint, monkeypatch, by):
    kernel, released = SimpleNamespace(), threading.Event()
    monkeypatch.setattr(controls, "get_ipython", lambda: SimpleNamespace(kernel=kernel))
    endpoint.play(lambda request: released.wait(60) and say("Too late."))
    chat = ChatBox(endpoint.model())
    chat.entry.value = "Tell me a story."
    chat.send_button.click()
    wait_for(lambda: endpoint.requests)
    chat.box.children[-1].children[-1].click() if by == "Forget" else kernel.saved_sigint_handler()
    settle()
    released.set()
    assert [each.note for each in chat.exchanges] == ([] if by == "Forget" else ["Stopped."])
