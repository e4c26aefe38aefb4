import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lessonkit import LessonkitError, Sandbox, course, file_tools
from lessonkit.course import check, exercises, hint, listing, passes, progress, solution
from lessonkit.paths import material

STUCK = "def is_stuck(calls):\n    return bool(calls) and calls.count(calls[-1]) >= 3"


@pytest.fixture
def written(tmp_path):
    """Defines a function as a notebook cell would."""

    def define(code):
        (tmp_path / "cell.py").write_text(code, encoding="utf-8")
        cell = {"__name__": "__main__"}
        exec(compile(code, str(tmp_path / "cell.py"), "exec"), cell)
        return cell["is_stuck"]

    return define


@pytest.fixture
def displayed(monkeypatch):
    bundles = []
    monkeypatch.setattr(listing, "display", lambda bundle, raw: bundles.append(bundle))
    return bundles


def test_a_pass_is_saved_and_says_the_same_each_time(home, written, capsys, cli):
    check("04.2", written(STUCK))
    check("04.2", written(STUCK))
    assert capsys.readouterr().out == "✓ 04.2 passed: Notice a stuck model\n" * 2
    check("04.2", lambda calls: True)
    progress()
    assert "[x] 04.2  Notice a stuck model\n[ ] 04.3" in capsys.readouterr().out
    assert "\n1 of " in cli("progress").out
    rows = cli("progress", "--json").json["exercises"]
    assert [row["name"] for row in rows if row["passed"]] == ["04.2"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return calls[9]", "IndexError: list index out of range\n    in is_stuck, line 2: ret"),
        ("raise NotImplementedError", "still waiting for your code"),
        ("raise SystemExit", "raised SystemExit"),
        ("return is_stuck(calls)", "RecursionError"),
        ("...", "gave:   None\n    wanted: True"),
        ("raise ValueError('\\x1b[2J')", "ValueError: \\x1b[2J"),
    ],
)
def test_a_wrong_answer_is_explained_and_is_no_pass(home, written, capsys, body, said):
    check("04.2", written(f"def is_stuck(calls):\n    {body}"))
    out = capsys.readouterr().out
    assert out.startswith("✗ 04.2 not yet: ")
    assert said in out
    assert passes.load().passed == set()


def test_a_long_value_is_never_wrapped(home, capsys):
    check("07.2", lambda text, line, around: "a few words " * 12)
    assert f"    gave:   {'a few words ' * 12!r}\n" in capsys.readouterr().out


def test_an_answer_of_the_wrong_shape_is_explained(home, capsys):
    check("04.2", True)
    assert "Pass the function itself" in capsys.readouterr().out
    check("04.2", lambda: True)
    assert "Compare its parameters" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["4.2", 4.2, "04.9", "", "../04.2", None, ["04.2"]])
def test_an_unknown_exercise_names_the_cure(name, capsys):
    check(name, None)
    assert "progress() lists them" in capsys.readouterr().out
    for ask in (hint, solution):
        with pytest.raises(LessonkitError, match="no exercise"):
            ask(name)


def test_hints_come_one_at_a_time_and_then_point_to_the_solution(capsys, displayed):
    exercises._hints_given.clear()
    hint("04.2")
    assert "Hint 2" not in capsys.readouterr().out
    for _ in range(2):
        hint("04.2")
        out = capsys.readouterr().out
        assert "Hint 2 of 2" in out
        assert 'solution("04.2")' in out
    solution("04.2")
    assert "def is_stuck" in displayed[0]["text/markdown"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_first_progress_format_still_opens(home, encoding):
    home.mkdir()
    frozen = Path(__file__).parent / "stored" / "progress-1.json"
    passes.file().write_text(frozen.read_text(encoding="utf-8"), encoding=encoding)
    passes.record("04.2")
    assert passes.load().passed == {"01.1", "02.3", "04.2"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (json.dumps({"version": 3}), "newer lessonkit"),
        ('{"version": 1, "pas', "left as it is"),
        ('{"version": 1, "passed": [1]}', "left as it is"),
        ("[]", "left as it is"),
    ],
)
def test_progress_that_cannot_be_read_is_left_alone(home, written, capsys, cli, content, said):
    home.mkdir()
    passes.file().write_text(content, encoding="utf-8")
    check("04.2", written(STUCK))
    out = capsys.readouterr().out
    assert out.startswith("✓ 04.2 passed")
    assert said in out
    assert passes.file().read_text(encoding="utf-8") == content
    assert cli("progress").status == 2


def test_a_pass_still_shows_when_it_cannot_be_saved(home, written, capsys):
    home.write_bytes(b"a file where the folder should be")
    check("04.2", written(STUCK))
    assert "passed: Notice a stuck model\nCould not" in capsys.readouterr().out


def test_passes_at_the_same_moment_are_all_kept(home):
    names = {f"01.{number}" for number in range(8)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(passes.record, names))
    assert passes.load().passed == names


def test_each_scratch_project_is_fresh_and_alone():
    first = course.scratch_project()
    shutil.rmtree(first / "docs")
    second = course.scratch_project()
    assert Sandbox(second).files() == Sandbox(material("sample_project")).files()
    assert list(second.parent.iterdir()) == [second]


def test_source_shows_methods_and_tools_from_their_files(displayed, tmp_path):
    course.source(Sandbox.resolve)
    course.source(file_tools(Sandbox(tmp_path))[1])
    method, tool = (bundle["text/plain"] for bundle in displayed)
    assert method.startswith("# lessonkit/project/sandbox.py\ndef resolve(")
    assert tool.startswith("# lessonkit/tools/files.py\ndef read_file(")
    with pytest.raises(LessonkitError, match="no source"):
        course.source(len)


def test_code_with_a_fence_in_it_stays_in_its_own(displayed):
    listing.show_code('FENCE = """\n```\n"""', "")
    assert displayed[0]["text/markdown"] == '````python\nFENCE = """\n```\n"""\n````'


def test_every_exported_name_is_a_function_and_no_module_hides_it():
    assert all(callable(getattr(course, name)) for name in course.__all__)
    assert not any(f"lessonkit.course.{name}" in sys.modules for name in course.__all__)
