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

RETRIES = 6


def until_tests_pass(
    turn: Turn, change: Change, deadline: float | None
) -> Generator[Event, None, Tested]:
    """How the tests do in the end. The user approves each new version."""
    tested, tries = (yield from turn.offer_tests()), Counter[int]()
    written = change.saved  # It differs from `change` after a second opinion on the code.
    seen = {written}
    while tested.failures and change.tries < RETRIES and (found := _suspects(tested, change)):
        number = min(found, key=tries.__getitem__)
        tries[number] += 1 if number == found[0] else 2
        again = yield from _with_the_model(change, tested, number, deadline)
        if not again:
            continue
        now = tested
        if again.whole not in seen:
            if not (yield from turn.write(written.reversed().then(again.whole))):
                break
            seen.add(written := again.whole)
            now = yield from turn.offer_tests()
        elif again.whole != change.saved:
            continue
        doubts_test = _is_test(change, found[0])
        # A new test may be wrong, so only the old ones count. A test command names none.
        has_fewer = len(_broken(now, change)) < len(_broken(tested, change))
        is_better = has_fewer if tested.failed else not doubts_test
        if not now.failures or _is_test(change, number) or is_better:
            (change := again).mark_saved()
            tested = now
    if written != change.saved:
        yield Note("The last code was no better, so the earlier code comes back.")
        yield from turn.write(written.reversed().then(change.saved))
    return tested


def _broken(tested: Tested, change: Change) -> list[str]:
    """The failing tests that passed before the change."""
    new = {piece.names[0] for piece in change.written if piece.names and is_test(piece.path)}
    new_paths = {piece.path for piece in change.written if is_test(piece.path)}
    failed = [name for name in tested.failed if name not in new_paths]  # It can't be collected.
    return [name for name in failed if not new.intersection(re.findall(r"\w+", name))]


def _is_test(change: Change, number: int) -> bool:
    return change.taken[number].step.verb is Verb.TEST


def _with_the_model(
    change: Change, tested: Tested, number: int, deadline: float | None
) -> Generator[Event, None, Change | None]:
    yield Note(f"Trying again: {change.taken[number].step}")
    yield WAITING
    change.agent.time_limit = deadline and deadline - time.monotonic()
    why = tested.error if _is_test(change, number) else tested.failures.partition("\n\n")[0]
    try:
        return (yield from change.redo(number, why and f"An earlier try was wrong. {why}"))
    except LessonkitError as error:  # What is written still has to be reported.
        yield Note(error.cause)
        change.tries = RETRIES
        return None


def _suspects(tested: Tested, change: Change) -> list[int]:
    """The numbers of the steps that may be to blame, the likeliest first."""
    steps = {n: taken.step for n, taken in enumerate(change.taken) if taken.reply}
    tests = [n for n, step in steps.items() if step.verb is Verb.TEST]
    code = [n for n, step in steps.items() if step.verb not in (Verb.TEST, Verb.DOCUMENT)]
    code.sort(key=lambda n: (steps[n].new_name or steps[n].place.title) not in tested.failures)
    if _broken(tested, change):
        return code
    code = [n for n in code if not steps[n].what] or code  # Code has said what those must do.
    last = _last_new_line(tested, change)
    if tested.error.startswith("AssertionError"):
        return code if code and _is_given(last, change.request) else tests + code
    if last and not is_test(last.path):
        return code + tests if tested.failed else code
    if not tested.failed:  # A test command says only through which lines it failed.
        return code if tested.frames and not last else tests + code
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
