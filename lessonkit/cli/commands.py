"""The list of commands, and the exit status of one that fails."""

import io
import os
import sys
from collections.abc import Sequence

import typer

from lessonkit.cli import (
    ask,
    bundle,
    chat,
    class_report,
    doctor,
    evaluate,
    fix,
    grade,
    investigate,
    lab,
    memory,
    output,
    progress,
    record,
    reset,
    search,
    serve,
    setup,
)
from lessonkit.errors import LessonkitError

app = typer.Typer(
    help="Build, and use, an AI coding agent that runs on your own machine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


app.command()(setup.setup)
app.command()(doctor.doctor)
app.command()(serve.serve)
app.command()(lab.lab)
app.command()(ask.ask)
app.command()(chat.chat)
app.command()(search.search)
app.command()(investigate.investigate)
app.command()(fix.fix)
app.add_typer(memory.app, name="memory")
app.command("eval")(evaluate.evaluate)
app.command()(progress.progress)
app.command()(grade.grade)
app.command()(class_report.export)
app.command("class")(class_report.report)
app.command()(reset.reset)
app.command()(record.record)
app.command()(bundle.bundle)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when done, 1 when it ran but didn't succeed, 2 for bad usage or set-up."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # Otherwise Windows would run a project's own git.exe, from the current folder.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A Windows pipe can't encode every character.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="lessonkit")
    except (LessonkitError, OSError) as error:
        cure = "\nCheck that path, your rights to it and the disk's free space."
        message = str(error) + cure * isinstance(error, OSError)
        output.note(message)
        if "--json" in arguments:
            output.emit({"stop": "error", "error": message})
        sys.exit(2)
    except SystemExit as ending:
        if ending.code == 130 and "--json" in arguments:  # Ctrl-C, before there was a result.
            output.emit({"stop": "interrupted"})
        raise
