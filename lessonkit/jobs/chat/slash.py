"""The lines that start with a slash. Code answers them, and the model isn't asked."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lessonkit.agent.conversation import Conversation
from lessonkit.errors import ToolError
from lessonkit.jobs.chat.events import Note
from lessonkit.jobs.chat.failures import in_brief, run_tests

if TYPE_CHECKING:
    from lessonkit.jobs.chat.job import Chat

RIGHTS = "A command that you type, or approve by itself, has your rights. Others are confined."
COMMAND = re.compile(r"(/\w*)(?:\s+(.*))?", re.DOTALL)  # not /a/path, which starts a message
# A small model has no tool for these, and would invent an answer.
IN_WORDS = {
    r"(please )?run (the |all |all the )?tests": "/test",
    r"(please )?(undo|revert)( that| it| this| the last change)?": "/undo",
    r"what (have|has|did) (we |you )?changed?( so far)?|show( me)? the diff": "/diff",
}


def meant_by(message: str) -> str:
    """The slash command that a message says in words, or else the message."""
    words = message.lower().rstrip(".?!")
    return next((line for said, line in IN_WORDS.items() if re.fullmatch(said, words)), message)


def add(chat: "Chat", path: str) -> Iterator[Note]:
    """/add PATH: Show the model a file, from your next message on."""
    if path:
        name = chat.sandbox.relative(path.strip("\"'"))
        chat.sandbox.named.add(name)
        added = [name, *(other for other in chat.added if other != name)]
        page, room = chat.model.page, chat.model.context_tokens * 3 // 2
        if sum(min(len(chat.sandbox.shown(each)), page) for each in added) > room:
            raise ToolError(f"There is no room for {name} too. /clear drops the other files.")
        chat.added = added
    yield Note(f"Added: {', '.join(chat.added) or 'nothing yet. Type /add PATH'}.", "result")


def diff(chat: "Chat", _: str) -> Iterator[Note]:
    """/diff: Show all that this chat has changed."""
    changed = chat.changes.chat_patch().diff()
    yield Note(changed, "diff") if changed else Note("This chat has changed no file.", "result")


def undo(chat: "Chat", _: str) -> Iterator[Note]:
    """/undo: Take back the last turn's changes to files, its commands' work included."""
    if said := chat.changes.undo():
        chat.news.append(f"I undid the last change. {' '.join(said)}")
    yield Note("\n".join(said) or "There is nothing to undo.", "result")


def test(chat: "Chat", target: str) -> Iterator[Note]:
    """/test [TARGET]: Run the tests. Failures go to the model with your next message."""
    yield Note("Running the tests", "waiting")
    tested = run_tests(chat.runners.get(chat.runners.wrote_unread), target=target or None)
    if tested.failures:
        chat.news.append(f"I ran the tests.\n{in_brief(tested.failures)}")
    yield Note(tested.summary, "result")


def run(chat: "Chat", command: str) -> Iterator[Note]:
    """/run COMMAND: Run a command. Its output goes to the model with your next message."""
    if not command:
        yield Note("Type the command too, as in /run git status.", "result")
        return
    yield Note("Running the command", "waiting")
    chat.runners.command_was_read = True
    output = chat.tools["run_command"].run({"command": command}).text
    chat.news.append(f"I ran `{command}`:\n{output}")
    yield Note(output, "result")


def clear(chat: "Chat", _: str) -> Iterator[Note]:
    """/clear: Start a new conversation. The files stay as they are, and /undo still works."""
    chat.conversation, chat.added, chat.news, chat.subject = Conversation(), [], [], None
    yield Note("The conversation is cleared.", "result")


def show_help(chat: "Chat", _: str) -> Iterator[Note]:
    """/help: Show this."""
    rows = [str(command.__doc__).split(": ", 1) for command in COMMANDS.values()]
    table = "\n".join(f"{usage:16}{job}" for usage, job in rows)
    yield Note(f"{table}\n{RIGHTS}\n{chat.runners.confinement}", "result")


def leave(chat: "Chat", _: str) -> Iterator[Note]:
    """/exit: End the chat."""
    chat.ended = True
    yield from ()


def unknown(chat: "Chat", _: str) -> Iterator[Note]:
    yield Note(f"There is no such command. There are {', '.join(COMMANDS)}.", "result")


COMMANDS: dict[str, Callable[["Chat", str], Iterator[Note]]] = {
    "/add": add,
    "/diff": diff,
    "/undo": undo,
    "/test": test,
    "/run": run,
    "/clear": clear,
    "/help": show_help,
    "/exit": leave,
}
