"""`lessonkit serve`."""

import os
import sys
from typing import Annotated

from typer import Option

from lessonkit.cli.output import note, say


def serve(
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="Any model that `setup` takes, a recording, or `practice`."),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 0,
) -> None:
    """Run the course's model server in the foreground, on loopback, until Ctrl-C.

    Notebooks that use the same model find it by themselves. The key is LESSONKIT_API_KEY, or else
    a random one.
    """
    from lessonkit import settings
    from lessonkit.errors import LessonkitError
    from lessonkit.model import launch
    from lessonkit.server import process

    if not model:
        model, base_url = settings.choose()
        if base_url:
            cure = "Name one for this server with --model."
            raise LessonkitError(f"The chosen model runs on another server, {base_url}.", cure)
    spec = launch.fetch(launch.resolve(model or "practice"), bar=sys.stderr.isatty())
    if spec == "practice":
        note("Practice mode: replies are scripted.")

    def announce(name: str, url: str, key: str) -> None:
        note(f"Serving {name}. Ctrl-C stops it.")
        say(f"LESSONKIT_BASE_URL={url}\nLESSONKIT_API_KEY={key}")

    launch.make_room(spec)
    key = os.environ.get("LESSONKIT_API_KEY", "").strip()
    process.serve(spec, launch.server_folder(spec), port, key, announce)
