"""What a chat keeps from one turn to the next."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from lessonkit.actions.answer import reading_tools
from lessonkit.actions.project_agent import FILE_TOOLS, MAY_ASK, ProjectAgent, strategy_for
from lessonkit.actions.renaming.by_name import rename_tool
from lessonkit.actions.renaming.rename import Renamed
from lessonkit.agent.conversation import Conversation
from lessonkit.agent.memory import Memory
from lessonkit.agent.run import Run
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError
from lessonkit.jobs.chat.events import Approval, Event, Permissions
from lessonkit.jobs.chat.runners import Runners, Tested
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.patching.checkpoints import Checkpoints
from lessonkit.patching.patch import Patch
from lessonkit.project.sandbox import Sandbox
from lessonkit.tools.commands import command_tool
from lessonkit.tools.editing import edit_tools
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
    ) -> None:
        self.sandbox, self.model = Sandbox(project), model or real_model()
        self.strategy = strategy_for(self.model, strategy, tools)
        self.codemap, self.changes = CodeMap(self.sandbox), Checkpoints(self.sandbox)
        self.runners = Runners(self.sandbox, python, confinement or Confinement(), test_command)
        self.proposals: list[Patch] = []  # from a file tool, and not yet approved
        self.tools, self.new_test = self._tools(tools), new_test
        guided = self.strategy == "guided"
        self.agent = ProjectAgent(
            self.model,
            list(self.tools.values()),
            f"{SYSTEM} {MAY_ASK}" if guided else SYSTEM,
            max_steps,
            time_limit,
            sandbox=self.sandbox,
            guided=guided,
            takes_code=True,
        )
        self.memory, self.permissions = memory, Permissions()
        self.conversation = Conversation(memory.recall(self.model) if memory else [])
        self.runs: list[Run] = []  # one for each message that the model or the fixer worked on
        self.added: list[str] = []  # files that the model is always shown
        self.to_tell: list[str] = []  # what it is told with the next message
        self.subjects: list[Piece] = []  # what "it" means
        self.failing: list[str] = []  # the tests that have just failed
        self.topic = ""  # the last message that did not lean on the one before
        self.ended = False

    def ask(self, approval: Approval) -> Generator[Event, None, bool]:
        """Put a question to the user, and end with whether they agreed."""
        yield from self.permissions.ask(approval)
        self.runners.wrote_unread |= approval.unread and approval.kind != "tests"
        return approval.approved

    def propose(self, renamed: Renamed) -> str:
        """Take a rename's patch. Returns the words for the model, which the user gets too."""
        self.proposals.append(renamed.patch)
        said = f"Changed {', '.join(renamed.patch.paths)}."
        if not (left := renamed.undecided):
            return said
        check = f"Check these {len(left)}, which keep the old name:"
        self.runs[-1].warnings.append("\n  ".join([check, *left[:100]]))
        return "\n".join([said, check, *left[:15]])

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
        own = [
            *reading_tools(self.codemap, self.model),
            *(replace(tool, changes=False) for tool in editing),
            rename_tool(self.codemap, self.runners.environment.python, self.propose),
            command_tool(self.runners.for_command, self.model.page),
        ]
        tools: dict[str, Tool] = {}
        for tool in [*(replace(t.brief(), listed=t.name in LISTED) for t in own), *extra]:
            if tool.name in tools:
                raise LessonkitError(f"Two tools are named {tool.name}.", "Rename yours.")
            recorded = self.changes.recording()(tool.function)  # for /undo
            tools[tool.name] = replace(tool, function=recorded) if tool.changes else tool
        return tools
