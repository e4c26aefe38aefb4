"""`lessonkit doctor`."""

from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from lessonkit.cli import options
from lessonkit.cli.output import emit, note, say


def doctor(
    live: Annotated[
        bool, Option("--live", help="Also try the model: a tool call, an edit, device and speed.")
    ] = False,
    base_url: options.BaseUrl = None,
    model: options.ModelName = None,
    as_json: options.Json = False,
) -> None:
    """Say what works on this machine, and what to do about the rest."""
    from lessonkit.course.doctor import examine

    checks = []
    for check in examine(model, base_url, live):
        (note if as_json else say)(str(check))
        checks.append(check)
    ok = all(check.ok is not False for check in checks)
    if as_json:
        emit({"ok": ok, "checks": [asdict(check) for check in checks]})
    raise Exit(0 if ok else 1)
