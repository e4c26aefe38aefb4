import json
import os
import re
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import httpx2
import nbformat
import psutil
import pytest

from lessonkit.course import lab, session
from lessonkit.paths import PACKAGE, material

FIRST = "notebooks/00_one_page.ipynb"
RELEASED = Path(__file__).parent / "released" / "lessons.json"


@pytest.fixture
def course(tmp_path):
    lab.copy_course(tmp_path / "my-course")
    return tmp_path / "my-course"


def test_the_copy_has_every_lesson_and_no_outputs(course):
    assert any(cell.get("outputs") for cell in nbformat.read(lab.find_lesson("1"), 4).cells)
    for lesson in lab.lessons():
        copy = json.loads((course / "notebooks" / lesson.name).read_bytes())["cells"]
        original = json.loads(lesson.read_bytes())["cells"]
        assert [cell["source"] for cell in copy] == [cell["source"] for cell in original]
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in copy)
    nbformat.validate(nbformat.read(course / FIRST, 4))
    assert (course / "notebooks/solutions/01_1.py").is_file()
    assert (course / "sample_project/stockroom/checkout.py").is_file()
    assert not list(course.rglob("__pycache__"))


def test_copying_again_adds_only_what_is_missing(course):
    (course / FIRST).write_text("my work")
    (course / "sample_project/README.md").unlink()
    assert lab.copy_course(course) == 1
    assert (course / FIRST).read_text() == "my work"


def test_a_copy_of_the_first_release_gains_the_new_files_and_loses_nothing(tmp_path):
    course, released = tmp_path / "my-course", json.loads(RELEASED.read_bytes())
    (course / "notebooks").mkdir(parents=True)
    for name, cells in released.items():
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        nbformat.write(notebook, course / "notebooks" / f"{name}.ipynb")
    before = {path: path.read_bytes() for path in lab.files_in(course)}
    lab.copy_course(course)
    assert {path: path.read_bytes() for path in before} == before
    assert (course / "my_agent/loop.py").is_file()
    assert len(list(course.glob("notebooks/*.ipynb"))) == len(lab.lessons())
    assert lab.outdated(course) == [name[:2] for name in released]
    lab.reset("04", course)
    assert "04" not in lab.outdated(course)


def test_the_learner_s_own_edits_do_not_make_a_lesson_outdated(course, cli, monkeypatch):
    edited, older = nbformat.read(course / FIRST, 4), course / "notebooks/02_file_tools.ipynb"
    edited.cells[1].source = "print('mine')"
    nbformat.write(edited, course / FIRST)
    (course / "notebooks/03_rag.ipynb").write_text("damaged")
    assert lab.outdated(course) == []
    older.write_text(
        re.sub(r'"edition": "\w+"', '"edition": "0"', older.read_text("utf-8")), "utf-8"
    )
    monkeypatch.setattr(lab, "open_lab", lambda *options: None)
    monkeypatch.setattr(lab, "lab_environment", lambda replay: {})
    assert "a newer version: 02. Yours are left" in cli("lab", course).err


def test_reset_keeps_every_earlier_copy(course, cli, monkeypatch):
    fresh = (course / FIRST).read_bytes()
    for place, name in [(course.parent, "0"), (course / "notebooks", "00_one_page.ipynb")]:
        monkeypatch.chdir(place)
        (course / FIRST).write_text(f"work {name}")
        assert cli("reset", name).status == 0
        assert (course / FIRST).read_bytes() == fresh
    assert "Your copy" not in cli("reset", "00").out  # There is nothing to keep.
    kept = [path.read_text() for path in sorted(course.glob("notebooks/*.mine-*"))]
    assert kept == ["work 0", "work 00_one_page.ipynb"]


def test_a_course_of_any_name_is_found_from_inside_and_from_the_lab(course, monkeypatch):
    renamed = course.rename(course.with_name("Ada's class"))
    monkeypatch.delenv("JUPYTER_SERVER_ROOT", raising=False)
    monkeypatch.chdir(renamed / "sample_project")
    assert lab.default_course().samefile(renamed)
    monkeypatch.chdir(renamed.parent)
    assert lab.default_course() == Path("my-course")
    monkeypatch.setenv("JUPYTER_SERVER_ROOT", str(renamed))
    assert lab.default_course() == renamed


def test_only_an_outdated_lesson_says_so_in_its_notebook(course, monkeypatch, capsys):
    older = course / "notebooks/02_file_tools.ipynb"
    older.write_bytes(re.sub(rb'"edition": "\w+"', b'"edition": "0"', older.read_bytes()))
    monkeypatch.chdir(older.parent)
    for notebook in (course / FIRST, older.with_name("Untitled.ipynb"), older):
        monkeypatch.setenv("JPY_SESSION_NAME", str(notebook))
        session.begin()
        assert ("`lessonkit reset 02`" in capsys.readouterr().err) == (notebook == older)


