"""What `ask` shows the model, and what it says of the answer."""

import io
import json
import random
import re
import threading

import pytest
from scripted import call, say

from lessonkit import Memory, Run, Sandbox, ask, assistant, investigate
from lessonkit.actions.citing import NO_EVIDENCE
from lessonkit.cli import waiting
from lessonkit.codemap.evidence import SIZE, evidence
from lessonkit.codemap.map import CodeMap
from lessonkit.tools.structure import structure_tools

PARCELS = '''from typing import overload

MAX_WEIGHT = 23


@overload
def weigh_parcel(parcel: None) -> None: ...
def weigh_parcel(parcel):
    if parcel.kilos > MAX_WEIGHT:
        raise TooHeavy
    return parcel.kilos


class Van:
    """Takes parcels. weigh_parcel is only mentioned here."""

    def load(self, parcel):
        self.total += weigh_parcel(parcel)
'''
FILES = {
    "shop/parcels.py": PARCELS,
    "docs/returns.md": "# Returns\n\nA customer may send back an unused part within 45 days.\n",
    "tests/test_parcels.py": "def test_it():\n    weigh_parcel(1)\n",
}


@pytest.fixture
def root(project):
    return project(FILES)


@pytest.fixture
def code(root):
    return CodeMap(Sandbox(root))


@pytest.fixture
def command(cli, endpoint, root, home):
    where = ["--project", root, "--base-url", endpoint.url]
    return lambda question, *flags: cli("ask", question, *where, *flags)


@pytest.mark.parametrize(
    ("question", "shown", "left_out"),
    [
        ("What does weigh_parcel do?", "raise TooHeavy", "overload"),
        ("What weight does weigh_parcel allow?", "MAX_WEIGHT = 23", "45 days"),
        ("What is MAX_WEIGHT?", "MAX_WEIGHT = 23", "45 days"),
        ("Who calls weigh_parcel?", "Van.load", "only mentioned"),
        ("Where is `weigh_parcel` used?", "self.total +=", "test_it"),
        ("Can I get a refund?", "45 days", "TooHeavy"),
    ],
)
def test_each_kind_of_question_gets_its_evidence(code, question, shown, left_out):
    found = str(evidence(question, code))
    assert shown in found and left_out not in found


def test_a_follow_up_leans_on_the_question_before_and_a_new_question_does_not(code):
    earlier = "What does weigh_parcel do?"
    assert "Van.load" in str(evidence("Who calls it?", code, earlier))
    assert "TooHeavy" not in str(evidence("May a customer send back a part?", code, earlier))


def test_a_long_function_keeps_the_part_that_is_asked_about(project):
    filler = "".join(f"    step_{n} = work({n})\n\n" for n in range(200))
    body = f"def long_one():\n{filler}    if zeppelin:\n        raise Lost\n\n{filler}"
    found = evidence(
        "What if long_one meets a zeppelin?", CodeMap(Sandbox(project({"a.py": body})))
    )
    assert "raise Lost" in str(found) and "..." in str(found) and len(str(found)) < 2 * SIZE


def test_any_question_gets_true_lines(code):
    bits = ["weigh_parcel ", "Van.", "load()", "who calls ", '"', "`", "\0", "a.py:", "9" * 99, "*"]
    for seed in range(40):
        question = "".join(random.Random(seed).choices(bits, k=6)) + " MAX_WEIGHT"
        for piece in evidence(question, code).excerpts:
            assert (
                piece.text.split("\n") == FILES[piece.path].split("\n")[piece.start - 1 : piece.end]
            )


@pytest.mark.parametrize(
    ("flags", "tools"),
    [
        (["--model", "tiny-1b"], False),
        (["--model", "large-70b"], True),
        (["--model", "tiny-1b", "--tool-mode", "native"], True),
        (["--model", "large-70b", "--strategy", "guided"], False),
    ],
)
def test_both_strategies_start_from_the_evidence(command, endpoint, flags, tools):
    endpoint.play(say("It weighs."))
    printed = command("What does weigh_parcel do?", *flags)
    assert printed.out.startswith("It weighs.\n\nSources:\n  shop/parcels.py:")
    [request] = endpoint.requests
    assert "raise TooHeavy" in request["messages"][-1]["content"] and ("tools" in request) == tools


