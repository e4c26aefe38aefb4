"""`lessonkit bundle`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lessonkit.cli.output import note, say
from lessonkit.errors import LessonkitError


def bundle(
    folder: Annotated[Path, Argument(help="A new folder, or a bundle to add this platform to.")],
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A Foundry or GGUF model, a recording or `practice`. Default: yours.",
        ),
    ] = None,
) -> None:
    """Gather the course, its packages and its models, for a class with no network."""
    from lessonkit import settings
    from lessonkit.course.offline import make_bundle

    if not model and not (folder / "offline" / "bundle.json").exists():
        model, base_url = settings.choose()
        if base_url or not model:
            raise LessonkitError(
                "A bundle needs a chat model that lessonkit runs itself, and none is chosen.",
                "Give --model: a Foundry or GGUF model, a recording or `practice`.",
            )
    made = make_bundle(folder, model, note)
    say(f"{folder} is ready, with the chat model {made.model}.")
    say(f"It serves: {'; '.join(made.platforms)}.")
    say("Copy it to each laptop, and run `python start.py` inside it.")
