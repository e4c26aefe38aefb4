"""What the investigator says to the model, and the schemas that bind its reply."""

from collections.abc import Sequence

from lessonkit.actions.locate.leads import Lead
from lessonkit.actions.locate.report import FORM, quotable
from lessonkit.model.modes import Schema

EXPLORE = (
    "You find the cause of a bug. You can read the project, but not change or run it. "
    "The excerpts are only leads: the cause may be in code that they call, so read what you need. "
    "Blame only a line that you have seen."
)
EXPLORE_QUESTION = (
    f"Which line is wrong? When you know, answer with one JSON object:\n{FORM}\n"
    'If you cannot find the cause, answer {"file": null}.'
)
CHOOSE = "You are an expert at finding bugs in code."
CHOOSE_QUESTION = (
    "The syntax is fine: the mistake is in the logic. Which line causes what the report describes? "
    'Answer in JSON with "code" (that line), "cause" (one sentence on how it leads to that), '
    '"fix" (one sentence on what to change) and "severity".'
)
SENTENCE = {"type": "string", "minLength": 5, "maxLength": 240}


def task(report: str, leads: Sequence[Lead], question: str, longest: int) -> str:
    if len(report) > longest:  # A log's end holds the error, so it keeps the larger share.
        report = f"{report[: longest // 3]}\n[...]\n{report[-longest * 2 // 3 :]}"
    return "\n\n".join([*map(str, leads), f"Bug report: {report}", question])


def form(**place: Schema) -> Schema:
    severity = {"enum": ["low", "medium", "high", "critical"]}
    fields = {**place, "cause": SENTENCE, "fix": SENTENCE, "severity": severity}
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def bound_to(leads: Sequence[Lead]) -> Schema:
    """A small model copies code far better than it counts lines: it quotes, and we count."""
    # Foundry Local drops the end of a longer choice if it holds quotation marks.
    return form(code={"enum": list(dict.fromkeys(line[:60].strip() for line in quotable(leads)))})


ANY_REPORT = form(file={"type": ["string", "null"]}, line={"type": "integer"})
