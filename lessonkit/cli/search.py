"""`lessonkit search`."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from lessonkit.cli import options
from lessonkit.cli.output import emit, note, say
from lessonkit.cli.waiting import Waiting


def search(
    query: Annotated[str, Argument(help="What to look for, in your own words.")],
    project: options.Project = Path(),
    count: Annotated[int, Option(min=1, max=100, help="How many passages to show.")] = 5,
    as_json: options.Json = False,
    everything: Annotated[
        bool, Option("--all", help="Embed the whole project first. A large one takes minutes.")
    ] = False,
) -> None:
    """Find passages in a project's docs and code. Needs no chat model."""
    from lessonkit.codemap.index import Index
    from lessonkit.project.sandbox import Sandbox

    with Waiting() as waiting:
        index = Index(Sandbox(project), waiting=waiting)
        if everything:
            index.update()
        hits = index.search(query, count)
    if index.note:
        note(index.note)
    for reason in list(index.skipped.values())[:5]:
        note(f"Left out: {reason}")
    if len(index.skipped) > 5:
        note(f"Left out {len(index.skipped) - 5} more files. --json lists them.")
    if as_json:
        fields = ("path", "start_line", "end_line", "text")
        found = [{name: getattr(hit, name) for name in fields} for hit in hits]
        emit({"hits": found, "skipped": index.skipped, "note": index.note})
    else:
        for hit in hits:
            say(f"{hit.citation}\n{textwrap.indent(hit.text, '    ')}\n")
    if not hits:
        note(f"{index.sandbox.root} has no docs or code to search. Choose one with --project DIR.")
        raise Exit(1)
