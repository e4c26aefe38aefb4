"""Grade an agent stage by stage, or give it a stage from the reference agent."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lessonkit.course.checks import NotYet, folder
from lessonkit.course.grading import upgrading
from lessonkit.course.grading.bench import Bench
from lessonkit.course.grading.stages import STAGES, Stage, find_stages
from lessonkit.course.lab import replace_keeping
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
    warning: str = ""  # What an older agent fails, of the checks that were added since.

    def __str__(self) -> str:
        if self.passed:
            remark = " (taken from the reference agent)" if self.taken else ""
            warning = f"\n  ! {self.warning}" if self.warning else ""
            return f"✓ {self.lesson} {self.name}.py {self.title}{remark}{warning}"
        return f"✗ {self.lesson} {self.name}.py not yet: {self.why}"


class Grader:
    def __init__(self, agent: Path) -> None:
        self.agent = agent
        self.objections: dict[str, str | None] = {}
        self.warnings: dict[str, str] = {}

    def grades(self, wanted: str | None = None) -> Iterator[Grade]:
        for stage in find_stages(wanted):
            why = self.objection(stage)
            if why and (missing := self.missing(stage)):
                why = f"It builds on {missing.name}.py, which doesn't pass yet. As it is: {why}"
            warning = self.warnings.get(stage.name, "")
            if why and needs_the_new_files(stage) and upgrading.needs_upgrade(self.agent):
                why = f"{OLDER} As it is: {why}"
            file = self.agent / f"{stage.name}.py"
            taken = file.is_file() and file.read_bytes().startswith(TAKEN.strip())
            yield Grade(
                stage.name, stage.lesson, stage.title, why is None, why or "", taken, warning
            )

    def missing(self, stage: Stage) -> Stage | None:
        """The first stage that this one needs, and that fails."""
        needed = (each for name in stage.needs for each in find_stages(name))
        return next((each for each in needed if self.objection(each)), None)

    def objection(self, stage: Stage) -> str | None:
        """Why the agent fails a stage, or None if it passes. Each check is run only once."""
        if stage.name not in self.objections:
            self.objections[stage.name] = None
            with folder({}) as place:
                why = objection_of(stage, bench := Bench(self.agent, place))
            if why and bench.is_newer and upgrading.began_earlier(self.agent):
                self.warnings[stage.name] = f"The course now checks more. {why}\n  {CURE}"
            else:
                self.objections[stage.name] = why
        return self.objections[stage.name]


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
