"""One turn of a chat. The loop pauses at each call and each answer, and the user is asked there."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

from lessonkit.actions.answer import GUIDED_TOKENS, prepare
from lessonkit.actions.citing import cite
from lessonkit.agent.run import Run, Step, ToolUse
from lessonkit.confine import Level
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.chat.events import CONFINED, RIGHTS, Approval, Event, Note
from lessonkit.jobs.chat.failures import has_tests, in_brief, run_tests
from lessonkit.jobs.chat.subject import named_in, refers_back
from lessonkit.patching.patch import Patch
from lessonkit.tools.commands import check_command

if TYPE_CHECKING:
    from lessonkit.jobs.chat.job import Chat

WAITING = Note("Waiting for the model", "waiting")
Feedback = Generator[Event, None, str | None]  # It ends with what to tell the model, if anything.


class Turn:
    def __init__(self, chat: "Chat") -> None:
        self.chat = chat
        self.asked = Approval("call", "")  # the last thing that the user was asked
        self.untested = False  # whether a file has changed since the tests were offered

    def prepare(self, run: Run) -> None:
        """Put before the message each added file that the model can't see, or else evidence."""
        chat = self.chat
        files = {path: chat.tools["read_file"].run({"path": path}).text for path in chat.added}
        for path in files:
            chat.changes.saw(path)
        chat.codemap.update()
        last = chat.subject if refers_back(run.task) else None
        named = named_in(run.task, chat.codemap)
        chat.subject = named[0] if len(named) == 1 and named[0].kind != "constant" else last
        prepare(run, chat.codemap, chat.model, files, [each.task for each in chat.runs[:-1]])
        chat.agent.max_tokens = GUIDED_TOKENS if chat.strategy == "guided" else None

    def play(self, run: Run) -> Iterator[Event]:
        """The loop's events, with the questions for the user in between."""
        yield WAITING
        for event in self.chat.agent.play(run):
            if isinstance(event, Step):
                yield event
                if not event.calls and not event.feedback:
                    event.feedback = yield from self.after_answer(event.text)
                    yield WAITING
            elif event.result is None:
                yield event
                yield from self.before_call(event)
            else:
                yield from self.after_call(event)
                yield event
        if run.answer and not self.asked.question:  # A turn that acted has no answer to cite.
            cite(run)
        else:
            run.sources = []

    def before_call(self, use: ToolUse) -> Iterator[Event]:
        """Ask about a call that may change something. A file tool only proposes, so it needn't."""
        tool = self.chat.tools.get(use.name)
        if tool and tool.changes:
            command = use.arguments.get("command")
            if use.name == "run_command" and isinstance(command, str):
                try:
                    check_command(command)
                except ToolError:  # The tool refuses it too, so there is nothing to ask.
                    use.approved = True
                    return
                approval = Approval("command", f"Run this command? {RIGHTS}", command)
                approval.must_be_read = self.chat.runners.confinement.level == Level.GUARD
            else:
                approval = Approval("call", "Allow this call? It may change something.", str(use))
            use.approved = yield from self.ask(approval)
            was_read = approval.kind == "command" and use.approved and not approval.unread
            self.chat.runners.command_was_read = was_read
            yield Note(f"Running {use.name}", "waiting")

    def after_call(self, use: ToolUse) -> Iterator[Event]:
        """Write what a file tool proposed, if the user agrees, and tell the model the truth."""
        changes = self.chat.changes
        if self.chat.proposals:
            change, wrote = self.chat.proposals.pop(), use.result
            use.result, use.ok = "Error: this change was never approved.", False  # if Ctrl-C comes
            try:
                use.ok = use.approved = yield from self.write(change, use.name == "write_file")
                use.result = wrote
            except (ToolError, LessonkitError) as error:
                use.result = f"Error: {error}"
        elif use.name == "read_file" and use.ok:
            changes.saw(str(use.arguments.get("path")))
        if use.approved is False:
            use.result = self.asked.refusal

    def after_answer(self, answer: str) -> Feedback:
        """After a change, the failures of the tests go back to the model."""
        failures = yield from self.offer_tests()
        return f"{in_brief(failures)}\nCorrect that." if failures else None

    def offer_tests(self) -> Generator[Event, None, dict[str, str]]:
        """The new failures, if a file has changed and the user lets the tests run."""
        chat, untested, self.untested = self.chat, self.untested, False
        if not (untested and has_tests(chat.sandbox)):
            return {}
        rights = CONFINED if chat.runners.wrote_unread else RIGHTS
        if not (yield from self.ask(Approval("tests", f"Run pytest? {rights}"))):
            return {}
        yield Note("Running the tests", "waiting")
        runner = chat.runners.get(confined=self.asked.unread or chat.runners.wrote_unread)
        tested = run_tests(runner, chat.changes.turn_patch())
        yield Note(tested.summary, "result")
        return tested.failures

    def write(self, change: Patch, whole: bool) -> Generator[Event, None, bool]:
        """Whether the user approved the change. `whole` replaces a file, and not a part of it."""
        [path] = change.paths
        if whole:
            self.chat.changes.require_seen(path)
        if not (yield from self.ask(Approval("change", f"Write {path}?", change.diff()))):
            return False
        self.chat.changes.apply(change)
        self.untested = True
        yield Note(f"Wrote {path}.")
        return True

    def ask(self, approval: Approval) -> Generator[Event, None, bool]:
        self.asked = approval
        yield from self.chat.permissions.ask(approval)
        self.chat.runners.wrote_unread |= approval.unread and approval.kind != "tests"
        return approval.approved
