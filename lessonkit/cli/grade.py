"""`lessonkit grade`."""

from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from lessonkit.cli.lab import Course
from lessonkit.cli.options import Json
from lessonkit.cli.output import emit, note, say


def grade(
    folder: Course = None,
    only: Annotated[
        str | None, Option(metavar="STAGE", help="One stage, or a lesson's number.")
    ] = None,
    take: Annotated[
        str | None,
        Option(metavar="STAGE", help="First take it, or `all`, from the reference agent."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Try your own agent against scripted models that misbehave. It runs with your rights."""
    from lessonkit.course.grading import grader
    from lessonkit.course.grading.stages import STAGES, find_stages
    from lessonkit.course.lab import default_course
    from lessonkit.jobs.evaluation.outside import find_agent

    agent = find_agent(folder or default_course())
    only = only or (None if take == "all" else take)
    total, grades = len(find_stages(only)), []
    for line in grader.take(agent, take) if take else ():
        note(line)
    judge = grader.Grader(agent)
    with suppress(KeyboardInterrupt):
        for each in judge.grades(only):
            grades.append(each)
            (note if as_json else say)(str(each))
    passed = sum(each.passed for each in grades)
    if as_json:
        stop = "finished" if len(grades) == total else "interrupted"
        emit({"stop": stop, "passed": passed, "total": total, "stages": list(map(asdict, grades))})
    else:
        say(f"{passed} of {total} stages passed.")
    outside_stages = set(judge.broken) - {f"{stage.name}.py" for stage in STAGES}
    raise Exit(2 if judge.unchecked else 1 if passed < total or outside_stages else 0)
