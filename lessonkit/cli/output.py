"""Printing. Text from a model or a file can't move the cursor or pass for a prompt."""

import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lessonkit.project.text import printable

if TYPE_CHECKING:
    from lessonkit.agent.run import Step, ToolUse


def say(text: str = "") -> None:
    """A result, on stdout."""
    print(printable(text), flush=True)


def note(text: str) -> None:
    """Progress or a warning, on stderr."""
    print(printable(text), file=sys.stderr, flush=True)


def emit(result: Mapping[str, object]) -> None:
    """The one JSON object of a `--json` run."""
    print(json.dumps(result, indent=2), flush=True)


def watch(event: "Step | ToolUse") -> None:
    """Show a run as it happens."""
    from lessonkit.agent.run import Step

    if isinstance(event, Step):
        if event.feedback:
            note(f"  ! {_brief(event.feedback)}")
    elif event.result is None:
        note(f"> {event.headline}")
    elif not event.ok:
        first, *rest = event.result.strip().split("\n")  # A command says at its end what failed.
        note("\n".join(f"  ! {_brief(line)}" for line in [first, *rest[-2:]] if line.strip()))


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 160 else line[:157] + "..."
