"""What a lesson's kernel does when it first imports lessonkit."""

import os
import sys
from pathlib import Path

from IPython.core.getipython import get_ipython

from lessonkit.course.lab import is_course, lessons, outdated

STOPPED = "You stopped this cell. Run it again when you are ready."


def begin() -> None:
    """Say if the lesson has a newer version, and give the stop button a line, not a traceback."""
    here = {lesson.name for lesson in lessons() if Path(lesson.name).exists()}
    if here and (shell := get_ipython()):
        shell.set_custom_exc((KeyboardInterrupt,), lambda *_, **__: print(STOPPED, file=sys.stderr))
    if is_course(Path.cwd().parent):  # So `default_course` still finds it after an `os.chdir`.
        os.environ["JUPYTER_SERVER_ROOT"] = str(Path.cwd().parent)
    name = Path(os.environ.get("JPY_SESSION_NAME", "")).name  # JupyterLab sets it.
    if name in here and name[:2] in outdated(Path.cwd().parent):
        print(
            "This lesson has a newer version. To get it, save this notebook, and run\n"
            f"`lessonkit reset {name[:2]}` in a terminal (File > New > Terminal). "
            "Your copy is kept beside it.",
            file=sys.stderr,
        )
