"""`lessonkit export` and `lessonkit class`."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

from lessonkit.cli.lab import Course
from lessonkit.cli.options import Json
from lessonkit.cli.output import emit, note, say
from lessonkit.errors import LessonkitError
from lessonkit.paths import write_whole


def export(
    name: Annotated[str, Argument(metavar="NAME", help="Your name, in quotes.")],
    folder: Course = None,
) -> None:
    """Save which exercises and stages you have passed, as one file for your instructor."""
    from lessonkit.course import class_report, passes
    from lessonkit.course.grading.grader import Grader
    from lessonkit.course.lab import default_course
    from lessonkit.jobs.evaluation.outside import find_agent

    try:
        words = re.findall(r"\w+", class_report.clean_name(name).lower())
    except ValueError as error:
        raise BadParameter(str(error)) from error
    work: dict[str, class_report.Status] = {
        f"exercise {each}": "passed" if passed else "not yet"
        for each, _, passed in passes.standing()
    }
    for grade in Grader(find_agent(folder or default_course())).grades():
        item = f"stage {grade.lesson} {grade.name}"
        work[item] = "not yet" if not grade.passed else "taken" if grade.taken else "passed"
        note(f"{item}: {work[item]}")
    made = class_report.Export(version=1, name=name, exported=datetime.now(UTC), work=work)
    file = Path(f"progress-{'-'.join(words)[:50]}.json").absolute()
    write_whole(file, made.model_dump_json(indent=1).encode() + b"\n")
    say(f"Hand in {file}. It holds your name, the time and what you passed, and no code.")


def report(
    folder: Annotated[
        Path, Argument(metavar="DIR", exists=True, file_okay=False, help="The learners' exports.")
    ],
    as_json: Json = False,
) -> None:
    """Turn a folder of exports into a table, a CSV and a picture of where the class is stuck."""
    from rich.console import Console
    from rich.table import Table

    from lessonkit.course import class_report

    skipped = []

    def skip(file: Path, why: str) -> None:
        skipped.append({"file": file.relative_to(folder).as_posix(), "why": why})
        note(" ".join(f"Skipped {file.relative_to(folder)}: {why}".split()))

    if not (learners := class_report.read_class(folder, skip)):
        advice = 'Each learner makes one with `lessonkit export "THEIR NAME"`.'
        raise LessonkitError(f"There is no export in {folder}.", advice)
    sheet, picture = (folder / f"{class_report.REPORT}.{kind}" for kind in ("csv", "png"))
    write_whole(sheet, class_report.as_csv(learners))
    write_whole(picture, class_report.as_picture(learners))
    note(f"Wrote {sheet} and {picture}.")
    rows = [class_report.summary(each) for each in learners]
    if as_json:
        emit({"learners": rows, "skipped": skipped})
        return
    table = Table(*(column.replace("_", " ").capitalize() for column in rows[0]), box=None)
    for row in rows:
        table.add_row(*map(str, row.values()))
    Console(markup=False, emoji=False, highlight=False).print(table)
