"""The stages in the course's order. Each has one idea, one check, and one file in `my_agent`."""

from collections.abc import Callable
from dataclasses import dataclass

from lessonkit.course.grading import (
    changing,
    checking,
    confining,
    everyday,
    finishing,
    opening,
    reading,
)
from lessonkit.course.grading.bench import Bench
from lessonkit.errors import LessonkitError


@dataclass(frozen=True)
class Stage:
    lesson: str
    check: Callable[[Bench], None]
    title: str
    needs: tuple[str, ...] = ()  # Earlier stages, without which its check can't pass.

    @property
    def name(self) -> str:
        return self.check.__name__


PROVING_NEEDS = ("testing", "change", "finish")
STAGES = [
    Stage("00", opening.one_page, "fixes a failing test, on one page"),
    Stage("02", reading.files, "reads the project, and nothing outside it"),
    Stage("02", reading.tools, "describes a function to the model"),
    Stage("03", reading.search, "finds a passage by its meaning", ("files",)),
    Stage("04", reading.loop, "goes round, and knows when to stop"),
    Stage("05", reading.mcp, "uses an MCP server's tools"),
    Stage("06", reading.calls, "finds a call that came as text", ("loop",)),
    Stage("06", reading.budget, "stays inside the context window", ("loop",)),
    Stage("07", checking.claims, "sends back an invented place", ("files",)),
    Stage("08", checking.testing, "lets the tests give the verdict", ("loop",)),
    Stage("09", checking.memory, "remembers from run to run"),
    Stage("10", checking.review, "gets a second opinion"),
    Stage("11", checking.guard, "holds when the model obeys a planted order", ("files", "loop")),
    Stage("12", checking.record, "keeps a record of each run"),
    Stage("13", changing.edits, "edits a file, and takes it back", ("files", "loop")),
    Stage("13", changing.commands, "runs a command that may never end"),
    Stage("14", changing.context, "starts with a map, the rules and the skills", ("files",)),
    Stage("14", changing.compaction, "swaps old turns for a summary", ("budget",)),
    Stage("15", changing.plan, "finishes every part of a task", ("loop",)),
    Stage("15", changing.delegate, "hands a question to a subagent", ("files",)),
    Stage("15", changing.hooks, "checks each edit", ("edits",)),
    Stage("16", changing.briefing, "finds the evidence before it asks", ("files",)),
    Stage("17", confining.confine, "confines what nobody has read", ("commands", "testing")),
    Stage("18", finishing.change, "takes code in a reply as an edit", ("edits",)),
    Stage("18", finishing.finish, "goes by the files, and not by claims", ("edits", "change")),
    Stage("18", finishing.proving, "tests a change, and says what that proves", PROVING_NEEDS),
    Stage("19", everyday.streaming, "shows a reply as it comes", ("loop",)),
    Stage("19", everyday.steering, "keeps its work after Ctrl-C", ("edits",)),
    Stage("19", everyday.sessions, "goes on where an earlier run stopped", ("steering",)),
    Stage("19", everyday.rules, "runs what a rule allows, confined", ("confine",)),
    Stage("19", everyday.shrinking, "takes notes when the window fills", ("budget",)),
    Stage("20", everyday.cache, "warns when it loses the server's cache", ("budget",)),
]


def find_stages(wanted: str | None) -> list[Stage]:
    """The stage with this name, or those of the lesson with this number. For None, all."""
    if wanted in (None, "starter"):  # `--take starter` is followed by grading them all.
        return STAGES
    key = str(wanted).removesuffix(".py").zfill(2)
    if found := [stage for stage in STAGES if key in (stage.name, stage.lesson)]:
        return found
    names = ", ".join(stage.name for stage in STAGES)
    cure = f"Give the number of a lesson that has stages, or one of {names}."
    raise LessonkitError(f"There is no stage {wanted!r}.", cure)
