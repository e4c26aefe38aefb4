"""The loop: ask the model, run its calls, and go round until there is a reason to stop."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lessonkit.agent.budget import chat_within
from lessonkit.agent.run import Run, Step, Stop, ToolUse
from lessonkit.errors import LessonkitError
from lessonkit.model.chat import Model
from lessonkit.model.faults import ContextFull
from lessonkit.model.modes import Schema
from lessonkit.model.preview import Delta
from lessonkit.model.reply import Learned, Message, Reply
from lessonkit.tools.tool import Result, Tool

Event = Step | ToolUse


@dataclass
class Agent:
    model: Model
    tools: Sequence[Tool] = ()
    system: str = "You are a careful assistant. Use the tools to find facts; never guess."
    max_steps: int = 8
    time_limit: float | None = None  # Seconds.
    approve: Callable[[ToolUse], bool] | None = None  # Asked before a tool changes something.
    check: Callable[[str, Run], str | None] | None = None  # Returns an objection to an answer.
    max_tokens: int | None = None  # In one reply.
    schema: Schema | None = None  # While this is set, replies are bound to it and get no tools.
    listen: Callable[[Delta], object] | None = None  # Gets each reply's text as it comes.
    temperature: float = 0.0

    def run(
        self,
        task: str,
        history: Sequence[Message] = (),
        watch: Callable[[Event], object] | None = None,
        learned: Learned | None = None,
    ) -> Run:
        """Work on a task to its end. After Ctrl-C you still get the record."""
        return self.finish(self.start(task, history, learned), watch)

    def finish(self, run: Run, watch: Callable[[Event], object] | None = None) -> Run:
        """Play a started run to its end."""
        try:
            for event in self.play(run):
                if watch:
                    watch(event)
        except KeyboardInterrupt:
            run.stop = Stop.INTERRUPTED
        return run

    def start(
        self, task: str, history: Sequence[Message] = (), learned: Learned | None = None
    ) -> Run:
        """A record with no steps yet. The runs of one conversation share one `learned`."""
        run = Run(task=task, system=self.system, model=self.model.label, history=list(history))
        run.learned = learned or run.learned
        return run

    def play(self, run: Run) -> Iterator[Event]:
        """The loop. It pauses after each reply, and before and after each call."""
        deadline = None if self.time_limit is None else time.monotonic() + self.time_limit
        try:
            while len(run.steps) < self.max_steps and not run.stuck():
                step = self.think(run, deadline)
                yield step
                for use in step.calls:
                    yield use
                    use.result, use.ok = self.act(use)
                    yield use
                if not step.calls and not step.feedback:
                    run.answer = step.text
                    run.stop = Stop.REPLY_LIMIT if step.finish == "length" else Stop.ANSWERED
                    return
            run.stop = Stop.STUCK if run.stuck() else Stop.STEP_LIMIT
        except TimeoutError:
            run.stop = Stop.TIME_LIMIT
        except ContextFull as error:
            run.stop, run.error = Stop.CONTEXT_FULL, str(error)
        except LessonkitError as error:
            run.stop, run.error = Stop.ERROR, str(error)
            if not run.steps:  # Nothing to keep, and the set-up is at fault.
                raise

    def think(self, run: Run, deadline: float | None = None) -> Step:
        """Ask the model for its next move, and add that to the record."""
        started, so_far = time.monotonic(), Reply("", finish="interrupted")

        def hear(delta: Delta) -> None:
            so_far.text = delta.text
            if self.listen:
                self.listen(delta)

        try:
            reply = chat_within(
                self.model,
                run.messages(),
                () if self.schema else self.tools,
                task=len(run.history) + (1 if run.system else 0),
                schema=self.schema,
                deadline=deadline,
                max_tokens=self.max_tokens,
                temperature=self.temperature,
                learned=run.learned,
                listen=hear,
            )
        except (KeyboardInterrupt, TimeoutError):
            if so_far.text:
                run.answer = so_far.text
                run.steps.append(Step.of(so_far, 0, time.monotonic() - started))
            raise
        step = Step.of(reply, self.model.window(run.learned), time.monotonic() - started)
        run.steps.append(step)
        if self.check and not step.calls and not step.feedback:
            step.feedback = self.check(step.text, run)
        return step

    def act(self, use: ToolUse) -> Result:
        """Run one call, if the tool exists and is allowed."""
        tools = {tool.name: tool for tool in self.tools}
        if use.name not in tools:
            names = ", ".join([tool.name for tool in self.tools if tool.listed] or tools)
            return Result(f"Error: there is no tool {use.name}. Use {names}.", ok=False)
        if use.approved is None and tools[use.name].changes:
            use.approved = bool(self.approve and self.approve(use))
        if use.approved is False:
            return Result("Refused: the user did not approve this call. Do without it.", ok=False)
        use.started = True
        return tools[use.name].run(use.arguments, self.model.page)
