"""One turn of a chat. The loop pauses at each call and each answer, and the user is asked there."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace

from lessonkit.actions.answer import GUIDED_TOKENS, prepare
from lessonkit.actions.citing import cite
from lessonkit.actions.intent import Intent, wants_change
from lessonkit.agent.run import Run, Step, Stop, ToolUse
from lessonkit.confine import Level
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.chat.events import CONFINED, RIGHTS, Approval, Event, Note
from lessonkit.jobs.chat.runners import Tested
from lessonkit.jobs.chat.state import ChatState
from lessonkit.model.preview import Delta
from lessonkit.patching.patch import Patch
from lessonkit.tools.commands import check_command

WAITING = Note("Waiting for the model", "waiting")
DONE = "edited|changed|updated|modified|added|fixed|renamed|removed|replaced|implemented|made the"
HAVE = "('ve| have| just| now| also| successfully)*"
CLAIM = re.compile(rf"(?im)(^|[.!,] )I{HAVE} ({DONE})\b")
MAY_BE_A_CLAIM = re.compile(rf"(?i)\b(I|we|(has|have)( now)? been){HAVE} ({DONE})\b")
NOTHING_CHANGED = "No file has changed. Make the change with a tool, or say that you did not."
Asking = Generator[Event, None, bool]  # It ends with whether the user agreed.


class Turn:
    """`intent` is what the user wants, where that is known."""

    def __init__(self, chat: ChatState, run: Run, intent: Intent | None = None) -> None:
        self.chat, self.run, self.intent = chat, run, intent
        self.agent = replace(chat.agent, listen=self.hear)
        self.asked = Approval("call", "")  # the last thing that the user was asked
        self.untested = False  # whether a file has changed since the tests were offered
        self.acted = False  # whether a command, or another call that changes things, has run

    def play(self, evidence: Mapping[str, str] | None = None) -> Iterator[Event]:
        """The loop's events, with the questions for the user in between."""
        self.prepare(evidence)
        yield WAITING
        for event in self.agent.play(run := self.run):
            if isinstance(event, Step) and not event.calls and not event.feedback:
                yield from self.after_answer(event)
                yield WAITING
            elif isinstance(event, Step):
                yield event
            elif event.result is None:
                yield event
                yield from self.before_call(event)
            else:
                yield from self.after_call(event)
                yield event
        if run.answer and not self.asked.shown:  # A turn that acted has no answer to cite.
            cite(run)
        else:
            run.sources = []
        is_unchanged = not self.chat.changes.turn_patch()
        if run.stop == Stop.ANSWERED and is_unchanged and (run.error or self.intent is Intent.EDIT):
            run.stop, run.error = Stop.GAVE_UP, run.error or "No file was changed."

    def prepare(self, evidence: Mapping[str, str] | None) -> None:
        """Put before the message what has happened since the last one, and the evidence."""
        chat, run = self.chat, self.run
        files = {path: chat.tools["read_file"].run({"path": path}).text for path in chat.added}
        for path in files:
            chat.changes.saw(path)
        earlier = [*filter(None, [chat.topic]), *(each.task for each in chat.runs[-2:-1])]
        prepare(run, chat.codemap, chat.model, evidence or files, earlier)
        run.preface = "".join(f"{text}\n\n" for text in chat.to_tell) + run.preface
        if chat.strategy == "guided":
            self.agent.max_tokens = min(GUIDED_TOKENS, chat.model.reply_tokens)
        elif self.intent is Intent.ANSWER:
            self.agent.tools = chat.reading

    def before_call(self, use: ToolUse) -> Iterator[Event]:
        """Ask about a call that may change something. A file tool only proposes, so it needn't."""
        if not any(tool.name == use.name and tool.changes for tool in self.agent.tools):
            return
        approval = Approval("call", "Allow this call? It may change something.", str(use))
        if use.name == "run_command" and isinstance(command := use.arguments.get("command"), str):
            try:
                check_command(command)
            except ToolError:  # The tool refuses it too, so there is nothing to ask.
                use.approved = True
                return
            size = f" of {lines} lines" if (lines := command.count("\n") + 1) > 1 else ""
            approval = Approval("command", f"Run this command{size}? {RIGHTS}", command)
            approval.must_be_read = self.chat.runners.confinement.level == Level.GUARD
        use.approved = yield from self.ask(approval)
        was_read = approval.kind == "command" and use.approved and not approval.unread
        self.chat.runners.command_was_read, self.acted = was_read, self.acted or use.approved
        yield Note(f"Running {use.name}", "waiting")

    def after_call(self, use: ToolUse) -> Iterator[Event]:
        """Write what a file tool proposed, if the user agrees, and tell the model the truth."""
        if self.chat.proposals:
            patch, wrote = self.chat.proposals.pop(), use.result
            use.result, use.ok = "Error: this change was never approved.", False  # if Ctrl-C comes
            try:
                if use.name == "write_file":  # It would replace lines that the model hasn't seen.
                    self.chat.changes.require_seen(patch.paths[0])
                use.ok = use.approved = yield from self.write(patch)
                use.result = wrote
            except (ToolError, LessonkitError) as error:
                use.result = f"Error: {error}"
        elif use.name == "read_file" and use.ok:
            self.chat.changes.saw(str(use.arguments.get("path")))
        if use.approved is False:
            use.result = self.asked.refusal

    def after_answer(self, step: Step) -> Iterator[Event]:
        """An answer goes back to the model if it claims a change in vain, or if tests now fail."""
        if not self.claims_in_vain(step.text):
            yield step
            if MAY_BE_A_CLAIM.search(step.text) and self.has_done_nothing():
                yield Note("This turn changed no file.")
            if failures := (yield from self.offer_tests()).failures:
                step.feedback = f"{failures}\nCorrect that."
        elif self.chat.changes.chat_patch() and not self.is_for_a_change():
            yield Note(step.text, "result")  # It tells of an earlier turn.
        elif any(earlier.feedback == NOTHING_CHANGED for earlier in self.run.steps):
            step.text, self.run.error = "No file was changed.", "The model's claim was false."
            yield Note(step.text, "result")
        else:
            step.feedback = NOTHING_CHANGED
            yield Note("The model says that it changed something, but it did not. It is told so.")

    def claims_in_vain(self, text: str) -> bool:
        """An answer to a question is never a claim, whatever its words."""
        if self.intent is Intent.EDIT:
            return bool(MAY_BE_A_CLAIM.search(text)) and self.has_done_nothing()
        return not self.intent and bool(CLAIM.search(text)) and self.has_done_nothing()

    def has_done_nothing(self) -> bool:
        return not (self.acted or self.chat.changes.turn_patch())

    def is_for_a_change(self) -> bool:
        if self.intent:
            return self.intent is Intent.EDIT
        return wants_change(self.run.task, self.chat.model)

    def hear(self, delta: Delta) -> None:
        if self.chat.agent.listen and not self.claims_in_vain(delta.text):
            self.chat.agent.listen(delta)

    def write(self, patch: Patch, doubts: Sequence[str] = ()) -> Asking:
        """Show the diff. If the user approves it, write all of it, with a checkpoint for /undo."""
        names = ", ".join(patch.paths)
        approval = Approval("change", " ".join([*doubts, f"Write {names}?"]), patch.diff())
        approval.must_be_read = bool(doubts)
        if not (yield from self.ask(approval)):
            return False
        self.chat.changes.apply(patch)
        self.untested = True
        yield Note(f"Wrote {names}.")
        return True

    def offer_tests(self) -> Generator[Event, None, Tested]:
        """How the tests do, if a file has changed and the user lets them run."""
        runners, untested, self.untested = self.chat.runners, self.untested, False
        if not (untested and runners.has_tests()):
            return Tested("")
        rights = CONFINED if runners.wrote_unread else RIGHTS
        approval = Approval("tests", f"Run {runners.test_command or 'pytest'}? {rights}")
        is_shell = bool(runners.test_command)
        approval.must_be_read = is_shell and runners.confinement.level == Level.GUARD
        if not (yield from self.ask(approval)):
            return Tested("")
        yield Note("Running the tests", "waiting")
        confined = (approval.unread or runners.wrote_unread) and not approval.must_be_read
        tested = self.chat.run_tests(confined, self.chat.changes.turn_patch())
        yield Note(tested.summary, "result")
        return tested

    def ask(self, approval: Approval) -> Asking:
        self.asked = approval
        yield from self.chat.permissions.ask(approval)
        self.chat.runners.wrote_unread |= approval.unread and approval.kind != "tests"
        return approval.approved
