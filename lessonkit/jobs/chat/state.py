"""What a chat keeps from one turn to the next."""

from collections.abc import Sequence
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
from lessonkit.errors import LessonkitError
from lessonkit.jobs.chat.events import Permissions
from lessonkit.jobs.chat.runners import Runners, Tested
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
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
    ) -> None:
        self.sandbox, self.model = Sandbox(project), model or real_model()
        self.strategy = strategy_for(self.model, strategy, tools)
        self.codemap, self.changes = CodeMap(self.sandbox), Checkpoints(self.sandbox)
        self.runners = Runners(self.sandbox, python, confinement or Confinement(), test_command)
        self.proposals: list[Patch] = []  # from a file tool, and not yet approved
        self.reading = reading_tools(self.codemap, self.model)
        self.tools = self._tools(tools)
        offered = list(self.tools.values()) if self.strategy == "loop" else []
        system = SYSTEM[self.strategy]
        self.agent = ProjectAgent(
            self.model, offered, system, max_steps, time_limit, sandbox=self.sandbox
        )
        self.memory, self.permissions = memory, Permissions()
        self.conversation = Conversation(memory.recall(self.model) if memory else [])
        self.runs: list[Run] = []  # one for each message that the model or the fixer worked on
        self.added: list[str] = []  # files that the model is always shown
        self.to_tell: list[str] = []  # what it is told with the next message
        self.subjects: list[Piece] = []  # what "it" means
        self.choices: dict[str, tuple[str, Piece]] = {}  # by number: a request, and its place
        self.failing: list[str] = []  # the tests that have just failed
        self.topic = ""  # the last message that did not lean on the one before
        self.ended = False

    def run_tests(self, confined: bool, changes: Patch | None = None, target: str = "") -> Tested:
        """A test may write anything, so its run is recorded for /undo, like any command."""
        with self.changes.recording() as step:
            tested = self.runners.run_tests(confined, changes, target)
        self.failing = list(tested.failed)
        if spoiled := [path for path in step.changed_files() if step.files[path][0]]:
            said = f"These changed while the tests ran: {', '.join(spoiled[:10])}."
            return tested._replace(summary=f"{tested.summary}\n{said}")
        return tested

    def _tools(self, extra: Sequence[Tool]) -> dict[str, Tool]:
        # These only propose a patch. `Turn` shows it, asks, and writes.
        editing = edit_tools(self.sandbox, self.proposals.append)
        run_command = command_tool(self.runners.for_command, self.model.page)
        tools: dict[str, Tool] = {}
        for tool in [
            *self.reading,
            *(replace(t, changes=False) for t in editing),
            run_command,
            *extra,
        ]:
            if tool.name in tools:
                raise LessonkitError(f"Two tools are named {tool.name}.", "Rename yours.")
            recorded = self.changes.recording()(tool.function)  # for /undo
            tools[tool.name] = replace(tool, function=recorded) if tool.changes else tool
        return tools
