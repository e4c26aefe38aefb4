"""The learner's progress: which exercises have passed, and which were tried and still fail."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from lessonkit import stored
from lessonkit.course import starters
from lessonkit.course.checks.exercise import exercises_of, lessons
from lessonkit.course.lab import default_course, is_course
from lessonkit.errors import LessonkitError
from lessonkit.paths import home, kept_for, write_whole

VERSION = 2
NAME = "progress.json"


class Progress(BaseModel):
    version: int = VERSION
    passed: set[str]
    failed: set[str] = set()


def file(course: Path | None = None) -> Path:
    """Where a copy of the course keeps its progress. Outside any copy, it is the account's file."""
    course = course or default_course()
    return (course.resolve() if is_course(course) else home()) / NAME


def load(course: Path | None = None) -> Progress:
    _inherit(path := file(course))
    return _read(path)


def record(name: str, passed: bool = True) -> None:
    """Remember how an attempt ended. An exercise that has passed once stays passed."""
    _inherit(path := file())
    with _changing(path) as progress:
        (progress.passed if passed else progress.failed).add(name)


def standing(course: Path | None = None) -> list[tuple[str, str, bool]]:
    """Every exercise of the course: its name, its title, and whether it has passed."""
    passed = load(course).passed
    return [
        (name, exercise.title, name in passed)
        for lesson in lessons()
        for name, exercise in exercises_of(lesson).items()
    ]


def report() -> str:
    rows = standing()
    lines = [f"[{'x' if passed else ' '}] {name}  {title}" for name, title, passed in rows]
    lines.append(f"{sum(row[2] for row in rows)} of {len(rows)} exercises passed.")
    if not is_course(default_course()):
        lines.append("You are not in a copy of the course. Each copy has its own progress.")
    return "\n".join(lines)


def _read(path: Path) -> Progress:
    if not path.exists():
        return Progress(passed=set())
    advice = "Correct it, or move it away and run your checks again."
    return stored.load(path, Progress, "a progress file", advice, VERSION)


@contextmanager
def _changing(path: Path) -> Iterator[Progress]:
    try:
        # Two open lessons may both check an exercise at once.
        with FileLock(path.with_name(".progress.lock"), timeout=10):
            yield (progress := _read(path))
            passed, failed = sorted(progress.passed), sorted(progress.failed - progress.passed)
            saved = {"version": VERSION, "passed": passed, "failed": failed}
            write_whole(path, json.dumps(saved, indent=1).encode() + b"\n")
    except OSError as error:
        advice = "Check that you may write to that folder."
        raise LessonkitError(f"Could not save your progress: {error}", advice) from error


def _inherit(path: Path) -> None:
    """Give a course, once, its share of the account's file, where all passes used to be kept.

    That file doesn't say where a pass was made, so the notebooks must. It is left as it is.
    """
    course, shared = path.parent, home() / NAME
    has_inherited = kept_for(course, "inherited")
    if path == shared or path.exists() or has_inherited.exists() or not shared.exists():
        return
    passed = _read(shared).passed
    notebooks = list((course / "notebooks").glob("*.ipynb"))
    own = passed & _solved_in(notebooks)
    was_there = any(each.stat().st_mtime <= shared.stat().st_mtime for each in notebooks)
    if not own and was_there and not has_inherited.parent.exists():
        # No course has had any yet, so take what no course beside this one shows to be its own.
        own = passed - _solved_in(course.parent.glob("*/notebooks/*.ipynb"))
    with _changing(path) as progress:
        progress.passed |= own
    if own:
        write_whole(has_inherited, b"")  # So deleting the course's file does start again.
    if others := ", ".join(sorted(passed - own)):
        print(
            f"Each copy of the course now has its own progress. {shared} has passes that this "
            f"copy's notebooks don't show: {others}. If they are yours, add them to \"passed\" in "
            f"{path}.",
            file=sys.stderr,
        )


def _solved_in(notebooks: Iterable[Path]) -> set[str]:
    """The exercises that saved notebooks show passing, or have an answer to that isn't failing."""
    solved: set[str] = set()
    for notebook in notebooks:
        with suppress(OSError, ValueError, LookupError, TypeError, LessonkitError):  # Damaged.
            solved.update(re.findall(r"✓ (\S+) passed", notebook.read_text("utf-8")))
            for name, cell in starters.exercise_cells(notebook):
                has_failed = f"{name} not yet" in str(cell["outputs"])
                if not has_failed and starters.is_attempt(name, "".join(cell["source"])):
                    solved.add(name)
    return solved
