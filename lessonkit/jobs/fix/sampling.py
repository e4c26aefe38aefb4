"""Ask the model about one line after another, the likelier ones more often."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lessonkit.actions.locate.from_tests import Suspect, piece_of_test
from lessonkit.codemap.words import stems
from lessonkit.jobs.fix import prompts
from lessonkit.jobs.fix.job import Job
from lessonkit.jobs.fix.search import Search
from lessonkit.model.reply import Message, Reply

SUSPECTS = 10
TEMPERATURE = 0.7
ROOM = 14  # lines of code that a small model is shown at once
LINE_TOKENS = 120  # enough to finish most rambles: a reply that is cut off loses the cache
LEVER = 2.0  # times the weight, for a line where an edit has made a failing test pass
STAY = 3.0  # times the weight, for a line that the model has just read
CONSTANT = 0.5  # times the weight, for a constant's line that shares no word with the failure


class Sample(NamedTuple):
    suspect: Suspect
    line: int
    reply: str


def samples(job: Job, search: Search) -> Iterator[Sample]:
    """Replies without end."""
    suspects, small = search.suspects[:SUSPECTS], job.model.small
    forms = prompts.FOR_SMALL if small else prompts.FOR_LARGE
    room = ROOM if small else min(15 * ROOM, job.model.context_tokens // 60)
    weights = _weights(suspects, search, f"{job.task} {search.tests}")
    worth_showing = [s.piece for s in suspects if s.score > 0.7 * suspects[0].score]
    asked, turns = Counter[tuple[int, int]](), Counter[int]()  # for each line, and each suspect
    view, talk = prompts.View("", set()), Talk(job)

    def urgency(place: tuple[int, int]) -> float:
        in_view = (suspects[place[0]].piece, place[1]) in view.lines
        return weights[place] / (1 + 2 * asked[place]) * (STAY if in_view else 1)

    while weights:
        rank, line = place = max(weights, key=urgency)
        suspect, form = suspects[rank], forms[turns[rank] % len(forms)]
        piece, outcome = suspect.piece, search.before.tests[suspect.failing[0]]
        asked[place] += 1
        turns[rank] += 1
        if (piece, line) not in view.lines:
            view = prompts.view(suspect, line, worth_showing, outcome, room)
            test = piece_of_test(job.referee.workspace.sandbox, suspect.failing[0], outcome)
            briefing = prompts.briefing(job.task, test, outcome, job.objection)
        tokens = LINE_TOKENS
        if form == prompts.REWRITE:
            if len(prompts.code_lines(piece)) > 2 * room // 3:
                form = prompts.WRONG
            tokens += len(piece.text) // 2
        for reply in talk.ask(briefing, view.text, prompts.question(form, piece, line), tokens):
            yield Sample(suspect, line, reply)


class Talk:
    """A conversation whose last turn is asked afresh each time. A server keeps the ones before."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.kept: list[Message] = []  # with the model's own answers, or its cache would miss

    def ask(self, briefing: list[Message], view: str, question: str, tokens: int) -> Iterator[str]:
        """The reply to the question, after any earlier one that holds code."""
        messages: list[Message] = []
        for turn in (briefing, [{"role": "user", "content": view}]):
            messages += turn
            if self.kept[: len(messages)] != messages:
                reply = self._chat(messages, tokens)
                self.kept = [*messages, reply.message]
                if "```" in reply.text:
                    yield reply.text
            messages.append(self.kept[len(messages)])
        reply = self._chat([*messages, {"role": "user", "content": question}], tokens)
        if reply.finish == "length":
            self.kept = []  # The server has lost its cache, and must build it turn by turn.
        yield reply.text

    def _chat(self, messages: list[Message], tokens: int) -> Reply:
        """`tokens` keeps a small model short. One that thinks before it writes needs more room."""
        job, model, suite = self.job, self.job.model, self.job.referee.suite
        suite.seconds_left()
        limit = (
            model.reply_tokens if job.thinks or not model.small else min(tokens, model.reply_tokens)
        )
        reply = model.chat(
            messages, temperature=TEMPERATURE, max_tokens=limit, deadline=suite.deadline
        )
        job.count(reply)
        job.thinks |= reply.finish == "length" and not reply.text
        return reply


def _weights(suspects: list[Suspect], search: Search, told: str) -> dict[tuple[int, int], float]:
    """How much each line deserves a sample, by its suspect's rank and its number."""
    weights = {}
    for rank, suspect in enumerate(suspects):
        share = (suspect.score + 0.01) ** 2 / (1 + rank / 8)
        code = prompts.code_lines(suspect.piece)
        for order, line in enumerate(prompts.lines_to_try(suspect, told)):
            lever = LEVER if search.levers[suspect.piece.path, line] else 1
            unlikely = suspect.piece.kind == "constant" and not stems(code[line]) & stems(told)
            weights[rank, line] = share * lever * (CONSTANT if unlikely else 1) / (1 + order / 3)
    return weights
