"""A test that fails only because it is confined is no bug, and its message names the option."""

import os
import shlex
import socket

import pytest

from lessonkit import fix
from lessonkit.patching.workspace import Workspace
from lessonkit.testing.stand_ins import for_secret_files

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Some of these need links, or `cat`.")
IMPORTS = "import os, pathlib, socket, sqlite3, subprocess, sys\n"
BUG = {"m.py": "def f(n):\n    return n < 3\n"}


@pytest.fixture
def world(tmp_path, monkeypatch):
    """What is outside the project: a home folder, some data, a variable and a server."""
    for name in ("user/notes/a.txt", "data/a.txt", "data/db", "shared/helper.py", "user/.shoprc"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("SHOP_MODE", "integration")
    monkeypatch.setenv("SHOP_TOKEN", "made-up-7731")
    with socket.create_server(("127.0.0.1", 0), backlog=99) as server:
        yield {"top": tmp_path, "port": server.getsockname()[1]}


FILES = {
    ".env": "SHOP_URL=somewhere",
    ".gitignore": "local_settings.py",
    "local_settings.py": "FEE = 1\nPASSWORD = 'made-up-7731'",
    "node_modules/a/index.js": "",
}
DOTENV = "os.path.exists('.env') and os.environ.update([open('.env').read().split('=')])"
NEEDS = {
    "open('{top}/data/a.txt')": "--allow {top}/data/a.txt",
    "assert os.path.exists('../data')": "--allow {top}/data",
    "assert list((pathlib.Path.home() / 'notes').glob('*'))": "--allow {top}/user/notes",
    "open(os.path.expanduser('~/.shoprc'))": "--allow {top}/user/.shoprc",
    "open('{top}/data/out.txt', 'w')": "--allow {top}/data",
    "sys.path += [os.path.abspath('../shared')]; import helper": "--allow {top}/shared/helper.py",
    "open('.env')": "--allow '{top}/a project/.env'",
    DOTENV + "; os.environ['SHOP_URL']": "--allow '{top}/a project/.env'",
    "import local_settings": "--allow '{top}/a project/local_settings.py'",
    "assert os.listdir('node_modules')": "--allow '{top}/a project/node_modules'",
    "socket.create_connection(('localhost', {port}))": "--allow-network",
    "assert os.getenv('SHOP_MODE') and os.getenv('SHOP_TOKEN')": (
        "--pass-env SHOP_MODE --pass-env SHOP_TOKEN"
    ),
    "os.environ['SHOP_MODE']": "--pass-env SHOP_MODE",
    "assert os.environ.get('SHOP_MODE') == 'integration'": "--pass-env SHOP_MODE",
}


def test_each_need_is_named_and_its_option_lets_it_through(project, world, cli, level):
    lines = [line.format(**world) for line in NEEDS]
    files = {f"test_{n}.py": f"{IMPORTS}def test_a():\n    {x}\n" for n, x in enumerate(lines)}
    root = project(FILES | files)
    printed = cli("fix", "--project", root, "--json")  # With no model: it must not be needed.
    assert "nothing to fix" not in printed.err and "--pass-env SHOP_MODE" in printed.err
    options = [option.format(**world) for option in NEEDS.values()]
    wanted = {f"test_{n}.py::test_a": f"needs {option}" for n, option in enumerate(options)}
    assert printed.json["set_aside"] == wanted
    assert (printed.status, printed.json["stop"]) == (1, "set_aside")
    again = cli("fix", "--project", root, "--json", *shlex.split(" ".join(options)))
    assert (again.status, again.json["stop"]) == (0, "already_green")


@pytest.mark.parametrize("level", ["system"], indirect=True)
@pytest.mark.parametrize(
    "line",
    ["subprocess.run(['cat', '{top}/data/db'], check=True)", "sqlite3.connect('{top}/data/db')"],
)
def test_the_need_of_another_program_or_of_compiled_code(project, world, level, line):
    result = fix(project({"test_a.py": f"{IMPORTS}def test_a():\n    {line.format(**world)}"}))
    assert result.set_aside == {"test_a.py::test_a": f"needs --allow {world['top']}/data/db"}


@pytest.mark.parametrize("file", ["conftest.py", "test_b.py"])
def test_a_need_at_import(project, world, level, file):
    files = {file: "import os\nos.environ['SHOP_MODE']", "test_a.py": "def test_a(): pass"}
    assert list(fix(project(files)).set_aside.values()) == ["needs --pass-env SHOP_MODE"]


def test_a_bug_is_still_a_bug_where_the_test_could_do_without(project, world, level):
    test = f"""{IMPORTS}import m
def test_a():
    {DOTENV}
    os.environ.get('SHOP_MODE'), os.environ.get('SHOP_URL')
    os.path.exists(os.path.expanduser('~/.shoprc')), os.path.exists('not there')
    with socket.create_server(('127.0.0.1', 0)) as own:
        socket.create_connection(own.getsockname())
    assert not os.environ.get('SHOP_TOKEN')
    assert m.f(3)
def test_b():
    open({str(world["top"] / "data/a.txt")!r})
"""
    result = fix(project(FILES | BUG | {"test_a.py": test}), strategy="edits", apply=True)
    assert result.applied and list(result.set_aside) == ["test_a.py::test_b"]


@pytest.mark.parametrize(
    ("settings", "option"),
    [
        ("try:\n    from local_settings import *\nexcept ImportError:\n    FEE = 0", "local_"),
        ("FEE = int(os.getenv('SHOP_MODE') == 'integration')", "--pass-env SHOP_MODE"),
        ("FEE = int(os.path.exists('../data'))", "data"),
    ],
)
def test_a_setting_that_is_missed_in_silence_gets_no_patch(project, world, settings, option):
    code = f"import os\n{settings}\ndef affords(price):\n    return price + FEE <= 5\n"
    test = "import m\ndef test_a(): assert m.affords(4) and not m.affords(5)"
    result = fix(project(FILES | {"m.py": code, "test_m.py": test}), strategy="edits", apply=True)
    assert (result.stop, result.diff) == ("set_aside", "")
    assert option in result.set_aside["test_m.py::test_a"]


def test_a_test_that_skips_itself_when_confined_is_not_green(project, world):
    skips = "import os, pytest\n@pytest.mark.skipif(not os.getenv({!r}), reason='')\n"
    files = {f"test_{n}.py": skips.format(n) + "def test_a(): 1 / 0" for n in ("SHOP_MODE", "NO")}
    result = fix(project(files))
    assert result.stop == "set_aside"
    assert result.set_aside == {"test_SHOP_MODE.py::test_a": "needs --pass-env SHOP_MODE"}


def test_a_stand_in_keeps_the_shape_and_no_secret(project):
    lines = ["MODE=test", "DB=postgres://me:pw@db:5432/a", "PASSWORD=plum", "aGVyb24=", "plum"]
    with Workspace(project({".env": "\n".join(lines)})) as copy:
        [stand_in] = for_secret_files(copy.runner)
    scrambled = ["MODE=test", "DB=postgres://xx:xx@xx:1111/x", "PASSWORD=xxxx", "xxxxx11=", "xxxx"]
    assert stand_in.files[".env"].split("\n") == scrambled
