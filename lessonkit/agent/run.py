"""The record of a run. The terminal, the notebook views and evaluation all read this."""

import json
from dataclasses import asdict
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field

from lessonkit import stored
from lessonkit.model.reply import QUESTION, Call, Learned, Message, Reply, assistant_message
from lessonkit.paths import write_whole

if TYPE_CHECKING:
    from lessonkit.codemap.pieces import Piece

VERSION = 1
# It comes with the result: told only that it repeats itself, a model invents the data.
AGAIN = "\n[You made this call before, with this result. Use it, or try something else.]"


class Stop(StrEnum):
    """Why a run or a job ended. Each is equal to its word in JSON, such as "step_limit"."""

    RUNNING = auto()
    ANSWERED = auto()
    STEP_LIMIT = auto()
    TIME_LIMIT = auto()
    REPLY_LIMIT = auto()
    CONTEXT_FULL = auto()
    STUCK = auto()
    INTERRUPTED = auto()
    ERROR = auto()
    # chat and investigate
    GAVE_UP = auto()
    NO_LEADS = auto()
    NOT_FOUND = auto()
    # fix
    FIXED = auto()
    ALREADY_GREEN = auto()
    SET_ASIDE = auto()
    NO_SUSPECT = auto()
    NO_SIMPLE_EDIT = auto()
    REJECTED = auto()

    def __repr__(self) -> str:
        return repr(self.value)


class Proof(StrEnum):
    """What the tests say of a change."""

    SHOWN = auto()  # A test fails without the change and passes with it, and no test broke.
    NONE = auto()  # No test broke, or none ran, and nothing shows that the change works.
    BROKEN = auto()  # A test that passed now fails, or a new one fails.

    def __repr__(self) -> str:
        return repr(self.value)


class ToolUse(BaseModel):
    """One call, and what came of it. `result` is None until it has run."""

    id: str
    name: str
    arguments: dict[str, Any]
    result: str | None = None
    ok: bool = False
    approved: bool | None = None
    started: bool = False  # With no result, it was stopped halfway, and may have had its effect.

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.arguments.items())})"

    @property
    def headline(self) -> str:
        """The call on one short line, for a person. An edit's text is left to its diff."""
        hidden = ("old", "new", "content") if self.name in ("edit_file", "write_file") else ()
        shown = {key: value for key, value in self.arguments.items() if key not in hidden}
        words = [self.name]
        for key, value in shown.items():
            is_the_subject = len(words) == 1 and isinstance(value, str)
            words.append(value if is_the_subject else f"{key}={value!r}")
        line = " ".join(" ".join(words).split())
        return line if len(line) <= 100 else f"{line[:97]}..."

    @property
    def told(self) -> str:
        """What the model is told of this call: its result, or why there is none."""
        if self.result is not None:
            return self.result
        if self.started:
            return "Error: this call was stopped before it returned. It may have run."
        return "Error: this call never ran."


class Step(BaseModel):
    """One request, its reply, and the calls in it."""

    sent: list[Message] = []
    raw: str = ""
    text: str = ""
    calls: list[ToolUse] = []
    feedback: str | None = None  # Why the reply went back to the model.
    finish: str = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    context_tokens: int = 0
    seconds: float = 0.0
    reasoning: dict[str, str] = {}

    @classmethod
    def of(cls, reply: Reply, context_tokens: int, seconds: float) -> Self:
        added = {"context_tokens": context_tokens, "seconds": round(seconds, 2)}
        return cls.model_validate(asdict(reply) | added | {"feedback": reply.problem})


class Source(BaseModel, frozen=True):
    """Lines of a file that the model was shown."""

    path: str
    start_line: int
    end_line: int

    @classmethod
    def of(cls, piece: "Piece") -> Self:
        return cls(path=piece.path, start_line=piece.start, end_line=piece.end)

    def __str__(self) -> str:
        end = f"-{self.end_line}" if self.end_line > self.start_line else ""
        return f"{self.path}:{self.start_line}{end}"


class Planned(BaseModel):
    """A definition or file that a turn has changed, or that it tried to change in vain."""

    place: str
    done: bool = False


class Run(BaseModel):
    version: int = VERSION
    task: str
    preface: str = ""  # What code put before the task, such as excerpts.
    system: str = ""
    model: str = ""
    history: list[Message] = []
    steps: list[Step] = []
    answer: str = ""
    stop: str = Stop.RUNNING
    error: str | None = None
    sources: list[Source] = []
    searched: str = ""  # What the search for evidence did without.
    warnings: list[str] = []  # Reasons to doubt the answer.
    plan: list[Planned] = []
    proof: Proof | None = None  # None unless it changed files.
    learned: Learned = Field(default_factory=Learned)

    def __repr__(self) -> str:
        return f"Run(stop={self.stop!r}, steps={len(self.steps)}, answer={self.answer!r})"

    @property
    def calls(self) -> list[ToolUse]:
        return [use for step in self.steps for use in step.calls]

    def messages(self) -> list[Message]:
        """The whole conversation. It is valid even if the run stopped halfway through a step."""
        messages = [{"role": "system", "content": self.system}] if self.system else []
        messages += [*self.history, {"role": "user", "content": self.preface + self.task}]
        messages[-1] |= {QUESTION: self.task} if self.preface else {}
        seen = set()
        for step in self.steps:
            calls = [Call(use.name, use.arguments, use.id) for use in step.calls]
            messages.append(assistant_message(step.text, step.raw, calls, step.reasoning))
            for call, use in zip(calls, step.calls, strict=True):
                result = use.told
                note = AGAIN if (str(use), result) in seen else ""
                failed = not use.ok and use.approved is not False
                messages.append(call.answer(result + note, failed))
                seen.add((str(use), result))
            if step.feedback:
                messages.append({"role": "user", "content": step.feedback})
        return messages

    def stuck(self) -> bool:
        """Whether each of the last three steps only repeated an earlier one."""
        moves = [[str(use) for use in step.calls] or [step.text] for step in self.steps]
        return len(moves) > 3 and all(moves[-n] in moves[:-n] for n in (1, 2, 3))

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), json.dumps(self.model_dump(), indent=1).encode())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        cure = "Name a file that `run.save(path)` or `lessonkit ask --save` wrote."
        return stored.load(Path(path), cls, "a saved run", cure, VERSION)
