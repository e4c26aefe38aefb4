import json
import os
import random
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from lessonkit import Index, LessonkitError, Sandbox, docs_tool
from lessonkit.codemap import meaning
from lessonkit.codemap.embeddings import Embedder
from lessonkit.codemap.folder import folder_for, locked
from lessonkit.codemap.map import CodeMap
from lessonkit.paths import material

SHOP = {
    "docs/returns.md": "# Returns\n\nA café owner may send back an unused part within 45 days.\n",
    "tax.py": 'def with_tax(cents):\n    """Add “value added tax” to a price in €."""\n',
    "hours.txt": "The counter opens at nine.\n\nIt closes at six, after the naïve cat’s dinner.\n",
}


def contents(index):
    return sorted((hit.citation, hit.text) for hit in index.search("anything", 100))


@pytest.fixture
def index(project):
    return Index(Sandbox(project(SHOP)))


@pytest.fixture
def embedded(monkeypatch):
    """The texts that go to the real embedder."""
    texts, real = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, new: texts.extend(new) or real(self, new))
    return texts


def test_it_finds_by_meaning_and_cites_lines(index):
    assert index.search("Can I get a refund?")[0].citation == "docs/returns.md:1-3"
    assert index.search("VAT calculation")[0].citation == "tax.py:1-2"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Can I get my money back?", "45 days"),  # Another section's title has "Money".
        ("My package weight is too high, will it ship?", "23 kilos"),
        ("Tell me about Norvik", "Norvik"),
        ("What is 23?", "23 kilos"),
    ],
)
def test_one_shared_word_is_a_clue_but_does_not_outweigh_meaning(question, answer):
    assert answer in Index(Sandbox(material("sample_project"))).search(question)[0].text


def test_an_exact_name_beats_a_similar_one(project):
    files = {f"e{n}.md": f"Error E{n}417 means that the printer jammed." for n in range(1, 9)}
    assert Index(Sandbox(project(files))).search("What is E5417?")[0].path == "e5.md"


@pytest.mark.parametrize("query", ['"', "a OR NOT (b* NEAR", "???", "_", "\udcff\0", "tax " * 600])
def test_a_query_is_only_text(index, query):
    assert len(index.search(query)) == 3


def test_only_changed_chunks_are_embedded_again(project, embedded):
    index = Index(Sandbox(project({"a.md": "# A\none\n# B\ntwo\n", "b.md": "three", "c.py": ""})))
    assert index.update() == ["a.md", "b.md"]
    assert index.update() == []
    embedded.clear()
    project({"a.md": "# New\nzero\n# A\none\n# B\ntwo\n"})
    assert index.update() == ["a.md"]
    assert embedded == ["a md New New zero"]
    assert ("a.md:5-6", "# B\ntwo") in contents(index)


def test_an_edit_that_keeps_size_and_time_is_noticed(index):
    index.update()
    file = index.sandbox.root / "docs/returns.md"
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"45", b"30"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "30 days" in index.search("returns")[0].text


def test_after_any_edits_and_deletes_the_index_holds_just_what_the_files_do(project, monkeypatch):
    monkeypatch.setattr(meaning, "BATCH", 8)
    monkeypatch.setattr("lessonkit.codemap.vectors.PAGE", 3)
    dice, root, sections = random.Random(1), project({}), {}
    index = Index(Sandbox(root))
    for _ in range(12):
        for name in dice.sample(["a.md", "b.md", "c.md", "d.md", "e.md"], 3):
            sections[name] = [f"# T\n{dice.randrange(9)}" for _ in range(dice.randrange(10))]
            project({name: "\n".join(sections[name])})
            if dice.random() < 0.3:
                (root / name).unlink()
                del sections[name]
        assert contents(index) == sorted(
            (f"{name}:{2 * n + 1}-{2 * n + 2}", text)
            for name, texts in sections.items()
            for n, text in enumerate(texts)
        )


def test_only_what_the_sandbox_allows_is_indexed(project):
    hidden = [".env", ".git/config", "id_rsa", "node_modules/a.js", "private/a.md"]
    files = dict.fromkeys(hidden, "secret") | {".gitignore": "private/\n", "a.md": "public"}
    index = Index(
        Sandbox(project(files | {"tool": b"\x7fELF\0\0" * 50, "big.txt": "a " * 600_000}))
    )
    assert contents(index) == [("a.md:1-1", "public")]
    assert sorted(index.skipped) == ["big.txt", "tool"]
    project({".gitignore": "private/\na.md\n"})
    assert contents(index) == []


