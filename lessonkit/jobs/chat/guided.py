"""A change by a small model: plan it, take the steps, ask once, test, and say what is done."""

import re
import time
from collections.abc import Generator, Iterator
from dataclasses import replace

from lessonkit.actions.change import Change
from lessonkit.actions.intent import Intent
from lessonkit.actions.places import Places, Unclear, label, whole_file
from lessonkit.actions.plan import PlanStep, Verb, plan, without_model
from lessonkit.agent.run import Planned, Stop
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import is_test
from lessonkit.jobs.chat.events import Event, Note
from lessonkit.jobs.chat.runners import Tested
from lessonkit.jobs.chat.turn import WAITING, Turn

CORRECTIONS = 2
STILL_FAILING = "The change is written, and tests still fail. /undo takes it back."


def change_by_steps(turn: Turn, at_once: bool) -> Iterator[Event]:
    """With `at_once`, a request that names one place needs no plan."""
    chat, run = turn.chat, turn.run
    places = Places(run.task, chat.codemap, [*map(whole_file, chat.added), *chat.subjects])
    steps = without_model(places)
    if not steps and at_once and (only := places.only()):
        steps = [PlanStep(Verb.ANY, only)]
    elif not steps:
        yield Note("Making a plan", "waiting")
        steps = plan(places, chat.agent, run)
    if not steps and at_once:
        raise Unclear("The model found no edit to make.")
    if not steps:  # It was a question after all.
        run.steps, turn.intent = [], Intent.ANSWER
        yield from turn.play()
        return
    deadline = chat.agent.time_limit and time.monotonic() + chat.agent.time_limit
    run.plan = [Planned(place=label(step.place)) for step in steps]
    yield Note("\n".join(["The plan:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))]))
    written = yield from _write(turn, steps, deadline)
    run.plan = [Planned(place=label(step.place), done=step.done) for step in steps]
    chat.subjects = written or [step.place for step in steps]
    tested = yield from turn.offer_tests()
    for _ in range(CORRECTIONS):
        if not (tested.failures and (suspect := _to_correct(tested, written, turn))):
            break
        yield Note(f"Correcting {suspect}.")
        failure = tested.failures.partition("\n\n")[0]  # More than one would confuse the model.
        step = PlanStep(Verb.CHANGE, suspect, f"correct it.\n{failure}")
        if not (corrected := (yield from _write(turn, [step], deadline, temperature=0.7))):
            break
        written = [p for p in written if p.path not in {c.path for c in corrected}] + corrected
        tested = yield from turn.offer_tests()
    report = [f"Done: {s}" if s.done else f"Not done: {s}\n  {s.why_not}" for s in steps]
    run.answer, run.stop = "\n".join(report), Stop.ANSWERED
    if tested.failures:
        run.stop, run.error = Stop.GAVE_UP, STILL_FAILING
    elif undone := sum(not step.done for step in steps):
        run.stop, run.error = Stop.GAVE_UP, f"{undone} of {len(steps)} steps are not done."
    yield Note(run.answer, "result")


def _write(
    turn: Turn, steps: list[PlanStep], deadline: float | None, temperature: float = 0.0
) -> Generator[Event, None, list[Piece]]:
    """The definitions that were written. A refusal with a reason gets another try."""
    chat, request = turn.chat, turn.run.task
    while True:
        agent = replace(chat.agent, temperature=temperature)
        change = Change(request, chat.codemap, agent, turn.run)
        for step in steps:
            agent.time_limit = deadline and deadline - time.monotonic()
            yield WAITING
            if step.verb is Verb.TEST and step is not steps[0] and not change.patch:
                step.why_not = "There is no change to test."
            else:
                yield from change.take(step)
            if not step.done:
                yield Note(f"Not done: {step}. {step.why_not}")
        if change.patch and (yield from turn.write(change.patch)):
            chat.codemap.update()
            return change.written
        for step in steps:
            step.done, step.why_not = False, step.why_not or "It was not written."
        if not (change.patch and turn.asked.reason):
            return []
        request += f"\n{turn.asked.reason}"


def _to_correct(tested: Tested, written: list[Piece], turn: Turn) -> Piece | None:
    """The piece with the new line that is nearest to the failure, or else one that may matter."""
    _, added = turn.chat.changes.turn_patch().changed_lines()
    request = set(re.findall(r"\w+", turn.run.task))
    for path, line in reversed(tested.frames):
        for piece in (p for p in written if p.path == path and p.start <= line <= p.end):
            text = piece.part(line, line).text
            # A value that the user gave is right, so a test that expects it stays as it is.
            expected = set(re.findall(r"\w+", text.partition("==")[2]))
            is_given = is_test(path) and expected and expected <= request
            if piece.names and text in added and not is_given:
                return piece
    written = [piece for piece in written if not (tested.failed and is_test(piece.path))]
    named = [piece for piece in written if piece.names and piece.names[0] in tested.failures]
    code = [piece for piece in written if tested.failed and piece.names]
    return next(iter(named + code), None)
