"""`eval --agent-command`: any program gets the tasks, confined, and the relay counts its tokens."""

import json
import shlex
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from other_agents import COMMANDS, home_of
from scripted import call, fail, say

from lessonkit import Confinement, LessonkitError, Scores, evaluate
from lessonkit.confine.levels import self_test_fault
from lessonkit.course.saved_requests import TASK, saved_requests
from lessonkit.jobs.evaluation.relay import Relay
from lessonkit.jobs.evaluation.usage import totals
from lessonkit.paths import material

GALLERY = material("tasks") / "tuning" / "gallery"
OLD, NEW = "total // size + 1", "max(1, -(-total // size))"
# Each test's agent starts so. `ask` sends one request, and returns the reply's body.
ASKING = """
import json, os, sys, urllib.request
def ask(text, url=os.environ["OPENAI_BASE_URL"], key=os.environ["OPENAI_API_KEY"]):
    body = {"messages": [{"role": "user", "content": text}], "stream": True}
    headers = {"Authorization": f"Bearer {key}"}
    request = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request).read()
"""
FIXING = f"""
text = open("paging.py").read().replace({OLD!r}, {NEW!r})
open("paging.py", "w").write(text)
"""


@pytest.fixture
def confined(home, needs, monkeypatch):
    if sys.platform == "win32":
        pytest.skip("Windows has only the guard.")
    needs(not self_test_fault(), "Install bubblewrap.")
    monkeypatch.delenv("LESSONKIT_CONFINE", raising=False)


@pytest.fixture
def agent(tmp_path, confined):
    """Makes the command of an agent from its code."""

    def make(code, arguments=""):
        (file := tmp_path / "an agent.py").write_text(ASKING + code)
        return f"{shlex.join([sys.executable, str(file)])} {arguments}"

    return make


@pytest.fixture
def quiz(project):
    def make(question="What is A?"):
        entry = f'[[questions]]\nname = "a"\nask = {json.dumps(question)}\nexpect = ["11"]'
        return project({"questions.toml": f'version = 2\nproject = "code"\n{entry}', "code/a": ""})

    return make


def said(endpoint):
    return endpoint.requests[-1]["messages"][0]["content"]


def test_a_fix_is_judged_and_counted_without_the_agents_notes(agent, endpoint, cli):
    endpoint.play(say("One two.", prompt_tokens=70), say("Done.", prompt_tokens=30))
    command = agent(f"ask('a'); ask('b'); open('.history', 'w').write('x'){FIXING}")
    options = ["--tasks", GALLERY, "--base-url", endpoint.url, "--json"]
    printed = cli("eval", "--agent-command", command, *options)
    [result] = printed.json["results"]
    assert (printed.status, result["outcome"], result["stop"]) == (0, "passed", "answered")
    assert (result["requests"], result["prompt_tokens"], result["completion_tokens"]) == (2, 100, 3)
    assert ".history" not in result["diff"] and "an agent" not in str(printed.json["setup"])


@pytest.mark.parametrize("arguments", ["{task}", "--message={task}", ""])
def test_a_task_stays_text(agent, endpoint, quiz, arguments):
    question = "--help; $(touch made) `id` 'one' \"two\" {key} {task}\nC:\\new 中文"
    code = "ask(sys.argv[1].removeprefix('--message=') if sys.argv[1:] else sys.stdin.read())"
    evaluate("ask", endpoint.model(), tasks=quiz(question), agent_command=agent(code, arguments))
    assert said(endpoint) == f"Task: {question}"


def test_placeholders_are_filled_in_words_variables_and_settings(agent, endpoint, quiz, tmp_path):
    (settings := tmp_path / "settings/.tool").mkdir(parents=True)
    text = '\ufeff{"url": "{url}", "key": "{key}", "room": {context}, "other": "{braces}"}'
    (settings / "tool.json").write_text(text, "utf-8")
    code = """
mine = json.load(open(os.path.expanduser("~/.tool/tool.json")))
ask(str([sys.argv[1], os.environ["NAME"], mine["room"], mine["other"]]), mine["url"], mine["key"])
print(11)"""
    options = {"agent_command": "NAME={model} " + agent(code, "openai/{model}")}
    options |= {"agent_home": settings.parent, "tasks": quiz()}
    assert evaluate("ask", endpoint.model(), **options).passed == 1
    assert said(endpoint) == str(["openai/stand-in", "stand-in", 4096, "{braces}"])


