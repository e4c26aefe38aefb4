"""The one `Agent`, at work in a project: it follows the project's rules, and notes what it sees."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from lessonkit.actions.citing import shown_by
from lessonkit.actions.instructions import instructions
from lessonkit.agent.loop import Agent, Event
from lessonkit.agent.run import Run, ToolUse
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.model.chat import Model
from lessonkit.project.sandbox import Sandbox


def strategy_for(
    model: Model, strategy: str | None, tools: Sequence[object] = (), others: Sequence[str] = ()
) -> str:
    """The strategy asked for, or else `guided` for a small model that was given no extra tools."""
    if strategy not in (None, *(known := ("guided", "loop", *others))):
        raise LessonkitError(f"There is no strategy {strategy!r}.", f"Use {' or '.join(known)}.")
    if strategy == "guided" and tools:
        raise LessonkitError("The guided strategy calls no tools.", "Use the strategy loop.")
    return strategy or ("guided" if model.small and not model.scripted and not tools else "loop")


@dataclass
class ProjectAgent(Agent):
    sandbox: Sandbox = field(kw_only=True)

    def play(self, run: Run) -> Iterator[Event]:
        """The loop, with the rules for each of the run's `sources` and each file that it opens."""
        run.system = f"{run.system}\n\n{self._new_rules(run, [])}".strip()
        if rules := self._new_rules(run, [source.path for source in run.sources]):
            run.preface = f"{rules}\n\n{run.preface}"
        for event in super().play(run):
            yield event
            if isinstance(event, ToolUse) and event.ok:
                run.sources += (shown := list(shown_by(event, self.sandbox)))
                paths = [source.path for source in shown if event.name == "read_definition"]
                with suppress(KeyError, ToolError):
                    paths.append(self.sandbox.relative(event.arguments["path"]))
                if rules := self._new_rules(run, paths):
                    event.result = f"{event.result}\n\n{rules}"

    def _new_rules(self, run: Run, paths: Iterable[str]) -> str:
        seen = "\n".join(message["content"] or "" for message in run.messages())
        rules, warnings = instructions(self.sandbox, self.model, paths, seen)
        run.warnings += [warning for warning in warnings if warning not in run.warnings]
        return rules
