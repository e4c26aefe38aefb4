"""`Chat`: each message is a slash command, or a turn of the one loop."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress

from lessonkit.actions.change import lines_seen
from lessonkit.actions.renaming.by_name import the_one
from lessonkit.actions.renaming.delete import delete
from lessonkit.agent.run import Run, Step, Stop
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.chat import failing_tests, slash
from lessonkit.jobs.chat.beginning import begin
from lessonkit.jobs.chat.ending import finish, report
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.jobs.chat.playing import play
from lessonkit.jobs.chat.state import ChatState
from lessonkit.jobs.chat.turn import Turn
from lessonkit.model.reply import estimate
from lessonkit.patching.definitions import changed_in
from lessonkit.tools.tool import cut

ABOUT_AN_ANSWER = "Warning: The answer"  # It is no hint, so it is said of each answer.


class Chat(ChatState):
    """A conversation about one project, which it may change with the user's approval."""

    def send(self, message: str) -> Generator[Event, None, None]:
        """The events of one turn. Answer each `Approval` before you take the next."""
        message = slash.meant_by(message.strip()) if self.strategy == "guided" else message.strip()
        try:
            if put_back := self.changes.recover():
                yield Note(f"A write was cut short, so these were put back: {', '.join(put_back)}")
            command, rest = slash.split(message)
            if command and not (command in slash.IS_CHANGE and (rest or command == "/fix")):
                yield from slash.COMMANDS.get(command, slash.unknown)(self, rest)
            elif message:
                yield from self._turn(message)
        except (LessonkitError, ToolError, OSError) as error:
            yield Note(str(error), "result")

    def say(
        self, message: str, approve: Callable[[Approval], bool] | None = None, unread: bool = False
    ) -> Run:
        """The record of one turn. `approve` answers each question: without it, all is refused.

        With `unread`, as with `--yes`, what it approves runs confined.
        """
        with closing(self._turn(message.strip())) as events, suppress(KeyboardInterrupt):
            for event in events:
                if isinstance(event, Approval) and approve and approve(event):
                    event.approve(unread=unread)
        return self.runs[-1]

    def command(self, line: str, approve: Callable[[Approval], bool] | None = None) -> str:
        """What a line such as `/undo` prints. `approve` answers a question, as of `/commit`."""
        printed = []
        for event in self.send(line):
            if isinstance(event, Approval) and approve and approve(event):
                event.approve()
            elif isinstance(event, Note) and event.kind != "waiting":
                printed.append(event.text)
        return "\n".join(printed)

    def remarks(self) -> list[str]:
        """What to tell the user after the last turn. A hint that they have had is left out."""
        *earlier, newest = map(_remarks_of, self.runs)
        old = {each for remarks in earlier for each in remarks}
        return [each for each in newest if each not in old or each.startswith(ABOUT_AN_ANSWER)]

    def _turn(self, message: str) -> Generator[Event, None, None]:
        command, rest = slash.split(message)
        task = rest if command in slash.IS_CHANGE else message
        run = self.agent.start(task or "Fix the failing tests.", learned=self.conversation.learned)
        self.runs.append(run)
        self.changes.begin_turn()
        self.proposals.clear()
        self.looking.runner = None
        turn, own_steps = Turn(self, run, slash.IS_CHANGE.get(command)), command != "/fix"
        try:
            yield from self._catch_up(turn)
            if command == "/fix":
                yield from failing_tests.repair(turn)
            elif not (yield from self._without_the_model(turn)):
                yield from begin(turn)
                yield from play(turn)
            yield from finish(turn)
        except (LessonkitError, ToolError) as error:
            run.stop, run.error = Stop.ERROR, str(error)
        finally:
            if run.stop == Stop.RUNNING:  # Ctrl-C, here or in whoever takes the events
                run.stop = Stop.INTERRUPTED
            if self.changes.turn_patch() and not run.proof:
                report(turn)
            if turn.is_change or not run.answer:
                run.sources = []
            self._remember(run if own_steps else run.model_copy(update={"steps": []}))

    def _catch_up(self, turn: Turn) -> Iterator[Event]:
        """Bring the map up to date, and make room in the window."""
        run, tools = turn.run, self.agent.tools
        if estimate(run.task) > self.model.room(tools):
            raise LessonkitError("That message is too long for this model.", "Send a part.")
        self.sandbox.admit_named_in(run.task)
        self.codemap.update()
        tokens = self.model.room(tools, self.conversation.learned) * 2 // 3
        if self.conversation.is_over(tokens):
            yield Note("Compacting the conversation", "waiting")
            self.conversation.compact(self.model, tokens)
            self.agent.note_cut(run)
        run.history = list(self.conversation.messages)

    def _without_the_model(self, turn: Turn) -> Generator[Event, None, bool]:
        """A guided model has no list of tools, so code takes a plain rename or deletion."""
        run = turn.run
        renaming, deleting = slash.RENAME.fullmatch(run.task), slash.DELETE.fullmatch(run.task)
        if not (self.agent.guided and (renaming or deleting)) or turn.is_change is False:
            return False
        run.stop, turn.is_change = Stop.ANSWERED, True
        try:
            if renaming:
                self.tools["rename"](*renaming.groups())
            elif deleting:
                piece, python = the_one(deleting[1], self.codemap), self.runners.environment.python
                self.proposals.add(delete(self.sandbox, piece, python=python))
            if (yield from turn.write(self.proposals.so_far())):
                run.warnings += self.proposals.succeed()
        except ToolError as error:
            run.error = str(error)
        return True

    def _remember(self, run: Run) -> None:
        """Keep the turn. The next message brings its diff, unless the model knows all of that."""
        if not (run.steps or run.answer):
            return
        self.conversation.add(run, run.task)
        self.to_tell = [] if run.steps else self.to_tell
        if patch := self.changes.turn_patch():
            self.subjects = changed_in(patch)[:3]
            seen = lines_seen(run.model_copy(update={"steps": [*run.steps, Step()]}))
            if not all(line.strip() in seen for side in patch.changed_lines() for line in side):
                diff = cut(patch.diff(masked=True), self.model.page // 3)
                self.to_tell.append(f"The last change was this:\n{diff}")
        if self.memory:
            self.memory.remember(run)


def _remarks_of(run: Run) -> list[str]:
    about_the_search = filter(None, re.split(" (?=Left out:)", run.searched))
    return [*(f"Warning: {warning}" for warning in run.warnings), *about_the_search]