def test_the_users_own_settings_are_never_replaced(agent, endpoint, quiz, tmp_path, monkeypatch):
    for owner in ("user", "settings"):
        (tmp_path / owner / ".tool").mkdir(parents=True)
        (tmp_path / owner / ".tool/config").write_text(owner)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    command = agent("ask(open(os.path.expanduser('~/.tool/config')).read())")
    options = {"agent_command": command, "agent_home": tmp_path / "settings", "tasks": quiz()}
    for allowed in ("user", "user/.tool"):
        evaluate("ask", endpoint.model(), confinement=Confinement(tmp_path / allowed), **options)
        assert said(endpoint) == "settings"
        assert (tmp_path / "user/.tool/config").read_text() == "user"


def test_it_gets_no_hidden_test_by_a_path_or_from_git(agent, endpoint, tmp_path):
    task = shutil.copytree(GALLERY, tmp_path / "repository/gallery")
    for words in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m Tasks"):
        subprocess.run(["git", *words.split()], cwd=task.parent, check=True, capture_output=True)
    hidden = "gallery/hidden/tests/test_hidden.py"
    line = f"git ls-files; git -C .. show HEAD:{hidden}; cat {task.parent / hidden}"
    command = agent(f"ask(os.popen({line!r}).read())")
    [result] = evaluate("fix", endpoint.model(), tasks=task, agent_command=command).results
    assert "paging.py" in said(endpoint) and "def test" not in said(endpoint)
    assert "no change that works" in result.why


@pytest.mark.parametrize(
    ("status", "stop", "outcome"), [(400, "refused", "passed"), (503, "error", "failed")]
)
def test_a_servers_error_is_seen_when_the_agent_hides_it(agent, endpoint, status, stop, outcome):
    endpoint.play(lambda request: fail(status, "It fell over."))
    command = agent(f"{FIXING}\ntry: ask('a')\nexcept OSError: pass")
    [result] = evaluate("fix", endpoint.model(), tasks=GALLERY, agent_command=command).results
    assert (result.stop, result.outcome) == (stop, outcome)
    assert result.passed or "It fell over." in result.why


def test_an_agent_that_is_late_or_never_asks_gets_advice(agent, endpoint, quiz):
    late = {"agent_command": agent("import time; time.sleep(99)"), "time_limit": 0.5}
    [result] = evaluate("ask", endpoint.model(), tasks=quiz(), **late).results
    assert result.stop == "time_limit" and "Raise --time-limit" in result.why
    with pytest.raises(LessonkitError, match="before it asked the model. It printed: No key."):
        evaluate("ask", endpoint.model(), tasks=quiz(), agent_command=agent("sys.exit('No key.')"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["sh -c 'agent {task}'"], "could run the task's text as code"),
        (["git {task} | tee log"], "No shell runs"),
        (["git {prompt}"], "There is no placeholder {prompt}"),
        (["git 'open"], "No closing quotation"),
        ([""], "no program that is installed"),
        (["no-such-agent {task}"], "no program that is installed"),
        (["git", "--agent-home", "no such folder"], "There is no folder"),
        (["git", "--agent", "."], "One run scores one agent"),
        (["git", "--suite", "investigate"], "writes no report"),
    ],
)
def test_a_bad_command_is_refused_before_any_request(confined, endpoint, cli, options, words):
    printed = cli("eval", "--base-url", endpoint.url, "--agent-command", *options)
    assert (printed.status, endpoint.requests) == (2, []) and words in printed.err


def test_the_guard_is_not_enough_for_another_program(home, endpoint, monkeypatch):
    monkeypatch.setenv("LESSONKIT_CONFINE", "guard")
    with pytest.raises(LessonkitError, match="can't confine"):
        evaluate("fix", endpoint.model(), tasks=GALLERY, agent_command="git")


def post(relay, route="chat/completions", **body):
    url, headers = f"http://127.0.0.1:{relay.port}/v1/", {"Authorization": f"Bearer {relay.key}"}
    return httpx2.post(url + route, json={"messages": []} | body, headers=headers, trust_env=False)


