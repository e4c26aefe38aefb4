"""The learner's progress: which exercises have passed."""

import json
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from lessonkit import stored
from lessonkit.course.checks.exercise import exercises_of, lessons
from lessonkit.errors import LessonkitError
from lessonkit.paths import home, write_whole

VERSION = 1


class Progress(BaseModel):
    version: int
    passed: list[str]


def file() -> Path:
    return home() / "progress.json"


def load() -> set[str]:
    if not file().exists():
        return set()
    advice = "Correct it, or move it away and run your checks again."
    return set(stored.load(file(), Progress, "a progress file", advice, VERSION).passed)


def record(name: str) -> None:
    try:
        # Two open lessons may both pass an exercise at once.
        with FileLock(file().with_suffix(".lock"), timeout=10):
            saved = {"version": VERSION, "passed": sorted(load() | {name})}
            write_whole(file(), json.dumps(saved, indent=1).encode() + b"\n")
    except OSError as error:
        raise LessonkitError(
            f"Could not save your progress: {error}",
            "Check that you may write to that folder, or set LESSONKIT_HOME to another.",
        ) from error


def standing() -> list[tuple[str, str, bool]]:
    """Every exercise of the course: its name, its title, and whether it has passed."""
    passed = load()
    return [
        (name, exercise.title, name in passed)
        for lesson in lessons()
        for name, exercise in exercises_of(lesson).items()
    ]


def report() -> str:
    rows = standing()
    lines = [f"[{'x' if passed else ' '}] {name}  {title}" for name, title, passed in rows]
    return "\n".join([*lines, f"{sum(row[2] for row in rows)} of {len(rows)} exercises passed."])
