"""The file that a learner hands in, and the report on a folder of them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, StringConstraints, field_validator

from lessonkit import stored
from lessonkit.course.checks.exercise import exercises_of
from lessonkit.course.grading.stages import STAGES
from lessonkit.errors import LessonkitError
from lessonkit.project.text import printable

VERSION = 2
REPORT = "class-report"
MAX_BYTES = 100_000
STAGE_ORDER = {f"stage {each.lesson} {each.name}": n for n, each in enumerate(STAGES, 1)}
# What a spreadsheet would take for a formula, a number, a truth value or a date.
NOT_TEXT = re.compile(
    r"[\W\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.I
)

Item = Annotated[str, StringConstraints(pattern=r"^(exercise|stage) [0-9]{2}[. ]\w{1,30}$")]
Status = Literal["passed", "taken", "failed", "not yet"]


class Export(BaseModel):
    version: Literal[1, 2]  # The first had no "failed".
    name: str
    exported: AwareDatetime
    work: dict[Item, Status] = Field(min_length=1)

    @field_validator("name")
    @classmethod
    def _one_line(cls, name: str) -> str:
        return clean_name(name)

    def count(self, kind: str, status: Status) -> int:
        return sum(item.startswith(kind) and found == status for item, found in self.work.items())

    def failed(self) -> list[str]:
        """What the learner has tried and not passed, in the course's order."""
        return sorted((item for item in self.work if self.work[item] == "failed"), key=position)


def clean_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 1 <= len(name) <= 100:
        raise ValueError("a name needs 1 to 100 characters")
    return printable(name)


def lesson_of(item: str) -> str:
    return item.split()[1][:2]


def title_of(item: str) -> str:
    """What an item is about, or "" if this version of the course doesn't have it."""
    titles = {f"stage {each.lesson} {each.name}": each.title for each in STAGES}
    titles |= {f"exercise {name}": x.title for name, x in exercises_of(lesson_of(item)).items()}
    return titles.get(item, "")


def position(item: str) -> tuple[str, int, str]:
    """The key for the course's order: a lesson's exercises, and then its stages."""
    return lesson_of(item), STAGE_ORDER.get(item, 0), item


def items_of(learners: list[Export]) -> list[str]:
    """Every exercise and stage, in order. Learners may have different versions of the course."""
    return sorted({item for each in learners for item in each.work}, key=position)


def read_class(folder: Path, skipped: Callable[[Path, str], None]) -> list[Export]:
    """Each learner's newest export below `folder`, by name. `skipped` hears of the other files."""
    found = []
    for file in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if hidden or file.is_dir() or file.name in (f"{REPORT}.csv", f"{REPORT}.png"):
            continue
        if not file.is_file() or file.stat().st_size > MAX_BYTES:
            skipped(file, f"It is not an export, which is a file of at most {MAX_BYTES:,} bytes.")
            continue
        try:
            export = stored.load(file, Export, "an export", "Ask for a new one.", VERSION)
            found.append((export, file))
        except LessonkitError as error:
            skipped(file, str(error).replace(str(file), "this file"))
    newest: dict[str, tuple[Export, Path]] = {}
    for export, file in sorted(found, key=lambda pair: pair[0].exported, reverse=True):
        _, kept = newest.setdefault(export.name.casefold(), (export, file))
        if kept != file:
            why = f"{kept.relative_to(folder)} is also from {export.name}, and is not older."
            skipped(file, f"{why} Two people need two names.")
    return [newest[name][0] for name in sorted(newest)]


def summary(learner: Export) -> dict[str, str | int]:
    first, *others = learner.failed() or [""]
    return {
        "name": learner.name,
        "exercises": learner.count("exercise", "passed"),
        "stages": learner.count("stage", "passed"),
        "taken": learner.count("stage", "taken"),
        "stuck_at": first,
        "also_failed": ", ".join(others),
    }


def tally(learners: list[Export]) -> dict[str, Counter[str]]:
    """How many learners have each status, for each item that anybody has tried or taken."""
    counts: dict[str, Counter[str]] = {
        item: Counter(each.work.get(item, "not yet") for each in learners)
        for item in items_of(learners)
    }
    return {item: count for item, count in counts.items() if count["not yet"] < len(learners)}


def as_csv(learners: list[Export]) -> bytes:
    """One row for each learner. Excel needs the byte order mark to read it as UTF-8."""
    text = io.StringIO()
    columns = [*summary(learners[0]), "exported", *items_of(learners)]
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for each in learners:
        name = f"'{each.name}" if NOT_TEXT.match(each.name) else each.name
        writer.writerow({**summary(each), "name": name, "exported": each.exported, **each.work})
    return text.getvalue().encode("utf-8-sig")


def as_picture(learners: list[Export]) -> bytes:
    """A bar for each item that anybody has tried. It has no names, so a class can see it."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    colours = {"passed": "#0072b2", "taken": "#a6d3ee", "failed": "#d55e00"}
    counts = tally(learners)
    items = list(counts)
    figure = Figure(figsize=(8, 1.6 + 0.22 * len(items)), layout="constrained")
    axes, left = figure.subplots(), [0] * len(items)
    for status, colour in colours.items():
        widths = [counts[item][status] for item in items]
        axes.barh(items, widths, left=left, color=colour, label=status)
        left = [start + width for start, width in zip(left, widths, strict=True)]
    axes.set(xlim=(0, len(learners)), ylim=(len(items) - 0.4, -0.6), xlabel="learners")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=3, title="Where the class is stuck")
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()
