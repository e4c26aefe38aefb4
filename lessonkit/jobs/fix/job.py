"""What a strategy is given to work with, and what it leaves behind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lessonkit.actions.locate.from_tests import source_of_test
from lessonkit.actions.project_agent import ProjectAgent
from lessonkit.agent.loop import Agent, Event
from lessonkit.agent.run import Run, Step, Stop
from lessonkit.codemap.map import CodeMap
from lessonkit.model.chat import Model
from lessonkit.patching.challenge import Findings
from lessonkit.patching.patch import Patch
from lessonkit.patching.referee import Attempt, Referee
from lessonkit.project.sandbox import Sandbox
from lessonkit.tools.tool import Tool


@dataclass
class Job:
    referee: Referee
    open_model: Callable[[], Model]
    run: Run  # It gets the steps of every agent that takes part.
    task: str = ""
    max_steps: int | None = None
    progress: Callable[[str], object] = lambda line: None
    objection: str = ""  # the reviewer's, to the last patch
    replies: int = 0  # since the start, or since that objection
    tried: int = 0  # candidates, of which the referee sees few
    authors: list[str] = field(default_factory=list)  # of each part of the patch: edits or model
    doubts: list[str] = field(default_factory=list)  # about those parts
    findings: dict[Patch, Findings] = field(default_factory=dict)  # of each challenge
    partial: Attempt | None = None  # what is worth showing if there is no whole fix

    @cached_property
    def model(self) -> Model:
        model = self.open_model()
        self.run.model = model.label
        return model

    @cached_property
    def failed_tests(self) -> str:
        """The source of the first tests that failed."""
        sandbox, before = self.referee.workspace.sandbox, self.referee.before
        sources = (source_of_test(sandbox, name, before.tests[name]) for name in before.failed[:5])
        return "\n\n".join(dict.fromkeys(sources))

    @cached_property
    def code(self) -> CodeMap:
        return CodeMap(Sandbox(self.referee.workspace.project))

    def agent(self, system: str, steps: int, tools: Sequence[Tool], guided: bool) -> ProjectAgent:
        """One that follows the project's AGENTS.md files, and has the time that is left."""
        sandbox, seconds = self.code.sandbox, self.referee.suite.seconds_left()
        return ProjectAgent(
            self.model,
            tools,
            system,
            steps,
            seconds,
            sandbox=sandbox,
            guided=guided,
            takes_code=True,
        )

    def play(self, agent: Agent, run: Run, until: Callable[[Event], bool]) -> Stop:
        """Let the agent work until it stops or `until` is true, and keep its steps."""
        run.learned = self.run.learned
        try:
            for event in agent.play(run):
                self.replies += isinstance(event, Step)
                if until(event):
                    break
        finally:
            self.run.steps += run.steps
            self.run.error = run.error
        for warning in (each for each in run.warnings if each not in self.run.warnings):
            self.run.warnings.append(warning)
            self.progress(warning)
        return Stop(run.stop)
