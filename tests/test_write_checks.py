"""What every write must pass, and what every command must."""

import json
import random
import shutil
import subprocess

import nbformat
import pytest
from scripted import call, say

from lessonkit import Agent, Sandbox, ToolError, edit_tools, file_tools
from lessonkit.confine import Runner
from lessonkit.patching.checks import checked_bytes
from lessonkit.patching.patch import Patch
from lessonkit.project import matching_lines
from lessonkit.project.masks import Masks
from lessonkit.tools.commands import command_tool

ADD = "def add(a, b):\n    return a + b\n"
REST = "\n\ndef total(items):\n    kept = items[1:]\n    log(kept)\n    return sum(kept)\n"
JS = "function a() {\n  return 1;\n}\n\nfunction b(x) {\n  check(x);\n  log(x);\n  return x;\n}\n"
PAGE = "# Title\n\nAn opening.\n\n## Use\n\nRun it.\nThen wait.\n"
LONG = "def fresh(x):\n" + "".join(f"    x += {n}\n" for n in range(9))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        *(
            ("a.py", ADD + REST, new)
            for new in (
                ADD + "\n# ... rest of the code unchanged ...\n",
                ADD + "\n# Der Rest bleibt gleich\n",
                ADD + "\n#其余代码保持不变\n",
                ADD + "\n...\n",
                ADD + "\n# (total stays how it was)\n\n\nX = 1\n",
                ADD + '\n"""Other functions as they were."""\n',
                ADD + "\ndef total(items):\n    pass  # unchanged\n",
                ADD + "\ndef total(items):\n    # lo mismo de antes\n    pass\n",
                ADD + "\ndef total(items):\n    # existing logic\n    return sum(kept)\n",
                "# ... existing code ...\n" + LONG,
            )
        ),
        ("a.js", JS, "function a() {\n  return 2;\n}\n// le reste ne change pas\n"),
        ("a.js", JS, "function a() {\n  return 2;\n}\nfunction b(x) { /* unchanged */ }\n"),
        ("a.html", "<ul>\n<li>a</li>\n<li>b</li>\n</ul>\n", "<ul>\n<!-- ... -->\n</ul>\n"),
        ("a.yml", "a: 1\nb: 2\nc: 3\nd: 4\n", "a: 2\n# keep everything else\n"),
        ("a.md", PAGE, "# New title\n\n[The rest of the file is unchanged]\n"),
    ],
)
def test_a_comment_may_not_stand_in_for_code(path, old, new):
    with pytest.raises(ToolError, match="would replace real lines"):
        checked_bytes(path, old.encode(), new, Masks())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        *(
            ("a.py", ADD + REST, new)
            for new in (
                ADD,
                ADD + REST + "# ... rest of the code is in b.py ...\n",
                ADD.replace("    return a + b", "    # Left unchanged...\n    return a - b") + REST,
                ADD + "\n# total has moved to sums.py\n",
                ADD + REST.replace("\n    ", "\n#     ").replace("def", "# def"),
                ADD + "\ndef total(items):\n    # The rest of the list is false.\n    return 0\n",
                "# Sums\n\n" + LONG,
                REST + "\n# Two numbers\n\n" + ADD,
            )
        ),
        ("a.js", JS, "function a(o) {\n  return {\n    ...o\n  };\n}\n"),
        ("a.c", "int a;\nint b;\nint c;\n", "#include <all.h>\n"),
        ("a.md", PAGE, "# Another title\n"),
    ],
)
def test_an_honest_comment_passes(path, old, new):
    assert checked_bytes(path, old.encode(), new, Masks()) == new.encode()


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.json", '{"a": 1}', '{"a": 1,}'),
        ("a.jsonl", "1\n2\n", "1\n{\n"),
        ("a.toml", "a = 1", "a = 1\na = 2"),
        ("a.YML", "a: !Ref b\n---\nc: 1", "a: b\n c: 1"),
        ("a.svg", "<a/>", "<a>"),
        ("setup.cfg", "[a]\nb = 1", "b = 1"),
        ("a.go", "package a", "package a\nfunc f( {"),
        ("a.py", "a = 1", "a = ("),
    ],
)
def test_a_file_that_parsed_must_still_parse(path, good, bad):
    for old in (good.encode(), None):
        with pytest.raises(ToolError, match="would not parse"):
            checked_bytes(path, old, bad, Masks())
    assert checked_bytes(path, None, good, Masks()) and checked_bytes(
        path, bad.encode(), f"\n{bad}", Masks()
    )


def test_the_true_text_is_parsed_and_its_credential_is_not_told(project):
    sandbox = Sandbox(project({"a.ini": "[db]\npassword = plover-9000\n"}))
    with pytest.raises(ToolError, match="would not parse") as refusal:
        Patch().with_text(sandbox, "a.ini", sandbox.shown("a.ini").removeprefix("[db]\n"))
    assert "plover" not in str(refusal.value)


def test_edits_chain_in_memory(project):
    sandbox = Sandbox(project({"a.ini": "[db]\r\npassword = plover-9000\r\n"}))
    patch = Patch()
    for line in ("a = 1\n", "b = 2\n"):
        patch = patch.with_text(sandbox, "./a.ini", patch.text(sandbox, "a.ini") + line)
    old, new = patch.files["a.ini"]
    assert old == sandbox.read_bytes("a.ini") and new == old + b"a = 1\r\nb = 2\r\n"
    assert patch.changed_lines() == ([], ["a = 1", "b = 2"])
    assert "plover" in patch.diff() and "plover" not in patch.diff(masked=True)
    assert not patch.with_text(sandbox, "a.ini", sandbox.shown("a.ini"))


