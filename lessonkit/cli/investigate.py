"""`lessonkit investigate`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from lessonkit.cli import options
from lessonkit.cli.output import emit, note, say
from lessonkit.cli.running import Live, calls_of
from lessonkit.cli.waiting import Waiting
from lessonkit.errors import LessonkitError

if TYPE_CHECKING:
    from lessonkit.jobs.investigate import Investigation

HINTS = {
    "not_found": "The model named no place that passed the checks.",
    "no_leads": "Nothing in the report points to this project's code. Check --project.",
    "step_limit": "Raise --max-steps, or try --strategy guided.",
    "stuck": "The model kept repeating itself. Try --strategy guided.",
}


def investigate(
    report: Annotated[str, Argument(help="The bug report: its text, or the path of a file.")],
    project: options.Project = Path(),
    strategy: options.Strategy = None,
    base_url: options.BaseUrl = None,
    model: options.ModelName = None,
    max_steps: options.MaxSteps = 8,
    tool_mode: options.ToolMode = "auto",
    as_json: options.Json = False,
    time_limit: options.TimeLimit = None,
) -> None:
    """Find the cause of a bug. Changes no file and runs no code."""
    from lessonkit.jobs import investigate as job
    from lessonkit.project.sandbox import Sandbox

    root, text = Sandbox(project).root, _text_of(report)
    chosen = options.open_model(model, base_url, tool_mode)
    with Waiting() as waiting:
        found = job.investigate(
            text,
            root,
            chosen,
            strategy=strategy or ("loop" if tool_mode == "native" else None),
            max_steps=max_steps,
            time_limit=time_limit,
            watch=Live(waiting).watch,
            progress=waiting,
        )
    for line in found.notes:
        note(line)
    (_emit if as_json else _show)(found)
    if not found.report:
        note(f"Stopped: {found.stop}. {found.run.error or HINTS.get(found.stop, '')}")
    raise Exit({"answered": 0, "error": 2}.get(found.stop, 1))


def _text_of(report: str) -> str:
    from lessonkit.jobs.investigate import LONGEST_REPORT
    from lessonkit.project.text import text_of

    # Unlike Path.is_file, this says no to a text that is too long to be a path.
    if not os.path.isfile(report):  # noqa: PTH113
        if len(report.split()) == 1 and report.lower().endswith((".txt", ".md", ".log")):
            raise LessonkitError(f"There is no file {report}.", "Give the report's path or text.")
        return report
    if Path(report).stat().st_size > LONGEST_REPORT:
        raise LessonkitError(f"{report} is over 1 MB.", "Keep the part about the failure.")
    if (text := text_of(Path(report).read_bytes())) is not None:
        return text
    raise LessonkitError(f"{report} is not a text file.", "Describe the bug in words.")


def _emit(found: "Investigation") -> None:
    leads = [
        {"path": x.path, "start_line": x.start_line, "end_line": x.end_line, "why": x.why}
        for x in found.leads
    ]
    report = found.report and found.report.model_dump()
    about = found.run.model_dump(include={"model", "error"})
    about |= {"calls": calls_of(found.run), "leads": leads}
    emit({"report": report, "stop": found.stop, **about})


def _show(found: "Investigation") -> None:
    if report := found.report:
        say(f"{report.file}:{report.line} ({report.severity} severity)")
        say(f"Cause: {report.cause}\nFix: {report.fix}")
        note("The place is checked. The cause and the fix are the model's opinion.")
    else:
        say("Not found.")
    if found.leads:
        say("\nLeads, likeliest first:")
    for lead in found.leads:
        say(f"  {lead.citation}  {lead.why}")
