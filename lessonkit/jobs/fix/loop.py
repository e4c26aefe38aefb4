"""The one loop, with the failing tests as its request and the referee as its judge."""

from collections.abc import Sequence

from lessonkit.actions.change import Change
from lessonkit.actions.locate.from_tests import Suspect, locate
from lessonkit.actions.showing import as_blocks
from lessonkit.agent.loop import Event
from lessonkit.agent.run import Run, Source, Step, Stop, ToolUse
from lessonkit.errors import ToolError
from lessonkit.jobs.fix.job import Job
from lessonkit.jobs.fix.search import Candidate, Search
from lessonkit.patching.patch import Patch
from lessonkit.patching.verdict import Verdict
from lessonkit.testing.failures import describe_failures
from lessonkit.tools.editing import edit_tools
from lessonkit.tools.files import file_tools
from lessonkit.tools.tool import Tool, tool

STEPS, SUSPECTS = 12, 3
SYSTEM = (
    "You fix bugs in a Python project. Make the smallest change that fixes the cause, and never "
    "change a test. To edit, reply with only the changed definitions, whole, in a code block."
)


def loop(job: Job) -> Stop:
    """Let the model work until the tests pass or it stops."""
    job.progress("Tracing the tests.")
    suspects = locate(job.referee, job.task)[:SUSPECTS]
    while suspects[1:] and sum(len(each.piece.text) for each in suspects) > job.model.page // 4:
        suspects.pop()
    return Fixing(job, suspects).play(job.max_steps - job.replies if job.max_steps else STEPS)


class Fixing:
    """One conversation. With a `search` it is guided, and each reply is a candidate by itself."""

    def __init__(self, job: Job, suspects: Sequence[Suspect], search: Search | None = None) -> None:
        self.job, self.suspects, self.search = job, suspects, search
        self.referee, self.space = job.referee, job.referee.workspace
        pieces = [suspect.piece for suspect in suspects]
        self.change = Change(job.task, job.code, self.space.sandbox, pieces)

    def play(self, steps: int) -> Stop:
        job, pieces = self.job, self.change.shown
        agent = job.agent(SYSTEM, steps, self._tools(), guided=bool(self.search))
        agent.check, agent.approve = self._check, lambda use: True  # It is only a copy.
        if self.search:  # It gets several tries, and they should differ.
            agent.temperature = 0.7
            agent.max_tokens = min(len(pieces[0].text) // 2 + 100, job.model.reply_tokens)
        run = agent.start(self._request())
        run.sources = [Source.of(piece) for piece in pieces]
        stop = job.play(agent, run, self._is_over)
        self._judge()  # The last step may have been an edit.
        return Stop.FIXED if self.referee.best.verdict.fixed else stop

    def _request(self) -> str:
        job, page, verdict = self.job, self.job.model.page, self.referee.best.verdict
        report = job.task.partition("Traceback (most recent call last)")[0].strip()
        tests = self.suspects[0].failing[:1] if self.search else verdict.remaining
        parts = [report[: page // 4], self._failures(verdict, tests)[: page // 2]]
        for suspect in self.suspects:
            piece, outcome = suspect.piece, verdict.results.tests[suspect.failing[0]]
            call = outcome.calls.get((piece.path, piece.start), "")
            parts.append(f"The bug may be here:\n{as_blocks([piece], self.space.sandbox, page)}")
            parts.append(call and f"In the test, {call[:160]}.")
        if job.objection:
            parts.append(f"A reviewer rejected an earlier patch: {job.objection}")
            parts.append(self.space.patch.diff(masked=True)[:page])
        what = f"Rewrite `{self.suspects[0].piece.name}`" if self.search else "Change the code"
        parts.append(f"{what} so that the tests pass. It may need a new check or branch.")
        return "\n\n".join(filter(None, parts))

    def _check(self, reply: str, run: Run) -> str | None:
        """Apply the reply's code, and say what is still wrong."""
        edit = self.change.of(run, self.space.patch)
        told = edit.refusals()
        if edit.unseen:
            blocks = as_blocks(edit.unseen, self.space.sandbox, self.job.model.page)
            told.append(f"You had not seen this, so it is unchanged:\n{blocks}")
        for path, sides in edit.patch.files.items():  # A test is refused, and the rest is kept.
            try:
                self._save(Patch({path: sides}))
            except ToolError as error:
                told.append(str(error))
        fault = self._judge()
        return fault and "\n\n".join([*told, fault])

    def _judge(self) -> str | None:
        """Test the copy as it is. Returns what is wrong, in words for the model."""
        if self.search:
            return self._try_out(self.search)
        verdict = self.referee.offer(self.space.patch)
        self.job.partial = self.referee.best
        if verdict.fixed:
            return None
        lines = ["It is not fixed yet.", verdict.objection or verdict.results.summary()]
        if verdict.broken:
            lines += ["BROKEN BY YOUR CHANGE:", self._failures(verdict, verdict.broken)]
        if verdict.remaining:
            lines += ["Still to fix:", self._failures(verdict, verdict.remaining)]
        return "\n".join(lines)[: self.job.model.page]

    def _try_out(self, search: Search) -> str | None:
        """The search keeps the best candidate, and takes each one back out of the copy."""
        patch, leader, suspect = self.space.patch, search.leader, self.suspects[0]
        told = "That changes nothing, or was tried before."
        if patch not in search.seen:
            results = search.try_out(Candidate(suspect, patch, "model"))
            told = "That is no general fix."
            for name in results.failed[:1]:
                verb = "breaks another test" if name in search.before.passed else "fails"
                told = f"That {verb}: {results.tests[name].message[:200]}"
            said = "no better" if search.leader is leader else str(search.leader)
            self.job.progress(f"Sample {self.job.replies + 1}, {suspect}: {said}")
        self.space.use(search.base.patch)
        if search.leader and not search.leader.doubts:
            return None
        return f"{told}\nFix `{suspect.piece.name}` in another way."

    def _is_over(self, event: Event) -> bool:
        if isinstance(event, ToolUse) and event.result is not None:
            first = "" if event.name == "read_file" else event.result.partition("\n")[0][:120]
            self.job.progress(
                f"{event.name} {event.arguments.get('path', '')}: {first}".strip(": ")
            )
        return self.referee.best.verdict.fixed and not isinstance(event, Step)

    def _failures(self, verdict: Verdict, tests: Sequence[str]) -> str:
        told = describe_failures(self.space.sandbox, verdict.results, tests)
        return self.space.runner.masked(told)

    def _save(self, patch: Patch) -> None:
        if why := self.referee.objection(patch):
            raise ToolError(why)
        self.space.use(self.space.patch.then(patch))

    def _tools(self) -> list[Tool]:
        @tool
        def run_tests() -> str:
            """Run the project's tests, and see which still fail."""
            try:
                return self._judge() or "The tests pass."
            except TimeoutError:
                raise ToolError("The time is up.") from None

        sandbox = self.space.sandbox
        readers = [t for t in file_tools(sandbox, self.job.model.page) if t.name != "analyze_code"]
        return [each.brief() for each in [*readers, *edit_tools(sandbox, self._save), run_tests]]
