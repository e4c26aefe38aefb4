"""A `Chat` in a notebook, with buttons to approve or refuse what it wants to do."""

from collections.abc import Generator

import ipywidgets as widgets

from lessonkit.agent.run import Step, Stop, ToolUse
from lessonkit.course.views.controls import Action, Controls
from lessonkit.course.views.diff import diff_html
from lessonkit.course.views.frame import View, reveal
from lessonkit.course.views.steps import label, status
from lessonkit.course.views.text import block, escape
from lessonkit.jobs.chat import Chat
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.model.preview import Delta
from lessonkit.stopping import check_stop

LONG_DIFF = 20  # Lines. In the log, a longer diff or output is folded.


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
        self._calls: list[ToolUse] = []  # of the newest turn
        self._doing = "Working"
        self.log, self.question, self.controls = widgets.HTML(), widgets.HTML(), Controls()
        self.entry = self.controls.entry("Type a message, or /help", self._send_typed)
        self.reason = self.controls.entry("Why not? (optional)", lambda: None)
        self.choices, self.stop_button = widgets.HBox(), self.controls.stop_button
        self.asking = widgets.VBox([self.question, self.choices]).add_class("lk-ask")
        send_button = self.controls.button("Send", self._send_typed, "primary")
        self.typing = widgets.HBox([self.entry, send_button])
        self.heading, chat.asks_to_go_on = widgets.HTML(), True
        super().__init__(
            self.heading, self.log, self.asking, widgets.HBox([self.stop_button]), self.typing
        )
        self._draw()

    def send(self, message: str) -> None:
        """Start a turn. One that was still waiting for an answer is ended first."""
        if message.strip():
            if self._events:
                self._events.close()
            self._add(f"You: {message}", block(message, "user whole"))
            self._events, self._calls = self._turn(message), []
            self._resume()

    def approve(self, always: bool = False, rule: bool = False) -> None:
        """Say yes to the question that is waiting, if one is."""
        if self.waiting:
            self.waiting.approve(always, rule=rule)
            self._answer(self.waiting, "Approved")

    def refuse(self, reason: str = "") -> None:
        """Say no to it. The model is told the reason."""
        if self.waiting:
            self.waiting.refuse(reason)
            self._answer(self.waiting, "Refused", reason)

    def _answer(self, approval: Approval, verdict: str, reason: str = "") -> None:
        self._log(approval.shown or approval.question, is_diff=approval.kind == "change")
        self._add(f"{verdict}. {reason}".strip(), label(verdict) + (reason and block(reason)))
        self._resume()

    def _send_typed(self) -> None:
        if not self.waiting:
            message, self.entry.value = self.entry.value, ""
            self.send(message)

    def _ask(self, approval: Approval) -> None:
        def choice(text: str, action: Action, style: str = "") -> widgets.Button:
            """A second click on the button answers no later question."""
            return self.controls.button(text, lambda: self.waiting is approval and action(), style)

        shown = approval.shown and block(approval.shown, "whole")
        shown = diff_html(approval.shown) if approval.kind == "change" else shown
        self.waiting, self.question.value = approval, block(approval.question) + shown
        always = choice(f"Always allow {approval.scope}", lambda: self.approve(always=True))
        rule = choice(f"Allow {approval.rule} in this project", lambda: self.approve(rule=True))
        self.choices.children = [
            choice("Approve", self.approve, "success"),
            *([always] if approval.scope else []),
            *([rule] if approval.rule else []),
            choice("Refuse", lambda: self.refuse(self.reason.value), "danger"),
            self.reason,
        ]

    def _turn(self, message: str) -> Generator[Event, None, None]:
        earlier = len(self.chat.runs)
        yield from self.chat.send(message)
        for run in self.chat.runs[earlier:]:
            if run.sources:
                yield Note(f"Sources: {', '.join(map(str, run.sources))}")
            yield from map(Note, self.chat.remarks())
            if run.stop != Stop.ANSWERED:
                yield Note(f"Stopped: {run.stop}. {run.error or ''}".strip())

    def _resume(self) -> None:
        assert self._events
        self.waiting, self.reason.value, self.chat.agent.listen = None, "", self._stream
        try:
            with self.controls.stoppable():
                self._draw(busy=True)
                for event in self._events:
                    self._show(event)
                    if self.waiting:
                        break
                    self._draw(busy=True)
                    check_stop()
        except KeyboardInterrupt:
            self._events.close()
            for use in self._calls:
                if use.result is None:
                    self._log(f"{use.headline} [{status(use)}]", "bad")
            self._log("Interrupted.", "bad")
        finally:
            self._draw()

    def _show(self, event: Event) -> None:
        match event:
            case Approval():
                self._ask(event)
            case Note(kind="waiting"):
                self._doing = event.text
            case Note():
                self._log(event.text, is_diff=event.kind == "diff")
            case Step(text=text) if text:
                self._add(f"Model: {text}", block(text, "assistant whole"))
            case ToolUse(result=None):
                self._calls.append(event)
                self._add(f"> {event.headline}", block(event.headline, "tool"))
            case ToolUse(name="run_command", result=str(text), ok=True):
                state = "" if (lines := text.count("\n") + 1) > LONG_DIFF else " open"
                summary = f"<summary><b>Lines printed: {lines}</b></summary>"
                self._add(text, f"<details{state}>{summary}{block(text)}</details>")
            case ToolUse(result=str(text), ok=False, approved=None | True):
                self._log(text, "bad")

    def _log(self, text: str, kind: str = "whole", is_diff: bool = False) -> None:
        if text:
            html = diff_html(text, text.count("\n") > LONG_DIFF) if is_diff else block(text, kind)
            self._add(text.rstrip("\n"), html)

    def _add(self, plain: str, html: str) -> None:
        self._said.append((plain, html))

    def _stream(self, delta: Delta) -> None:
        self._draw(busy=True, reply=delta.text)

    def _draw(self, busy: bool = False, reply: str = "") -> None:
        chat = self.chat
        about = f"Model: {chat.model.label}\nFolder: {chat.sandbox.root}\nWindow: {chat.window}"
        self.heading.value = block(f"{about} tokens")
        page = "".join(html for _, html in self._said)
        page += block(reply, "assistant whole") if reply else ""
        page += label(escape(self._doing)) if busy else ""
        self.log.value = f'<div class="lk-log"><div>{page}</div></div>'
        reveal(self.asking, bool(self.waiting))
        reveal(self.typing, not (busy or self.waiting))

    def plain(self) -> str:
        lines = [plain for plain, _ in self._said]
        if self.waiting:
            lines += self.waiting.shown.splitlines()
            lines.append(f"{self.waiting.question} In Jupyter, press Approve or Refuse.")
        return "\n".join(lines) or "Run this cell in Jupyter to get a chat."
