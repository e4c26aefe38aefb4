"""A change by a small model: plan it, take the steps, ask once, test, and say what is done."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace

from lessonkit.actions.change import Change
from lessonkit.actions.intent import Intent
from lessonkit.actions.places import Places, Unclear, has_word, label
from lessonkit.actions.plan import plan
from lessonkit.actions.rename_steps import RENAME, without_model
from lessonkit.actions.steps import PlanStep, Verb
from lessonkit.agent.run import Planned, Stop
from lessonkit.codemap.pieces import outline
from lessonkit.jobs.chat.events import Event, Note
from lessonkit.jobs.chat.retrying import until_tests_pass
from lessonkit.jobs.chat.turn import WAITING, Turn
from lessonkit.patching.replacing import USE_SWAPS
from lessonkit.project.sandbox import Sandbox

STILL_FAILING = "The change is written, and tests still fail. /undo takes it back."


def change_by_steps(turn: Turn, places: Places, at_once: bool) -> Iterator[Event]:
    """With `at_once`, a request that names one place needs no plan."""
    chat, run = turn.chat, turn.run
    steps = without_model(places)
    if not steps and at_once and (only := places.only()):
        steps = [PlanStep(Verb.ANY, only)]
    elif not steps:
        yield Note("Making a plan", "waiting")
        steps = plan(places, chat.agent, run, turn.intent is Intent.EDIT)
    if not steps and at_once:
        raise Unclear("The model found no edit to make.")
    if not steps:  # It was a question after all.
        run.steps, turn.intent = [], Intent.ANSWER
        yield from turn.play()
        return
    absent = places.absent  # Looked up before anything is written.
    deadline = chat.agent.time_limit and time.monotonic() + chat.agent.time_limit
    run.plan = [Planned(place=label(step.place)) for step in steps]
    yield Note("\n".join(["The plan:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))]))
    change = yield from _write(turn, _in_full(turn, places, steps), steps, deadline)
    run.plan = [Planned(place=label(step.place), done=step.done) for step in steps]
    planned = [step.place for step in steps if step.place.kind != "parameter"]
    chat.subjects = (change.saved and change.written) or planned
    tested = yield from until_tests_pass(turn, change, deadline)
    done = "Done" if tested.counts and not tested.failures else "Written"
    report = [_outcome(step, done, chat.sandbox) for step in steps]
    added = "\n".join(chat.changes.turn_patch().changed_lines()[1])
    if added and not tested.failures:
        report += _gaps(steps, places, absent, added)
    written = [*map(str, change.written), *change.saved.paths]
    for place in dict.fromkeys(each for each in change.left_out if each not in written):
        report.append(f"Not applied: what the model wrote for {place}.")
    run.answer, run.stop = "\n".join(report), Stop.ANSWERED
    if tested.failures:
        run.stop, run.error = Stop.GAVE_UP, STILL_FAILING
    elif undone := sum(not step.done for step in steps):
        run.stop, run.error = Stop.GAVE_UP, f"{undone} of {len(steps)} steps are not done."
    yield Note(run.answer, "result")


def _outcome(step: PlanStep, done: str, sandbox: Sandbox) -> str:
    if not step.done:
        return f"Not done: {step}\n  {_why_not(step)}"
    if step.optional and step.place.text in _texts(sandbox, step.place.path):
        return f"Left as it was: {label(step.place)}"
    return f"{done}: {step}"


def _why_not(step: PlanStep) -> str:
    """The reason, without the advice that was meant for the model."""
    return step.why_not.removesuffix(USE_SWAPS).strip()


def _texts(sandbox: Sandbox, path: str) -> list[str]:
    return [piece.text for piece in outline(path, sandbox.read(path))]


def _gaps(steps: list[PlanStep], places: Places, absent: list[str], added: str) -> Iterator[str]:
    """What the request names and the change lacks. The model may have planned too little."""
    for name in absent:
        if not has_word(added, name.rpartition(".")[2]):
            yield f"The change has no `{name}`."
    verbs = {step.verb for step in steps if step.done}
    named = {places.meanings[name][0].title: places.meanings[name][0] for name in places.sure}
    touched = {name for step in steps for name in (*step.place.names, step.place.owner)}
    for title, piece in named.items() if Verb.CHANGE in verbs else []:
        if piece.kind == "function" and piece.names[0] not in touched:
            yield f"`{title}` is as it was."
    if Verb.RENAME in verbs and not RENAME.fullmatch(places.request):
        yield "Only names have changed."
    elif verbs & {Verb.ADD, Verb.CHANGE, Verb.ANY} and Verb.TEST not in verbs:
        yield "No new test checks this. Try it, or ask for one."


def _in_full(turn: Turn, places: Places, steps: list[PlanStep]) -> str:
    """The request. One such as "add a test for that" makes sense only after the one before it."""
    points_back = not places.sure and all(step.place in places.near for step in steps)
    earlier = [f"(Done before: {run.task})" for run in turn.chat.runs[-2:-1] if run.plan]
    return " ".join([turn.run.task, *(earlier if points_back else [])])


def _write(
    turn: Turn, request: str, steps: list[PlanStep], deadline: float | None
) -> Generator[Event, None, Change]:
    """Take the steps, and offer the diff. A refusal with a reason gets another try."""
    chat = turn.chat
    while True:
        python = chat.runners.environment.python
        change = Change(request, chat.codemap, replace(chat.agent), turn.run, python)
        for step in steps:
            change.agent.time_limit = deadline and deadline - time.monotonic()
            yield WAITING
            if step.verb is Verb.TEST and step is not steps[0] and not change.patch:
                step.why_not = "There is no change to test."
            else:
                yield from change.take(step)
            if not step.done:
                yield Note(f"Not done: {step}. {_why_not(step)}")
        if change.patch and (yield from turn.write(change.patch)):
            change.mark_saved()
            return change
        for step in steps:
            step.done, step.why_not = False, step.why_not or "It was not written."
        if not (change.patch and turn.asked.reason):
            return change
        request += f"\n{turn.asked.reason}"
