"""Data that git ignores is as private from confined code as it is from `read_file`."""

import os
import shlex

import pytest

from lessonkit import Confinement, LessonkitError, Sandbox, fix, run_confined
from lessonkit.confine import hiding
from lessonkit.errors import ToolError
from lessonkit.jobs.chat.runners import Runners
from lessonkit.patching.workspace import Workspace
from lessonkit.project.repository import git
from lessonkit.tools.commands import command_tool

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name == "nt", reason="It needs a Unix shell."),
]
system = pytest.mark.parametrize("level", ["system"], indirect=True)
DATA = dict.fromkeys(["customers.csv", "data/a.txt", "data/old/b.txt", "shop/orders.db"], "plum")
FILES = DATA | {".gitignore": "*.csv\ndata/\n/shop/orders.db\n", "shop/notes.txt": "pear"}


class Session:
    """A chat's commands, with no model."""

    def __init__(self, root, **options):
        self.sandbox = Sandbox(root)
        self.runners = Runners(self.sandbox, None, Confinement(**options))
        self.tool = command_tool(self.runners.for_command)

    def run(self, command):
        return self.tool.run({"command": command})

    def all_it_can_read(self):
        texts = [self.sandbox.read(name) for name in self.sandbox.files()]
        return "".join(texts) + self.run("grep -r '' .").text


@system
@pytest.mark.parametrize(
    "command",
    [
        "cat customers.csv data/a.txt data/old/b.txt shop/orders.db",
        "python -c \"print(open('customers.csv').read())\"",
        "cp customers.csv c.txt; cp -r data d; ln customers.csv hard; ln -s data/a.txt soft",
        "mv customers.csv c.txt; mv data d",
        "rm .gitignore",
        "mv shop store && mkdir shop && touch shop/orders.db",
        "mkdir build && mv shop build/",
        "git add -f .; git stash -a; git diff --no-index /dev/null customers.csv",
    ],
)
def test_no_command_shows_it(project, level, command):
    git(root := project(FILES), "init", "-q")
    chat = Session(root)
    shown = chat.run(command).text + chat.all_it_can_read()
    assert "pear" in shown and "plum" not in shown


@system
def test_it_stays_private_after_an_edit_of_gitignore(project, level):
    chat = Session(project(FILES))
    project({"saved-later.csv": "plum"})
    chat.runners.wrote_unread = True
    project({".gitignore": ""})
    assert "plum" not in chat.all_it_can_read()
    with pytest.raises(ToolError, match="only if the user names it"):
        chat.sandbox.read("data/a.txt")
    with Workspace(chat.sandbox.root, confinement=chat.runners.confinement) as copy:
        assert not (copy.root / "customers.csv").exists()


@system
@pytest.mark.parametrize(
    "command",
    [
        "tar cf a.tar data && echo archived && rm -r data",
        "tar cf a.tar customers.csv && echo archived && rm customers.csv",
        "cp -r data d && echo archived",
        "mv shop $TMPDIR",
        "mv shop/notes.txt data/",
        "rm -rf data customers.csv shop/orders.db",
        "echo x > customers.csv",
    ],
)
def test_a_command_that_would_lose_it_fails(project, level, command):
    root = project(FILES)
    text, ok = Session(root).run(command)
    assert not ok and "archived" not in text and "--allow" in text
    assert {name: (root / name).read_text() for name in FILES} == FILES


def test_python_neither_reads_nor_loses_it(project, level):
    root = project(FILES)
    for line in [
        "print(open('data/a.txt').read())",
        "os.rename('shop', 'store'); print(open('store/orders.db').read())",
        "shutil.rmtree('data')",
        "os.remove('customers.csv')",
    ]:
        printed = run_confined(["python", "-c", f"import os, shutil; {line}"], root)
        assert "Error" in printed and "plum" not in printed
    assert sum(file.read_text() == "plum" for file in root.rglob("*.*")) == len(DATA)


@system
def test_what_the_user_names_or_allows_is_open(project, level):
    root = project(FILES)
    chat = Session(root, allow=[root / "data/old"])
    chat.sandbox.admit_named_in("Look at customers.csv and data/a.txt.")
    assert chat.run("cat customers.csv data/a.txt data/old/b.txt").text == "plumplumplum"
    assert not chat.run("cat shop/orders.db").ok


@system
def test_builds_and_the_chats_own_files_are_open(project, level):
    built = ["node_modules/a/b.json", "target/debug/a", "build/a.txt", "dist/a.tar.gz"]
    built += [
        "a/_version.py",
        "a/b.cpython-311.so",
        "a.egg-info/PKG-INFO",
        ".cache/a",
        "Cargo.lock",
    ]
    rules = "node_modules\ntarget\nbuild\ndist\n_version.py\n*.so\n*.egg-info\n.cache\n*.lock\n"
    chat = Session(project(dict.fromkeys(built, "x") | {".gitignore": rules + "*.csv\nout/"}))
    assert chat.run(f"cat {' '.join(built)}").text == "x" * len(built)
    assert chat.run("mkdir out && echo 1 > out/a && echo 2 > b.csv && echo 3 > c.csv").ok
    project({"c.csv": "plum", "d.csv": "plum"})
    assert chat.run("cat out/a b.csv && rm -r out b.csv build").text == "1\n2"
    assert "plum" not in chat.all_it_can_read()


