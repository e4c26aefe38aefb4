"""A chat knows what `fix` knows: where a failing test leads, and how to make it pass."""

import re
from collections.abc import Generator, Iterator

from lessonkit.actions.locate.from_tests import diagnose
from lessonkit.agent.run import Stop
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import is_test
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.jobs.chat.runners import Tested
from lessonkit.jobs.chat.turn import Asking, Turn
from lessonkit.jobs.fix.fixer import TIME_LIMIT, fix
from lessonkit.project.masking import without_numbers

SUSPECTS = 3


def named_test(turn: Turn) -> str:
    """The test file or test function that the message names, if it names one."""
    code = turn.chat.codemap
    for word in re.findall(r"[\w./:-]*test[\w./:-]*\w", turn.run.task[:2000], re.ASCII):
        path, *names = word.split("::")
        files = [f for f in code.files() if is_test(f) and f"/{f}".endswith(f"/{path}")]
        if files:
            return "::".join([files[0], *names])
        for piece in code.definitions(word) if word != "tests" else []:
            if is_test(piece.path) and piece.path.endswith(".py"):
                return "::".join(filter(None, [piece.path, piece.owner, *piece.names]))
    return ""


def suspects(
    turn: Turn, named: list[Piece], is_a_question: bool
) -> Generator[Event, None, list[Piece]]:
    """The code that a failing test ran, if the message follows a failure or asks about a test."""
    chat, runners, test = turn.chat, turn.chat.runners, named_test(turn)
    follows_failure = bool(chat.failing) and all(is_test(piece.path) for piece in named)
    if runners.test_command or not (follows_failure or (is_a_question and "::" in test)):
        return []
    if not (follows_failure or (yield from _may_run_tests(turn))):
        return []
    yield Note("Running the tests", "waiting")
    test, chat.failing = test or chat.failing[0], []
    found = diagnose(chat.sandbox.root, runners.environment, runners.confinement, test)
    yield Note(found.summary)
    if found.failure:
        chat.to_tell = [text for text in chat.to_tell if not text.startswith("I ran the tests")]
        chat.to_tell.append(f"I ran the tests.\n{without_numbers(found.failure)}")
    return [suspect.piece for suspect in found.suspects[:SUSPECTS]]


def repair(turn: Turn) -> Iterator[Event]:
    """Run the fixer on a copy, and offer its patch."""
    chat, run, runners = turn.chat, turn.run, turn.chat.runners
    run.stop = Stop.GAVE_UP
    if runners.test_command and not runners.choice.suits_pytest:
        run.error = (
            f"The fixer needs pytest, and these tests run with `{runners.test_command}`. "
            "Type /test, and then ask for the change."
        )
        return
    if not (yield from _may_run_tests(turn)):
        run.error = "The fixer has to run the tests."
        return
    found = fix(
        chat.sandbox.root,
        chat.model,
        task=run.task,
        tests=named_test(turn) or None,
        strategy=chat.strategy,
        time_limit=chat.agent.time_limit or TIME_LIMIT,
        python=runners.environment,
        confinement=runners.confinement,
        progress=chat.codemap.progress,
    )
    run.steps += found.run.steps
    run.warnings += [*found.doubts, *found.notes]
    if found.stop is Stop.ALREADY_GREEN:
        run.answer, run.stop, turn.is_change = "No test fails.", Stop.ANSWERED, False
        yield Note(run.answer, "result")
    elif not found.fixed:
        run.error = found.error or f"The fixer found no patch that passes ({found.stop})."
    elif (yield from turn.write(found.patch, found.doubts)):
        run.stop, chat.failing = Stop.ANSWERED, []
        turn.proving.patch = chat.changes.turn_patch()  # The referee has proved it already.
        turn.proving.tested = Tested("The tests pass.", shown_by=tuple(found.mended))
    else:
        run.error = "The patch was not written."


def _may_run_tests(turn: Turn) -> Asking:
    return (yield from turn.ask(Approval("tests", "Run pytest? It runs confined, in a copy.")))
