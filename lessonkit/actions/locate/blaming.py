"""Ask the model which line is wrong: it explores with tools, or else chooses among the leads."""

from collections.abc import Callable

from lessonkit.actions.locate.leads import Lead
from lessonkit.actions.locate.report import FORM, Report, checked, quotable
from lessonkit.actions.project_agent import ProjectAgent
from lessonkit.agent.loop import Event
from lessonkit.agent.run import Run, Source, Stop
from lessonkit.errors import ToolError
from lessonkit.model.modes import Schema

TRIES = 4
EXPLORE = (
    "You find the cause of a bug. You can read the project, but not change or run it. "
    "The excerpts are only leads: the cause may be in code that they call, so read what you need. "
    "Blame only a line that you have seen.",
    f"Which line is wrong? When you know, answer with one JSON object:\n{FORM}\n"
    'If you cannot find the cause, answer {"file": null}.',
)
CHOOSE = (
    "You are an expert at finding bugs in code.",
    "The syntax is fine: the mistake is in the logic. Which line causes what the report describes? "
    'Answer in JSON with "code" (that line), "cause" (one sentence on how it leads to that), '
    '"fix" (one sentence on what to change) and "severity".',
)


def blame(
    agent: ProjectAgent, bug: str, leads: list[Lead], watch: Callable[[Event], object] | None
) -> tuple[Report | None, Run]:
    """The checked report, if there is one, and the record."""
    agent.system, question = EXPLORE if agent.tools else CHOOSE
    room, shown, found = agent.model.context_tokens // 2, leads[:1], None
    for lead in leads[1:]:
        if sum(len(str(each)) for each in [*shown, lead]) <= min(
            room, 4000 if agent.tools else 2000
        ):
            shown.append(lead)
    if len(bug) > (most := min(room, 20_000 if agent.tools else 1200)):
        bug = f"{bug[: most // 3]}\n[...]\n{bug[-most * 2 // 3 :]}"  # A log ends with the error.
    run = agent.start("\n\n".join([*map(str, shown), f"Bug report: {bug}", question]))
    run.sources = [Source(path=x.path, start_line=x.start, end_line=x.end) for x in shown]
    if not agent.tools:  # A small model copies code far better than it counts lines.
        if not (lines := list(quotable(shown))):
            run.stop = Stop.NO_LEADS
            return None, run
        agent.schema = _schema(code={"enum": lines})

    def object_to(answer: str, run: Run) -> str | None:
        nonlocal found
        try:
            found = checked(answer, run, agent.sandbox, shown)
        except ToolError as objection:
            earlier = [step.text for step in run.steps[:-1] if not step.calls]
            if len(earlier) < TRIES - 1 and not (agent.schema and answer in earlier):
                if len(earlier) == TRIES - 2 and not agent.schema:  # The last try has the form.
                    agent.schema = _schema(
                        file={"type": ["string", "null"]}, line={"type": "integer"}
                    )
                return str(objection)
        return None

    agent.check = object_to
    if agent.finish(run, watch).stop == Stop.ANSWERED or found:
        run.stop = Stop.ANSWERED if found else Stop.NOT_FOUND
    return found, run


def _schema(**place: Schema) -> Schema:
    sentence = {"type": "string", "minLength": 5, "maxLength": 240}
    severity = {"enum": ["low", "medium", "high", "critical"]}
    fields = {**place, "cause": sentence, "fix": sentence, "severity": severity}
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}