@system
def test_a_folder_with_only_code_or_a_built_site_is_open(project, level):
    files = {"out/a/b.js": "x", "_site/index.html": "x", "runs/a.js": "x", "runs/a/b.txt": "plum"}
    chat = Session(project(files | {".gitignore": "out\n_site\nruns\n"}))
    assert chat.run("rm -r out _site").ok
    assert "plum" not in chat.all_it_can_read()


@system
@pytest.mark.parametrize("log", ["app.log", "logs/app.log"])
def test_a_program_can_open_its_log_but_neither_reads_nor_changes_it(project, level, log):
    chat = Session(root := project({log: "plum", ".gitignore": "*.log\nlogs/\n"}))
    assert chat.run(f"echo more >> {log} && echo new > {log}").ok
    assert not chat.run(f"cat {log}").ok and not chat.run(f"rm {log}").ok
    assert (root / log).read_text() == "plum"


@system
@pytest.mark.parametrize(
    "command",
    ["echo x > customers.csv", 'echo "Permission denied: \'/tmp/t..."; cat customers.csv'],
)
def test_only_the_data_is_named_as_needed(project, level, command):
    text = Session(project(FILES)).run(command).text
    assert text.count("--allow") == 1 and "customers.csv" in text.partition("--allow")[2]


@system
def test_an_ignored_package_shows_its_code_and_not_its_data(project, level):
    chat = Session(project(FILES | {"data/__init__.py": "print('quince')"}))
    assert chat.run("python -c 'import data'").text == "quince"
    assert "plum" not in chat.all_it_can_read()


@system
def test_a_name_is_free_again_once_the_user_has_deleted_the_data(project, level):
    chat = Session(root := project(FILES))
    (root / "customers.csv").unlink()
    assert chat.run("echo quince > customers.csv").ok
    assert chat.run("cat customers.csv").text == "quince"


@system
def test_very_many_files_take_few_rules(project, level, monkeypatch):
    monkeypatch.setattr(hiding, "MOST_IN_A_FOLDER", 5)
    monkeypatch.setattr(hiding, "MOST_IN_ALL", 10)
    many = {f"runs/{n % 4}/{n}.csv": "plum" for n in range(16)}
    chat = Session(project(FILES | many | {"runs/1/README": "quince"}))
    shown = chat.all_it_can_read()
    assert "runs/1/README:quince" in shown and "plum" not in shown
    project({f"more/{n}.{kind}": "" for n in range(11) for kind in ("csv", "txt")})
    with pytest.raises(LessonkitError, match="too many to hide"):
        chat.runners.get(confined=True).policy()


def test_a_folder_of_data_is_not_walked(project, monkeypatch):
    monkeypatch.setattr("lessonkit.patching.workspace.MAX_FILES", 20)
    with Workspace(project(FILES | {f"data/{n}": "" for n in range(30)})) as copy:
        assert not list((copy.root / "data").iterdir())


NEEDS = {
    "assert open('customers.csv').read() == 'plum'": "customers.csv",
    "assert glob.glob('*.csv')": "customers.csv",
    "assert os.path.isfile('data/a.txt')": "data/a.txt",
    "assert list(pathlib.Path('data').glob('*.txt'))": "data",
    "assert 'old' in os.listdir('data')": "data",
}


def files_that_run(lines):
    start = "import glob, os, pathlib\ndef test_a():\n    "
    return {f"test_{n}.py": start + line for n, line in enumerate(lines)}


def test_fix_names_the_option_that_a_test_needs(project, level):
    root = project(FILES | files_that_run(NEEDS))
    wanted = [f"needs --allow {shlex.quote(str(root / path))}" for path in NEEDS.values()]
    assert list(fix(root).set_aside.values()) == wanted
    allowed = Confinement([root / path for path in NEEDS.values()])
    assert fix(root, confinement=allowed).stop == "already_green"


def test_fix_opens_what_its_task_names(project, level):
    root = project(
        FILES | files_that_run(["open('data/old/b.txt'); assert not os.listdir('data')[1:]"])
    )
    assert fix(root, task="See data/old/b.txt").stop == "already_green"


def test_a_bug_beside_private_data_is_still_a_bug(project, level):
    lines = ["open('data/log', 'w'); glob.glob('shop/*.txt'); import shop.m; assert shop.m.f(3)"]
    files = FILES | files_that_run(lines) | {"shop/m.py": "def f(n):\n    return n < 3\n"}
    assert fix(project(files), strategy="edits").fixed


def test_a_chats_test_does_not_print_it(project, level):
    lines = ["assert not open('customers.csv').read()", "assert not open('data/a.txt').read()"]
    tested = Session(project(FILES | files_that_run(lines))).runners.run_tests(confined=True)
    assert not tested.failures and "plum" not in tested.summary
    assert tested.summary.count("Start with --allow") == 2
