"""Trace a bug report to a line of code."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lessonkit.actions.locate import prompts
from lessonkit.actions.locate.from_report import suspects
from lessonkit.actions.locate.leads import Lead, excerpt, front_runners, leads_from, within
from lessonkit.actions.locate.report import Objection, Report, checked, quotable
from lessonkit.agent.loop import Agent, Event
from lessonkit.agent.run import Run
from lessonkit.codemap.map import CodeMap
from lessonkit.errors import LessonkitError
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.model.faults import ToolsRefused
from lessonkit.project.masking import masked_output
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.text import without_terminal_codes
from lessonkit.tools.files import file_tools

TRIES = 4
LONGEST_REPORT = 1_000_000
Watch = Callable[[Event], object] | None


@dataclass
class Investigation:
    """The checked report, or None and the reason in `stop`."""

    report: Report | None
    stop: str
    run: Run = field(repr=False)
    leads: list[Lead] = field(repr=False)
    notes: list[str] = field(default_factory=list, repr=False)


def investigate(
    report: str,
    project: str | Path = ".",
    model: Model | None = None,
    *,
    strategy: str | None = None,
    max_steps: int = 8,
    time_limit: float | None = None,
    watch: Watch = None,
    progress: Callable[[str], object] | None = None,
) -> Investigation:
    """Find the cause of the bug that `report` describes. No file is changed and no code is run.

    With strategy "loop" the model may follow the leads with tools. With "guided" it only chooses
    among them. By default a large model gets tools, if its server takes them.
    """
    if not report.strip():
        raise LessonkitError("The bug report is empty.", "Say what you did and what went wrong.")
    if len(report) > LONGEST_REPORT:
        raise LessonkitError("The bug report is over 1 MB.", "Keep the part about the failure.")
    if strategy not in (None, "guided", "loop"):
        raise LessonkitError(f"There is no strategy {strategy!r}.", "Use guided or loop.")
    sandbox, model = Sandbox(project), model or real_model()
    report = without_terminal_codes(report.encode(errors="replace").decode()).strip()
    report = masked_output(report)  # It is often a log.
    code, started = CodeMap(sandbox, progress), time.monotonic()
    ranked, notes = suspects(report, code)
    leads = leads_from(ranked, report, code)
    code.progress("Waiting for the model, which is reading the leads")
    left = None if time_limit is None else time_limit - (time.monotonic() - started)
    case = Case(report, sandbox, leads, notes, max_steps, watch, left)
    if strategy == "loop":
        return case.explore(model)
    if (
        not strategy
        and model.tool_mode in ("auto", "native")
        and (model.scripted or not model.small)
    ):
        # Describing tools in words would be `auto`'s way out. Choosing among leads is a better one.
        with suppress(ToolsRefused):
            return case.explore(model.in_mode("native"))
    return case.choose(model, [excerpt(each, report, code) for each in front_runners(ranked)])


@dataclass
class Case:
    text: str
    sandbox: Sandbox
    leads: list[Lead]
    notes: list[str]
    max_steps: int
    watch: Watch
    time_limit: float | None = None
    found: Report | None = None
    objections: int = 0

    def explore(self, model: Model) -> Investigation:
        """The model starts from the leads, and reads on as it likes."""
        tools = file_tools(self.sandbox, model.page)[:3]
        shown = within(self.leads, min(4000, model.context_tokens // 2))
        return self.work(Agent(model, tools, prompts.EXPLORE), shown, prompts.EXPLORE_QUESTION)

    def choose(self, model: Model, closest: list[Lead]) -> Investigation:
        """One short reply, which a schema binds to the lines that the model was shown."""
        shown = [lead for lead in closest if quotable([lead])]
        shown = shown or [lead for lead in self.leads if quotable([lead])][:1]
        shown = within(shown, min(2000, model.context_tokens // 2))
        agent = Agent(model, (), prompts.CHOOSE, schema=prompts.bound_to(shown))
        if not shown:
            run = agent.start(self.text)
            run.stop = "no_leads"
            return Investigation(None, run.stop, run, self.leads, self.notes)
        return self.work(agent, shown, prompts.CHOOSE_QUESTION)

    def work(self, agent: Agent, shown: list[Lead], question: str) -> Investigation:
        agent.max_steps, agent.time_limit = self.max_steps, self.time_limit
        agent.check = lambda answer, run: self.object_to(answer, run, agent, shown)
        longest = min(agent.model.context_tokens // 2, 1200 if agent.schema else 20_000)
        task = prompts.task(self.text, shown, question, longest)
        run = agent.run(task, watch=self.watch)
        stop = "answered" if self.found else "not_found" if run.stop == "answered" else run.stop
        return Investigation(self.found, stop, run, self.leads, self.notes)

    def object_to(self, answer: str, run: Run, agent: Agent, shown: list[Lead]) -> str | None:
        """The loop's check. None ends the run: with a report, or because the tries are used up."""
        try:
            self.found = checked(answer, run, self.sandbox, shown)
        except Objection as objection:
            self.objections += 1
            repeated = agent.schema and answer in [step.text for step in run.steps[:-1]]
            if self.objections == TRIES - 1 and not agent.schema:
                agent.schema = prompts.ANY_REPORT  # The last try can't fail on its form.
            if self.objections < TRIES and not repeated:
                return str(objection)
        return None
