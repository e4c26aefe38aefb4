"""Answer a question: `prepare` puts evidence before it, the agent plays, and `cite` checks."""

import re
from collections.abc import Mapping, Sequence

from lessonkit.agent.run import Run, Source
from lessonkit.codemap.evidence import Evidence, evidence, follows_on
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.errors import LessonkitError
from lessonkit.model.chat import Model
from lessonkit.model.reply import Message
from lessonkit.project.masking import masked
from lessonkit.project.text import lines
from lessonkit.tools.docs import docs_tool
from lessonkit.tools.files import file_tools
from lessonkit.tools.structure import structure_tools
from lessonkit.tools.tool import Tool

GUIDED_TOKENS = 300  # A small model that hasn't finished by then is repeating itself.
# A small model heeds what it read last, and each word that it writes takes time.
BRIEFLY = "Answer in one or two short sentences, and leave out what was not asked."


def reading_tools(code: CodeMap, model: Model) -> list[Tool]:
    """Every tool that only reads, with results sized for the model."""
    sandbox, page = code.sandbox, model.page
    return [*file_tools(sandbox, page), docs_tool(sandbox, page), *structure_tools(code, page)]


def prepare(
    run: Run,
    code: CodeMap,
    model: Model,
    files: Mapping[str, str] | None = None,
    earlier: Sequence[str] = (),
    is_question: bool = True,
) -> None:
    """Give a new run its `preface`, its `sources` and, for the user, `searched`.

    `files` has texts by name, which stand in for the evidence unless the model still has them all.
    `earlier` holds the user's earlier messages, which a follow-up question leans on.
    Only a message that is known to be a question gets the cues that suit one.
    """
    found = Evidence([_whole(name, text) for name, text in (files or {}).items()])
    if all(still_has(run.history, *block) for block in found.blocks()):
        topic = next((each for each in earlier[::-1] if not follows_on(each, code)), "")
        size = min(1100 if model.small else 2000, model.context_tokens // 2)
        found = evidence(run.task, code, topic or "".join(earlier[-1:]), size)
    elif (size := len(str(found))) > (most := 2 * model.context_tokens):
        raise LessonkitError(
            f"{', '.join(files or ())}: {size:,} characters. This model has room for {most:,}.",
            "Give only the part that matters, or leave out the file and name a function.",
        )
    new = [text for path, text in found.blocks() if not still_has(run.history, path, text)]
    shown = [*new, *filter(None, [found.summary])]
    if is_question and model.small and not (files or model.scripted) and found.excerpts:
        shown.append(BRIEFLY)
    run.preface = "\n\n".join([*shown, "Question: " if is_question else ""]) if shown else ""
    run.sources = [Source.of(piece) for piece in found.excerpts]
    run.searched = found.note


def still_has(history: Sequence[Message], path: str, text: str) -> bool:
    """Whether the model was shown this text, and nothing since that may be a newer copy."""
    for message in reversed(history):
        content = message.get("content") or ""
        if re.search(rf"{re.escape(text)}\n\n\S", content):
            return True
        is_prose = message["role"] == "assistant" and not message.get("tool_calls")
        if "```" in content or (not is_prose and path in str(message)):
            return False
    return False


def _whole(name: str, text: str) -> Piece:
    return Piece(name, "prose", (), 1, len(lines(text)) or 1, masked(text, name).rstrip("\n"))
