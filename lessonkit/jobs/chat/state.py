"""What a chat keeps from one turn to the next."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from lessonkit.actions.answer import reading_tools
from lessonkit.actions.project_agent import FILE_TOOLS, MAY_ASK, ProjectAgent, strategy_for
from lessonkit.agent.conversation import Conversation
from lessonkit.agent.memory import Memory
from lessonkit.agent.run import Run
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError
from lessonkit.jobs.chat.events import Approval, Event
from lessonkit.jobs.chat.looking import Looking
from lessonkit.jobs.chat.proposals import Proposals
from lessonkit.jobs.chat.rules import Permissions
from lessonkit.jobs.chat.runners import Runners, Tested
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.patching.checkpoints import Checkpoints
from lessonkit.patching.patch import Patch
from lessonkit.project.built import is_built
from lessonkit.project.ignoring import Ignored
from lessonkit.project.repository import Repository
from lessonkit.project.sandbox import Sandbox
from lessonkit.tools.commands import command_tool
from lessonkit.tools.tool import Tool

SYSTEM = (
    "You are a programmer at work in the user's project. Be brief. To make a change, reply with "
    "the file's path, and below it a code block with only the new or changed definitions, each "
    "one whole. That is saved and tested for you, so explain nothing."
)
EDITING = (*FILE_TOOLS, "rename")
# Each tool that is described costs time in every conversation. Calls to the others still run.
LISTED = ("read_file", "read_definition", "search_code", *EDITING, "run_command")


class ChatState:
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
        test_command: str | None = None,
        new_test: bool = True,
        ask_to_go_on: bool = False,
    ) -> None:
        self.sandbox, self.new_test, self.asks_to_go_on = Sandbox(project), new_test, ask_to_go_on
        self.model, self.extra_tools = model or real_model(), tools
        self.codemap, self.changes = CodeMap(self.sandbox), Checkpoints(self.sandbox)
        self.runners = Runners(self.sandbox, python, confinement or Confinement(), test_command)
        self.proposals = Proposals(self.codemap, self.runners.environment.python)
        self.looking = Looking(self.runners)
        self.permissions = Permissions(self.sandbox.root, self.runners.confinement.level)
        self.repository = Repository.around(self.sandbox.root)  # as it was before any command
        self.tool_mode = "auto"  # for a model that /model opens
        self.agent = ProjectAgent(self.model, (), "", max_steps, time_limit, sandbox=self.sandbox)
        self.use(self.model, strategy)
        self.memory = memory
        self.conversation = Conversation(memory.recall(self.model) if memory else [])
        self.runs: list[Run] = []  # one for each message that the model or the fixer worked on
        self.added: list[str] = []  # files that the model is always shown
        self.to_tell: list[str] = []  # what it is told with the next message
        self.subjects: list[Piece] = []  # what "it" means
        self.failing: list[str] = []  # the tests that have just failed
        self.topic = ""  # the last message that did not lean on the one before
        self.ended = False

    def use(self, model: Model, strategy: str | None) -> None:
        """Go on with this model and strategy. With no strategy, the model's size decides."""
        self.strategy = strategy_for(model, strategy, self.extra_tools)
        self.model, self.chosen_strategy, guided = model, strategy, self.strategy == "guided"
        self.tools = self._tools()
        self.agent = replace(
            self.agent,
            model=model,
            tools=list(self.tools.values()),
            system=f"{SYSTEM} {MAY_ASK}" if guided else SYSTEM,
            guided=guided,
            takes_code=True,
            held_back=(),
        )

    @property
    def window(self) -> str:
        """How full the model's window is, as in "12% of 4,096"."""
        size = self.model.window(self.conversation.learned)
        return f"{min(self.conversation.tokens / size, 1):.0%} of {size:,}"

    def ask(self, approval: Approval) -> Generator[Event, None, bool]:
        """Put a question to the user, and end with whether they agreed."""
        yield from self.permissions.ask(approval)
        may_write = approval.kind in ("change", "command", "call")
        self.runners.wrote_unread |= approval.unread and may_write
        return approval.approved

    def run_tests(self, confined: bool, changes: Patch | None = None, target: str = "") -> Tested:
        """A test may write anything, so its run is recorded for /undo, like any command."""
        with self.changes.recording() as step:
            tested = self.runners.run_tests(confined, changes, target)
        self.failing = list(tested.failed)
        root, old = self.sandbox.root, [p for p in step.changed_files() if step.files[p][0]]
        ignored = Ignored(root)
        built = {path for path in old if path in ignored and is_built(root / path.split("/")[0])}
        if spoiled := [path for path in old if path not in built]:
            said = f"These changed while the tests ran: {', '.join(spoiled[:10])}."
            return tested._replace(summary=f"{tested.summary}\n{said}")
        return tested

    def _tools(self) -> dict[str, Tool]:
        page, extra = self.model.page, self.extra_tools
        own = [
            *reading_tools(self.codemap, self.model),
            *self.proposals.tools(),
            command_tool(self.runners.for_command, page),
        ]
        tools: dict[str, Tool] = {}
        for tool in [*(replace(t.brief(), listed=t.name in LISTED) for t in own), *extra]:
            if tool.name in tools:
                raise LessonkitError(f"Two tools are named {tool.name}.", "Rename yours.")
            recorded = self.changes.recording()(tool.function)  # for /undo
            tools[tool.name] = replace(tool, function=recorded) if tool.changes else tool
        tools["run_command"] = self.looking.before(tools["run_command"], page)
        return tools
