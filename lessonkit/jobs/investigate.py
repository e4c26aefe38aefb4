"""Trace a bug report to a line of code: code finds the leads, and the model blames a line."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lessonkit.actions.locate.blaming import blame
from lessonkit.actions.locate.from_report import suspects
from lessonkit.actions.locate.leads import Lead, front_runners, leads_from
from lessonkit.actions.locate.report import Report
from lessonkit.actions.project_agent import ProjectAgent, strategy_for
from lessonkit.agent.loop import Event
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

LONGEST_REPORT = 1_000_000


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
    watch: Callable[[Event], object] | None = None,
    progress: Callable[[str], object] | None = None,
) -> Investigation:
    """Find the cause of the bug that `report` describes. No file is changed and no code is run.

    With strategy "loop" the model may follow the leads with tools. With "guided" it only chooses
    among them. By default all but a tiny model get tools, if its server takes them.
    """
    if not report.strip():
        raise LessonkitError("The bug report is empty.", "Say what you did and what went wrong.")
    if len(report) > LONGEST_REPORT:
        raise LessonkitError("The bug report is over 1 MB.", "Keep the part about the failure.")
    code, model = CodeMap(Sandbox(project), progress), model or real_model()
    explores, started = strategy_for(model, strategy) == "loop", time.monotonic()
    report = masked_output(without_terminal_codes(report.encode(errors="replace").decode()).strip())
    ranked, notes = suspects(report, code)
    ranked = [each._replace(piece=code.shown(each.piece)) for each in ranked]
    leads = leads_from(ranked, report)
    code.progress("Waiting for the model, which is reading the leads")
    left = None if time_limit is None else time_limit - (time.monotonic() - started)
    agent, result = ProjectAgent(model, (), "", max_steps, left, sandbox=code.sandbox), None
    explorer = replace(agent, tools=file_tools(code.sandbox, model.page)[:3])
    if strategy == "loop":
        result = blame(explorer, report, leads, watch)
    elif explores and model.tool_mode in ("auto", "native"):
        with suppress(ToolsRefused):  # Choosing among leads beats tools described in words.
            result = blame(replace(explorer, model=model.in_mode("native")), report, leads, watch)
    found, run = result or blame(agent, report, front_runners(ranked, report), watch)
    return Investigation(found, run.stop, run, leads, [*notes, *run.warnings])
