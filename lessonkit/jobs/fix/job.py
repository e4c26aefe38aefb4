"""What a strategy is given to work with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from lessonkit.agent.run import Step
from lessonkit.model.chat import Model
from lessonkit.model.reply import Reply
from lessonkit.patching.referee import Patch, Referee


@dataclass
class Job:
    referee: Referee
    open_model: Callable[[], Model]
    task: str = ""
    max_steps: int | None = None
    progress: Callable[[str], object] = lambda line: None
    objection: str = ""  # the reviewer's, to the last patch
    thinks: bool = False  # The model has used up a whole reply before it wrote anything.
    prompt_tokens: int = 0
    completion_tokens: int = 0
    samples: int = 0  # replies since the start, or since the reviewer's last objection
    tried: int = 0  # candidates, of which the referee sees few
    authors: list[str] = field(default_factory=list)  # of each part of the patch: edits or model
    doubts: list[str] = field(default_factory=list)
    partial: Patch | None = None  # what is worth showing if there is no whole fix

    @cached_property
    def model(self) -> Model:
        return self.open_model()

    def count(self, reply: Reply | Step) -> None:
        self.prompt_tokens += reply.prompt_tokens
        self.completion_tokens += reply.completion_tokens
