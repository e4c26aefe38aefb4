"""Tests fail after a change: choose the step that may be wrong, and take it again."""

import re
import time
from collections import Counter
from collections.abc import Generator

from lessonkit.actions.change import Change
from lessonkit.actions.steps import Verb
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import is_test
from lessonkit.errors import LessonkitError
from lessonkit.jobs.chat.events import Event, Note
from lessonkit.jobs.chat.runners import Tested
from lessonkit.jobs.chat.turn import WAITING, Turn

RETRIES = 4


def until_tests_pass(
    turn: Turn, change: Change, deadline: float | None
) -> Generator[Event, None, Tested]:
    """How the tests do in the end. The user approves each new version."""
    tested, tries = (yield from turn.offer_tests()), Counter[int]()
    # A new test is wrong more often than the code is, so the code starts one try behind.
    tries.update(n for n, taken in enumerate(change.taken) if taken.step.verb is not Verb.TEST)
    while tested.failures and change.tries < RETRIES and (found := _suspects(tested, change)):
        tries[number := min(found, key=tries.__getitem__)] += 1
        step = change.taken[number].step
        yield Note(f"Trying again: {step}")
        yield WAITING
        change.agent.time_limit = deadline and deadline - time.monotonic()
        advice = tested.error if step.verb is Verb.TEST else tested.failures.partition("\n\n")[0]
        try:
            again = yield from change.redo(number, advice and f"An earlier try was wrong. {advice}")
        except LessonkitError as error:  # What is written still has to be reported.
            yield Note(error.cause)
            break
        if again:
            if not (yield from turn.write(again.patch)):
                break
            (change := again).mark_saved()
            tested = yield from turn.offer_tests()
    return tested


def _suspects(tested: Tested, change: Change) -> list[int]:
    """The numbers of the steps that may be to blame, the likeliest first."""
    steps = {n: taken.step for n, taken in enumerate(change.taken) if taken.reply}
    tests = [n for n, step in steps.items() if step.verb is Verb.TEST]
    code = [n for n, step in steps.items() if step.verb not in (Verb.TEST, Verb.DOCUMENT)]
    code.sort(key=lambda n: (steps[n].new_name or steps[n].place.title) not in tested.failures)
    new = {piece.names[0] for piece in change.written if piece.names and is_test(piece.path)}
    if any(not new.intersection(re.findall(r"\w+", name)) for name in tested.failed):
        return code  # A test that passed before is right.
    last = _last_new_line(tested, change)
    if tested.error.startswith("AssertionError"):
        return code if code and _is_given(last, change.request) else tests + code
    if last and not is_test(last.path):
        return code
    if not tested.failed:  # A test command doesn't say which test failed.
        return tests + code
    return tests or code


def _last_new_line(tested: Tested, change: Change) -> Piece | None:
    """The last line of the traceback that the change has written."""
    _, added = change.saved.changed_lines()
    lines = [
        piece.part(line, line)
        for path, line in tested.frames
        for piece in change.written
        if piece.path == path and piece.start <= line <= piece.end
    ]
    return next((line for line in reversed(lines) if line.text in added), None)


def _is_given(line: Piece | None, request: str) -> bool:
    """Whether an assertion expects a value that the user gave. Such a test stays as it is."""
    expected = "".join(re.split(r"==|Equal\(.*,", line.text if line else "")[1:])
    return set() < set(re.findall(r"\w+", expected)) <= set(re.findall(r"\w+", request))
