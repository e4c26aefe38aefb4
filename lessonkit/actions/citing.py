"""Code, not the model, says what an answer rests on, and where it goes beyond that."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from lessonkit.agent.run import Run, Source, ToolUse
from lessonkit.codemap.roles import MAPPED
from lessonkit.errors import ToolError
from lessonkit.project.sandbox import Sandbox

CITING_TOOLS = ("search_code", "search_docs", "read_definition", "find_callers")
CITATION = re.compile(r"^([^\s:][^:\n]*):(\d{1,9})(?:-(\d{1,9})$|: )", re.MULTILINE)
PAGE_NOTE = re.compile(r"\n\[(?:Lines \d+ to|The first part of line) (\d+) of \d+\..*\]\Z")
# Without a folder, `response.json` and `self.c` are likelier to be code than files.
SUFFIXES = "|".join(sorted(s[1:] for s in MAPPED if len(s) > 2 and s not in (".json", ".html")))
PATH = re.compile(
    rf"(?<![\w./\\~-])((?:[\w.-]+[/\\])+[\w-]+\.[a-z]\w*|[\w.-]+\.(?:{SUFFIXES}))\b(?![.(]\w|\()"
    r"`?(?:(?::|,? (?:at |on )?lines? )(\d{1,9})(?:(?:-|–| to )(\d{1,9}))?)?"
)
LINE = re.compile(r"(?i)\blines? (\d{1,9})\b")
NO_EVIDENCE = "The model saw nothing of the project, so this answer is its guess."


def cite(run: Run) -> None:
    """Tidy a finished run's `sources`, and add to its `warnings`."""
    run.sources = _joined(run.sources)
    if run.answer:
        run.warnings += dict.fromkeys(_unseen(run))
        if not (run.sources or run.history or any(use.ok for use in run.calls)):
            run.warnings.append(NO_EVIDENCE)


def shown_by(use: ToolUse, sandbox: Sandbox) -> Iterator[Source]:
    """The lines that a tool's result holds."""
    result = use.result or ""
    spans = CITATION.findall(result) if use.name in CITING_TOOLS else []
    if use.name == "read_file" and "path" in use.arguments:
        given = str(use.arguments.get("start_line"))
        start, cut = max(int(given), 1) if given.isdecimal() else 1, PAGE_NOTE.search(result)
        end = cut[1] if cut else start + result.removesuffix("\n").count("\n")
        spans = [(str(use.arguments["path"]), start, end)]
    for path, start, end in spans:
        with suppress(ToolError, OSError):
            if sandbox.resolve(path).is_file():
                name = sandbox.relative(path)
                yield Source(path=name, start_line=int(start), end_line=int(end or start))


def _joined(sources: list[Source]) -> list[Source]:
    """The sources by file, with those as one that overlap or are a blank line apart."""
    order = list(dict.fromkeys(source.path for source in sources))
    joined: list[Source] = []
    for source in sorted(sources, key=lambda s: (order.index(s.path), s.start_line)):
        last = joined[-1] if joined else None
        if last and last.path == source.path and source.start_line <= last.end_line + 2:
            joined[-1] = last.model_copy(update={"end_line": max(last.end_line, source.end_line)})
        else:
            joined.append(source)
    return joined


def _unseen(run: Run) -> Iterator[str]:
    """A warning for each path and line number in the answer that the model wasn't shown."""
    told = [run.system, run.preface, run.task, *(str(m.get("content")) for m in run.history)]
    told += [f"{json.dumps(use.arguments)} {use.result}" for use in run.calls if use.ok]
    seen, answer = "\n".join(told), re.sub(r"\w+://\S+", "", run.answer)
    for written, *numbers in PATH.findall(answer):
        path = written.replace("\\", "/").removeprefix("./")
        if not re.search(rf"(?<![\w.-]){re.escape(path)}\b", seen):
            yield f"The answer names {written}, which the model never saw."
            continue
        own = [source for source in run.sources if f"/{source.path}".endswith(f"/{path}")]
        for line in filter(None, numbers):
            if not holds(own, int(line)) and f"{path}:{line}" not in seen:
                yield f"The answer names line {line} of {written}, which the model never saw."
    for line in LINE.findall(PATH.sub("", answer)):
        if not holds(run.sources, int(line)) and f"line {line}" not in seen:
            yield f"The answer names line {line}, which the model never saw."


def holds(sources: list[Source], line: int) -> bool:
    return any(source.start_line <= line <= source.end_line for source in sources)
