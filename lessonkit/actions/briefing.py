"""What code shows the model before it answers: instructions, evidence and the user's files."""

import json
import re
from collections.abc import Mapping

from lessonkit.agent.run import Run, Source
from lessonkit.codemap.clues import PATH, same_file
from lessonkit.codemap.counting import counts
from lessonkit.codemap.evidence import Evidence, evidence
from lessonkit.codemap.map import CodeMap
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.model.chat import Model
from lessonkit.project.masking import masked
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.text import lines

ASKED = "\n\nQuestion: "
COUNTING = re.compile(r"(?i)\b(how many|count|number of) (the )?(lines|functions|classes|todo)")


def instructions(sandbox: Sandbox, model: Model) -> str:
    """The project's `AGENTS.md`, to add to a system message. It gets an eighth of the window."""
    sandbox.named.add("AGENTS.md")  # It is written for a model, even where git ignores it.
    try:
        text, most = sandbox.shown("AGENTS.md").strip(), model.context_tokens // 2
    except ToolError:
        return ""
    cut = "\n[The rest of AGENTS.md doesn't fit.]" if len(text) > most else ""
    return f"\n\nThe project's AGENTS.md says:\n{text[:most]}{cut}" if text else ""


def brief(
    run: Run, code: CodeMap, model: Model, files: Mapping[str, str] | None = None, topic: str = ""
) -> None:
    """Put evidence for a new run's task before that task.

    `files` has texts by name. The user chose those, so they stand in for the evidence.
    `topic` names what the task is about, where the caller knows.
    """
    if files:
        _check_size(files, model)
        found, shown = Evidence([]), [f"From {n}:\n{masked(t, n)}" for n, t in files.items()]
        spans = [(name, 1, len(lines(text)) or 1) for name, text in files.items()]
    elif facts := _facts(run.task, code):
        found, shown, spans = Evidence([]), [*facts.values()], [*facts]
    else:
        asked = [message["content"] for message in run.history if message["role"] == "user"]
        earlier = " ".join(text.rpartition(ASKED)[2] for text in asked[-1:])
        size = min(1100 if model.small else 4000, model.context_tokens // 2)
        found = evidence(f"{run.task} {topic}".strip(), code, earlier, size)
        held = " ".join(" ".join(asked).split())  # The server has these in its cache.
        new = [piece for piece in found.excerpts if " ".join(piece.text.split()) not in held]
        shown, spans = (
            [str(found._replace(excerpts=new))],
            [(p.path, p.start, p.end) for p in found.excerpts],
        )
    run.preface = "\n\n".join(shown) + ASKED if any(shown) else ""
    run.sources = [Source(path=path, start_line=a, end_line=b) for path, a, b in spans]
    run.searched = found.note


def _facts(question: str, code: CodeMap) -> dict[tuple[str, int, int], str]:
    """Counts for the files that a question asks to have counted. A small model can't count."""
    facts = {}
    for written, _ in PATH.findall(question) if COUNTING.search(question) else []:
        for path in same_file(written, code)[:1]:
            text = code.sandbox.shown(path)
            facts[path, 1, len(lines(text))] = json.dumps(counts(path, text))
    return facts


def _check_size(files: Mapping[str, str], model: Model) -> None:
    size, most = sum(map(len, files.values())), 2 * model.context_tokens
    if size > most:
        raise LessonkitError(
            f"{', '.join(files)}: {size:,} characters, where this model has room for {most:,}.",
            "Give only the part that matters, or leave out --file and name a function.",
        )
