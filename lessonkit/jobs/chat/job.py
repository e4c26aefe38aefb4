"""`Chat`: work out what each message asks for, and hand it to the turn that does that."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress

from lessonkit.actions.intent import Intent, intent_of
from lessonkit.actions.places import Places, Unclear, whole_file
from lessonkit.actions.rename_steps import without_model
from lessonkit.agent.run import Run, Stop
from lessonkit.codemap.evidence import follows_on
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.chat import failing_tests, slash
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.jobs.chat.guided import change_by_steps
from lessonkit.jobs.chat.state import ChatState
from lessonkit.jobs.chat.turn import WAITING, Turn
from lessonkit.model.reply import estimate


class Chat(ChatState):
    """A conversation about one project, which it may change with the user's approval."""

    def send(self, message: str) -> Generator[Event, None, None]:
        """The events of one turn. Answer each `Approval` before you take the next."""
        message = slash.meant_by(message.strip()) if self.strategy == "guided" else message.strip()
        try:
            if put_back := self.changes.recover():
                yield Note(f"A write was cut short, so these were put back: {', '.join(put_back)}")
            command, rest = slash.split(message)
            if command and not (command in slash.INTENTS and (rest or command == "/fix")):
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

    def command(self, line: str) -> str:
        """What a line such as `/undo` prints."""
        notes = (event for event in self.send(line) if isinstance(event, Note))
        return "\n".join(note.text for note in notes if note.kind != "waiting")

    def _turn(self, message: str) -> Generator[Event, None, None]:
        if message in self.choices:  # The answer to "Which do you mean?"
            request, chosen = self.choices[message]
            message, self.subjects = f"{request}\nI mean `{chosen.name}`.", [chosen]
        command, rest = slash.split(message)
        intent, self.choices = slash.INTENTS.get(command), {}
        run = self.agent.start(rest if intent else message, learned=self.conversation.learned)
        run.task = run.task or "Fix the failing tests."
        self.runs.append(run)
        self.changes.begin_turn()
        self.proposals.clear()
        try:
            yield from self._work(Turn(self, run, intent))
            if not follows_on(run.task[-2000:], self.codemap):
                self.topic = run.task
        except Unclear as question:
            run.stop, run.error = Stop.UNCLEAR, str(question)
            request = f"/edit {run.task}" if intent else run.task
            self.choices = {str(n): (request, p) for n, p in enumerate(question.choices, 1)}
        except (LessonkitError, ToolError) as error:
            run.stop, run.error = Stop.ERROR, str(error)
        finally:
            if run.stop == Stop.RUNNING:  # Ctrl-C, here or in whoever takes the events
                run.stop = Stop.INTERRUPTED
            self._remember(run)

    def _work(self, turn: Turn) -> Iterator[Event]:
        run, was_said = turn.run, turn.intent is not None
        if estimate(run.task) > self.model.room(self.agent.tools):
            raise LessonkitError("That message is too long for this model.", "Send a part.")
        self.sandbox.admit_named_in(run.task)
        self.codemap.update()
        yield from self._compact()
        run.history = list(self.conversation.messages)
        places = Places(run.task, self.codemap, [*map(whole_file, self.added), *self.subjects])
        if self.strategy == "guided" and not was_said:
            yield WAITING
            turn.intent = Intent.EDIT
            if not without_model(places):
                turn.intent = intent_of(run.task, self.model, self.agent.time_limit)
        if turn.intent is Intent.REPAIR:
            yield from failing_tests.repair(turn)
        elif turn.intent is Intent.DIAGNOSE or self._asks_about_a_test(turn, places):
            yield from failing_tests.explain(turn)
            self.failing = []
        elif self.strategy == "guided" and _may_be_a_request(turn, places, was_said):
            yield from change_by_steps(turn, places, at_once=was_said)
        else:
            self.subjects = [places.meanings[name][0] for name in places.sure] or self.subjects
            yield from turn.play()

    def _asks_about_a_test(self, turn: Turn, places: Places) -> bool:
        """Whether it is a question that follows a failure, or that names a test."""
        if turn.intent is not Intent.ANSWER:
            return False
        follows_failure = self.failing and not places.sure and not self.added
        return bool(follows_failure) or "::" in failing_tests.named_test(turn)

    def _remember(self, run: Run) -> None:
        """Of a plan, the conversation keeps only how it ended."""
        if not (run.steps or run.answer):
            run.sources = []
            return
        is_plan = run.plan or run.stop == Stop.UNCLEAR
        self.conversation.add(run.model_copy(update={"steps": []}) if is_plan else run, run.task)
        self.to_tell = self.to_tell if is_plan else []
        if self.memory:
            self.memory.remember(run)

    def _compact(self) -> Iterator[Event]:
        tokens = self.model.room(self.agent.tools, self.conversation.learned) * 2 // 3
        if self.conversation.is_over(tokens):
            yield Note("Compacting the conversation", "waiting")
            self.conversation.compact(self.model, tokens)


def _may_be_a_request(turn: Turn, places: Places, was_said: bool) -> bool:
    """A message that asks nothing, and has a name that is new, gets a second reading."""
    is_question = was_said or {*"?？؟"} & {*turn.run.task}
    return turn.intent is Intent.EDIT or bool(not is_question and places.absent)