def test_sources_hold_what_the_tools_showed(endpoint, project):
    root = project({"a.py": "A = 1\n" * 9, "b.py": "def f():\n    heron()\n", "c.py": "\nC = 3\n"})
    endpoint.play(
        call("read_file", path="./a.py", start_line=3, end_line=4),
        call("search_code", pattern="heron"),
        call("read_definition", name="C"),
        call("read_file", path="none.py"),
    )
    run = ask("Look.", root, endpoint.model(), files={"note": "Hi"})
    assert list(map(str, run.sources)) == ["note:1", "a.py:3-4", "b.py:2", "c.py:2"]


@pytest.mark.parametrize(
    ("answer", "doubted"),
    [
        ("See shop/parcels.py:9, or `parcels.py` at line 10.", None),
        ("Call response.json() or read https://example.org/a/b.html, e.g. v1.2.", None),
        ("It is in made_up.py:7.", "made_up.py"),
        ("It is in other/parcels.py.", "other/parcels.py"),
        ("See shop/parcels.py:90.", "line 90 of shop/parcels.py"),
        ("See parcels.py, lines 9-400.", "line 400 of parcels.py"),
        ("It is on line 77.", "line 77"),
    ],
)
def test_a_place_that_the_model_never_saw_gets_a_warning(command, endpoint, answer, doubted):
    endpoint.play(say(answer))
    printed = command("What does weigh_parcel do?", "--json")
    expected = [f"The answer names {doubted}, which the model never saw."] if doubted else []
    assert printed.json["warnings"] == expected and all(w in printed.err for w in expected)


def test_an_answer_with_no_evidence_gets_a_warning(endpoint, project):
    assert ask("Why?", project({}), endpoint.model(), strategy="guided").warnings == [NO_EVIDENCE]


