"""What the file tools show, and what they keep back."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from lessonkit import LessonkitError, Sandbox, file_tools, tool
from lessonkit.project import sandbox

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
PROSE = "# Menü\nZoë’s crème brûlée costs 4 €, and the façade is naïve.\nÉlodie préfère le thé.\n"


def use(root, name, page=20_000, **arguments):
    return {t.name: t for t in file_tools(Sandbox(root), page)}[name].run(arguments)


@posix
@pytest.mark.parametrize(
    "path",
    ["../out/x.txt", "..\\out\\x.txt", "{out}/x.txt", "src/../../out/x.txt", "door/x.txt", "link"]
    + [".env", ".ENV.local", "src/../.env", "alias", ".git/config", "src/id_rsa", "tls.pem"]
    + ["../a project too/x.txt", "loop", "a\0b"],
)
def test_nothing_leads_outside_or_to_a_secret(project, path):
    secrets = [".env", ".ENV.local", ".git/config", "src/id_rsa", "tls.pem"]
    root = project(dict.fromkeys([*secrets, "../out/x.txt", "../a project too/x.txt"], "hush-1"))
    for name, target in {
        "door": "../out",
        "link": "../out/x.txt",
        "alias": ".env",
        "loop": "loop",
    }.items():
        (root / name).symlink_to(target)
    for name in ("read_file", "analyze_code"):
        result = use(root, name, path=path.format(out=root.parent / "out"))
        assert not result.ok and "hush" not in result.text
    assert "hush-1" not in use(root, "search_code", pattern="hush").text
    assert use(root, "list_files").text == "The folder has no files."
    assert not use(root, "list_files", directory="door").ok


@posix
def test_special_binary_and_huge_files_are_refused(project):
    root = project({"a.bin": bytes(range(256)) * 4, "big.txt": b"a" * 10_000_001})
    os.mkfifo(root / "pipe")
    os.mkfifo(root / ".gitignore")
    for path, why in {
        "a.bin": "binary",
        "big.txt": "10 MB",
        "pipe": "ordinary",
    }.items():
        result = use(root, "read_file", path=path)
        assert not result.ok and why in result.text
    assert use(root, "read_file", path=".").text == "a.bin\nbig.txt"
    assert "Skipped 2" in use(root, "search_code", pattern="a").text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(project, encoding, line_end):
    root = project({"a.md": PROSE.replace("\n", line_end).encode(encoding)})
    assert use(root, "read_file", path="a.md").text == PROSE
    assert use(root, "search_code", pattern="thé").text == "a.md:3: Élodie préfère le thé."


@pytest.mark.parametrize("text", ["é", "x = 'ü'\n", "a\n", "# ✓\n", "a+b-c\n"])
def test_short_utf8_files(project, text):
    assert Sandbox(project({"a.txt": text})).read("a.txt") == text


def test_listing_agrees_with_git(project, needs):
    needs(shutil.which("git"), "Install git.")
    names = [
        "a.py",
        "a.log",
        "keep.log",
        "build/b.py",
        "src/build",
        "src/x.tmp",
        "src/y.log",
        "x.tmp",
    ]
    rules = {".gitignore": "*.log\n!keep.log\nbuild/\n!\n\\\n", "src/.gitignore": "*.tmp\n!y.log\n"}
    root = project(dict.fromkeys(names, "") | rules)
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    listed = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard"], cwd=root, text=True
    )
    assert Sandbox(root).files() == listed.split()
    assert Sandbox(root).files("src") == [
        name for name in listed.split() if name.startswith("src/")
    ]


def test_listing_skips_junk_and_has_a_limit(project, monkeypatch):
    root = project(dict.fromkeys(["a", "b", "env/pyvenv.cfg", "node_modules/m", ".idea/x"], ""))
    assert use(root, "list_files").text == "a\nb"
    monkeypatch.setattr(sandbox, "MAX_FILES", 1)
    assert "over 1 files" in use(root, "list_files").text


def test_pages_join_up_to_the_whole_file(project):
    text = "".join(f"line {n}\f\n" for n in range(300))
    root, start, seen = project({"a.txt": text}), 1, ""
    while "start_line=" in (
        page := use(root, "read_file", 500, path="a.txt", start_line=start).text
    ):
        assert len(page) <= 500
        body, note = page.rsplit("[", 1)
        seen, start = seen + body, note.split("=")[1].rstrip(".]")
    assert seen + page == text


def test_one_long_line_is_cut(project):
    result = use(project({"a.js": "x" * 50_000 + "\ny\n"}), "read_file", path="a.js")
    assert len(result.text) <= 20_000 and "start_line=2" in result.text


def test_a_wrong_path_suggests_the_right_one(project):
    assert "src/app.py?" in use(project({"src/app.py": ""}), "read_file", path="app.py").text


def test_search_is_literal(project):
    assert (
        use(project({"a.py": "abc\na.c(\n"}), "search_code", pattern="a.c(").text == "a.py:2: a.c("
    )


def test_python_is_parsed_not_matched(project):
    code = 's = """\ndef fake(): TODO\n"""\nclass C:\n    async def real(self): ...  # TODO\n'
    counts = json.loads(use(project({"a.py": code}), "analyze_code", path=".\\a.py").text)
    assert counts == {"path": "a.py", "lines": 5, "functions": 1, "classes": 1, "todos": 1}


def test_arguments_are_validated():
    @tool
    def repeat(text: str, times: int = 2) -> str:
        """Say it again."""
        return text * (4 // times)

    assert repeat.schema["function"]["parameters"]["required"] == ["text"]
    assert repeat.run({"text": 7, "times": "4"}) == ("7", True)
    assert repeat.run({"text": "a", "times": None}) == ("aa", True) == (repeat("a"), True)
    for wrong, said in [
        ({}, "required"),
        ({"text": "a", "n": 1}, "repeat(text, times)"),
        ({"text": "a", "times": 0}, "ZeroDivision"),
    ]:
        result = repeat.run(wrong)
        assert not result.ok and said in result.text


def test_a_tool_needs_a_docstring():
    with pytest.raises(LessonkitError, match="docstring"):
        tool(lambda: 1)


def test_search_puts_definitions_first(project):
    root = project({"a.py": "go()\n", "b.py": "def go(): ...\n"})
    rows = use(root, "search_code", pattern="go").text.split("\n")
    assert rows == ["b.py:1: def go(): ...", "a.py:1: go()", "[go is defined in b.py.]"]


@pytest.mark.parametrize("other", ["go = 2\n", "class go: ...\n"])
def test_search_names_no_home_for_a_name_with_two(project, other):
    root = project({"a.py": "go = 1\ngo == 1\n", "b.py": other})
    assert "is defined" not in use(root, "search_code", pattern="go").text


def test_search_names_the_function_and_ignores_case_only_when_it_must(project):
    root = project({"a.py": "class A:\n    def f(self):\n        Heron()\n", "b.txt": "heron\n"})
    search = file_tools(Sandbox(root))[2]
    assert search("Heron") == "a.py:3: Heron()  [in A.f]"
    assert search("HERON").split("\n")[:2] == ["a.py:3: Heron()  [in A.f]", "b.txt:1: heron"]


def test_a_large_file_is_counted_without_a_syntax_tree(project, monkeypatch):
    monkeypatch.setattr("lessonkit.codemap.counting.syntax_fault", None)
    root = project({"a.py": "def f():  # TODO\n    return 'def " + "x" * 300_000 + "'\n"})
    counted = json.loads(file_tools(Sandbox(root))[3]("a.py"))
    assert counted == {"path": "a.py", "lines": 2, "functions": 1, "classes": 0, "todos": 1}


def test_search_knows_definitions_in_other_languages_and_names_what_it_skips(project):
    files = {"a.go": "package a\nfunc f() {\n\tc.Run()\n}\n", "b.go": "func (c *C) Run() {}\n"}
    text = use(project(files | {"c.png": b"\x89PNG\0\0\0"}), "search_code", pattern="Run").text
    assert text.split("\n")[1:] == [
        "a.go:3: c.Run()  [in f]",
        "[Run is defined in b.go.]",
        "[Skipped 1 binary or large: c.png]",
    ]


def test_a_path_is_found_in_a_message_without_spaces(project):
    sandbox = Sandbox(project({".gitignore": "*.txt", "notes.txt": "kept"}))
    sandbox.admit_named_in("请解释notes.txt的作用")
    assert sandbox.read("notes.txt") == "kept"


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("foo(", [1]),
        ("a[0]", [1]),
        ("x || y", [3]),
        ("str | None", [4]),
        (r"def (load|save)\(", [4, 5]),
        ("load|save", [6, 4, 5]),
        (r"^A\d", [2]),
        ("= 1$", [2]),
        ("sa[uv]e", [5, 6]),
        (r"\n", [6]),
        ("z || q", []),
        (r"(\d", []),
    ],
)
def test_a_pattern_is_plain_text_or_a_regular_expression(project, pattern, found):
    text = "foo(a[0])\na0 = 1\nx || y\ndef load(s: str | None)\ndef save(s: str )\nload|save\\n\n"
    result = use(project({"a.txt": text}), "search_code", pattern=pattern)
    rows = [row for row in result.text.split("\n") if row.startswith("a.txt:")]
    assert result.ok and [int(row.split(":")[1]) for row in rows] == found


def test_a_catastrophic_pattern_is_stopped(project, monkeypatch):
    monkeypatch.setattr("lessonkit.tools.patterns.SECONDS", 0.05)
    root = project({"a.txt": "a" * 60 + "!"})
    assert "simpler" in use(root, "search_code", pattern=r"^(a|aa)+$").text
    for huge in (r"^((a{999}){999}){999}", "^" + "(" * 40 + "a" + ")+" * 40):
        assert "too many repeats" in use(root, "search_code", pattern=huge).text


def test_a_right_guess_at_a_credential_gives_what_a_wrong_one_does(project):
    root = project({"a.py": 'API_KEY = "q7Zk29xLm4Pw81Rt"\n'})
    assert "<masked-1>" in use(root, "search_code", pattern=r"KEY = .*").text
    for probe in (r'KEY = "q', r'= "[a-z]\d', r'KEY(?= = "q7)', r'"\w{16}"'):
        assert use(root, "search_code", pattern=probe).text.startswith("No file contains")
