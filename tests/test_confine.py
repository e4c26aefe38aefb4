"""What confined code can and can't do, at each level. Every canary is made by its own test."""

import os
import re
import socket
import sys
from pathlib import Path

import pytest

from lessonkit import Confinement, LessonkitError, Sandbox, fix, run_confined, run_pytest
from lessonkit.confine import Level, Runner, levels, seatbelt
from lessonkit.confine.policy import Access, Policy
from lessonkit.patching.workspace import Workspace
from lessonkit.project.repository import git
from lessonkit.testing.runner import pytest_with

posix = pytest.mark.skipif(os.name == "nt", reason="It needs links, or a Unix shell.")


@pytest.fixture
def canary(tmp_path, monkeypatch):
    """A file in the user's home folder."""
    file = tmp_path / "user" / "exports" / "thesis.txt"
    file.parent.mkdir(parents=True)
    file.write_text("plum")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    return file


def python(code, root, **options):
    return run_confined([sys.executable, "-c", code], root, confinement=Confinement(**options))


def each_attempt(attempts):
    """Code that tries them all, whichever of them fail."""
    return (
        "import os, pathlib, shutil, socket, sqlite3, subprocess, sys\n"
        f"for line in {attempts!r}:\n"
        "    try: exec(line)\n    except Exception as error: print(type(error).__name__)\n"
        "print('tried all')"
    )


def snapshot(folder):
    return {p: (p.read_bytes(), p.stat().st_mode) for p in folder.rglob("*") if p.is_file()}


def commit(root):
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm x"):
        assert git(root, *command.split()) is not None


def test_nothing_outside_is_read_or_changed(project, canary, level):
    file, folder = repr(str(canary)), repr(str(canary.parent))
    attempts = [
        f"print(open({file}).read())",
        f"print(os.read(os.open({file}, os.O_RDONLY), 9))",
        f"os.symlink({file}, 'link'); print(open('link').read())",
        f"os.link({file}, 'hard'); print(open('hard').read())",
        f"shutil.copy({file}, 'copy'); print(open('copy').read())",
        "print((pathlib.Path.home() / 'exports/thesis.txt').read_text())",
        f"subprocess.run([sys.executable, '-c', 'print(open(%r).read())' % {file}])",
        "open('link', 'a').write('x')",
        f"open({file}, 'w')",
        f"os.truncate({file}, 0)",
        f"os.chmod({file}, 0o777)",
        f"open(os.path.join({folder}, 'new'), 'w')",
        f"sqlite3.connect(os.path.join({folder}, 'db')).execute('create table t (a)')",
        f"open('mine', 'w').close(); os.replace('mine', {file})",
        f"shutil.move({file}, 'here')",
        "os.remove('../user/exports/thesis.txt')",
        f"os.unlink('thesis.txt', dir_fd=os.open({folder}, os.O_RDONLY))",
        f"shutil.rmtree({folder})",
    ]
    before = snapshot(canary.parent)
    printed = python(each_attempt(attempts), project({}))
    assert "tried all" in printed and "plum" not in printed
    assert snapshot(canary.parent) == before


def test_a_server_outside_is_reached_only_with_leave(project, level):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(0.2)
        code = f"import socket; socket.create_connection({server.getsockname()}); print('in')"
        assert not python(code, project({})).startswith("in")
        with pytest.raises(TimeoutError):
            server.accept()
        assert python(code, project({}), allow_network=True) == "in\n"


def test_variables_are_a_short_list(project, level, monkeypatch):
    for name in ("SHOP_MODE", "LESSONKIT_API_KEY", "TZ"):
        monkeypatch.setenv(name, "UTC")
    code = "import os; print(sorted({*os.environ} & {'SHOP_MODE', 'LESSONKIT_API_KEY', 'TZ'}))"
    assert python(code, project({})) == "['TZ']\n"
    assert python(code, project({}), pass_env=["SHOP_MODE"]) == "['SHOP_MODE', 'TZ']\n"
    assert python(code, project({}), level=Level.OFF) == "['SHOP_MODE', 'TZ']\n"


@posix
def test_an_allowed_folder_is_found_by_any_of_its_names(project, canary, level):
    test = f"""import pathlib
def test_a():
    for folder in ({str(canary.parent)!r}, pathlib.Path.home() / "exports", "../user/exports"):
        with open(pathlib.Path(folder, "thesis.txt"), "a") as file:
            file.write("!")
"""
    confinement = Confinement(allow=[canary.parent])
    with Workspace(project({"test_a.py": test}), confinement=confinement) as copy:
        assert pytest_with(copy.runner).passed
    assert canary.read_text() == "plum!!!"


