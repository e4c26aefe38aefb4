"""A run that the server or the learner ended early is no result, and a lesson must not go on."""

from typing import TypeVar

from lessonkit.agent.run import Run
from lessonkit.course.views.steps import step_lines
from lessonkit.errors import LessonkitError
from lessonkit.project.text import printable

T = TypeVar("T")


def finished(result: T) -> T:
    """The run or the job's result, unless a server's failure or the stop button ended it.

    Then the cell ends. It first prints the calls that ran, because they have had their effects.
    """
    stop, run = getattr(result, "stop", None), getattr(result, "run", result)
    if stop not in ("interrupted", "error"):
        return result
    if isinstance(run, Run) and run.calls:
        print(printable("\n".join(["Before the run ended:", *step_lines(run)])))
    if stop == "interrupted":
        raise KeyboardInterrupt
    said = getattr(result, "error", None) or getattr(run, "error", "")
    raise LessonkitError(str(said), "The run ended there. Run this cell to try again.")
