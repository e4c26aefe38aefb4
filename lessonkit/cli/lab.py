"""`lessonkit lab`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lessonkit.cli.output import note

Course = Annotated[
    Path | None,
    Argument(metavar="[DIR]", help="Your copy of the course. Default: this one, or my-course."),
]


def lab(
    folder: Course = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="JupyterLab's port.")
    ] = None,
    replay: Annotated[
        Path | None, Option(metavar="FILE", help="Replay a recording in place of a model.")
    ] = None,
) -> None:
    """Copy the course to a folder, never over your work, and open it in JupyterLab."""
    from lessonkit.course.lab import (
        copy_course,
        default_course,
        lab_environment,
        open_lab,
        outdated,
    )
    from lessonkit.course.setup import first_start
    from lessonkit.server.recorded import Recording

    recording = Recording.load(replay) if replay else None
    course = folder or default_course()
    added = copy_course(course)
    note(f"Your copy of the course is in {course.absolute()} (new files: {added}).")
    if older := outdated(course):
        note(f"These lessons have a newer version: {', '.join(older)}. Yours are left as they are.")
        note(f"`lessonkit reset {older[0]}` gets one, and keeps your copy beside it.")
    os.environ.update(lab_environment(replay))
    if recording:
        note(f"Replies are recorded from {recording.model}: {', '.join(recording.lessons)}.")
    else:
        first_start(note)
    note("Starting JupyterLab. Leave this window open; press Ctrl-C twice here to stop.")
    try:
        open_lab(course, not no_browser, port)
    finally:  # `setup` or `ask` may have started the server, and then it has no owner.
        from lessonkit.model.launch import free_memory

        free_memory()
