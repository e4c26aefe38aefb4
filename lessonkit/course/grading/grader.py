"""Grade an agent stage by stage, or give it a stage from the reference agent."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lessonkit.course.checks import NotYet
from lessonkit.course.grading import upgrading
from lessonkit.course.grading.bench import Bench
from lessonkit.course.grading.stages import STAGES, Stage, find_stages
from lessonkit.course.grading.stand_ins import bench_for, broken_files
from lessonkit.course.lab import replace_keeping
from lessonkit.course.starters import is_edited
from lessonkit.errors import LessonkitError
from lessonkit.paths import material, write_whole

TAKEN = b"# Taken from the reference agent.\n"
OLDER = "Your agent is older than this stage, so first run `lessonkit grade --take starter`."
CURE = "To mend it, run `lessonkit grade --take starter`. If it stays, take this stage too."


@dataclass
class Grade:
    name: str
    lesson: str
    title: str
    passed: bool
    why: str  # Empty for a pass.
    taken: bool  # Whether the stage's file is the reference agent's.
    warning: str = ""  # A newer check that an older agent fails, or a broken file elsewhere.

    def __str__(self) -> str:
        warning = f"\n  ! {self.warning}" if self.warning else ""
        if self.passed:
            remark = " (taken from the reference agent)" if self.taken else ""
            return f"✓ {self.lesson} {self.name}.py {self.title}{remark}{warning}"
        return f"✗ {self.lesson} {self.name}.py not yet: {self.why}{warning}"


class Grader:
    def __init__(self, agent: Path) -> None:
        self.agent = agent
        self.objections: dict[str, str | None] = {}
        self.warnings: dict[str, str] = {}
        self.unchecked: set[str] = set()  # Stages whose check lacks something, such as a download.
        self.broken: dict[str, str] = {}  # Files that stop the whole agent, each with its fault.
        self.has_crashed = False

    def grades(self, wanted: str | None = None) -> Iterator[Grade]:
        told: set[str] = set()
        for stage in find_stages(wanted):
            why, file = self.objection(stage), self.agent / f"{stage.name}.py"
            if why and file.name not in self.broken and (missing := self.missing(stage)):
                why = f"It builds on {missing.name}.py, which doesn't pass yet. As it is: {why}"
            if why and needs_the_new_files(stage) and upgrading.needs_upgrade(self.agent):
                why = f"{OLDER} As it is: {why}"
            news = [name for name in self.broken if name not in (*told, file.name)]
            told |= set(self.broken)
            warnings = [*map(self.about_broken, news), self.warnings.get(stage.name)]
            warning = "\n  ! ".join(filter(None, warnings))
            taken = file.is_file() and file.read_bytes().startswith(TAKEN.strip())
            yield Grade(
                stage.name, stage.lesson, stage.title, why is None, why or "", taken, warning
            )

    def about_broken(self, name: str) -> str:
        rest = "The other stages are graded with ours in its place."
        return f"Mend {name}: your agent can't run until you do. {rest} {self.broken[name]}"

    def has_failed(self, stage: Stage) -> bool:
        """Whether the learner has worked on a stage that fails, and no earlier one is to blame."""
        file = self.agent / f"{stage.name}.py"
        if not (is_edited(file) and self.objection(stage)) or stage.name in self.unchecked:
            return False
        missing = self.missing(stage)
        return file.name in self.broken or not (missing and self.has_failed(missing))

    def missing(self, stage: Stage) -> Stage | None:
        """The first stage that this one needs, that fails, and that has no stand-in."""
        needed = (each for name in stage.needs for each in find_stages(name))
        failing = (each for each in needed if self.objection(each))
        return next((each for each in failing if f"{each.name}.py" not in self.broken), None)

    def objection(self, stage: Stage) -> str | None:
        """Why the agent fails a stage, or None if it passes. Each check is run only once."""
        if stage.name not in self.objections:
            why = self.try_stage(stage)
            if why and why.startswith("Your agent crashed") and not self.has_crashed:
                self.has_crashed, self.broken = True, broken_files(self.agent)
                why = self.try_stage(stage) if self.broken else why
            self.objections[stage.name] = why
        return self.objections[stage.name]

    def try_stage(self, stage: Stage) -> str | None:
        if f"{stage.name}.py" in self.broken:
            return self.about_broken(f"{stage.name}.py")
        try:
            with bench_for(self.agent, self.broken) as bench:
                why = objection_of(stage, bench)
        except LessonkitError as error:
            self.unchecked.add(stage.name)
            return f"It could not be checked. {error}"
        if why and bench.is_newer and upgrading.began_earlier(self.agent):
            self.warnings[stage.name] = f"The course now checks more. {why}\n  {CURE}"
            return None
        return why


def objection_of(stage: Stage, bench: Bench) -> str | None:
    try:
        stage.check(bench)
    except NotYet as why:
        return str(why)
    except (LookupError, ValueError, TypeError) as error:
        return f"Its requests surprised the check: {error!r}"
    return None


def needs_the_new_files(stage: Stage) -> bool:
    """Whether an older agent.py can't call today's file for this stage."""
    return stage.lesson >= "17"


def take(agent: Path, wanted: str) -> Iterator[str]:
    """Put the reference's files for some stages into an agent, and say what became of each.

    "starter" takes no stage, and only brings an older agent up to date.
    """
    if agent.is_relative_to(material("agents").resolve()):
        hint = "Run `lessonkit lab`, and work in the copy that it makes."
        raise LessonkitError("This is the course's own starter, not a copy of it.", hint)
    stages = [] if wanted == "starter" else find_stages(None if wanted == "all" else wanted)
    for file in (material("agents") / "starter").glob("*.py"):
        if not (agent / file.name).exists():  # A stage may import a file that is new.
            write_whole(agent / file.name, file.read_bytes())
    if upgrading.needs_upgrade(agent) and (not stages or any(map(needs_the_new_files, stages))):
        # A stage that has passed stays passed, even if its file has to go.
        others = [s for s in STAGES if s.name in upgrading.REWRITTEN and s not in stages]
        stages = [*(each for each in others if not Grader(agent).objection(each)), *stages]
        yield from upgrading.upgrade(agent)
    for stage in stages:
        file = agent / f"{stage.name}.py"
        starter, reference = (material("agents") / x / file.name for x in ("starter", "reference"))
        kept = replace_keeping(file, TAKEN + reference.read_bytes(), starter.read_bytes())
        yield f"{file.name} is now the reference agent's." + (
            f" Yours is kept as {kept.name}." if kept else ""
        )
