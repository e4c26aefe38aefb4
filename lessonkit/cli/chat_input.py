"""Where a chat's messages and approvals come from: a keyboard, or a pipe."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output

from lessonkit.errors import ToolError
from lessonkit.jobs.chat import Chat
from lessonkit.jobs.chat.events import Approval
from lessonkit.jobs.chat.slash import COMMANDS
from lessonkit.paths import home
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.text import printable, text_of

CHOICES = {
    "steps": "y: yes | n: no",
    "commit": "y: yes | n: no | or say what to change in the message",
}


def piped_messages() -> Iterator[str]:
    """Each line of standard input, as soon as it comes."""
    for line in sys.stdin.buffer if sys.stdin else ():
        if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell saves it
            line += sys.stdin.buffer.read()
        yield from (text_of(line) or "").split("\n")


class Keyboard:
    def __init__(self, chat: Chat) -> None:
        history = home() / "chat-history.txt"
        history.parent.mkdir(parents=True, exist_ok=True)
        history.touch(0o600)
        keys, output = KeyBindings(), create_output(sys.stderr)
        keys.add("escape", "enter")(lambda event: event.current_buffer.newline())
        self.answers = PromptSession[str](output=output)
        self.lines = PromptSession[str](
            lambda: [("", f"[{chat.window}] "), ("bold", "you> ")],
            history=FileHistory(history),
            completer=Paths(chat.sandbox),
            complete_while_typing=False,
            reserve_space_for_menu=4,
            key_bindings=keys,
            output=output,
        )

    def messages(self) -> Iterator[str]:
        """Each message, until Ctrl-D. Lines that are pasted together are one message."""
        hint = "Ctrl-D or /exit ends the chat.\n"
        while True:
            try:
                yield self.lines.prompt()
            except KeyboardInterrupt:
                print(hint, end="", file=sys.stderr)
                hint = ""
            except EOFError:
                return

    def forget_keys(self) -> None:
        """Drop what was typed ahead: it can't be the answer to a question that wasn't shown."""
        keys = self.answers.input
        with keys.raw_mode():
            while keys.read_keys():
                pass
        clear_typeahead(keys)

    def decide(self, approval: Approval) -> None:
        """Only yes, always or a rule approves. Anything else refuses, and is the reason."""
        choices = CHOICES.get(approval.kind, "y: yes | n, or a reason: no")
        if approval.scope:
            choices += f" | a: always allow {approval.scope}"
        if approval.rule:
            choices += printable(f"\nr: allow `{approval.rule}` in this project, confined")
        question = [("bold", printable(approval.question)), ("", f"\n{choices}\n> ")]
        try:
            answer = self.answers.prompt(list(question)).strip()
        except EOFError:
            answer = ""
        if answer.lower() in ("y", "yes", "a", "always"):
            approval.approve(always=answer.lower().startswith("a"))
        elif approval.rule and answer.lower() in ("r", "rule"):
            approval.approve(rule=True)
        elif answer.partition(" ")[0] in COMMANDS:
            print("That counts as no. Type the command at the next prompt.", file=sys.stderr)
            approval.refuse()
        else:
            approval.refuse(re.sub(r"(?i)^(n\b(?!')|no(?=$|[,.:!]))[\s,.:!]*", "", answer))


class Paths(Completer):
    """Tab completes a slash command, or a path in the project by the start of any of its parts."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        word = document.get_word_before_cursor(WORD=True).lstrip("`'\"(")
        if word.startswith("/") and word == document.text_before_cursor:
            return [Completion(name, -len(word)) for name in COMMANDS if name.startswith(word)]
        try:
            paths = [path for path in self.sandbox.files() if f"/{word}" in f"/{path}"]
        except ToolError:
            return []
        return [Completion(path, -len(word)) for path in paths[:200]]
