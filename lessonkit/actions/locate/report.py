"""The report, and the checks that it must pass before anyone reads it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError

from lessonkit.actions.locate.leads import WIDEST, Lead
from lessonkit.agent.run import Run, ToolUse
from lessonkit.errors import ToolError
from lessonkit.project.sandbox import Sandbox

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Severity = Literal["low", "medium", "high", "critical"]
# Comments, docstrings and plain headings: a small model blames these when it can't decide.
INERT = re.compile(r"""(#|"{3}|'{3}).*|(async )?def [^=]*|try:|else:""")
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


class Objection(Exception):
    """Why a report can't be accepted, in words for the model."""


def checked(answer: str, run: Run, sandbox: Sandbox, leads: Sequence[Lead]) -> Report | None:
    """The report in an answer, or None if the model says that it found nothing."""
    fields = report_in(answer)
    if "file" not in fields:
        fields |= place_of(str(fields["code"]).strip(), leads)
    elif fields["file"] is None:
        return None
    try:
        report = Report.model_validate(fields)
        report.file = sandbox.relative(sandbox.resolve(report.file))
        lines = sandbox.shown(report.file).removesuffix("\n").split("\n")
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise Objection(f"{faults}. Answer with {FORM}") from error
    except ToolError as error:
        raise Objection(f"{error} Blame a file that you have seen.") from error
    shown = [lead for lead in leads if lead.path == report.file]
    results = [use.result or "" for use in run.calls if shows(use, report.file, sandbox)]
    if not shown and not results:
        raise Objection(f"You have not seen {report.file}. Read it before you blame it.")
    # Models miscount lines, so a quoted line outweighs the number beside it.
    quote = str(fields.get("code", "")).strip()
    quoted = [n for n, line in enumerate(lines, 1) if quote and line.strip() == quote]
    report.line = min(quoted, key=lambda n: abs(n - report.line), default=report.line)
    if not 1 <= report.line <= len(lines):
        raise Objection(f"{report.file} has no line {report.line}. It ends at line {len(lines)}.")
    code = lines[report.line - 1][:WIDEST].strip()
    if not any(code[:60] in text for text in [*map(str, shown), *results]):
        raise Objection(f"You have not seen line {report.line} of {report.file}. Read it first.")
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
    raise Objection(f"That is not a report. Answer with one JSON object: {FORM}")


def shows(use: ToolUse, file: str, sandbox: Sandbox) -> bool:
    """Whether a call showed some of a file's code. A name in a listing is not that."""
    if use.ok and use.name == "read_file":
        with suppress(ToolError):
            return sandbox.relative(sandbox.resolve(str(use.arguments.get("path")))) == file
    cited = re.search(rf"^{re.escape(file)}:\d", use.result or "", re.MULTILINE)
    return bool(use.ok and use.name == "search_code" and cited)


def place_of(quote: str, leads: Sequence[Lead]) -> dict[str, Any]:
    """Where a quoted line is. Of a long line, the start is enough."""
    places = quotable(leads)
    started = (places[line] for line in places if len(quote) >= 20 and line.startswith(quote))
    return places.get(quote) or next(started, {})


def quotable(leads: Sequence[Lead]) -> dict[str, dict[str, Any]]:
    """The place of each line of code in the excerpts. Of two equal lines, the likelier lead's."""
    places: dict[str, dict[str, Any]] = {}
    for lead in leads:
        for number, line in lead.numbered():
            if not INERT.fullmatch(line.strip()) and re.search(r"\w", line):
                places.setdefault(line.strip(), {"file": lead.path, "line": number})
    return places
