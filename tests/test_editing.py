import codecs
import random
import shutil
import subprocess

import pytest

from lessonkit import Sandbox, edit_tools
from lessonkit.patching.diffs import file_diff
from lessonkit.project.saving import saved_like

TEXT = "# coding: cp1252\n# Déjà vu at the café, in “quotes”.\ndef add(a, b):\n    return a - b\n"
SAVED = {
    "utf-8": str.encode,
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cp1252": lambda text: text.encode("cp1252"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "mixed ends": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


@pytest.fixture
def git_apply(needs):
    needs(shutil.which("git"), "Install git.")
    command = ["git", "-c", "core.autocrlf=false", "apply"]
    return lambda diff, root: subprocess.run(command, input=diff.encode(), cwd=root, check=True)


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_other_bytes_stay_and_git_takes_the_diff(project, git_apply, saved):
    root = project(dict.fromkeys(["a.py", "b.py", "my é.py"], saved(TEXT)))
    write_file, edit_file = edit_tools(Sandbox(root))
    mended = TEXT.replace("a - b", "a + b")
    write_file("a.py", mended)
    edit_file("b.py", "b):\n    return a - b", "b):\n    return a + b")
    git_apply(file_diff("my é.py", saved(TEXT), saved(mended)), root)
    assert {file.read_bytes() for file in root.iterdir()} == {saved(mended)}


def test_git_takes_new_files_and_a_project_below_the_top(project, git_apply):
    root = project({"app/a.txt": TEXT.encode("cp1252"), "app/b.txt": "b\n"})
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    changes = {"a.txt": b"\xe9\n", "b.txt": b"c\n", "p/__init__.py": b"", "p/new.py": b"x = 1"}
    old = {"a.txt": TEXT.encode("cp1252"), "b.txt": b"b\n"}
    inside = (root / "app").relative_to(root)
    git_apply("".join(file_diff(p, old.get(p), changes[p], inside) for p in changes), root / "app")
    assert {path: (root / "app" / path).read_bytes() for path in changes} == changes


def test_new_characters_follow_the_file():
    assert saved_like(b"x = 1\n", "x = 'é'\n") == "x = 'é'\n".encode()
    assert saved_like(b"# coding: latin-1\n", "# coding: latin-1\n#é").endswith(b"#\xe9\n")


@pytest.mark.parametrize("seed", range(30))
def test_untouched_lines_keep_their_own_ends(seed):
    rng = random.Random(seed)
    old = [f"line {n}" + rng.choice(["\n", "\r\n"]) for n in range(8)]
    new, at = [line.strip() for line in old], rng.randrange(9)
    gone = rng.randrange(3)
    new[at : at + gone] = ["new"] * rng.randrange(3)
    saved = saved_like("".join(old).encode(), "\n".join(new)).decode().splitlines(keepends=True)
    assert [line.strip() for line in saved] == new
    assert [line for line in saved if "new" not in line] == old[:at] + old[at + gone :]


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("write_file", {"path": "a.py", "content": "def f(:"}, "would not parse: line 1"),
        ("write_file", {"path": "new.py", "content": "return 1"}, "would not parse"),
        ("write_file", {"path": "../a.py", "content": ""}, "outside the project"),
        ("write_file", {"path": ".git/config", "content": ""}, "secrets"),
        ("edit_file", {"path": "a.py", "old": "a", "new": "c"}, "several places"),
        ("edit_file", {"path": "a.py", "old": "return a-b", "new": ""}, "nearest line is"),
        ("edit_file", {"path": "a.py", "old": "a - b", "new": "'😀'"}, "only ASCII"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(project, name, arguments, advice):
    root = project({"a.py": TEXT.encode("cp1252")})
    result = {tool.name: tool for tool in edit_tools(Sandbox(root))}[name].run(arguments)
    assert not result.ok and advice in result.text
    assert [file.read_bytes() for file in root.iterdir()] == [TEXT.encode("cp1252")]
