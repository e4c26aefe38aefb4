"""`lessonkit progress`."""

from lessonkit.cli.options import Json
from lessonkit.cli.output import emit, say


def progress(as_json: Json = False) -> None:
    """Show which exercises you have passed."""
    from lessonkit.course import passes

    if not as_json:
        say(passes.report())
        return
    rows = [{"name": n, "title": t, "passed": p} for n, t, p in passes.standing()]
    emit(
        {"passed": sum(bool(row["passed"]) for row in rows), "total": len(rows), "exercises": rows}
    )
