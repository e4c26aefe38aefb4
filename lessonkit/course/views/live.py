"""The viewer on a run that is still going. It waits before and after each tool call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import ipywidgets as widgets

from lessonkit.agent.loop import Agent, Event
from lessonkit.agent.run import Run, ToolUse
from lessonkit.course.views.controls import Controls
from lessonkit.course.views.frame import reveal
from lessonkit.course.views.steps import label
from lessonkit.course.views.text import block
from lessonkit.course.views.viewer import Viewer
from lessonkit.kind import Kind
from lessonkit.model.chat import Model
from lessonkit.model.reply import Message
from lessonkit.project.text import printable


def step_through(agent: Agent, task: str, history: Sequence[Message] = ()) -> "LiveViewer":
    """Run an agent as far as its first tool call. You approve each call, and see each result."""
    return LiveViewer(agent, task, history)


class LiveViewer(Viewer):
    """A cell that waited for a click would never hear it, so each click resumes the loop."""

    def __init__(self, agent: Agent, task: str, history: Sequence[Message] = ()) -> None:
        run = agent.start(task, history)
        self._events = self._play(agent, run)
        self._use: ToolUse | None = None
        self._source, self.prompt = widgets.HTML(), widgets.HTML()
        self.editor = widgets.Textarea(continuous_update=False, layout={"width": "auto"})
        self.controls = Controls()
        self.approve_button = self.controls.button("Approve", self.approve, "success")
        self.refuse_button = self.controls.button("Refuse", self.refuse, "danger")
        self.go_on_button = self.controls.button("Go on", self.go_on, "primary")
        buttons = [self.approve_button, self.refuse_button, self.go_on_button]
        row = widgets.HBox([*buttons, self.controls.stop_button])
        asking = widgets.VBox([self.prompt, self.editor, row]).add_class("lk-ask")
        super().__init__(run, self._source, asking)
        self._resume()

    def _play(self, agent: Agent, run: Run) -> Iterator[Event]:
        """The run's events. A recording has no reply to an edited result, so the script goes on."""
        yield from agent.play(run)
        if run.stop == "error" and agent.model.kind is Kind.RECORDED:
            scripted = Model("practice")
            self._source.value = label("The recording ends here", f"next is {scripted.label}")
            run.model, run.stop, run.error = f"{run.model}, then {scripted.label}", "running", None
            yield from replace(agent, model=scripted).play(run)

    def approve(self) -> None:
        """Run the call that is waiting, if one is."""
        self._decide(True)

    def refuse(self) -> None:
        """Don't run the call that is waiting. The model is told so."""
        self._decide(False)

    def go_on(self, result: str | None = None) -> None:
        """Send the waiting result to the model, or another in its place."""
        if self._use is None or self._use.result is None:
            return
        if result is not None:
            self._use.result = result
        elif self.editor.value != printable(self._use.result):
            self._use.result = self.editor.value
        self._resume()

    def _decide(self, approved: bool) -> None:
        # A second click on the same button must not decide the next call unseen.
        if self._use is not None and self._use.result is None:
            self._use.approved = approved
            self._resume()

    def _resume(self) -> None:
        self._use = None
        self._ask(label("Working…"))
        try:
            with self.controls.stoppable():
                self._use = next((e for e in self._events if isinstance(e, ToolUse)), None)
        except KeyboardInterrupt:
            self.run.stop = "interrupted"
        except Exception as error:
            if not self.run.steps:
                raise
            # Jupyter shows nothing for an exception in a button's handler.
            self.run.stop, self.run.error = "error", f"{type(error).__name__}: {error}"
        self.turn_to(len(self.run.steps))
        if self._use is None:
            self._ask("")
        elif self._use.result is None:
            self._ask(label("The model wants to run this") + block(str(self._use), "assistant"))
        else:
            self.editor.value = printable(self._use.result)
            self.editor.rows = min(self._use.result.count("\n") + 3, 12)
            self._ask(label("The model will be told this", "you can edit it first"))

    def _ask(self, prompt: str) -> None:
        self.prompt.value = prompt
        before = self._use is not None and self._use.result is None
        for control in (self.approve_button, self.refuse_button):
            reveal(control, before)
        for control in (self.editor, self.go_on_button):
            reveal(control, self._use is not None and not before)
        reveal(self.box.children[-1], bool(prompt))

    def plain(self) -> str:
        if self._use is None:
            return super().plain()
        choice = "Approve or Refuse" if self._use.result is None else "Go on"
        return f"{super().plain()}\nWaiting for you: run this cell in Jupyter, and press {choice}."
