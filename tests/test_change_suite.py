"""The change suite: each judge passes a right answer, and fails a wrong one and none."""

import shutil
import textwrap
import tomllib
from functools import cache

import pytest
from scripted import say

from lessonkit import LessonkitError, evaluate
from lessonkit.codemap.pieces import pieces
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.jobs.evaluation.changing import Request, fault_in
from lessonkit.patching.placing import documented
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import material

FILES = sorted(material("tasks").glob("*/changes.toml"))
REQUESTS = [Request(**r) for f in FILES for r in tomllib.loads(f.read_text("utf-8"))["changes"]]
TASK = """version = 1
[[changes]]
name = "zero"
kind = "case"
release = "tiny==1.0"
file = "tiny.py"
function = "invert"
request = "Make invert return 0 when x is 0."
check = "import tiny; assert tiny.invert(0) == 0"
"""


def answer(root, request, text):
    file = root / request.file
    source = file.read_text("utf-8")
    if request.kind == "test":
        tests = next(root.rglob("test_*.py")).parent
        (tests / "test_new.py").write_text(text, "utf-8")
    elif request.kind == "docstring":
        piece = [p for p in pieces(request.file, source) if p.name == request.function][-1]
        file.write_text(documented(source, piece, f'"""{text}"""'), "utf-8")
    else:
        file.write_text(f"{source}\n{textwrap.dedent(text)}", "utf-8")


@pytest.fixture(scope="module")
def trimmed(tmp_path_factory, needs):
    """Gives a release's source with one of its test files, since the others take minutes."""

    @cache
    def trim(release):
        try:
            source = source_of(release)
        except LessonkitError as error:
            needs(None, str(error))
        root = tmp_path_factory.mktemp("release") / source.name
        shutil.copytree(source, root, ignore=shutil.ignore_patterns("docs", "examples", "locale"))
        for file in sorted(root.rglob("test_*.py"), key=lambda file: file.stat().st_size)[1:]:
            file.unlink()
        return root

    return trim


@pytest.mark.parametrize("request_", REQUESTS, ids=lambda request: request.name)
def test_the_judge_tells_right_from_wrong(request_, trimmed):
    original = trimmed(request_.release)
    for text, is_right in [("", False), (request_.wrong, False), (request_.right, True)]:
        with Workspace(original) as copy:
            if text:
                answer(copy.root, request_, text)
            fault = fault_in(copy, request_)
        assert (fault == "") is is_right, fault


@pytest.mark.parametrize(
    ("condition", "why"),
    [("x == 0", ""), ("x is None", "the check fails"), ("x < 5", "test_two no longer passes")],
)
def test_a_request_is_made_in_a_copy_and_judged(home, endpoint, tmp_path, condition, why):
    package, code = home / "packages" / "tiny-1.0", "def invert(x):\n    return 1 / x\n"
    package.mkdir(parents=True)
    (package / "tiny.py").write_text(code)
    (package / "test_tiny.py").write_text("import tiny\ndef test_two(): assert tiny.invert(2)")
    (tmp_path / "changes.toml").write_text(TASK)
    endpoint.play(say(f"```python\nif {condition}:\n    return 0\n```"))
    [result] = evaluate("change", endpoint.model(), tasks=tmp_path, strategy="guided").results
    assert result.passed is (not why) and why in result.why and condition in result.diff
    assert (package / "tiny.py").read_text() == code
