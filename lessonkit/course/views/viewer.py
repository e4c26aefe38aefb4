"""The run viewer: one step at a time, what the model was sent and what came of it."""

from pathlib import Path

import ipywidgets as widgets
from IPython.display import display

from lessonkit.agent.run import Run
from lessonkit.course.views import steps
from lessonkit.course.views.frame import View, button
from lessonkit.course.views.text import block, escape
from lessonkit.errors import LessonkitError


def show(run: Run | str | Path, step: int = 1) -> None:
    """Show a run, or a file that holds a saved one. It opens on `step`, where -1 is the last."""
    if isinstance(run, str | Path):
        run = Run.load(run)
    if not isinstance(run, Run):
        raise LessonkitError(
            f"show() takes a run, not {type(run).__name__}.",
            "Pass what agent.run(task) returned, or the path of a saved run.",
        )
    viewer = Viewer(run)
    viewer.turn_to(len(run.steps) + step if step < 0 else step - 1)
    display(viewer)


class Viewer(View):
    def __init__(self, run: Run, *below: widgets.Widget) -> None:
        self.run, self.place = run, 0
        heading = steps.label("Task", f"for <code>{escape(run.model)}</code>")
        self.back = button("Back", lambda: self.turn_to(self.place - 1))
        self.next = button("Next", lambda: self.turn_to(self.place + 1))
        self.counter, self.page = widgets.HTML(), widgets.HTML()
        self.meter = widgets.HTML(layout={"flex": "1 0 auto"})
        bar = widgets.HBox([self.back, self.counter, self.next, self.meter])
        super().__init__(widgets.HTML(heading + block(run.task, "user")), bar, self.page, *below)
        self.turn_to(0)

    def turn_to(self, place: int) -> None:
        # Of a reply that was stopped there is only some text, and the ending shows that.
        taken = [step for step in self.run.steps if step.finish != "interrupted"]
        self.place = place = max(0, min(place, len(taken) - 1))
        last = place >= len(taken) - 1
        self.back.disabled, self.next.disabled = place == 0, last
        self.counter.value = f"<b>Step {place + 1} of {len(taken)}</b>" if taken else "No steps"
        page = ""
        if taken:
            self.meter.value = steps.context_html(taken[place])
            page = steps.step_html(taken[place], taken[place - 1] if place else None)
        self.page.value = page + (steps.ending_html(self.run) if last else "")

    def plain(self) -> str:
        return steps.plain(self.run)