def test_reset_warns_of_unsaved_edits_before_it_advises_a_reload(course, cli):
    said = cli("reset", "01", course).out
    assert 0 < said.find("haven't saved") < said.find("Save Notebook As") < said.find("Reload")


def test_reset_refuses_an_unknown_lesson_and_other_folders(course, cli):
    assert "There is no lesson '99'" in cli("reset", "99", course).err
    for name in ("", "."):  # Padded with zeros, no name at all would be lesson 00.
        assert "There is no lesson" in cli("reset", name, course).err
    for folder in (course / "elsewhere", material("notebooks").parent):
        refused = cli("reset", "01", folder)
        assert refused.status == 2 and "is not a copy of the course" in refused.err


def test_lab_refuses_a_file_for_a_folder_and_a_missing_recording(course, cli):
    assert "Could not write" in cli("lab", course / FIRST).err
    assert "Could not read" in cli("lab", course, "--replay", course / "none.json").err


def test_kernels_get_paths_that_hold_in_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("smol").mkdir()
    monkeypatch.setenv("LESSONKIT_MODEL", "smol")
    assert lab.lab_environment()["LESSONKIT_MODEL"] == str(Path.cwd() / "smol")
    replaying = lab.lab_environment(Path("class.json"))
    assert replaying["LESSONKIT_MODEL"] == str(Path.cwd() / "class.json")
    assert replaying["LESSONKIT_BASE_URL"] == ""


@pytest.fixture
def wheel(tmp_path, needs):
    """The wheel, built here and unpacked as pip would."""
    needs(find_spec("hatch_requirements_txt"), "pip install -r requirements-dev.txt")
    from hatchling.builders.wheel import WheelBuilder

    builder = WheelBuilder(str(PACKAGE.parent))
    with zipfile.ZipFile(next(builder.build(directory=str(tmp_path)))) as built:
        built.extractall(tmp_path / "site")
    with zipfile.ZipFile(next(builder.build(directory=str(tmp_path), versions=["editable"]))) as e:
        assert not [name for name in e.namelist() if name.startswith("lessonkit/")]  # no stale copy
    return tmp_path / "site"


@pytest.mark.slow
def test_from_a_wheel_lab_opens_lesson_one_with_this_python(wheel, tmp_path, home):
    for name in ("notebooks", "sample_project", "tasks", "agents"):
        carried = wheel / "lessonkit" / "material" / name
        shipped = {path.relative_to(carried) for path in lab.files_in(carried)}
        assert shipped == {
            path.relative_to(material(name)) for path in lab.files_in(material(name))
        }
    (wheel / "lessonkit/material/notebooks/from_the_wheel.txt").touch()
    decoy = tmp_path / "jupyter/kernels/python3/kernel.json"
    decoy.parent.mkdir(parents=True)
    decoy.write_text(json.dumps({"argv": ["another-python"], "display_name": "Decoy"}))
    folders = dict.fromkeys(["JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"], str(tmp_path / "jupyter"))
    env = os.environ | folders | {"PYTHONPATH": str(wheel), "JUPYTER_PREFER_ENV_PATH": "0"}
    command = [sys.executable, "-m", "lessonkit", "lab", "--no-browser", "--port", "0"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with psutil.Popen(command, cwd=tmp_path, env=env, text=True, **pipes) as process:
        try:
            said = ""
            while not (found := re.search(r"(http://127.0.0.1:\d+)(\S+)\?token=(\w+)", said)):
                said += (line := process.stdout.readline())
                assert line, said
            assert "scripted" in said and found[2] == f"/lab/tree/{FIRST}"
            key = {"Authorization": f"token {found[3]}"}
            with httpx2.Client(base_url=found[1], headers=key, trust_env=False, timeout=60) as web:
                assert web.get("/api/contents/notebooks/from_the_wheel.txt").is_success
                assert "apputils-extension:announcements" in web.get(found[2]).text
                assert "Decoy" not in web.get("/api/kernelspecs").text
                assert web.post("/api/kernels", json={"name": "python3"}).is_success
                kernel = next(c for c in process.children(True) if "ipykernel" in str(c.cmdline()))
                assert int(kernel.environ()["LESSONKIT_OWNER_PID"]) in [
                    parent.pid for parent in kernel.parents() if parent.pid != os.getpid()
                ]
        finally:
            for each in [*process.children(recursive=True), process]:
                each.kill()