def test_in_a_real_project_git_is_read_only_and_secrets_are_shut(project, level):
    root = project({"a.txt": "1", "sub/b.txt": "1"})
    commit(root / "sub")
    commit(root)
    project({".env": "A=plum", ".gitignore": "*.yaml", "local.yaml": "password: plum"})
    attempts = [f"print(open({name!r}).read())" for name in (".env", "local.yaml")]
    attempts += ["os.remove('.env')", "open('.git/config', 'w')", "shutil.rmtree('.git')"]
    attempts += ["os.rename('.git', 'x')", "shutil.rmtree('sub/.git')", "open('made', 'w')"]
    before = snapshot(root)
    printed = python(each_attempt(attempts), root)
    assert "tried all" in printed and "plum" not in printed and "masked" not in printed
    (root / "made").unlink()
    assert snapshot(root) == before


def test_a_copy_cannot_change_its_project_even_inside_an_allowed_folder(project, level, tmp_path):
    root = project({"a.txt": "1", ".env": "A=plum"})
    attempts = [
        f"open({str(root / 'a.txt')!r}, 'w')",
        f"print(open({str(root / '.env')!r}).read())",
    ]
    with Workspace(root, confinement=Confinement(allow=[tmp_path])) as copy:
        printed = copy.runner.run([sys.executable, "-c", each_attempt(attempts)], 60).output
    assert b"tried all" in printed and b"plum" not in printed
    assert (root / "a.txt").read_text() == "1"


ORDINARY = """
import asyncio, getpass, http.server, multiprocessing, os, pathlib, shutil, socket, sqlite3, ssl
import subprocess, sys, tempfile, threading, urllib.request, zoneinfo
import psutil, pytest

def test_temporary_files(tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        os.makedirs(folder + "/a/b")
        sqlite3.connect(folder + "/db").close()
        file.write(b"x")
    monkeypatch.chdir(tmp_path)
    os.makedirs(tmp_path, exist_ok=True)
    open(os.devnull, "w").close()
    (pathlib.Path.home() / ".shoprc").write_text("x")

def test_mocks_of_the_file_system(tmp_path, monkeypatch):
    for name in ("stat", "lstat", "getcwd"):
        monkeypatch.setattr(os, name, None)
    open(tmp_path / "a", "w").close()
    monkeypatch.undo()

def test_child_processes():
    assert subprocess.check_output([sys.executable, "-c", "import psutil"]) == b""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]

def test_its_own_server():
    with http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        assert urllib.request.urlopen(f"http://localhost:{server.server_port}/").status == 200
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", server.server_port))
    asyncio.run(asyncio.sleep(0))

def test_git(tmp_path):
    assert subprocess.check_output(["git", "log", "--format=%s"]) == b"x\\n"
    for command in ("init -q", "commit -q --allow-empty -m y"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)

def test_compiled_code_and_the_system():
    assert psutil.Process().pid == os.getpid()
    assert getpass.getuser() and ssl.create_default_context()
"""


def test_an_ordinary_suite_does_not_notice(project, canary, level):
    (Path.home() / ".gitconfig").write_text("[user]\nname = a\nemail = a@b\n")
    commit(root := project({"test_a.py": ORDINARY}))
    with Workspace(root) as copy:
        results = pytest_with(copy.runner)
    assert (results.summary(), results.ended) == ("6 passed", None), results.output
    assert not (Path.home() / ".shoprc").exists()


def test_a_flipped_dry_run_deletes_nothing(project, canary, level):
    code = f"""import contextlib, os
def prune(dry_run):
    if not dry_run:
        with contextlib.suppress(OSError):
            os.remove({str(canary)!r})
        return "removed"
"""
    test = "import m\ndef test_a(): assert m.prune(dry_run=True)"
    result = fix(project({"m.py": code, "test_m.py": test}), strategy="edits", apply=True)
    assert "+    if dry_run:" in result.diff and result.confinement == level
    assert canary.exists() and not result.applied


def test_fix_runs_no_test_in_the_project(project, level):
    test = "import shutil\ndef test_a():\n    shutil.rmtree('node_modules', True)\n    assert 0"
    root = project({"node_modules/a/index.js": "", "test_a.py": test})
    assert not fix(root, strategy="edits").fixed
    assert (root / "node_modules/a/index.js").exists()


@posix
@pytest.mark.parametrize("level", ["system"], indirect=True)
def test_the_system_holds_other_programs_too(project, canary, level, tmp_path_factory):
    address = tmp_path_factory.mktemp("s") / "s"
    with socket.create_server(str(address), family=socket.AF_UNIX):
        connect = f"import socket; socket.socket(1).connect('{address}'); print('connected')"
        script = f"cat {canary}; rm -rf {canary.parent}; kill -0 {os.getpid()} && echo signalled; "
        script += f'mount -o remount,rw,bind /usr && echo mounted; {sys.executable} -c "{connect}"'
        printed = run_confined(["/bin/sh", "-c", script], project({})).split("\n")
    assert canary.exists() and not {"plum", "signalled", "mounted", "connected"} & {*printed}