@pytest.fixture
def notebook(project):
    new = nbformat.v4
    shown = [new.new_output("stream", text="noise")]
    sources = ["rate = 3\nrate * 2", "# %% [markdown]\n%time run()\n"]
    cells = [
        new.new_markdown_cell("# Café"),
        *(new.new_code_cell(s, outputs=shown) for s in sources),
    ]
    return project({"a.ipynb": nbformat.writes(new.new_notebook(cells=cells)) + "\n"}) / "a.ipynb"


def test_a_notebook_is_read_and_edited_as_cells(notebook):
    sandbox, before = Sandbox(notebook.parent), notebook.read_text()
    text = file_tools(sandbox)[1]("a.ipynb")
    assert (
        text.startswith("# %% [markdown]\n# Café\n# %% [code]\nrate = 3\n") and "noise" not in text
    )
    assert "\n-rate = 3\n" in Patch().with_text(sandbox, "a.ipynb", text.replace("3", "4")).diff()
    _, edit_file = edit_tools(sandbox)
    edit_file("a.ipynb", "rate = 3", "rate = 4")
    assert notebook.read_text() == before.replace("rate = 3", "rate = 4")
    edit_file("a.ipynb", "rate = 4", 'unit = "kg"\n# %% [code]\nrate = 5')
    nbformat.validate(after := json.loads(notebook.read_text()))
    assert [len(cell.get("outputs", [])) for cell in after["cells"]] == [0, 0, 1, 1]
    with pytest.raises(ToolError, match="cell 3 would not parse"):
        edit_file("a.ipynb", "rate = 5", "rate = (")


def test_a_notebook_may_be_written_as_cells_or_as_json_and_stays_one(notebook):
    write_file, _ = edit_tools(Sandbox(notebook.parent))
    write_file("b.ipynb", "x = 1\n# %% [markdown]\nWhy\n")
    write_file("c.ipynb", json.loads(notebook.read_text()))
    for name, count in (("b.ipynb", 2), ("c.ipynb", 3)):
        nbformat.validate(made := json.loads(notebook.with_name(name).read_text()))
        assert len(made["cells"]) == count
    with pytest.raises(ToolError, match="not a whole notebook"):
        write_file("a.ipynb", '{"cells": [')


def test_every_match_is_replaced_only_when_asked_and_an_object_is_json(project):
    write_file, edit_file = edit_tools(Sandbox(root := project({})))
    write_file("a.json", {"a": "é", "b": ["é"]})
    assert "replace_all" in edit_file.run({"path": "a.json", "old": "é", "new": "e"}).text
    edit_file("a.json", "é", "e", replace_all=True)
    assert json.loads((root / "a.json").read_text()) == {"a": "e", "b": ["e"]}
    assert not write_file.run({"path": "a.txt", "content": {"a": 1}}).ok


def test_a_call_that_was_cut_off_is_never_run(project, endpoint):
    cut_off = call("write_file", path="a.py", content=ADD)
    endpoint.play(cut_off | {"finish": "length"}, say("Done."))
    tools = edit_tools(Sandbox(root := project({"a.py": ADD + REST})))
    Agent(endpoint.model(), tools, approve=lambda use: True).run("Go.")
    assert (root / "a.py").read_text() == ADD + REST
    assert "cut off" in endpoint.requests[-1]["messages"][-1]["content"]


def test_the_diff_shows_what_would_run():
    with pytest.raises(ToolError, match="carriage return"):
        checked_bytes("a.sh", None, "echo ok\r# ; rm x\n", Masks())
    diff = Patch({"a.sh": (None, "a\r# ; b\nc\xa0# ; d\ne\u200b\u200d 👩‍💻\n".encode())}).diff()
    assert diff.endswith("+a\\r# ; b\n+c\\xa0# ; d\n+e\\u200b\u200d 👩‍💻\n")


@pytest.mark.parametrize("hidden", ["\r# ", "\n" * 300, " \n" * 9, " " * 500, "\x1b[8m", "\u202e"])
def test_a_command_that_hides_a_part_is_refused(project, hidden):
    root = project({})
    assert not command_tool(lambda: Runner(root)).run({"command": f"touch a {hidden} b"}).ok
    assert not any(root.iterdir())


def test_a_command_runs_in_bash_with_no_editor_or_pager(project, needs, monkeypatch):
    needs(shutil.which("bash") and shutil.which("git"), "Install bash and git.")
    monkeypatch.setenv("LESSONKIT_CONFINE", "off")
    for name in ("EDITOR", "GIT_EDITOR", "PAGER"):
        monkeypatch.setenv(name, "nano")
    root = project({})
    output = command_tool(lambda: Runner(root))("echo {a,b} $EDITOR $PAGER; git var GIT_EDITOR")
    assert output == "a b false cat\ntrue"


@pytest.mark.parametrize("seed", range(5))
def test_git_takes_the_diff_of_a_long_table(project, needs, seed):
    needs(shutil.which("git"), "Install git.")
    rng = random.Random(seed)
    old = [f"{n % 150},ok\n" for n in range(matching_lines.SHORT * 3)]
    new = old.copy()
    for at in (0, len(old) - 2, *rng.sample(range(len(old)), 8)):
        new[at : at + rng.randrange(4)] = ["new\n"] * rng.randrange(4)
    files = {"a.csv": ("".join(old).encode(), "".join(new).encode()), "b.csv": (b"b\n", None)}
    root, patch = project({path: was for path, (was, _) in files.items()}), Patch(files)
    subprocess.run(["git", "apply"], input=patch.git_diff().encode(), cwd=root, check=True)
    assert [file.read_text() for file in root.iterdir()] == ["".join(new)]
    assert sum(map(len, patch.changed_lines())) < 70
