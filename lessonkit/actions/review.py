"""A second opinion on a patch that passes the tests: first from code, and then from a model."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run, Stop
from lessonkit.codemap.pieces import pieces
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.model.chat import Model
from lessonkit.patching.doubts import side, special_case
from lessonkit.project.masking import masked
from lessonkit.project.sandbox import Sandbox

SYSTEM = "You review patches. The tests pass, but a patch can pass them without fixing the bug."
QUESTION = (
    "Does the patch fix the bug for every input, or does it only special-case the test's values? "
    'Reply in JSON, with a "reason" of one sentence and a "verdict" of APPROVE or REJECT.'
)
UNCLEAR = 'Reply with only this JSON: {"reason": "...", "verdict": "APPROVE or REJECT"}'


class Opinion(BaseModel):
    reason: str
    verdict: Literal["APPROVE", "REJECT"]


@dataclass
class Review:
    approved: bool | None  # None when the reviewer gave no verdict
    reason: str
    run: Run = field(repr=False)


def review_patch(
    diff: str,
    model: Model,
    *,
    task: str = "",
    tests: str = "",
    project: str | Path | None = None,
    time_limit: float | None = None,
) -> Review:
    """A verdict on `diff`. With `project`, the patched folder, the model sees whole functions."""
    page = model.page
    changed = _changed_functions(diff, Sandbox(project)) if project else ""
    parts = [
        task and f"Bug report: {task[:page]}",
        tests and f"The test that failed:\n```python\n{tests[:page]}\n```",
        f"The patch:\n```diff\n{diff[: 2 * page].rstrip()}\n```",
        changed and f"The patched code:\n```python\n{changed[: page // 2]}\n```",
        QUESTION,
    ]
    schema = Opinion.model_json_schema()  # Not every server holds a reply to it.
    reviewer = Agent(model, (), SYSTEM, 2, time_limit, check=_if_unclear, schema=schema)
    run = reviewer.start("\n\n".join(filter(None, parts)))
    if copied := special_case(diff, tests):
        run.model, run.answer, run.stop = "none (a check in code)", copied, Stop.ANSWERED
        return Review(False, copied, run)
    with suppress(LessonkitError):  # The run has it.
        reviewer.finish(run)
    if opinion := read_opinion(run.answer):
        return Review(opinion.verdict == "APPROVE", opinion.reason[:500], run)
    said = " ".join(run.steps[-1].text.split())[:500] if run.steps else ""
    return Review(None, run.error or said or run.stop, run)


def read_opinion(answer: str) -> Opinion | None:
    """The reply's fields, or a reply of one word. A word inside prose is never a verdict."""
    text = re.sub(r"^```\w*|```$", "", answer.strip()).strip()
    with suppress(ValidationError):
        if text.isalpha():
            return Opinion.model_validate({"reason": "It gave no reason.", "verdict": text.upper()})
        return Opinion.model_validate_json(text)
    return None


def _if_unclear(answer: str, run: Run) -> str | None:
    return None if read_opinion(answer) else UNCLEAR


def _changed_functions(diff: str, sandbox: Sandbox) -> str:
    """The functions with a new line in them, where the diff does not show all of them."""
    added, found = set(side(diff, "+")), []
    shown = {*added, *side(diff, " "), ""}
    for path in re.findall(r"(?m)^\+\+\+ b/([^\t\r\n]+)", diff):
        with suppress(ToolError):
            for piece in pieces(path, masked(sandbox.read(path), path)):
                lines = {line.strip() for line in piece.text.split("\n")}
                if lines & added and lines - shown:
                    found.append(piece.text)
    return "\n\n".join(found)
