import json

import pytest
from scripted import call, fail, say

from lessonkit import LessonkitError, investigate
from lessonkit.actions.locate import from_report as suspects

FILES = {
    "shop/till.py": 'def ring_up(order):\n    if order:\n        print("Sale went through")\n',
    "shop/far.py": "import os\n\nLIMIT = 3\n",
    ".env": "TOKEN=made-up\n",
}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
BUG = "ring_up prints 'Sale went through' for a failed order."
GOOD = {"severity": "high", "file": "shop/till.py", "line": 2, "cause": "Truthy.", "fix": "Look."}


def answer(**changes):
    return say(json.dumps(GOOD | changes))


@pytest.fixture(autouse=True)
def no_retrieval(monkeypatch):
    monkeypatch.setattr(suspects, "similar", lambda *arguments: ({}, 0))


@pytest.fixture
def root(project):
    return project(FILES)


@pytest.fixture
def command(cli, endpoint, root):
    where = ["--project", root, "--base-url", endpoint.url, "--model", "stand-in"]
    return lambda report, *flags: cli("investigate", report, *where, *flags)


@pytest.mark.parametrize(
    "text",
    [
        "{report}",
        "Found it.\n```json\n{report}\n```\nGood luck!",
        'It holds {{"error": "x"}}, and {{"file": "a"}}. So: {report} {{not JSON}} {{"code": 4}}',
        '<think>{{"file": "x", "cause": "y"}}</think>{{"report": {report}}}',
    ],
)
def test_a_large_model_reads_on_and_answers_in_any_wrapping(command, endpoint, root, text):
    report = GOOD | {"file": "shop/far.py", "line": 3}
    endpoint.play(
        call("read_file", path="shop/far.py"), say(text.format(report=json.dumps(report)))
    )
    printed = command(BUG, "--tool-mode", "native", "--json")
    assert (printed.status, printed.json["report"], printed.json["stop"]) == (0, report, "answered")
    assert [(c["name"], c["ok"]) for c in printed.json["calls"]] == [("read_file", True)]
    offered = {tool["function"]["name"] for tool in endpoint.requests[0]["tools"]}
    assert offered == {"list_files", "read_file", "search_code"}
    assert len([path for path in root.rglob("*") if path.is_file()]) == len(FILES)


@pytest.mark.parametrize(
    "mistake",
    [{"line": "2"}, {"severity": " High"}, {"file": ".\\shop\\till.py"}]
    + [{"line": line, "code": "if order:"} for line in (1, 70)],
)
def test_a_harmless_mistake_is_put_right(endpoint, root, mistake):
    endpoint.play(answer(**mistake))
    assert investigate(BUG, root, endpoint.model()).report.model_dump() == GOOD


@pytest.mark.parametrize(
    ("reply", "objection"),
    [
        (answer(file="shop/far.py", line=3), "not seen shop/far.py"),
        (answer(file="shop/none.py"), "no file shop/none.py"),
        (answer(file="../other.py"), "outside the project"),
        (answer(file=".env", line=1), "secrets"),
        (answer(line=4), "no line 4"),
        (answer(line=0), "no line 0"),
        (answer(line=True), "line:"),
        (answer(cause=" "), "cause:"),
        (answer(severity="dire"), "severity:"),
        (say('{"code": "never shown", "cause": "x"}'), "file:"),
        (say("It is in the till."), "not a report"),
    ],
)
def test_a_bad_report_goes_back_to_the_model(endpoint, root, reply, objection):
    endpoint.play(reply, answer())
    assert investigate(BUG, root, endpoint.model()).report.model_dump() == GOOD
    assert objection in endpoint.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("look", "enough"),
    [
        (call("list_files"), False),
        (call("read_file", path="shop/far.py", start_line=9), False),
        (call("read_file", path="shop/far.py", end_line=1), False),
        (call("search_code", pattern="shop/far.py:3: LIMIT = 3"), False),
        (call("search_code", pattern="LIMIT"), True),
        (call("read_file", path="./shop/far.py", start_line=3), True),
    ],
)
def test_only_the_line_itself_counts_as_seen(endpoint, root, look, enough):
    endpoint.play(look, answer(file="shop/far.py", line=3))
    assert bool(investigate(BUG, root, endpoint.model(), max_steps=2).report) == enough


def test_after_a_few_tries_the_answer_is_not_found(command, endpoint):
    endpoint.play(lambda request: answer(file="shop/far.py"))
    printed = command(BUG, "--json")
    assert (printed.status, printed.json["report"], printed.json["stop"]) == (1, None, "not_found")
    assert ["response_format" in r for r in endpoint.requests] == [False, False, False, True]


