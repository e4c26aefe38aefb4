"""How a turn ends: with its files and its proof, or with the sources of its answer."""

from collections.abc import Iterator

from lessonkit.actions.citing import cite
from lessonkit.agent.run import Planned, Proof, Stop
from lessonkit.codemap.roles import is_test
from lessonkit.jobs.chat.events import Event, Note
from lessonkit.jobs.chat.intent import has_a_question_mark
from lessonkit.jobs.chat.turn import Turn
from lessonkit.patching.definitions import changed_in
from lessonkit.wording import some

UNCHANGED = "No file was changed."


def finish(turn: Turn) -> Iterator[Event]:
    """Say what is known. The model's own words about its work count for nothing here."""
    run = turn.run
    if turn.chat.changes.turn_patch():
        if run.stop != Stop.ERROR:  # A run that met a limit has not been tested yet.
            yield from turn.proving.test()
        yield Note(report(turn), "result")
        return
    run.plan = [Planned(place=path) for path in turn.refused]
    if turn.is_change and run.stop == Stop.ANSWERED:
        run.stop, run.error = Stop.GAVE_UP, run.error or UNCHANGED
    elif turn.is_change is None and not has_a_question_mark(run):
        yield Note(UNCHANGED)
    if run.answer and not (turn.is_change or turn.asked.shown):
        cite(run)
    else:
        run.sources = []


def report(turn: Turn) -> str:
    """Put into the record what has changed and what proves it. Returns that in words."""
    run, patch = turn.run, turn.chat.changes.turn_patch()
    places = [str(piece) if piece.names else piece.path for piece in changed_in(patch)]
    run.plan = [Planned(place=place, done=True) for place in dict.fromkeys(places)]
    run.plan += [Planned(place=path) for path in turn.refused]
    run.sources, (run.proof, why) = [], turn.proving.verdict()
    lines = [f"Changed {some(patch.paths)}."]
    for place in dict.fromkeys([*turn.refused, *turn.left_out]):
        if place in turn.refused or place not in places:
            lines.append(f"Not applied: what the model wrote for {place}.")
    old_tests = [
        p for p in changed_in(patch.reversed()) if is_test(p.path) and p.kind == "function"
    ]
    if old_tests:  # They may have been made to fit.
        lines.append(f"Changed or removed old tests: {', '.join(p.name for p in old_tests[:10])}.")
    said = "\n".join([*lines, f"Proof: {run.proof}. {why}"])
    run.answer = f"{run.answer}\n\n{said}".strip()
    if run.stop in (Stop.ANSWERED, Stop.REPLY_LIMIT):
        run.stop = Stop.ANSWERED
        if run.proof is Proof.BROKEN:
            run.stop, run.error = Stop.GAVE_UP, "The change is written, and tests fail."
        elif turn.refused:
            run.stop, run.error = Stop.GAVE_UP, "Some of the model's code was not applied."
    return said
