"""The chat box."""

from dataclasses import dataclass

import ipywidgets as widgets
from IPython.display import display

from lessonkit.course.views.controls import Controls
from lessonkit.course.views.frame import View, reveal
from lessonkit.course.views.text import block
from lessonkit.errors import LessonkitError
from lessonkit.model.chat import Model
from lessonkit.model.faults import ContextFull
from lessonkit.model.preview import Delta

MAX_TOKENS = 1000
TEMPERATURE = 0.7


def chat_box(model: Model, system: str = "") -> None:
    """Show a streaming chat with the model. It sends nothing until you do."""
    display(ChatBox(model, system))


@dataclass
class Exchange:
    """One question, and as much of its reply as has come."""

    question: str
    reply: str = ""
    note: str = ""
    thinking: bool = False

    def html(self) -> str:
        waiting = "" if self.note else "Thinking…" if self.thinking else "…"
        return (
            f'<div class="lk-label">You</div>{block(self.question, "user whole")}'
            f'<div class="lk-label">Model</div>{block(self.reply or waiting, "assistant whole")}'
            + (block(self.note, "bad") if self.note else "")
        )


class ChatBox(View):
    def __init__(self, model: Model, system: str = "") -> None:
        self.model, self.system = model, system
        self.exchanges: list[Exchange] = []
        self.log, self.controls = widgets.HTML(), Controls()
        self.entry = self.controls.entry("Type a message", self.send)
        self.send_button = self.controls.button("Send", self.send, "primary")
        forget = self.controls.interrupting_button("Forget", self.forget)
        row = widgets.HBox([self.entry, self.send_button, self.controls.stop_button, forget])
        super().__init__(widgets.HTML(block(model.label)), self.log, row)

    def send(self) -> None:
        if not (question := self.entry.value.strip()):
            return
        self.entry.value = ""
        self.exchanges.append(newest := Exchange(question))
        self.draw(busy=True)
        try:
            with self.controls.stoppable():
                self.stream(newest)
        except KeyboardInterrupt:
            newest.note = "Stopped."
        except ContextFull as error:
            newest.note = f"{error.cause}\nPress Forget, or send less."
        except LessonkitError as error:
            newest.note = str(error)
        finally:
            self.draw()

    def forget(self) -> None:
        self.exchanges = []
        self.draw()

    def stream(self, newest: Exchange) -> None:
        messages = [{"role": "system", "content": self.system}] if self.system else []
        for each in self.exchanges:
            if each.reply:
                messages.append({"role": "user", "content": each.question})
                messages.append({"role": "assistant", "content": each.reply})
        messages.append({"role": "user", "content": newest.question})
        limit = min(MAX_TOKENS, self.model.reply_tokens)
        for event in self.model.stream(messages, temperature=TEMPERATURE, max_tokens=limit):
            if isinstance(event, Delta):
                newest.reply, newest.thinking = event.text, event.thinking
            elif event.finish == "length":
                newest.note = "The reply ran out of tokens."
            elif not event.text:
                newest.note = "The model sent an empty reply."
            self.draw(busy=True)

    def draw(self, busy: bool = False) -> None:
        page = "".join(each.html() for each in self.exchanges)
        self.log.value = f'<div class="lk-log"><div>{page}</div></div>'
        reveal(self.send_button, not busy)

    def plain(self) -> str:
        return "Run this cell in Jupyter to get a chat box."
