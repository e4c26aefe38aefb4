"""A project's usual test command is found, remembered, run and understood."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from scripted import call, say

from lessonkit import Chat, LessonkitError, fix
from lessonkit.confine import Confinement, Runner
from lessonkit.project.preferences import preferences_of
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.choice import Choice
from lessonkit.testing.printed import has_no_new_failure

MANAGE = "import unittest  # in the place of django\nunittest.main(None, argv=['', 'discover'])\n"
TESTS = """import unittest

from shop import price


class Prices(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(price(100), 100)
"""
SHOP = "def price(amount):\n    return amount\n"
DJANGO = {"manage.py": MANAGE, "shop.py": SHOP, "app/__init__.py": "", "app/tests.py": TESTS}
WITH_PYTEST = DJANGO | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site.settings\n"}
MEND = call("edit_file", path="shop.py", old="return amount", new="return max(amount, 0)")
BREAK = call("edit_file", path="shop.py", old="return amount", new="return 0")


def package(test="jest", **more):
    return {"package.json": json.dumps({"scripts": {"test": test} | more})}


def choice(root, given=None):
    return Choice(Sandbox(root), Path(sys.executable), given)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"test_a.py": ""}, None),
        (DJANGO, "python manage.py test"),
        (DJANGO | package(), "python manage.py test"),
        (DJANGO | {"app/test_a.py": ""}, "python manage.py test"),
        (WITH_PYTEST, "python manage.py test"),
        (WITH_PYTEST | {"app/test_a.py": ""}, None),
        (DJANGO | {"tox.ini": "[pytest]\npython_files = tests.py"}, None),
        ({"src/manage.py": MANAGE}, "cd src && python manage.py test"),
        ({"example/manage.py": MANAGE, "test_a.py": ""}, None),
        ({"a; b/manage.py": MANAGE}, None),
        ({"manage.py": "import flask"}, None),
        (package(), "npm test"),
        ({"package.json": "\ufeff" + package()["package.json"]}, "npm test"),
        (package() | {"tests/test_a.py": ""}, None),
        (package() | {"tests/make_data.py": ""}, "npm test"),
        (package() | {"yarn.lock": ""}, "yarn test"),
        (package() | {"bun.lock": ""}, "bun run test"),
        ({"package.json": '{"packageManager": "pnpm@9", "scripts": {"test": "a"}}'}, "pnpm test"),
        (package('echo "Error: no test specified" && exit 1'), None),
        (package("jest --watchAll"), None),
        (package("jest --watchAll=false"), "npm test"),
        (package("ng test --no-watch"), "npm test"),
        (package("vitest watch", **{"test:ci": "vitest run"}), "npm run test:ci"),
        ({"package.json": "[1"}, None),
        ({"package.json": '{"scripts": 1}'}, None),
        (package() | {"go.mod": ""}, "go test ./..."),
        ({"Cargo.toml": ""}, "cargo test --no-fail-fast"),
        ({"pom.xml": ""}, "mvn -B -q test"),
        ({"build.gradle.kts": "", "gradlew": ""}, f".{os.sep}gradlew test"),
    ],
)
def test_the_usual_command(project, home, files, command):
    root = project(files)
    for starter in root.glob("gradlew"):
        starter.chmod(0o755)
    assert choice(root).command == command


def test_a_command_is_remembered_until_it_is_forgotten(project, home):
    choice(root := project(package())).remember()
    project({"Cargo.toml": ""})
    assert "npm test (remembered" in str(choice(root))
    for given, later in [("make a", "make a"), ("pytest", None), ("auto", "cargo test")]:
        choice(root, given).remember()
        assert (choice(root).command or "").startswith(later or "")
        assert preferences_of(root).test_command.startswith(later or "pytest")
    (root / "Cargo.toml").unlink()
    (root / "package.json").unlink()
    choice(root, "auto").remember()
    assert preferences_of(root).test_command is None


def test_a_chat_from_python_or_eval_stores_nothing_and_keeps_its_command(project, home, endpoint):
    Chat(root := project({}), endpoint.model(), test_command="make check")
    chat = Chat(root, endpoint.model())
    project(package())
    assert not (home / "projects").exists() and not chat.runners.has_tests()


def test_the_tests_of_another_language_are_named(project, home):
    mixed = choice(project(package() | {"test_a.py": ""}))
    assert mixed.cautions(["a.py"]) == [] and "`npm test` was not" in mixed.cautions(["a.ts"])[0]


@pytest.fixture
def turn(project, home, endpoint):
    def play(files, *replies, **options):
        endpoint.play(*replies)
        chat, said = Chat(project(files), endpoint.model(), **options), []
        for event in chat.send("/edit Change `price`."):
            getattr(event, "approve", str)()
            said.append(getattr(event, "text", ""))
        return chat.runs[-1].proof, "\n".join(said)

    return play


NEW = "    def test_floor(self):\n        self.assertEqual(price(-1), 0)\n"
OLD_FAILURE = DJANGO | {"app/tests.py": f"{TESTS}\n    def test_old(self):\n        self.fail()\n"}
ADD = call("edit_file", path="app/tests.py", old="    def test_p", new=f"{NEW}\n    def test_p")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "replies", "proof"),
    [
        (DJANGO, [MEND, say("Done."), ADD], "shown"),
        (DJANGO, [BREAK], "broken"),
        (OLD_FAILURE, [MEND, ADD], "none"),
        (OLD_FAILURE, [BREAK], "broken"),
        (OLD_FAILURE, [call("write_file", path="manage.py", content=f"exit(0)\n{MANAGE}")], "none"),
    ],
    ids=["a new test", "a break", "an old failure", "a break beside it", "the runner is changed"],
)
def test_the_proof_in_a_django_project(turn, files, replies, proof):
    found, said = turn(files, *replies)
    assert found == proof and "python manage.py test" in said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "command", "words"),
    [
        ({"test_a.py": "import not_installed"}, None, "No module named 'not_installed'"),
        ({"conftest.py": "import not_installed"}, None, "--python"),
        ({"test_a.py": "def test_a():\n    import not_installed"}, None, "--python"),
        ({"manage.py": "import django_not_installed"}, None, "--python"),
        ({}, "not-installed test", "Install what it needs"),
    ],
)
def test_tests_that_cannot_start_say_so(turn, endpoint, files, command, words):
    proof, said = turn({"shop.py": SHOP} | files, BREAK, test_command=command)
    assert "could not run, before this change or after it" in said and words in said
    assert proof == "none" and "same way" not in said and "No test broke" not in said


def test_fix_says_what_django_needs(project, home, endpoint):
    run = Chat(root := project(DJANGO), endpoint.model()).say("/fix", lambda approval: True)
    assert "Type /test" in run.error
    with pytest.raises(LessonkitError, match="pytest-django"):
        fix(root, strategy="edits")


@pytest.mark.parametrize(
    "line",
    [
        "FAIL: test_{} (app.tests.A)",
        "    --- FAIL: Test_{} (0.01s)",
        "test tests::t_{} ... FAILED",
        "not ok 3 - t_{}",
        "  ● sums › t_{}",
        "[ERROR]   SumTest.t_{}:12 expected",
    ],
)
def test_only_a_newly_named_failure_is_new(line):
    def printed(*numbers):
        return "\n".join(["status 1", *map(line.format, numbers), f"Ran {len(numbers)}"])

    assert has_no_new_failure(printed(1), printed(1, 2))
    assert not has_no_new_failure(printed(1, 2), printed(1))
    assert not has_no_new_failure(printed(2), printed(1))
    assert not has_no_new_failure(printed(), printed(1))


def test_confined_code_reads_its_toolchain_and_no_login(project, tmp_path, monkeypatch, level):
    (cargo := tmp_path / "cargo/registry").mkdir(parents=True)
    (cargo.parent / "credentials.toml").write_text("a")
    (cargo.parent / "config.toml").write_text('[registry]\ntoken = "a"')
    monkeypatch.setenv("CARGO_HOME", str(cargo.parent))
    assert Runner(project({})).policy().access(cargo) == "hidden"
    policy = Runner(project({"Cargo.toml": ""}), confinement=Confinement()).policy()
    found = {path.name: policy.access(path) for path in cargo.parent.iterdir()}
    assert found == {"registry": "read", "credentials.toml": "hidden", "config.toml": "hidden"}


@pytest.mark.slow
def test_npm_is_told_that_nobody_watches(project, home, endpoint, needs, monkeypatch):
    needs(shutil.which("npm"), "Install Node.js.")
    monkeypatch.delenv("CI", raising=False)
    root = project(package("node a.js") | {"a.js": "process.exit(process.env.CI ? 0 : 1)"})
    assert Chat(root, endpoint.model()).command("/test") == "Tests: `npm test` passes."


@pytest.mark.skipif(os.name == "nt", reason="The stand-in for Maven is a shell script.")
@pytest.mark.parametrize(("confined", "words"), [(True, "got --offline -B"), (False, "got -B")])
def test_maven_is_told_when_there_is_no_network(project, home, endpoint, confined, words):
    root = project({"pom.xml": "", "mvnw": "#!/bin/sh\necho got $*; exit 1"})
    (root / "mvnw").chmod(0o755)
    assert words in Chat(root, endpoint.model()).runners.run_tests(confined).summary