@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_other_encodings_and_line_ends_give_the_same_hits(index, project, encoding, ending):
    clean = index.search("When does the counter close?")
    project({path: text.replace("\n", ending).encode(encoding) for path, text in SHOP.items()})
    assert index.update() == sorted(SHOP)
    assert index.search("When does the counter close?") == clean


DIES_WHILE_WRITING = """
import os, sys
from chromadb.api.models.Collection import Collection
from lessonkit import Index, Sandbox
from lessonkit.codemap import meaning
meaning.BATCH, add = 1, Collection.upsert
Collection.upsert = lambda *arguments, **named: (add(*arguments, **named), os._exit(9))
Index(Sandbox(sys.argv[1])).update()
"""


def test_a_process_that_dies_with_a_file_half_written_leaves_nothing_stale(project):
    index = Index(Sandbox(project({"a.md": "# A\nold"})))
    index.update()
    project({"a.md": "# A\none\n# B\ntwo"})
    done = subprocess.run([sys.executable, "-c", DIES_WHILE_WRITING, index.sandbox.root])
    assert done.returncode == 9
    assert contents(index) == [("a.md:1-2", "# A\none"), ("a.md:3-4", "# B\ntwo")]


def test_another_process_can_use_the_index_at_the_same_time(index, project):
    root = project({".env": "CHROMA_API_IMPL=nonsense\n".encode("utf-16")})  # Not Chroma's to read.
    command = [sys.executable, "-c", "from lessonkit.cli import main; main()", "search", "refund"]
    with subprocess.Popen([*command, "--json"], cwd=root, stdout=subprocess.PIPE) as other:
        edits = 0
        while other.poll() is None:
            edits += 1
            project({"count.md": f"Edit {edits}"})
            assert ("count.md:1-1", f"Edit {edits}") in contents(index)
        assert json.load(other.stdout)["hits"][0]["path"] == "docs/returns.md"
    assert len(contents(index)) == 4


def test_indexes_of_vanished_projects_are_removed(home, tmp_path):
    for name in ("kept", "gone", "new"):
        (tmp_path / name).mkdir()
        Index(Sandbox(tmp_path / name)).update()
        if name == "gone":
            (tmp_path / name).rmdir()
    left = {path.stem for path in (home / "indexes").iterdir()}
    assert left == {folder_for(tmp_path.resolve() / name).name for name in ("kept", "new")}


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"damaged" * 1000)])
@pytest.mark.parametrize(
    "name", ["index.json", "*.sqlite3", "chroma/*.sqlite3", "chroma/*/*.pickle", "chroma/*/data*"]
)
def test_a_damaged_index_is_built_again(index, project, monkeypatch, name, damage):
    project({"many.md": "".join(f"# {n}\n{n}\n" for n in range(110))})  # Chroma saves at 100.
    whole = index.search("Can I get a refund?", 100)
    [file] = folder_for(index.sandbox.root).glob(name)
    damage(file)
    assert index.search("Can I get a refund?", 100)[:3] == whole[:3]
    assert whole[0].path == "docs/returns.md" and index.note == ""


def test_a_large_project_embeds_what_is_likely_and_the_rest_when_asked(
    cli, project, embedded, monkeypatch
):
    monkeypatch.setattr(meaning, "SMALL", 2)
    search = ["search", "counter", "--project", project(SHOP), "--json"]
    found = cli(*search)
    assert [text.split()[0] for text in embedded] == ["hours", "counter"]
    assert found.json["hits"][0]["path"] == "hours.txt" and "search --all" in found.err
    found = cli(*search, "--all")
    assert len(found.json["hits"]) == 3 and found.json["note"] == ""


def test_words_cover_what_no_vector_does(index, monkeypatch, tmp_path):
    monkeypatch.setenv("LESSONKIT_EMBEDDINGS", str(tmp_path))
    assert [hit.path for hit in index.search("with_tax")] == ["tax.py"]
    assert "words and names only" in index.note


