"""The one `Agent`, at work in a project: it follows the project's rules, and notes what it sees."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from lessonkit.actions.citing import shown_by
from lessonkit.actions.instructions import instructions
from lessonkit.agent.loop import Agent, Event
from lessonkit.agent.run import Run, Step, ToolUse
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.kind import TINY
from lessonkit.model.chat import Model
from lessonkit.model.modes import offer
from lessonkit.model.reply import estimate
from lessonkit.project.sandbox import Sandbox
from lessonkit.tools.tool import Tool

MORE = "I need to see more"  # With these words, a guided model asks for the tools.
MAY_ASK = f'If you can\'t do it with what you are shown, reply only "{MORE}."'
FILE_TOOLS = ("edit_file", "write_file")
CUT = re.compile(r"(?m)^\[(Lines \d+ to|The first part of|There are more|Cut:|The start of the)")
GUESSED_WINDOW = (
    "Something was cut to fit a window of {:,} tokens. That is a guess, since the server doesn't "
    "state its window. If it is larger, set LESSONKIT_CONTEXT to it."
)


def is_tiny(model: Model) -> bool:
    """Whether the model is known to be under 3B. Such a model does better with no list of tools."""
    return model.size is not None and model.size < TINY


def strategy_for(model: Model, strategy: str | None, tools: Sequence[object] = ()) -> str:
    """The strategy asked for, or else `guided` for a tiny model that was given no extra tools."""
    if strategy not in (None, "guided", "loop"):
        raise LessonkitError(f"There is no strategy {strategy!r}.", "Use guided or loop.")
    return strategy or ("guided" if is_tiny(model) and not tools else "loop")


@dataclass
class ProjectAgent(Agent):
    """If it is `guided`, the model hears of the tools only when it can't do without them.

    If it `takes_code` in a reply as an edit, `prompt` mode lists no tool to edit with: no server
    checks the JSON of such calls, and code is safer in a block.
    """

    sandbox: Sandbox = field(kw_only=True)
    guided: bool = field(default=False, kw_only=True)
    takes_code: bool = field(default=False, kw_only=True)
    held_back: Sequence[Tool] = field(default=(), kw_only=True)  # those that we describe ourselves

    def __post_init__(self) -> None:
        in_words = self.guided or (self.takes_code and self.model.tool_mode == "prompt")
        if self.held_back or not in_words:
            return
        self.held_back = [tool for tool in self.tools if tool.listed]
        self.tools = [replace(tool, listed=False) for tool in self.tools]
        self.model = self.model.in_mode("prompt")
        if not self.guided:
            self.system += f"\n\n{offer([t for t in self.held_back if t.name not in FILE_TOOLS])}"

    def offer_tools(self, run: Run) -> str:
        """The tools in words, if the model has not heard of them yet."""
        words = offer(self.held_back) if self.guided else ""
        return "" if words in _all_text(run) else words

    def play(self, run: Run) -> Iterator[Event]:
        """The loop, with the rules for each of the run's `sources` and each file that it opens."""
        run.system = f"{run.system}\n\n{self._new_rules(run, [])}".strip()
        if rules := self._new_rules(run, [source.path for source in run.sources]):
            run.preface = f"{rules}\n\n{run.preface}"
        for event in super().play(run):
            yield event
            if isinstance(event, ToolUse) and CUT.search(event.result or ""):
                self.note_cut(run)
            if isinstance(event, ToolUse) and event.ok:
                run.sources += (shown := list(shown_by(event, self.sandbox)))
                paths = [source.path for source in shown if event.name == "read_definition"]
                with suppress(KeyError, ToolError):
                    paths.append(self.sandbox.relative(event.arguments["path"]))
                if rules := self._new_rules(run, paths):
                    event.result = f"{event.result}\n\n{rules}"

    def think(self, run: Run, deadline: float | None = None) -> Step:
        if estimate(run.messages()) > self.model.room(self.tools, run.learned):
            self.note_cut(run)
        step = super().think(run, deadline)
        if step.text.startswith(MORE) and not step.calls and (tools := self.offer_tools(run)):
            step.feedback = tools
        return step

    def note_cut(self, run: Run) -> None:
        """Tell the user, if the window that something was cut for may really be larger."""
        if self.model.window_is_guessed:
            _warn(run, [GUESSED_WINDOW.format(self.model.context_tokens)])

    def _new_rules(self, run: Run, paths: Iterable[str]) -> str:
        rules, warnings = instructions(self.sandbox, self.model, paths, _all_text(run))
        _warn(run, warnings)
        if "doesn't fit.]" in rules:
            self.note_cut(run)
        return rules


def _all_text(run: Run) -> str:
    return "\n".join(message["content"] or "" for message in run.messages())


def _warn(run: Run, warnings: Iterable[str]) -> None:
    run.warnings += [warning for warning in warnings if warning not in run.warnings]
