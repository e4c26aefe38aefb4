"""The model's share of `guided`: it rewrites one suspect at a time, with the failing test in view.

Each suspect gets a short conversation, in which the tests answer every reply. A server keeps what
it has read, so a second try costs only its own words.
"""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle

from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.agent.loop import Event
from lessonkit.agent.run import Run, Source, Step, Stop
from lessonkit.errors import ToolError
from lessonkit.jobs.fix.search import Candidate, Search
from lessonkit.patching.imports import with_imports
from lessonkit.patching.placing import place
from lessonkit.patching.replies import code_in
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.testing.failures import describe_failure

SYSTEM = "You fix bugs in Python code. Reply with one code block, and no comments or explanation."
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
PART = "Write only the lines of `{name}` that must change, with the line before and after them."
SUSPECTS, TRIES, REPLIES = 6, 2, 120  # TRIES is for one conversation, and REPLIES for all
ROOM = 30  # lines of code that a small model is shown
LOOK_PAST = 4  # replies that may still beat a doubtful patch
STUCK_AFTER = 8  # replies in a row with nothing new


class Rewriter:
    suspect: Suspect  # the one that is being asked about

    def __init__(self, search: Search) -> None:
        self.search, self.job = search, search.job
        self.sandbox = search.job.referee.workspace.sandbox
        self.thinks = False  # The model has used up a whole reply before it wrote anything.
        self.since_new, self.patience = 0, LOOK_PAST

    def ask(self, suspects: list[Suspect]) -> Stop:
        """Ask about one suspect after another until there is a patch to keep, or a stop."""
        job, model = self.job, self.job.model
        room = ROOM if model.small else min(7 * ROOM, model.context_tokens // 60)
        turns = cycle(suspects[:SUSPECTS])
        while not (stop := self._reason_to_stop()):
            self.suspect = next(turns)
            code, is_whole = _view(self.suspect, room)
            agent, piece = job.agent(SYSTEM, TRIES), self.suspect.piece
            agent.check, agent.temperature = self._check, 0.7
            agent.max_tokens = len(code) // 2 + 100 if model.small and not self.thinks else None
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
        try:
            new = place(text, piece, reply)
        except ToolError as error:
            new, told = text, str(error)
        with suppress(ToolError):  # The bug itself may be a missing import.
            new = with_imports("", new, piece.path, code_in(reply, piece.path).imports)
        for version in _smallest_first(text, new):
            with suppress(ToolError):
                patch = base.with_text(self.sandbox, piece.path, version)
                if patch not in search.seen and search.leader is leader:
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


def _view(suspect: Suspect, room: int) -> tuple[str, bool]:
    """The suspect's code, or `room` lines around its likeliest line, and whether that is all."""
    piece = suspect.piece
    lines = enumerate(piece.text.split("\n"), piece.start)
    long_docstring = piece.docstring if len(piece.docstring) > 3 else ()
    code = {n: line for n, line in lines if line.strip() and n not in long_docstring}
    likeliest = max(code, key=lambda n: suspect.lines.get(n, 0))
    shown = sorted(code, key=lambda n: abs(n - likeliest))[:room]
    return textwrap.dedent("\n".join(code[n] for n in sorted(shown))), len(code) <= room


def _smallest_first(old: str, new: str) -> Iterator[str]:
    """The text with each change alone, with all but one, and with all: some may be needless."""
    was, now = old.split("\n"), new.split("\n")
    blocks = LineMatcher(was, now).get_opcodes()
    changes = {n for n, block in enumerate(blocks) if block[0] != "equal"}
    parts = [{n} for n in sorted(changes)] + [changes - {n} for n in sorted(changes)]
    for taken in [*(parts if len(changes) <= 5 else []), changes]:
        sides = (now[j:k] if n in taken else was[h:i] for n, (_, h, i, j, k) in enumerate(blocks))
        yield "\n".join(line for side in sides for line in side)