@pytest.mark.parametrize("stage", ["Mapping", "Embedding"])
def test_ctrl_c_keeps_what_was_indexed(project, embedded, monkeypatch, stage):
    monkeypatch.setattr("lessonkit.codemap.map.BATCH", 1)
    monkeypatch.setattr(meaning, "BATCH", 1)
    sandbox = Sandbox(project(SHOP))

    def stop(line):
        if line.startswith(stage) and "2 of 3" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Index(sandbox, waiting=stop).update()
    assert Index(sandbox).update() == (["tax.py"] if stage == "Mapping" else [])
    assert len(embedded) == 3


def test_a_wait_for_the_lock_is_announced(index):
    announced = threading.Event()
    code = CodeMap(index.sandbox, lambda line: "Waiting" in line and announced.set())
    with locked(index.sandbox.root, print):
        other = threading.Thread(target=code.update)
        other.start()
        assert announced.wait(30)
    other.join()
    assert len(code.files()) == 3


def test_a_newer_index_is_refused_and_kept(index):
    index.update()
    about = folder_for(index.sandbox.root) / "index.json"
    about.write_text('{"version": 3}')
    with pytest.raises(LessonkitError, match="newer lessonkit"):
        index.update()
    assert about.read_text() == '{"version": 3}'


@pytest.mark.parametrize("version", [1, 2])
def test_each_stored_format_still_opens(index, embedded, version):
    folder = folder_for(index.sandbox.root)
    shutil.unpack_archive(Path(__file__).parent / f"stored/index-{version}.zip", folder)
    about = json.loads((folder / "index.json").read_bytes()) | {"root": str(index.sandbox.root)}
    (folder / "index.json").write_text(json.dumps(about))
    assert index.search("Can I get a refund?")[0].citation == "docs/returns.md:1-3"
    assert version == 1 or embedded == ["Can I get a refund"]  # The first is built again.


@pytest.mark.parametrize(
    ("question", "page", "answer"),
    [
        ("bulk discount", "pricing", "15 percent"),
        ("What does shipping cost?", "shipping", "4.95 euros"),
        ("When is a part running low?", "operations", "fewer than 6"),
    ],
)
def test_search_docs_puts_the_docs_before_the_code(question, page, answer):
    text = docs_tool(Sandbox(material("sample_project")))(question)
    assert text.startswith(f"docs/{page}.md:")
    assert answer in text
    assert len(text) < 2000


def test_search_docs_keeps_to_its_page_and_fails_as_a_result(index):
    search_docs = docs_tool(index.sandbox, page=100)
    assert search_docs("refund") == "docs/returns.md:1-3\n" + SHOP["docs/returns.md"].rstrip()
    assert not search_docs.run({"query": " "}).ok


def test_making_the_tool_loads_nothing_heavy(index):
    code = "import sys, lessonkit as k; k.docs_tool(k.Sandbox('.')); k.McpServers()\n"
    code += "print({'chromadb', 'onnxruntime', 'numpy', 'mcp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_command_prints_hits(cli, project):
    root = project(SHOP | {"bell.md": "A bell\u202e rings when a customer comes into the shop."})
    found = cli("search", "refund", "--project", root, "--json", "--count", 2)
    assert (found.status, len(found.json["hits"])) == (0, 2)
    text = SHOP["docs/returns.md"].rstrip()
    place = {"path": "docs/returns.md", "start_line": 1, "end_line": 3}
    assert found.json["hits"][0] == place | {"text": text}
    printed = cli("search", "bell", "--project", root).out
    assert printed.startswith("bell.md:1-1\n    A bell\\u202e")


def test_the_command_explains_bad_input(cli, project):
    root = project({})
    assert cli("search", "tax", "--project", root).status == 1
    assert cli("search", " ", "--project", root).status == 2
    assert cli("search", "tax", "--project", root / "missing").status == 2


def test_on_an_old_sqlite_it_goes_by_words_and_doctor_says_why(cli, project, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr("sqlite3.sqlite_version", "3.34.1")
    search = ["search", "unused part", "--project", project(SHOP)]
    found, embedded, examined = cli(*search), cli(*search, "--all"), cli("doctor")
    assert (found.status, embedded.status, examined.status) == (0, 2, 1)
    assert found.out.startswith("docs/returns.md") and "by words" in found.err
    assert all("3.34.1, is too old" in text for text in (found.err, embedded.err, examined.out))