def test_code_counts_for_a_model_that_cannot(endpoint, root):
    run = ask("How many functions has parcels.py?", root, endpoint.model(), strategy="guided")
    assert '"functions": 3' in run.preface


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_agents_md_and_the_users_files_are_sent(command, endpoint, project, monkeypatch, encoding):
    text = "The café is naïve.\r\n"
    project({"AGENTS.md": f"Say larch. {text}".encode(encoding), "a.diff": text.encode(encoding)})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\x1b[1mpiped\x1b[0m\n")))
    printed = command("Review this.", "--file", "a.diff", "--file", "-", "--json")
    system, user = (message["content"] for message in endpoint.requests[0]["messages"])
    assert "Say larch. The café is naïve." in system
    assert "a.diff:\nThe café is naïve.\n" in user and "stdin:\npiped\n" in user
    assert [source["path"] for source in printed.json["sources"]] == ["a.diff", "stdin"]


@pytest.mark.parametrize("name", ["none.txt", "docs", "a.png", "long.txt"])
def test_a_file_that_cannot_be_shown_is_refused(command, endpoint, project, name):
    project({"a.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "long.txt": "word " * 50_000})
    printed = command("Review this.", "--file", name)
    assert printed.status == 2 and name in printed.err and not endpoint.requests


def test_the_time_limit_ends_the_run(command, endpoint):
    over = threading.Event()
    endpoint.play(lambda request: over.wait(30) and say("Late."))
    printed = command("What does weigh_parcel do?", "--time-limit", 0.5, "--json")
    over.set()
    assert (printed.status, printed.json["stop"]) == (1, "time_limit")


def test_memory_keeps_the_question_and_the_record_keeps_the_evidence(command, tmp_path):
    command("What does weigh_parcel do?", "--memory", "m", "--save", tmp_path / "run.json")
    assert Memory("m").turns()[-1].question == "What does weigh_parcel do?"
    assert "raise TooHeavy" in json.dumps(Run.load(tmp_path / "run.json").messages())


def test_ctrl_c_while_mapping_still_prints_json(command, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(CodeMap, "update", interrupt)
    assert command("Why?", "--json").json["stop"] == "interrupted"


def test_a_wait_is_named_on_stderr(monkeypatch):
    written, lines = threading.Event(), []

    class Log(io.StringIO):
        def write(self, text):
            lines.append(text)
            written.set()

    monkeypatch.setattr("sys.stderr", Log())
    monkeypatch.setattr(waiting, "PATIENCE", 0)
    with waiting.Waiting() as say_so:
        say_so("Mapping\x1b[2J")
        assert written.wait(30)
    assert lines[0].startswith("Mapping\\x1b[2J (")


def test_the_model_can_get_an_outline_a_definition_and_its_callers(code, project):
    outline, definition, callers = structure_tools(code)
    assert outline("shop/parcels.py").split("\n")[-2:] == ["14-15 Van", "17-18 Van.load"]
    assert definition("Van.load()").startswith("shop/parcels.py:17-18\n    def load")
    assert definition("Van").endswith("[Its members: load.]")
    assert "Did you mean weigh_parcel" in definition.run({"name": "weigh_parcels"}).text
    first = "shop/parcels.py:18: self.total += weigh_parcel(parcel)  [in Van.load]"
    assert callers("weigh_parcel").split("\n")[0] == first
    project({"new.py": "def fresh():\n    pass\n"})
    assert definition.run({"name": "fresh"}).ok


def test_an_answer_does_not_wait_for_the_embedding_model(command, monkeypatch):
    monkeypatch.delenv("LESSONKIT_EMBEDDINGS")
    monkeypatch.setattr("lessonkit.codemap.embeddings._download", None)
    printed = command("May a customer send back a part?")
    assert "docs/returns.md:1-3" in printed.out and "words and names only" in printed.err


RULES = {
    ".git/HEAD": "",
    "AGENTS.md": "larch",
    "CLAUDE.md": "unused",
    "app/CLAUDE.md": "alder",
    "app/web/AGENTS.md": "birch",
    "app/web/a.ts": "export function drawCart() {}\n",
    "app/api/AGENTS.md": "rowan",
    "app/api/b.py": "def late_fee():\n    pass\n",
}


def rules_in(request):
    return re.findall("larch|unused|alder|birch|rowan", json.dumps(request["messages"]))


@pytest.mark.parametrize("job", [ask, investigate])
def test_the_rules_from_the_repositorys_top_to_the_file_are_sent(endpoint, project, job):
    job("drawCart", project(RULES) / "app", endpoint.model(), strategy="guided", max_steps=1)
    assert rules_in(endpoint.requests[0]) == ["larch", "alder", "birch"]


@pytest.mark.parametrize(
    "look", [call("read_file", path="api/b.py"), call("read_definition", name="late_fee")]
)
def test_a_folders_rules_follow_a_read_once(endpoint, project, look):
    endpoint.play(look, call("outline_file", path="./api/b.py"))
    assistant(project(RULES) / "app", endpoint.model()).run("Look.")
    assert rules_in(endpoint.requests[-1]) == ["larch", "alder", "rowan"]


def test_long_rules_are_cut_with_a_warning_and_leave_room_for_nearer_ones(endpoint, project):
    root = project(RULES | {"AGENTS.md": "larch" + " and so on" * 9000})
    run = ask("drawCart", root, endpoint.model())
    assert rules_in(endpoint.requests[0]) == ["larch", "alder", "birch"]
    assert "characters of AGENTS.md" in run.warnings[0] and "LESSONKIT_CONTEXT" in run.warnings[1]


@pytest.mark.parametrize("added", [False, True])
def test_code_is_sent_again_only_if_the_models_newest_copy_differs(endpoint, project, added):
    history, sent = [], []
    for body in ["a()", "a()", "a()\n\n    b()", "a()", "a()"]:
        files = {"m.py": f"def the_rate():\n    {body}\n"}
        where, model = project(files), endpoint.model()
        run = ask("the_rate?", where, model, history=history, files=files if added else None)
        history = run.messages()[1:]
        sent.append("From m.py" in run.preface if added else "def the_rate" in run.preface)
    assert sent == [True, False, True, True, False]


def test_a_skipped_file_is_named(command, project):
    project({"big.py": "X = 1\n" * 200_000})
    assert "big.py is over 1 MB" in command("What does weigh_parcel do?").err


@pytest.mark.parametrize(
    "question",
    ["请解释tools.py的作用", "measureは何をしますか", "measure가 뭐예요", "如何计算运费"],
)
def test_a_language_without_spaces_finds_its_code(project, question):
    files = {"tools.py": "def measure():\n    return 7919  # 计算运费\n", "b.py": "X = 1\n"}
    assert "7919" in str(evidence(question, CodeMap(Sandbox(project(files)))))


def test_callers_and_follow_ups_need_no_english(code):
    assert "used by `Van.load`" in str(
        evidence("¿Y quién la llama?", code, "¿Qué es weigh_parcel?")
    )
