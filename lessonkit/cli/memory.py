"""`lessonkit memory list|show|forget`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Typer

from lessonkit.cli import options
from lessonkit.cli.output import emit, note, say
from lessonkit.errors import LessonkitError

if TYPE_CHECKING:
    from lessonkit.agent.memory import Memory

app = Typer(
    help="List, read and forget the conversations of `ask --memory NAME`.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
Name = Annotated[str, Argument(help="The name that you gave to --memory.")]


@app.command("list")
def list_all(as_json: options.Json = False) -> None:
    """List the memories. Exits with 1 if one can't be read."""
    from lessonkit.agent.memory import Memory

    rows = [_describe(Memory(name)) for name in Memory.names()]
    if as_json:
        emit({"memories": rows})
    elif not rows:
        say("No memories yet. Start one: lessonkit ask QUESTION --memory NAME")
    for row in [] if as_json else rows:
        count = f"{row['turns']} turn{'s' * (row['turns'] != 1)}, the last at {row['last']}"
        say(f"{row['name']}: {row['error'] or count}")
    raise Exit(int(any(row["error"] for row in rows)))


@app.command()
def show(name: Name, as_json: options.Json = False) -> None:
    """Print every turn of a memory, and its summary. --json adds the tools' results."""
    memory = _existing(name)
    turns, summary = memory.turns(), memory.summary()
    if as_json:
        emit({"name": memory.name, "turns": [t.model_dump() for t in turns], "summary": summary})
        return
    for turn in turns:
        say(f"--- {turn.time}, {turn.model}\nYou: {turn.question}")
        for use in turn.calls:
            say(f"> {use}")
        say(f"Model: {turn.answer or f'(no answer: {turn.stop})'}")
    if summary:
        say(f"--- In place of the older turns, the model is sent:\n{summary}")
    note(f"Kept in {memory.folder}")


@app.command()
def forget(name: Name) -> None:
    """Delete a memory for good."""
    memory = _existing(name)
    memory.forget()
    say(f"Forgot {memory.name}.")


def _existing(name: str) -> "Memory":
    from lessonkit.agent.memory import Memory

    memory = Memory(name)
    if not memory.folder.is_dir():
        raise LessonkitError(f"There is no memory {name}.", "`lessonkit memory list` names them.")
    return memory


def _describe(memory: "Memory") -> dict[str, object]:
    try:
        turns, _ = memory.turns(), memory.summary()
    except LessonkitError as error:
        return {"name": memory.name, "turns": None, "last": None, "error": str(error)}
    last = turns[-1].time if turns else None
    return {"name": memory.name, "turns": len(turns), "last": last, "error": None}
