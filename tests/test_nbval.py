"""nbval really compares: a tool that goes wrong without raising fails its lesson."""

import os
import shutil
import subprocess
import sys

import nbformat

from lessonkit.paths import PACKAGE, material

WORKING = "lines(sandbox.editable(path))"
BROKEN = "lines(sandbox.editable(path).replace('180', '810'))"


def test_breaking_read_file_fails_the_lesson_that_uses_it(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "lessonkit")
    shutil.copytree(material("sample_project"), tmp_path / "sample_project")
    files = tmp_path / "lessonkit" / "tools" / "files.py"
    code = files.read_text(encoding="utf-8")
    assert code.count(WORKING) == 1, "read_file has changed: break it in another way here"
    files.write_text(code.replace(WORKING, BROKEN), encoding="utf-8")

    lesson = nbformat.read(material("notebooks") / "04_tool_loop.ipynb", as_version=4)
    last = [cell.source for cell in lesson.cells].index("print(agent_loop(scripted, task))")
    lesson.cells = lesson.cells[: last + 1]
    nbformat.write(lesson, tmp_path / "lesson.ipynb")

    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", "lesson.ipynb"],
        cwd=tmp_path,
        env=os.environ
        | {"PYTHONPATH": str(tmp_path), "PYTHONUTF8": "1", "PYTEST_PLUGINS": "nbval.plugin"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 1, done.stdout
    assert "Cell outputs differ" in done.stdout
    assert "It adds 810 grams" in done.stdout
    assert "1 failed" in done.stdout
