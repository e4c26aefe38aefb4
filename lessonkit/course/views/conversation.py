"""A `Chat` in a notebook, with buttons to approve or refuse what it wants to do."""

import threading
from collections.abc import Callable, Generator

import ipywidgets as widgets

from lessonkit.agent.run import Step, ToolUse
from lessonkit.course.views.diff import DiffView
from lessonkit.course.views.entry import Entry
from lessonkit.course.views.frame import View, button, reveal
from lessonkit.course.views.steps import label
from lessonkit.course.views.text import block, clip, escape
from lessonkit.jobs.chat import Chat
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.model.preview import Delta


def show_chat(chat: Chat, message: str = "") -> "ChatView":
    """A widget for the chat. A `message` is sent at once, and runs as far as its first question."""
    view = ChatView(chat)
    view.send(message)
    return view


class ChatView(View):
    """A cell that waited for a click would never hear it, so each click resumes the turn."""

    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self.waiting: Approval | None = None
        self._events: Generator[Event, None, None] | None = None
        self._said: list[tuple[str, str]] = []  # each as plain text and as HTML
        self._doing = "Working"
        self._stopping, self._busy = threading.Event(), threading.Lock()
        self.log, self.question = widgets.HTML(), widgets.HTML()
        self.entry = Entry("Type a message, or /help", self._send_typed)
        self.reason = widgets.Text(placeholder="Why not? (optional)", layout={"flex": "1"})
        self.choices = widgets.HBox()
        self.asking = widgets.VBox([self.question, self.choices])
        self.stop_button = button("Stop", self._stopping.set, "danger")
        self.typing = widgets.HBox([self.entry, button("Send", self._send_typed, "primary")])
        heading = widgets.HTML(block(f"{chat.model.label}, in {chat.sandbox.root.name}"))
        controls = [self.asking.add_class("lk-ask"), widgets.HBox([self.stop_button]), self.typing]
        super().__init__(heading, self.log, *controls)
        self._draw()

    def send(self, message: str) -> None:
        """Start a turn. One that was still waiting for an answer is ended first."""
        if message.strip():
            if self._events:
                self._events.close()
            self._add(f"You: {message}", block(message, "user whole"))
            self._events = self._turn(message)
            self._resume()

    def approve(self, always: bool = False) -> None:
        """Say yes to the question that is waiting, if one is."""
        if self.waiting:
            self.waiting.approve(always)
            self._add("Approved.", label("Approved"))
            self._resume()

    def refuse(self, reason: str = "") -> None:
        """Say no to it. The model is told the reason."""
        if self.waiting:
            self.waiting.refuse(reason)
            self._add(f"Refused. {reason}".strip(), label("Refused") + (reason and block(reason)))
            self._resume()

    def _send_typed(self) -> None:
        message, self.entry.value = self.entry.value, ""
        self._on_click(None, lambda: self.send(message))

    def _on_click(self, question: Approval | None, action: Callable[[], None]) -> None:
        """Act in a thread, so that Stop is heard. A second click answers no later question."""

        def act() -> None:
            with self._busy:
                if self.waiting is question:
                    action()

        threading.Thread(target=act, daemon=True).start()

    def _ask(self, approval: Approval) -> None:
        def choice(text: str, action: Callable[[], None], style: str = "") -> widgets.Button:
            return button(text, lambda: self._on_click(approval, action), style)

        self.waiting, self.question.value = approval, block(approval.question)
        always = choice(f"Always allow {approval.scope}", lambda: self.approve(always=True))
        self.choices.children = [
            choice("Approve", self.approve, "success"),
            *([] if approval.must_be_read else [always]),
            choice("Refuse", lambda: self.refuse(self.reason.value), "danger"),
            self.reason,
        ]

    def _turn(self, message: str) -> Generator[Event, None, None]:
        earlier = len(self.chat.runs)
        yield from self.chat.send(message)
        for run in self.chat.runs[earlier:]:
            if run.sources:
                yield Note(f"Sources: {', '.join(map(str, run.sources))}")
            yield from map(Note, run.warnings)
            if run.stop != "answered":
                yield Note(f"Stopped: {run.stop}. {run.error or ''}".strip())

    def _resume(self) -> None:
        assert self._events
        self.waiting, self.reason.value, self.chat.agent.listen = None, "", self._stream
        self._stopping.clear()
        try:
            self._draw(busy=True)
            for event in self._events:
                self._show(event)
                if self.waiting:
                    break
                self._draw(busy=True)
        except KeyboardInterrupt:
            self._events.close()
            self._add("Interrupted.", block("Interrupted.", "bad"))
        finally:
            self._draw()

    def _show(self, event: Event) -> None:
        match event:
            case Approval(kind="change", shown=diff) | Note(kind="diff", text=diff):
                self._add(diff.rstrip("\n"), DiffView(diff).page.value)
            case Note(kind="waiting"):
                self._doing = event.text
            case Approval(shown=text) | Note(text=text) if text:
                self._add(text, block(text, "whole"))
            case Step(text=text) if text:
                self._add(f"Model: {text}", block(text, "assistant whole"))
            case ToolUse(result=None):
                self._add(f"> {clip(str(event))}", block(clip(str(event)), "tool"))
            case ToolUse(result=str(text), ok=False, approved=None | True):
                self._add(text, block(text, "bad"))
        if isinstance(event, Approval):
            self._ask(event)

    def _add(self, plain: str, html: str) -> None:
        self._said.append((plain, html))

    def _stream(self, delta: Delta) -> None:
        self._draw(busy=True, reply=delta.text)

    def _draw(self, busy: bool = False, reply: str = "") -> None:
        if busy and self._stopping.is_set():
            raise KeyboardInterrupt
        page = "".join(html for _, html in self._said)
        page += block(reply, "assistant whole") if reply else ""
        page += label(escape(self._doing)) if busy else ""
        self.log.value = f'<div class="lk-log"><div>{page}</div></div>'
        reveal(self.stop_button, busy)
        reveal(self.asking, bool(self.waiting))
        reveal(self.typing, not (busy or self.waiting))

    def plain(self) -> str:
        lines = [plain for plain, _ in self._said]
        if self.waiting:
            lines.append(f"{self.waiting.question} In Jupyter, press Approve or Refuse.")
        return "\n".join(lines) or "Run this cell in Jupyter to get a chat."
