"""The report, and the checks that it must pass before anyone reads it."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError

from lessonkit.actions.citing import holds
from lessonkit.actions.locate.leads import Lead
from lessonkit.agent.run import Run
from lessonkit.errors import ToolError
from lessonkit.project.sandbox import Sandbox

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Severity = Literal["low", "medium", "high", "critical"]
# Comments, docstrings and plain headings: a small model blames these when it can't decide.
INERT = re.compile(r"""(#|//|/\*|\* |"{3}|'{3}).*|\W*|(async )?def [^=]*|try:|else:""")
QUOTED = 60  # Characters. Foundry Local drops the end of a longer choice that holds quotes.
FORM = (
    '{"severity": "low|medium|high|critical", "file": "path/in/project", "line": 1, '
    '"code": "that line", "cause": "why it goes wrong", "fix": "what to change"}'
)


class Report(BaseModel):
    """Where a bug is and why. The file and the line are checked; the rest is the model's view."""

    severity: Annotated[Severity, BeforeValidator(lambda word: str(word).strip().lower())]
    file: Text
    line: Annotated[int, BeforeValidator(str)]  # Takes 12 and "12", but not true.
    cause: Text
    fix: Text


def checked(answer: str, run: Run, sandbox: Sandbox, leads: list[Lead]) -> Report | None:
    """The report in an answer, or None if the model found nothing. A ToolError is an objection."""
    fields = report_in(answer)
    quote = str(fields.get("code", "")).strip()
    if "file" not in fields:
        fields |= quotable(leads).get(quote[:QUOTED].strip(), {})
    elif fields["file"] is None:
        return None
    try:
        report = Report.model_validate(fields)
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise ToolError(f"{faults}. Answer with {FORM}") from error
    report.file = sandbox.relative(report.file)
    lines = sandbox.shown(report.file).removesuffix("\n").split("\n")
    if not (seen := [source for source in run.sources if source.path == report.file]):
        raise ToolError(f"You have not seen {report.file}. Read it before you blame it.")
    # Models miscount lines, so a quoted line outweighs the number beside it.
    quoted = [n for n, line in enumerate(lines, 1) if quote and line.strip() == quote]
    report.line = min(quoted, key=lambda n: abs(n - report.line), default=report.line)
    if not 1 <= report.line <= len(lines):
        raise ToolError(f"{report.file} has no line {report.line}. It ends at line {len(lines)}.")
    if not holds(seen, report.line):
        raise ToolError(f"You have not seen line {report.line} of {report.file}. Read it first.")
    return report


def report_in(answer: str) -> dict[str, Any]:
    """The last JSON object that names a place, whatever prose or fences surround it."""
    found: list[dict[str, Any]] = []
    for brace in islice(re.finditer(r'\{\s*"', answer), 100):
        with suppress(ValueError, RecursionError):
            found.append(json.JSONDecoder(strict=False).raw_decode(answer, brace.start())[0])
    found.sort(key=lambda each: "cause" in each)
    for fields in found[::-1]:
        if "file" in fields or "code" in fields:
            return fields
    raise ToolError(f"That is not a report. Answer with one JSON object: {FORM}")


def quotable(leads: list[Lead]) -> dict[str, dict[str, Any]]:
    """The place of each line of code, by its start. Of two equal lines, the likelier lead's."""
    places: dict[str, dict[str, Any]] = {}
    for lead in leads:
        for number, line in lead.numbered():
            if not INERT.fullmatch(code := line.strip()):
                places.setdefault(code[:QUOTED].strip(), {"file": lead.path, "line": number})
    return places