def test_the_model_may_say_that_it_found_nothing(command, endpoint):
    endpoint.play(say('I give up. {"file": null}'))
    printed = command(BUG)
    assert printed.status == 1 and len(endpoint.requests) == 1
    assert printed.out.startswith("Not found.") and "shop/till.py:1-3" in printed.out


@pytest.mark.parametrize("mode", ["auto", "prompt", "schema"])
def test_a_model_without_tools_chooses_among_the_lines_shown(endpoint, root, mode):
    choice = {"code": "if order:", "cause": "Truthy.", "fix": "Look.", "severity": "high"}
    refusal = fail(400, "This model does not support tools")
    endpoint.play(lambda request: refusal if "tools" in request else say(json.dumps(choice)))
    found = investigate(BUG, root, endpoint.model(mode))
    assert found.report.model_dump() == GOOD and len(found.run.steps) == 1
    schema = endpoint.requests[-1]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["code"]["enum"] == ["if order:", 'print("Sale went through")']


def test_every_choice_that_the_schema_offers_is_accepted(endpoint, project):
    long = 'move(order["customer"], order["shop"], order["amount"], order["currency"], "refund")'
    root = project({"a.py": f"def pay_back(order):\n    {long}\n"})

    def choose(request):
        [code] = request["response_format"]["json_schema"]["properties"]["code"]["enum"]
        assert len(code) <= 60
        return say(
            json.dumps({"code": code, "cause": "Swapped.", "fix": "Swap.", "severity": "low"})
        )

    endpoint.play(choose)
    assert investigate("pay_back", root, endpoint.model("prompt")).report.line == 2


def test_a_bound_reply_that_fails_twice_alike_is_not_asked_for_again(endpoint, root):
    found = investigate(BUG, root, endpoint.model("prompt"))
    assert (found.stop, len(endpoint.requests)) == ("not_found", 2)


def test_with_no_leads_a_guided_model_is_not_made_to_guess(command, endpoint):
    printed = command("Zebras everywhere", "--strategy", "guided", "--json")
    assert (printed.status, printed.json["stop"], endpoint.requests) == (1, "no_leads", [])


def test_without_the_embedding_model_it_goes_on_and_says_so(command, endpoint, monkeypatch):
    def offline(*arguments):
        raise LessonkitError("No download.", "Go online.")

    monkeypatch.setattr(suspects, "similar", offline)
    endpoint.play(answer(cause="Truthy.\x1b[2J"))
    printed = command(BUG)
    assert printed.out.startswith("shop/till.py:2 (high") and "\x1b" not in printed.out
    assert "without retrieval" in printed.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_report_may_be_a_file_however_it_was_saved(command, endpoint, tmp_path, encoding):
    text = f"At the café, the till is naïve.\n{BUG}"
    (tmp_path / "bug.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    endpoint.play(answer())
    assert command(tmp_path / "bug.txt").status == 0
    assert text in endpoint.requests[0]["messages"][-1]["content"]


def test_a_log_reads_the_same_with_terminal_colours(command, endpoint, tmp_path):
    (tmp_path / "run.log").write_text(f"\x1b[1;31mFAILED\x1b[0m {BUG}", encoding="utf-8")
    endpoint.play(answer())
    assert command(tmp_path / "run.log").status == 0
    assert f"FAILED {BUG}" in endpoint.requests[0]["messages"][-1]["content"]


def test_a_long_log_keeps_its_start_and_its_end(command, endpoint):
    endpoint.play(answer())
    assert command("FIRST " + "a line of log\n" * 20_000 + BUG).status == 0
    sent = endpoint.requests[0]["messages"][-1]["content"]
    assert "FIRST" in sent and BUG in sent and len(sent) < 4000


@pytest.mark.parametrize(
    ("report", "cause"),
    [(" ", "empty"), ("missing.txt", "no file"), ("x " * 600_000, "1 MB"), (PNG, "text")],
    ids=["empty", "missing", "huge", "binary"],
)
def test_a_report_that_cannot_be_used_is_refused(command, endpoint, tmp_path, report, cause):
    if isinstance(report, bytes):
        (tmp_path / "shot.png").write_bytes(report)
        report = tmp_path / "shot.png"
    printed = command(report)
    assert printed.status == 2 and cause in printed.err and not endpoint.requests


def test_there_are_five_leads_whatever_the_window(cli, endpoint, project, home, monkeypatch):
    monkeypatch.setenv("LESSONKIT_CONTEXT", "1024")
    body = "def ring_up(order):\n" + "    total = order.price * order.count + order.tax\n" * 20
    root = project({f"till{n}.py": body for n in range(7)})
    printed = cli("investigate", "ring_up", "--project", root, "--base-url", endpoint.url, "--json")
    assert len({lead["path"] for lead in printed.json["leads"]}) == 5
    assert json.dumps(endpoint.requests[0]).count("def ring_up") == 1