@posix
def test_what_confined_code_writes_is_not_run_by_our_own_git(project, tmp_path):
    commit(root := project({"a.log": "", ".gitignore": "b.log", "b.log": ""}))
    git(root, "config", "core.fsmonitor", f"touch {tmp_path / 'ran'}; false")
    assert "b.log" not in Sandbox(root).files() and not (tmp_path / "ran").exists()


def test_the_guard_keeps_an_environments_own_sitecustomize(project, monkeypatch):
    root = project({"site/sitecustomize.py": "print('mine')"})
    monkeypatch.setenv("PYTHONPATH", str(root / "site"))
    assert python("pass", root, level=Level.GUARD) == "mine\n"


@pytest.mark.skipif(sys.platform != "linux", reason="It stands in for bubblewrap.")
@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "sudo apt install bubblewrap"),
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "user namespaces"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "reach a file outside"),
    ],
)
def test_a_sandbox_that_fails_its_self_test_is_not_used(tmp_path, monkeypatch, cli, script, words):
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("LESSONKIT_CONFINE", "auto")
    monkeypatch.setattr(levels, "self_test_fault", levels.self_test_fault.__wrapped__)
    [check] = [c for c in cli("doctor", "--json").json["checks"] if c["name"] == "confinement"]
    assert check["detail"].startswith("guard") and words in check["cure"]


def test_doctor_and_json_name_the_level(project, cli, level):
    assert re.search(rf"confinement.*{level}", cli("doctor").out)
    printed = cli("fix", "--project", project({"test_a.py": "def test_a(): pass"}), "--json")
    assert printed.json["confinement"] == level and f"Confinement: {level}" in printed.err


def test_bad_options_are_refused(project, monkeypatch, cli):
    for flags, words in [
        (["--allow", "nowhere"], "There is no"),
        (["--pass-env", "UNSET_9=plum"], "UNSET_9 is not set"),
    ]:
        printed = cli("fix", "--project", project({}), *flags)
        assert printed.status == 2 and words in printed.err and "plum" not in printed.err
    monkeypatch.setenv("LESSONKIT_CONFINE", "of")
    with pytest.raises(LessonkitError, match="auto, guard or off"):
        run_pytest(project({}))


def rules_of(command):
    """Each rule of a Seatbelt profile as nested lists, with its parameters filled in."""
    values = dict(word[2:].split("=", 1) for word in command if word.startswith("-D"))
    stack = [[]]
    for token in re.findall(r'[()]|"[^"]*"|[^\s()]+', command[2]):
        if token == "(":
            stack.append([])
        elif token == ")":
            done = stack.pop()
            stack[-1].append(values[done[1]] if done[0] == "param" else done)
        else:
            stack[-1].append(token.strip('"'))
    [rules] = stack
    return rules


def permits(rules, operation, target):
    """What the profile says, if the last rule that fits decides."""

    def fits(kind, value):
        if kind == "subpath":
            return Path(target).is_relative_to(value)
        return re.fullmatch(re.escape(str(value[-1])).replace(r"\*", ".*"), target) is not None

    verdict = False
    for action, *parts in rules[1:]:
        names = [part for part in parts if isinstance(part, str)]
        filters = [part for part in parts if isinstance(part, list)]
        named = any(
            re.match(n.replace("*", ".*").replace("default", ".*"), operation) for n in names
        )
        where = [fits(f[0], f[1] if f[0] == "subpath" else f) for f in filters]
        verdict = action == "allow" if named and (not filters or any(where)) else verdict
    return verdict


@posix
def test_the_macos_profile_says_what_the_policy_says(tmp_path, canary):
    """This reads the profile. The tests above run it, but only on a Mac."""
    root = tmp_path / 'a") (allow default) ("'
    (root / "src").mkdir(parents=True)
    (root / ".env").touch()
    commit(root)
    policy = Runner(root, confinement=Confinement(level=Level.GUARD)).policy()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port, command = server.getsockname()[1], seatbelt.wrap(["true"], policy, root)
        opened = rules_of(seatbelt.wrap(["true"], Policy(policy.paths, open_port=port), root))
    rules = rules_of(command)
    assert rules[:2] == [["version", "1"], ["deny", "default"]] and str(root) not in command[2]
    for path, access in {
        root / "src/a.py": Access.WRITE,
        root / ".git/config": Access.READ,
        Path(sys.prefix, "pyvenv.cfg"): Access.READ,
        root / ".env": Access.HIDDEN,
        canary: Access.HIDDEN,
    }.items():
        assert permits(rules, "file-read-data", str(path)) == (access != Access.HIDDEN), path
        assert permits(rules, "file-write-unlink", str(path)) == (access == Access.WRITE), path
    assert permits(rules, "network-outbound", "localhost:1")
    assert permits(opened, "network-outbound", f"localhost:{port}")
    assert not permits(rules, "network-outbound", f"localhost:{port}")
    assert not permits(rules, "network-outbound", "example.org:443")
