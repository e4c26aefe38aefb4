import os

import pytest

from lessonkit import LessonkitError
from lessonkit.patching import workspace
from lessonkit.patching.readiness import check_failures
from lessonkit.patching.rules import objection
from lessonkit.patching.verdict import judge
from lessonkit.patching.workspace import Workspace
from lessonkit.testing.results import Outcome, Results


def run(tests, ended=None):
    return Results({name: Outcome(status) for name, status in tests.items()}, ended)


BEFORE = {"t::a": "failed", "t::b": "passed", "t::c": "skipped", "u": "failed"}
GREEN = {"t::a": "passed", "t::b": "passed", "t::c": "skipped", "u::a": "passed", "u::b": "passed"}


@pytest.mark.parametrize("status", ["failed", "skipped", "not run", "gone"])
@pytest.mark.parametrize("test", ["t::a", "t::b", "u::a"])
def test_only_a_pass_counts(test, status):
    after = GREEN | {test: status}
    if status == "gone":
        after = {name: s for name, s in GREEN.items() if name != test and name[0] + test[0] != "uu"}
    assert judge(run(BEFORE), run(GREEN)).fixed
    assert not judge(run(BEFORE), run(after)).fixed


def test_an_unfinished_run_or_a_new_failure_is_no_fix():
    assert not judge(run(BEFORE), run(GREEN, "early")).fixed
    assert judge(run(BEFORE), run(GREEN | {"t::c": "failed"})).broken == ["t::c"]
    assert not judge(run(GREEN), run(GREEN)).fixed
    assert not judge(run({".": "failed"}), run({})).fixed


PROTECTED = """
test_calc.py calc_test.py Tests/helper.py tests/data.json sub/conftest.py check_calc.py
pytest.ini .pytest.toml pyproject.toml setup.cfg tox.ini
sitecustomize.py src/usercustomize/__init__.py a.pth x.dist-info/entry_points.txt
"""
CODE = 'class A:\n    def f(self):\n        """\n        >>> 1\n        2\n        """\n'


@pytest.mark.parametrize(
    ("path", "new", "why"),
    [
        *[(path, "", "belongs to the tests") for path in PROTECTED.split()],
        *[(path, "", "would hide") for path in ("json.py", "src/yaml.py", "calc/__init__.py")],
        ("calc.py", "class A: pass\ndef f(): pass", "remove A.f"),
        ("calc.py", CODE + "import pytest", "test runner"),
        ("calc.py", CODE.replace("2", "1"), "are tests"),
        ("calc.py", CODE + "        return 1", None),
        ("shop/json.py", "", None),
        ("helper.py", "", None),
    ],
)
def test_changes_that_are_never_a_fix(project, path, new, why):
    root = project({"calc.py": CODE, "shop/__init__.py": ""})
    before = run({"calc.py::calc.A.f": "failed"})
    before.test_files, before.modules = {"check_calc.py"}, {"yaml"}
    said = objection(path, CODE.encode() if path == "calc.py" else None, new.encode(), before, root)
    assert why in said if why else said is None


@pytest.mark.parametrize(
    ("module", "missing"),
    [("mth", False), ("calk", False), ("calc.gone", False), ("requests", True), ("ujson", True)],
)
def test_a_missing_dependency_is_told_from_a_typo(project, module, missing):
    root = project({"calc.py": "", "requirements.txt": "ujson>=5"})
    message = f"ModuleNotFoundError: No module named '{module}'"
    results = Results({"test_a.py": Outcome("failed", message)}, None)
    if missing:
        with pytest.raises(LessonkitError, match=f"needs {module}"):
            check_failures(results, root, "python")
    else:
        assert check_failures(results, root, "python") is None


def test_the_copy_forgets_what_a_test_run_did(project):
    root = project({"a.py": "1", "b.py": "1", "data/c": "1", "__pycache__/a.pyc": "stale"})
    with Workspace(root) as space:
        space.put({"a.py": b"2", "new/d.py": b"2"})
        (space.root / "a.py").write_text("33")
        (space.root / "data/c").unlink()
        (space.root / "litter").mkdir()
        (space.root / "litter/e").touch()
        assert space.tidy() == ["a.py", "data/c", "litter", "litter/e"]
        files = {p.name: p.read_text() for p in space.root.rglob("*") if p.is_file()}
        assert files == {"a.py": "2", "b.py": "1", "c": "1", "d.py": "2"}
    assert not space.root.exists()


@pytest.mark.skipif(os.name == "nt", reason="Links need special rights on Windows.")
def test_links_lead_into_the_copy_and_odd_files_are_left_out(project, monkeypatch):
    monkeypatch.setattr(workspace, "ROOM_FOR_LARGE", 0)
    root = project({"real/a.py": "1", "big": b"0" * (workspace.LARGE + 1)})
    for name, target in {"link": root / "real", "loop": "loop", "up": "."}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    with Workspace(root) as space:
        assert sorted(space.skipped) == ["big", "pipe"]
        (space.root / "link/a.py").write_text("22")
        assert space.tidy() == ["real/a.py"]
    assert (root / "real/a.py").read_text() == "1"


def test_too_many_files(project, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_FILES", 1)
    with pytest.raises(LessonkitError, match="more than 1 files"):
        Workspace(project({"a": "", "b": ""}))
