"""`lessonkit export` and `lessonkit class`."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

from lessonkit.cli.options import Json
from lessonkit.cli.output import emit, note, say
from lessonkit.errors import LessonkitError
from lessonkit.paths import write_whole


def export(
    words: Annotated[
        list[str],
        Argument(
            metavar="NAME [DIR]",
            help="Your name, and your copy of the course. Default: this one, or my-course.",
        ),
    ],
) -> None:
    """Save how your exercises and stages stand, as one file for your instructor."""
    from lessonkit.course import class_report, passes
    from lessonkit.course.grading.grader import Grader
    from lessonkit.course.grading.stages import find_stages
    from lessonkit.course.lab import is_course
    from lessonkit.course.starters import is_edited
    from lessonkit.jobs.evaluation.outside import find_agent

    typed, folder = name_and_folder(words)
    try:
        name = class_report.clean_name(typed)
    except ValueError as error:
        raise BadParameter(str(error)) from error
    grader = Grader(find_agent(folder))
    course = folder if is_course(folder) else grader.agent.parent
    failed = passes.load(course).failed
    work: dict[str, class_report.Status] = {
        f"exercise {each}": "passed" if passed else "failed" if each in failed else "not yet"
        for each, _, passed in passes.standing(course)
    }
    for stage, grade in zip(find_stages(None), grader.grades(), strict=True):
        item = f"stage {stage.lesson} {stage.name}"
        if grade.passed:
            work[item] = "taken" if grade.taken else "passed"
        else:
            work[item] = "failed" if grader.has_failed(stage) else "not yet"
        note(f"{item}: {work[item]}")
        code = grader.agent / f"{stage.name}.py"
        if grade.why and is_edited(code) and code.name not in grader.broken:
            note(f"  {grade.why}")
    for broken in grader.broken:
        note(f"! {grader.about_broken(broken)}")
    made = class_report.Export(version=2, name=name, exported=datetime.now(UTC), work=work)
    slug = "-".join(re.findall(r"\w+", name.lower()))[:50]
    file = Path(f"progress-{slug}.json").absolute()
    write_whole(file, made.model_dump_json(indent=1).encode() + b"\n")
    say(f"This is the work of {name}, in {course.resolve()}.")
    say(f"Hand in {file}. It holds your name, the time, what passed and what failed, and no code.")


def name_and_folder(words: list[str]) -> tuple[str, Path]:
    """The last word is the folder if it holds an agent, looks like a path, or follows quotes."""
    from lessonkit.course.lab import default_course
    from lessonkit.jobs.evaluation.outside import find_agent

    *name, last = words
    if name and (re.search(r"[/\\]|^[.~]", last) or " " in name[-1]):
        return " ".join(name), Path(last).expanduser()
    if name and last:
        with suppress(LessonkitError, OSError):
            find_agent(last)
            return " ".join(name), Path(last)
    return " ".join(words), default_course()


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
        advice = "Each learner makes one with `lessonkit export THEIR NAME`."
        raise LessonkitError(f"There is no export in {folder}.", advice)
    sheet, picture = (folder / f"{class_report.REPORT}.{kind}" for kind in ("csv", "png"))
    write_whole(sheet, class_report.as_csv(learners))
    write_whole(picture, class_report.as_picture(learners))
    note(f"Wrote {sheet} and {picture}.")
    if older := ", ".join(each.name for each in learners if each.version == 1):
        note(f"An older lessonkit made these exports, so they don't say what failed: {older}.")
    rows = [class_report.summary(each) for each in learners]
    if as_json:
        emit({"learners": rows, "skipped": skipped})
        return
    table = Table(*(column.replace("_", " ").capitalize() for column in rows[0]), box=None)
    for row in rows:
        table.add_row(*map(str, row.values()))
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    stuck = Table("Stuck at", "About", "Failed", "Passed", "Taken", box=None)
    counts = class_report.tally(learners)
    for item in sorted(counts, key=lambda item: -counts[item]["failed"]):
        if counts[item]["failed"]:
            numbers = (str(counts[item][status]) for status in ("failed", "passed", "taken"))
            stuck.add_row(item, class_report.title_of(item), *numbers)
    if stuck.rows:
        console.print()
        console.print(stuck)
