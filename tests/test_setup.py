"""`setup` and `doctor`, against scripted servers and a stand-in for Foundry's catalog."""

import io
import json
import socket
from types import SimpleNamespace

import pytest
from scripted import call, fail, say

from lessonkit import settings
from lessonkit.course import doctor, offer, probe, setup
from lessonkit.errors import LessonkitError
from lessonkit.kind import size_of
from lessonkit.model.chat import Model
from lessonkit.server import catalog


def server_that(takes_tools, modes, edit=probe.EDITED):
    """A model that can call tools in these modes, behind a server that treats `tools` so."""

    def reply(request):
        if "tools" in request and takes_tools == "refuses":
            return fail(400, "stand-in does not support tools")
        native = "tools" in request and takes_tools == "accepts"
        mode = "native" if native else "schema" if "response_format" in request else "prompt"
        last = request["messages"][-1]["content"]
        if probe.EDIT in last:
            return say(edit)
        if " = " in last:
            return say(json.dumps({"answer": last}))
        path = next((name for name in probe.FILES if name in last), None)
        if not path or mode not in modes:
            return say(
                "I think that it may well be 8080, or so I have heard.", prompt_tokens=9 + native
            )
        written = json.dumps({"name": "read_file", "arguments": {"path": path}})
        return call("read_file", path=path) if native else say(written)

    return reply


@pytest.mark.parametrize(
    ("takes_tools", "modes", "best", "words"),
    [
        ("accepts", ["native", "prompt"], "native", "accepted"),
        ("accepts", ["prompt"], "prompt", "called the tool in 0 of 2"),
        ("refuses", ["prompt", "schema"], "prompt", "stand-in does not support tools"),
        ("drops", ["native", "schema"], "schema", "dropped silently"),
    ],
)
@pytest.mark.parametrize("command", [["setup"], ["doctor", "--live"]])
def test_the_best_mode_is_found_and_used(
    home, cli, endpoint, command, takes_tools, modes, best, words
):
    endpoint.play(server_that(takes_tools, modes))
    printed = cli(*command, "--base-url", f"127.0.0.1:{endpoint.server_port}")
    assert printed.status == 0 and words in printed.out
    assert Model(base_url=endpoint.url).tool_mode == best
    assert settings.choose() == (("stand-in", endpoint.url) if "setup" in command else (None, None))


@pytest.mark.parametrize(
    ("edit", "right"),
    [
        (f"Sure!\n```python\n{probe.EDITED}```\nIt is 8 now.", True),
        (probe.EDITED.replace("- 8", "- 8  # more").replace("):", '):\n    """Sum."""'), True),
        (probe.FUNCTION.replace("5", "8"), False),
        (probe.EDITED.rpartition("    return")[0], False),
        (probe.EDITED.rstrip() + " - 8", False),
        ("I have changed the discount to 8, from 12 items.", False),
    ],
)
def test_the_trial_has_an_edit_and_says_what_to_expect(home, cli, endpoint, edit, right):
    endpoint.play(server_that("accepts", ["native"], edit))
    printed = cli("setup", "--base-url", endpoint.url)
    assert printed.status == 0 and probe.WHAT_TO_EXPECT[True, right] in printed.out


def test_a_model_that_only_guesses_fails_the_live_check(home, cli, endpoint):
    endpoint.play(server_that("accepts", []))
    printed = cli("doctor", "--live", "--json", "--base-url", endpoint.url)
    checks = {check["name"]: check for check in printed.json["checks"]}
    assert (printed.status, printed.json["ok"], checks["tool calling"]["ok"]) == (1, False, False)
    assert "tokens a second" in checks["speed"]["detail"]


def test_plain_doctor_sends_no_chat_request(home, cli, endpoint):
    printed = cli("doctor", "--json", "--base-url", endpoint.url)
    assert printed.json["ok"] and endpoint.url in printed.out and not endpoint.requests


def test_practice_is_healthy_but_cannot_pass_a_live_check(home, cli):
    plain, live = cli("doctor"), cli("doctor", "--live")
    assert (plain.status, live.status) == (0, 1)
    assert "scripted" in plain.out and "scripted" in live.out


