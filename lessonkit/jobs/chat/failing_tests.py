"""A chat knows what `fix` knows: why a test fails, and how to make it pass."""

import re
from collections.abc import Iterator

from lessonkit.actions.change_prompts import excerpt
from lessonkit.actions.locate.from_tests import Suspect, diagnose
from lessonkit.agent.run import Planned, Stop
from lessonkit.codemap.roles import is_test
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.jobs.chat.turn import Asking, Turn
from lessonkit.jobs.fix.fixer import TIME_LIMIT, fix
from lessonkit.patching.replies import fenced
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


def explain(turn: Turn) -> Iterator[Event]:
    """Answer from the failure and from the code that the test ran."""
    chat, evidence = turn.chat, {}
    if not chat.runners.test_command and (chat.failing or (yield from _may_run_tests(turn))):
        yield Note("Running the tests", "waiting")
        test = named_test(turn) or "".join(chat.failing[:1])
        runners = chat.runners
        found = diagnose(chat.sandbox.root, runners.environment, runners.confinement, test)
        yield Note(found.summary)
        if found.suspects:
            yield Note(f"Suspects: {', '.join(map(str, found.suspects[:SUSPECTS]))}.")
        if found.failure:
            evidence = {"the test run": found.failure} | _shown(found.suspects[:SUSPECTS])
            chat.to_tell = [text for text in chat.to_tell if not text.startswith("I ran the tests")]
    yield from turn.play({name: without_numbers(text) for name, text in evidence.items()})
    if evidence:
        turn.run.sources = []


def _shown(suspects: list[Suspect]) -> dict[str, str]:
    """Their code, the likeliest last. The tests choose better among them than a model does."""
    shown = {}
    for suspect in reversed(suspects):
        ran = [suspect.piece.part(n, n).text for n in sorted(suspect.lines)]
        shown[str(suspect)] = fenced(excerpt(suspect.piece, " ".join(ran), 30), suspect.piece.path)
    for first in suspects[:1]:
        shown[str(first)] += (
            f"\nThe test is right, and the tests point to `{first.piece.name}`. "
            "In two sentences, name the function with the bug, and quote its wrong line."
        )
    return shown


def repair(turn: Turn) -> Iterator[Event]:
    """Run the fixer on a copy, and offer its patch."""
    chat, run, runners = turn.chat, turn.run, turn.chat.runners
    run.plan, run.stop = [Planned(place="the failing tests")], Stop.GAVE_UP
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
        run.answer, run.stop, run.plan = "No test fails.", Stop.ANSWERED, []
    elif not found.fixed:
        run.error = found.error or f"The fixer found no patch that passes ({found.stop})."
    elif (yield from turn.write(found.patch, found.doubts)):
        run.answer, run.stop = "The tests pass with this patch.", Stop.ANSWERED
        run.plan[0].done, chat.failing = True, []
    else:
        run.error = "The patch was not written."
    if run.answer:
        yield Note(run.answer, "result")


def _may_run_tests(turn: Turn) -> Asking:
    return (yield from turn.ask(Approval("tests", "Run pytest? It runs confined, in a copy.")))
