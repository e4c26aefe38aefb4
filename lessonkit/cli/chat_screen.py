"""Show a chat's events in a terminal, and put its questions to the user."""

from contextlib import closing, suppress

from rich.console import Console
from rich.text import Text

from lessonkit.agent.run import ToolUse
from lessonkit.cli.chat_input import Keyboard
from lessonkit.cli.output import note, say
from lessonkit.cli.running import Live, show_doubts, show_sources
from lessonkit.cli.waiting import Waiting
from lessonkit.jobs.chat import Chat
from lessonkit.jobs.chat.calls import ONLY_ASKED
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.project.text import printable

NO_SANDBOX = "A command can't be confined here, so --yes doesn't cover it: see `lessonkit doctor`."
NOT_COVERED = {
    "change": "--yes doesn't cover a patch that is in doubt.",
    "commit": "--yes doesn't cover that. To commit all the same, use /run git commit.",
}
FEW_LINES = 8  # of what a command printed
COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Screen:
    """With no `keyboard` there is no one to ask, so `yes` decides."""

    def __init__(self, chat: Chat, waiting: Waiting, keyboard: Keyboard | None, yes: bool) -> None:
        self.chat, self.waiting, self.keyboard, self.yes = chat, waiting, keyboard, yes
        self.live, self.last_line, self.hints = Live(waiting), "", set[str]()
        chat.asks_to_go_on = keyboard is not None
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
            for remark in self.chat.remarks():
                note(remark)
            show_doubts(run.model_copy(update={"warnings": []}))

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
            case ToolUse(result=None):
                self.last_line = event.headline
                self.live.watch(event)
            case ToolUse(name="run_command", ok=True, result=str(printed)):
                lines = printed.split("\n")
                more = [f"... and {len(lines) - FEW_LINES} more lines"] if lines[FEW_LINES:] else []
                note(indented("\n".join([line[:200] for line in lines[:FEW_LINES]] + more)))
            case ToolUse(approved=False, result=str(told)) if told != ONLY_ASKED:
                pass  # The user has just seen it refused.
            case _:
                self.live.watch(event)

    def ask(self, approval: Approval) -> None:
        # Under --yes, a command that would fail confined is still put to a user who is there.
        yes = self.yes and not (approval.must_be_read or (approval.only_once and self.keyboard))
        if self.keyboard and not yes:
            self.keyboard.forget_keys()
        if approval.kind == "change":
            show_diff(approval.shown)
        elif approval.shown and not (yes and self.last_line == f"run_command {approval.shown}"):
            say(indented(approval.shown))
        if yes:
            approval.approve(unread=True)
        elif self.keyboard:
            self.keyboard.decide(approval)
        else:
            why = NOT_COVERED.get(approval.kind, NO_SANDBOX)
            hint = why if approval.must_be_read else "--yes allows it."
            hint = "" if hint in self.hints else hint
            self.hints.add(hint)
            note(f"{approval.question}\nRefused, since there is no one to ask. {hint}".rstrip())


def indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.split("\n"))


def show_diff(diff: str) -> None:
    lines = printable(diff).removesuffix("\n").split("\n")
    coloured = Text("\n").join(Text(line, COLOURS.get(line[:1], "")) for line in lines)
    Console(soft_wrap=True).print(coloured)
