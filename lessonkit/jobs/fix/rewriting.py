"""The model's share of `guided`: it rewrites one suspect at a time, with the failing test in view.

Each suspect gets a short conversation, in which the tests answer every reply. A server keeps what
it has read, so a second try costs only its own words.
"""

from contextlib import suppress
from itertools import cycle

from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.agent.loop import Event
from lessonkit.agent.run import Run, Source, Step, Stop
from lessonkit.errors import ToolError
from lessonkit.jobs.fix.search import Candidate, Search
from lessonkit.patching.definitions import top_of
from lessonkit.patching.imports import with_imports
from lessonkit.patching.indenting import indented
from lessonkit.patching.placing import Placing
from lessonkit.patching.replies import SWAP_FORMAT
from lessonkit.testing.failures import describe_failure

SYSTEM = "You fix bugs in Python code. Change as little as you can. Reply with only one code block."
# A worked example keeps replies shorter than any instruction.
EXAMPLE = [
    {"role": "user", "content": "mean([]) must be 0. Rewrite `mean`."},
    {
        "role": "assistant",
        "content": "```python\ndef mean(xs):\n    if not xs:\n        return 0\n"
        "    return sum(xs) / len(xs)\n```",
    },
]
WHOLE = "Rewrite `{name}` so that the test passes. It may need a new check or branch."
PART = "Write only the lines of `{name}` that must change, in this form:\n" + SWAP_FORMAT
SUSPECTS, TRIES, REPLIES = 6, 2, 120  # TRIES is for one conversation, and REPLIES for all
ROOM = 50  # lines of code that a small model is shown
LOOK_PAST = 4  # replies that may still beat a doubtful patch
STUCK_AFTER = 8  # replies in a row with nothing new


class Rewriter:
    suspect: Suspect  # the one that is being asked about
    seen: list[int]  # the numbers of its lines that are shown

    def __init__(self, search: Search) -> None:
        self.search, self.job = search, search.job
        self.sandbox = search.job.referee.workspace.sandbox
        self.thinks = False  # The model has used up a whole reply before it wrote anything.
        self.since_new, self.patience = 0, LOOK_PAST

    def ask(self, suspects: list[Suspect]) -> Stop:
        """Ask about one suspect after another until there is a patch to keep, or a stop."""
        job, model = self.job, self.job.model
        room = ROOM if model.small else min(4 * ROOM, model.context_tokens // 60)
        turns = cycle(suspects[:SUSPECTS])
        while not (stop := self._reason_to_stop()):
            self.suspect = next(turns)
            code, self.seen = _view(self.suspect, room)
            agent, piece = job.agent(SYSTEM, TRIES), self.suspect.piece
            agent.check, agent.temperature = self._check, 0.7
            agent.max_tokens = len(code) // 2 + 100 if model.small and not self.thinks else None
            is_whole = len(self.seen) >= len(piece.lines)
            run = agent.start(self._question(code, is_whole), EXAMPLE)
            run.sources = [Source(path=piece.path, start_line=piece.start, end_line=piece.end)]
            ended = job.play(agent, run, self._is_over)
            if ended in (Stop.ERROR, Stop.CONTEXT_FULL, Stop.TIME_LIMIT):
                return ended
        return stop

    def _question(self, code: str, is_whole: bool) -> str:
        job, piece, name = self.job, self.suspect.piece, self.suspect.failing[0]
        outcome = self.search.before.tests[name]
        report = " ".join(job.task.partition("Traceback (most recent call last)")[0].split())
        call = outcome.calls.get((piece.path, piece.start), "")
        parts = [
            report and f"Bug report: {report[:1200]}",
            describe_failure(self.sandbox, name, outcome),
            f"The bug may be here, in {piece.path}:\n```python\n{code}\n```",
            call and f"In the test, {call[:160]}.",
            job.objection and f"A reviewer rejected an earlier patch: {job.objection}",
            (WHOLE if is_whole else PART).format(name=piece.name),
        ]
        return "\n\n".join(filter(None, parts))

    def _check(self, reply: str, run: Run) -> str:
        """Test the reply's code, and say to the model what is still wrong."""
        search, piece, base = self.search, self.suspect.piece, self.search.base.patch
        leader, text = search.leader, base.text(self.sandbox, piece.path)
        said, told = "nothing new", "That changes nothing, or was tried before."
        placing = Placing(text, piece, self.seen, self.job.task)
        try:
            new = placing.of_reply(reply)
        except ToolError as error:
            new, told = text, str(error)
        with suppress(ToolError):  # The bug itself may be a missing import.
            new = with_imports("", new, piece.path, [])
        with suppress(ToolError):
            patch = base.with_text(self.sandbox, piece.path, new)
            if patch not in search.seen:
                results = search.try_out(Candidate(self.suspect, patch, "model"))
                self.since_new, said, told = -1, "no better", "That is no general fix."
                for name in results.failed[:1]:
                    verb = "breaks another test" if name in search.before.passed else "fails"
                    told = f"That {verb}: {results.tests[name].message[:200]}"
        said = said if search.leader is leader else str(search.leader)
        self.job.progress(f"Sample {self.job.replies + 1}, {self.suspect}: {said}")
        return f"{told}\nFix `{piece.name}` in another way."

    def _is_over(self, event: Event) -> bool:
        """Count a reply, and say whether its conversation should end."""
        if not isinstance(event, Step):
            return False
        self.since_new += 1
        self.patience -= bool(self.search.leader)
        only_thought = event.finish == "length" and not event.text
        self.thinks |= only_thought
        if self._reason_to_stop():
            event.feedback = None  # It is never sent.
        return only_thought or not event.feedback

    def _reason_to_stop(self) -> Stop | None:
        if (leader := self.search.leader) and not (leader.doubts and self.patience > 0):
            return Stop.FIXED
        if self.job.replies >= (self.job.max_steps or REPLIES):
            return Stop.STEP_LIMIT
        return Stop.STUCK if self.since_new >= STUCK_AFTER else None


def _view(suspect: Suspect, room: int) -> tuple[str, list[int]]:
    """The suspect's code, or `room` lines around its likeliest line, and their numbers."""
    piece = suspect.piece
    lines = dict(enumerate([*piece.remark.splitlines(), *piece.lines], top_of(piece)))
    code = [number for number in lines if number not in piece.docstring]
    likeliest = max(code, key=lambda n: suspect.lines.get(n, 0))
    nearest = sorted(code, key=lambda n: abs(n - likeliest))[:room]
    shown = list(lines) if len(code) <= room else sorted(nearest)
    return indented("\n".join(lines[n] for n in shown), piece.path), shown
