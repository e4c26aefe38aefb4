"""Run the loop for one turn. It pauses at each answer and call, and the user is asked there."""

from collections.abc import Iterator

from lessonkit.agent.run import Step
from lessonkit.jobs.chat.calls import (
    NEVER_APPROVED,
    after_call,
    before_call,
    needs_the_edits,
    write_edits,
)
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.jobs.chat.turn import Turn

WAITING = Note("Waiting for the model", "waiting")


def play(turn: Turn) -> Iterator[Event]:
    """The loop's events, with the questions for the user in between."""
    yield WAITING
    try:
        for event in turn.agent.play(turn.run):
            step = turn.run.steps[-1]
            if isinstance(event, Step):
                yield event
                if step.calls:
                    yield from turn.before_calls(step)
                elif not step.feedback:
                    yield from turn.after_answer(step)
            elif event.result is None:
                if needs_the_edits(turn, event):
                    yield from write_edits(turn)
                yield event
                yield from before_call(turn, event)
            else:
                yield from after_call(turn, event)
            if all(use.result is not None for use in step.calls):
                yield from write_edits(turn)
                yield from _go_on(turn, step)
                yield WAITING
    finally:  # After Ctrl-C, an edit may still be waiting.
        turn.chat.proposals.fail(NEVER_APPROVED)


def _go_on(turn: Turn, step: Step) -> Iterator[Event]:
    """At the step limit, the user may give a model that is still at work as many steps again."""
    run, more = turn.run, turn.chat.agent.max_steps
    is_at_work = bool(step.calls or step.feedback) and not run.stuck()
    if turn.chat.asks_to_go_on and is_at_work and len(run.steps) == turn.agent.max_steps:
        question = f"The model has not finished at step {len(run.steps)}. Go on for {more} more?"
        if (yield from turn.chat.ask(Approval("steps", question, must_be_read=True))):
            turn.agent.max_steps += more
