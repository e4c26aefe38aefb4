"""The learner's own copy of the course, and the JupyterLab that opens it."""

import hashlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lessonkit.errors import LessonkitError
from lessonkit.paths import material, write_whole
from lessonkit.project.text import text_of

JUPYTER_CONFIG = Path(__file__).with_name("jupyter")
# Where each of the course's folders goes in a learner's copy.
COPIED = {
    "notebooks": "notebooks",
    "sample_project": "sample_project",
    "agents/starter": "my_agent",
}


def lessons() -> list[Path]:
    return sorted(material("notebooks").glob("[0-9][0-9]_*.ipynb"))


def find_lesson(name: str) -> Path:
    """The course's notebook for `4`, `04` or `04_tool_loop.ipynb`."""
    wanted = Path(name).name
    for path in lessons():
        if wanted and wanted.zfill(2) in (path.name[:2], path.stem, path.name):
            return path
    numbers = ", ".join(path.name[:2] for path in lessons())
    raise LessonkitError(f"There is no lesson {name!r}.", f"Choose one of {numbers}.")


def without_outputs(path: Path) -> bytes:
    """A lesson as a learner gets it. Its metadata names the edition, whatever they then change."""
    notebook = json.loads(path.read_bytes())
    notebook["metadata"].pop("widgets", None)
    notebook["metadata"]["lessonkit"] = {"edition": edition(notebook)}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def edition(notebook: dict[str, Any]) -> str:
    """A digest of a notebook's cells, without their outputs."""
    sources = ["".join(cell["source"]) for cell in notebook["cells"]]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()[:12]


def outdated(course: Path) -> list[str]:
    """The numbers of the lessons that have changed since the learner's copies were made."""
    found = []
    for lesson in lessons():
        try:
            copy = json.loads(text_of((course / "notebooks" / lesson.name).read_bytes()) or "")
            # The first release named no edition.
            theirs = copy["metadata"].get("lessonkit", {}).get("edition") or edition(copy)
        except (OSError, ValueError, LookupError, TypeError):
            continue  # JupyterLab will say what is wrong with it.
        if theirs != edition(json.loads(lesson.read_bytes())):
            found.append(lesson.name[:2])
    return found


def files_in(folder: Path) -> Iterator[Path]:
    """Every file below a folder, but for what running Python, pytest or Jupyter leaves there."""
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and not path.name.startswith((".", "__pycache__")):
            yield from files_in(path)


def is_course(folder: Path) -> bool:
    return (folder / "notebooks").is_dir() and (folder / "my_agent").is_dir()


def default_course() -> Path:
    """The copy of the course that you are in, or else the lab's, or else `my-course` in here."""
    lab_root = Path(os.environ.get("JUPYTER_SERVER_ROOT", ""))  # set in the lab's terminals
    for folder in (Path.cwd(), *Path.cwd().parents, lab_root):
        if folder.name == "my-course" or is_course(folder):
            return folder
    return Path("my-course")


def copy_course(course: Path) -> int:
    """Add the files that `course` lacks, and count them. A file that is there is never touched."""
    added = 0
    for folder, place in COPIED.items():
        for source in files_in(material(folder)):
            copy = course / place / source.relative_to(material(folder))
            if not os.path.lexists(copy):
                is_notebook = source.suffix == ".ipynb"
                write_whole(copy, without_outputs(source) if is_notebook else source.read_bytes())
                added += 1
    return added


def reset(name: str, course: Path) -> tuple[Path, Path | None]:
    """Give the learner a fresh lesson. Returns it, and where their own copy is now."""
    source = find_lesson(name)
    lesson = course / "notebooks" / source.name
    if not lesson.parent.is_dir() or lesson.resolve() == source.resolve():
        raise LessonkitError(
            f"{course.absolute()} is not a copy of the course.",
            "Name the folder that `lessonkit lab` made: lessonkit reset NN FOLDER",
        )
    return lesson, replace_keeping(lesson, without_outputs(source))


def replace_keeping(file: Path, new: bytes, untouched: bytes | None = None) -> Path | None:
    """Write a file. Returns where the old one is kept, if it held any of the learner's work."""
    kept = None
    if file.is_file() and file.read_bytes() not in (new, untouched):
        names = (file.with_suffix(f".mine-{number}{file.suffix}") for number in itertools.count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        write_whole(kept, file.read_bytes())
    write_whole(file, new)
    return kept


def lab_environment(replay: Path | None = None) -> dict[str, str]:
    """What to add to the environment for kernels, which each start in their notebook's folder."""
    config_folders = [str(JUPYTER_CONFIG), os.environ.get("JUPYTER_CONFIG_PATH")]
    added = {
        "LESSONKIT_OWNER_PID": str(os.getpid()),  # the model server ends with the lab
        "JUPYTER_PREFER_ENV_PATH": "1",  # this Python's kernel, not another named `python3`
        "JUPYTER_CONFIG_PATH": os.pathsep.join(filter(None, config_folders)),
    }
    for name in ("LESSONKIT_HOME", "LESSONKIT_MODEL", "LESSONKIT_EMBEDDINGS"):
        value = os.environ.get(name, "")
        if value != "practice" and os.path.lexists(value):
            added[name] = str(Path(value).absolute())
    if replay:
        added |= dict.fromkeys(["LESSONKIT_BASE_URL", "LESSONKIT_CONTEXT"], "")
        added["LESSONKIT_MODEL"] = str(replay.absolute())
    return added


def open_lab(course: Path, browser: bool = True, port: int | None = None) -> None:
    """Run JupyterLab in this process, until it is shut down."""
    from jupyterlab.labapp import LabApp

    options = [
        f"--ServerApp.root_dir={course.absolute()}",
        f"--LabApp.default_url=/lab/tree/notebooks/{lessons()[0].name}",
        "--allow-root",  # as in a container
    ]
    if not browser:
        options.append("--no-browser")
    if port is not None:
        options.append(f"--port={port}")
    LabApp.initialize_server(options).start()
