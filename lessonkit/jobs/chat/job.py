"""`Chat`: the loop, run once for each message, with one conversation and one log of changes."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from lessonkit.actions.answer import reading_tools
from lessonkit.actions.project_agent import ProjectAgent, strategy_for
from lessonkit.agent.conversation import Conversation
from lessonkit.agent.memory import Memory
from lessonkit.agent.run import Run
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.chat import slash
from lessonkit.jobs.chat.events import Approval, Event, Note, Permissions
from lessonkit.jobs.chat.guided import GuidedTurn
from lessonkit.jobs.chat.runners import Runners
from lessonkit.jobs.chat.subject import kind_of
from lessonkit.jobs.chat.turn import Turn
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.model.reply import estimate
from lessonkit.patching.checkpoints import Checkpoints
from lessonkit.patching.patch import Patch
from lessonkit.project.sandbox import Sandbox
from lessonkit.tools.commands import command_tool
from lessonkit.tools.editing import edit_tools
from lessonkit.tools.tool import Tool

SYSTEM = {
    "guided": "You are a careful programmer. Work from the code that you are shown. Be brief.",
    "loop": "You are a coding agent in the user's project. Read a file before you change it, and "
    "change only what was asked for. The user approves each change and each command. Be brief.",
}


class Chat:
    """A conversation about one project, which it may change with the user's approval."""

    def __init__(
        self,
        project: str | Path = ".",
        model: Model | None = None,
        *,
        tools: Sequence[Tool] = (),
        strategy: str | None = None,
        memory: Memory | None = None,
        max_steps: int = 20,
        time_limit: float | None = None,
        python: str | Path | None = None,
        confinement: Confinement | None = None,
    ) -> None:
        self.sandbox, self.model = Sandbox(project), model or real_model()
        self.strategy = strategy_for(self.model, strategy, tools)
        self.codemap, self.changes = CodeMap(self.sandbox), Checkpoints(self.sandbox)
        self.changes.recover()
        self.proposals: list[Patch] = []  # from a file tool, and not yet approved
        self.runners = Runners(self.sandbox.root, python, confinement or Confinement())
        self.tools = self._tools(tools)
        recorded = (
            self.changes.recording()
        )  # /run is the user's own work, so it has the plain tool.
        offered = [
            replace(t, function=recorded(t.function)) if t.changes else t
            for t in self.tools.values()
            if self.strategy == "loop"
        ]
        system = SYSTEM[self.strategy]
        self.agent = ProjectAgent(
            self.model, offered, system, max_steps, time_limit, sandbox=self.sandbox
        )
        self.memory, self.permissions = memory, Permissions()
        self.conversation = Conversation(memory.recall(self.model) if memory else [])
        self.runs: list[Run] = []  # one for each message that was no slash command
        self.added: list[str] = []  # files that the model is always shown
        self.news: list[str] = []  # what it is told with the next message
        self.subject: Piece | None = None  # what "it" means
        self.ended = False

    def send(self, message: str) -> Generator[Event, None, None]:
        """The events of one turn. Answer each `Approval` before you take the next."""
        message = message.strip()
        if self.strategy == "guided":
            message = slash.meant_by(message)
        try:
            if found := slash.COMMAND.fullmatch(message):
                yield from slash.COMMANDS.get(found[1].lower(), slash.unknown)(self, found[2] or "")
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
        with closing(self._turn(message)) as events, suppress(KeyboardInterrupt):
            for event in events:
                if isinstance(event, Approval) and approve and approve(event):
                    event.approve(unread=unread)
        return self.runs[-1]

    def command(self, line: str) -> str:
        """What a line such as `/undo` prints."""
        notes = (event for event in self.send(line) if isinstance(event, Note))
        return "\n".join(note.text for note in notes if note.kind != "waiting")

    def _turn(self, message: str) -> Generator[Event, None, None]:
        self.changes.begin_turn()
        self.proposals.clear()
        self.sandbox.admit_named_in(message)
        run = self.agent.start(message, learned=self.conversation.learned)
        self.runs.append(run)
        try:
            if estimate(message) > self.model.room(self.agent.tools):
                raise LessonkitError("That message is too long for this model.", "Send a part.")
            yield from self._compact()
            run.history = list(self.conversation.messages)
            guided = self.strategy == "guided" and kind_of(message) != "question"
            turn = GuidedTurn(self, message) if guided else Turn(self)
            turn.prepare(run)
            run.preface = "".join(f"{news}\n\n" for news in self.news) + run.preface
            yield from turn.play(run)
        except (LessonkitError, ToolError) as error:
            run.stop, run.error = "error", str(error)
        finally:
            if run.stop == "running":  # Ctrl-C, here or in whoever takes the events
                run.stop = "interrupted"
            if not run.steps:
                run.sources = []
            else:
                self.conversation.add(run, message)
                self.news = []
                if self.memory:
                    self.memory.remember(run.model_copy(update={"task": message}))

    def _compact(self) -> Iterator[Event]:
        tokens = self.model.room(self.agent.tools, self.conversation.learned) * 2 // 3
        if self.conversation.is_over(tokens):
            yield Note("Compacting the conversation", "waiting")
            self.conversation.compact(self.model, tokens)

    def _tools(self, extra: Sequence[Tool]) -> dict[str, Tool]:
        # These only propose a change. `Turn` shows it, asks, and writes.
        editing = [
            replace(t, changes=False) for t in edit_tools(self.sandbox, self.proposals.append)
        ]
        run_command = command_tool(self.runners.for_command, self.model.page)
        tools: dict[str, Tool] = {}
        for tool in [*reading_tools(self.codemap, self.model), *editing, run_command, *extra]:
            if tools.setdefault(tool.name, tool) is not tool:
                raise LessonkitError(f"Two tools are named {tool.name}.", "Rename yours.")
        return tools
