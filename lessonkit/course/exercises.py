"""Check an answer, ask for a hint, read the solution. None of it needs a model or a network."""

import inspect
import linecache
import textwrap
import traceback
from collections import Counter

from lessonkit.course import passes, starters
from lessonkit.course.checks.exercise import VERBATIM, Exercise, NotYet, exercises_of
from lessonkit.course.listing import show_code
from lessonkit.errors import LessonkitError
from lessonkit.paths import material
from lessonkit.project.text import printable

_hints_given: Counter[str] = Counter()


def check(name: str, answer: object) -> None:
    """Say whether `answer` passes the exercise, and if not, why. An attempt is remembered."""
    try:
        exercise = _find(name)
        if why := objection(exercise, answer):
            say(f"✗ {name} not yet: {why}")
            print(f'  Stuck? Run hint("{name}") in a new cell.')
            if starters.is_attempt(name, _cell_of(answer)):  # "Run all" checks every starter.
                passes.record(name, passed=False)
        else:
            print(f"✓ {name} passed: {exercise.title}")
            passes.record(name)
    except LessonkitError as error:
        print(error)


def hint(name: str) -> None:
    """Show one more hint each time, with those that came before it."""
    hints = _find(name).hints
    _hints_given[name] += 1
    for number, text in enumerate(hints[: _hints_given[name]], 1):
        say(f"Hint {number} of {len(hints)}: {text}")
    more = _hints_given[name] < len(hints)
    print("Run this again for the next." if more else f'solution("{name}") shows one answer.')


def solution(name: str) -> None:
    """Show one answer that passes."""
    _find(name)
    file = material("notebooks") / "solutions" / f"{name.replace('.', '_')}.py"
    show_code(file.read_text(encoding="utf-8"), f"solutions/{file.name}")


def progress() -> None:
    """Show which exercises you have passed."""
    print(passes.report())


def objection(exercise: Exercise, answer: object) -> str | None:
    """Why the answer fails, or None if it passes."""
    try:
        exercise.test(answer)
    except NotYet as why:
        return str(why) or "That isn't the expected result."
    except NotImplementedError:
        return "The starter is still waiting for your code."
    except (Exception, SystemExit) as error:
        return "\n".join([_explain(error), *getattr(error, "__notes__", [])])
    return None


def _cell_of(answer: object) -> str:
    """The code of the cell that defines a function. For another answer, of the cell that checks."""
    caller = traceback.extract_stack(limit=3)[0].filename
    file = inspect.getfile(answer) if inspect.isfunction(answer) else caller
    return "".join(linecache.getlines(file))


def _explain(error: BaseException) -> str:
    what = f"{type(error).__name__}: {error}".removesuffix(": ")
    frames = traceback.walk_tb(error.__traceback__)
    theirs = [(f, line) for f, line in frames if f.f_globals.get("__name__") == "__main__"]
    if not theirs:
        return (
            f"The check couldn't use your answer ({what}).\n"
            "  Compare its parameters, and the type that it returns, with the exercise."
        )
    frame, line = theirs[-1]
    code = linecache.getline(frame.f_code.co_filename, line).strip()
    return f"Your code raised {what}\n{VERBATIM}in {frame.f_code.co_name}, line {line}: {code}"


def say(text: str) -> None:
    """Print prose in lines of 100, as Jupyter would break it in mid-word. Values stay whole."""
    for line in printable(text).split("\n"):
        if line.startswith(VERBATIM):
            print(line)
        else:
            print(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False))


def _find(name: str) -> Exercise:
    exercises = exercises_of(str(name).partition(".")[0])
    if str(name) not in exercises:
        raise LessonkitError(
            f"There is no exercise {name!r}.",
            'Names look like "02.1", in quotes. progress() lists them all.',
        )
    return exercises[name]