def test_the_relay_asks_a_stream_for_its_counts_and_keeps_the_answer_to_itself(endpoint):
    endpoint.play(lambda request: say("Hello", prompt_tokens=40))
    with Relay(endpoint.model()) as relay:
        assert "usage" not in (text := post(relay, stream=True).text) and "Hello" in text
        assert "usage" in post(relay, stream=True, stream_options={"include_usage": True}).text
    assert all(request["stream_options"]["include_usage"] for request in endpoint.requests)
    assert (totals(relay.usages)["prompt_tokens"], totals(relay.usages)["uncounted"]) == (80, 0)


def test_a_server_that_gives_no_count_still_works_and_is_not_counted_as_free(endpoint):
    no_count = say("Hello", finish=None)
    endpoint.play(lambda request: fail(400, "What?") if "stream_options" in request else no_count)
    with Relay(endpoint.model()) as relay:
        assert "Hello" in post(relay, stream=True).text and not relay.failure
    assert (totals(relay.usages)["prompt_tokens"], totals(relay.usages)["uncounted"]) == (None, 1)


def test_the_relay_closes_no_connection_that_a_thread_is_reading(endpoint):
    asked, has_ended = threading.Event(), threading.Event()

    def slowly(request):
        asked.set()
        has_ended.wait(60)
        return say("Hello")

    endpoint.play(slowly)
    with ThreadPoolExecutor() as pool:
        with Relay(endpoint.model()) as relay:
            reply = pool.submit(post, relay)
            assert asked.wait(60)
        has_ended.set()
        assert "Hello" in reply.result(60).text


def test_cached_tokens_are_counted_in_both_apis_and_a_gap_is_told(endpoint):
    chat = {"prompt_tokens": 90, "completion_tokens": 5}
    chat["prompt_tokens_details"] = {"cached_tokens": 60}
    newer = {"input_tokens": 10, "output_tokens": 1, "input_tokens_details": {"cached_tokens": 4}}
    bodies = [{"usage": chat}, {"response": {"usage": newer}}, {"usage": None}]
    endpoint.play(*({"status": 200, "json": body} for body in bodies))
    with Relay(endpoint.model()) as relay:
        routes = ["chat/completions", "responses", "responses"]
        assert [post(relay, route).json() for route in routes] == bodies
    scores = Scores.load(material("tasks").parent / "tests/stored/scores-2.json")
    scores.results = [scores.results[0].model_copy(update=totals(relay.usages))]
    assert "at least 100 tokens in (64 of them cached), 6 tokens out" in scores.summary()


def test_the_manual_has_the_commands_that_the_race_uses():
    manual = (material("tasks").parent / "docs/evaluation.md").read_text("utf-8")
    assert all(COMMANDS[name] in manual.replace("\\\n", "") for name in ("pi", "aider"))
    assert (home_of("pi") / ".pi/agent/models.json").read_text("utf-8") in manual


def test_the_saved_requests_hold_the_task_and_no_path_of_a_machine():
    assert list(saved_requests()) == ["aider", "codex", "lessonkit", "opencode", "pi"]
    for text in map(json.dumps, saved_requests().values()):
        folders = ("/tmp/lessonkit-", "/root/", "/var/folders", "127.0.0.1")
        assert TASK in text and not [folder for folder in folders if folder in text]


@pytest.mark.parametrize("name", ["pi", "aider"])
def test_a_well_known_agent_fixes_a_bug(confined, endpoint, name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed.")
    fixed = (GALLERY / "project/paging.py").read_text().replace(OLD, NEW)
    edit = call("edit", path="paging.py", edits=[{"oldText": OLD, "newText": NEW}])
    as_text = say("Add paging.py to the chat."), say(f"paging.py\n```\n{fixed}```\n")
    endpoint.play(*([edit] if name == "pi" else as_text))
    options = {"agent_command": COMMANDS[name], "agent_home": home_of(name)}
    [result] = evaluate("fix", endpoint.model(), tasks=GALLERY, **options).results
    endpoint.requests.clear()  # They need not keep to our rules for a history.
    assert (result.outcome, result.requests, result.uncounted) == ("passed", 2, 0), result.answer
    assert result.diff.count("+++") == 1