def test_an_intel_mac_is_pointed_to_gguf(monkeypatch):
    monkeypatch.setattr(catalog, "installed", lambda: False)
    monkeypatch.setattr(catalog, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(doctor.platform, "machine", lambda: "x86_64")
    [check] = [check for check in doctor.examine(None, None) if check.name == "Foundry Local"]
    assert "Intel Macs" in check.detail and "GGUF" in check.cure


def test_a_python_that_is_too_new_is_named_and_is_no_fault(home, monkeypatch):
    monkeypatch.setattr(catalog, "installed", lambda: False)
    monkeypatch.setattr(catalog, "TOO_NEW", True)
    monkeypatch.setattr(doctor.machine, "TOO_NEW", True)
    notes = [check for check in doctor.examine(None, None) if "3.14 or older" in check.detail]
    assert [(note.name, note.ok) for note in notes] == [
        ("Foundry Local", None),
        ("embeddings", None),
    ]


def test_a_failed_setup_keeps_the_old_choice(home, cli):
    settings.save(settings.Settings(model="older"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        failed, examined = cli("setup", "--base-url", address), cli("doctor", "--base-url", address)
    assert failed.status == 2 and address in failed.err
    assert examined.status == 1 and address in examined.out
    assert cli("setup", "--model", "no/such/folder").status == 2
    assert cli("setup").status == 0
    assert settings.choose() == ("older", None)


def test_with_no_terminal_it_takes_practice_and_says_so(home, cli, capsys):
    setup.first_start()
    assert "scripted" in capsys.readouterr().out and settings.choose() == (None, None)
    assert "scripted" in cli("setup").out and settings.choose() == ("practice", None)
    setup.first_start()
    assert capsys.readouterr().out == ""


class Listed:
    supports_tool_calling, is_cached, variants = True, False, ()

    def __init__(self, alias, megabytes, task="chat-completion"):
        self.alias = alias
        self.info = SimpleNamespace(file_size_mb=megabytes, task=task, license="MIT")
        self.info.name = f"{alias}-cpu"

    def download(self, progress, cancel):
        progress(40.0)
        raise RuntimeError("connection reset")


@pytest.fixture
def listed(home, monkeypatch):
    models = [Listed("qwen2.5-7b", 6300), Listed("qwen2.5-1.5b", 1800), Listed("huge", 10**12)]
    stand_in = SimpleNamespace(catalog=SimpleNamespace(list_models=lambda: models))
    monkeypatch.setattr(catalog, "manager", lambda: stand_in)
    monkeypatch.setattr(setup, "_at_terminal", lambda: True)
    home.mkdir()
    return models


@pytest.mark.parametrize(
    ("memory", "typed", "chosen"),
    [
        (15.5, "\n", "qwen2.5-coder-7b"),
        (15.5, "99\nx\n1\n", "Qwen3.5-9B"),
        (7.6, "\n", "Qwen3.5-4B"),
        (31.2, "1\n", "35B"),
        (2, "\n", "practice"),
        (16, "", "practice"),
    ],
)
def test_the_offer_fits_the_memory(listed, monkeypatch, memory, typed, chosen):
    listed.append(Listed("qwen2.5-coder-7b", 6300))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=memory * 2**30))
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    said = []
    assert chosen in setup._offer(said.append)
    assert ("6.2 GB, on Foundry Local" in "".join(said)) == (memory > 15)


@pytest.mark.parametrize(
    ("memory", "billions"),
    [
        (31.2, [35, 30, 9, 14, 7, 4, 2, 1.5, 0.8]),
        (15.5, [9, 7, 4, 2, 1.5, 0.8]),
        (7.6, [4, 2, 1.5, 0.8]),
        (3.8, [0.8]),
    ],
)
def test_both_engines_are_offered_but_no_alias_that_loses_its_cache(memory, billions):
    in_catalog = {"qwen2.5-coder-14b": 11.1, "qwen2.5-coder-7b": 6.2, "qwen2.5-coder-1.5b": 1.8}
    in_catalog |= {"qwen3.5-4b": 4.3, "qwen3-1.7b": 1.3, "smollm3-3b": 2.1}
    offered = offer.fitting(memory, in_catalog)
    assert [size_of({"id": choice.name}) / 1e9 for choice in offered] == billions


def test_practice_in_the_environment_does_not_stop_setup(home, cli, endpoint, monkeypatch):
    monkeypatch.setenv("LESSONKIT_MODEL", "practice")
    assert "unset LESSONKIT_MODEL" in cli("doctor").out
    endpoint.play(server_that("accepts", ["native"]))
    for arguments in (["--base-url", endpoint.url], []):
        printed = cli("setup", *arguments)
        assert settings.load().model == "stand-in" and "Unset it" in printed.err
    monkeypatch.setattr(setup, "_at_terminal", lambda: True)
    monkeypatch.setattr(setup, "_offer", lambda say: "no/such/choice")
    assert "no/such/choice" in cli("setup").err


@pytest.mark.parametrize(
    ("alias", "words"),
    [
        ("qwen2.5-7b-instruct", "Choose one of: huge, qwen2.5-1.5b, qwen2.5-7b"),
        ("huge", "GB free"),
        ("qwen2.5-1.5b", "broke off: connection reset"),
    ],
)
def test_a_download_that_cannot_be_had_gets_one_message(listed, cli, alias, words):
    printed = cli("setup", "--model", alias)
    assert printed.status == 2 and words in printed.err and len(printed.err.splitlines()) == 2
    assert settings.choose() == (None, None)


def test_only_setup_downloads(listed):
    with pytest.raises(LessonkitError, match="setup --model qwen2.5-7b"):
        catalog.load("qwen2.5-7b")


def test_the_first_start_makes_an_offer_without_a_catalog(listed, capsys, monkeypatch):
    listed.clear()
    monkeypatch.setattr("sys.stdin", io.StringIO())
    setup.first_start()
    printed = capsys.readouterr().out
    assert "cannot be reached" in printed and "on llama.cpp" in printed and "scripted" in printed
