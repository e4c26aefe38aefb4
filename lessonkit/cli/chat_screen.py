"""Show a chat's events in a terminal, and put its questions to the user."""

from contextlib import closing, suppress

from rich.console import Console
from rich.text import Text

from lessonkit.cli.chat_input import Keyboard
from lessonkit.cli.output import note, say
from lessonkit.cli.running import Live, show_doubts, show_sources
from lessonkit.cli.waiting import Waiting
from lessonkit.jobs.chat import Chat
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.project.text import printable

NO_SANDBOX = "A command can't be confined here, so --yes doesn't cover it: see `lessonkit doctor`."
DOUBTED = "--yes doesn't cover a patch that is in doubt."
COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Screen:
    """With no `keyboard` there is no one to ask, so `yes` decides."""

    def __init__(self, chat: Chat, waiting: Waiting, keyboard: Keyboard | None, yes: bool) -> None:
        self.chat, self.waiting, self.keyboard, self.yes = chat, waiting, keyboard, yes
        self.live = Live(waiting)
        chat.agent.listen, chat.codemap.progress = self.live.listen, waiting

    def turn(self, message: str) -> None:
        """Ctrl-C ends this turn, and no more."""
        earlier = len(self.chat.runs)
        with suppress(KeyboardInterrupt), closing(self.chat.send(message)) as events:
            for event in events:
                self.waiting("")
                self.live.end_line()
                self.show(event)
        self.waiting("")
        self.live.end_line()
        for run in self.chat.runs[earlier:]:
            show_sources(run)
            show_doubts(run)
            if run.searched and run.searched not in (r.searched for r in self.chat.runs[:earlier]):
                note(run.searched)

    def show(self, event: Event) -> None:
        match event:
            case Approval():
                self.ask(event)
            case Note(kind="diff"):
                show_diff(event.text)
            case Note(kind="result"):
                say(event.text)
            case Note(kind="waiting"):
                self.waiting(event.text)
            case Note():
                note(event.text)
            case _:
                self.live.watch(event)

    def ask(self, approval: Approval) -> None:
        yes = self.yes and not approval.must_be_read
        if self.keyboard and not yes:
            self.keyboard.forget_keys()
        if approval.kind == "change":
            show_diff(approval.shown)
        elif approval.shown:
            say("\n".join(f"  {line}" for line in approval.shown.split("\n")))
        if yes:
            approval.approve(unread=True)
        elif self.keyboard:
            self.keyboard.decide(approval)
        else:
            why = DOUBTED if approval.kind == "change" else NO_SANDBOX
            hint = why if approval.must_be_read else "--yes allows it."
            note(f"{approval.question}\nRefused, since there is no one to ask. {hint}")


def show_diff(diff: str) -> None:
    lines = printable(diff).removesuffix("\n").split("\n")
    coloured = Text("\n").join(Text(line, COLOURS.get(line[:1], "")) for line in lines)
    Console(soft_wrap=True).print(coloured)
