"""The lines that start with a slash. Code answers most of them, and the model isn't asked."""

import re
from collections.abc import Callable, Iterator

from lessonkit.agent.conversation import Conversation
from lessonkit.agent.last_conversation import LastConversation
from lessonkit.confine import Level
from lessonkit.errors import ToolError
from lessonkit.jobs.chat import choices
from lessonkit.jobs.chat.committing import commit
from lessonkit.jobs.chat.events import Event, Note
from lessonkit.jobs.chat.state import ChatState
from lessonkit.patching.checkpoints import KEPT
from lessonkit.tools.commands import command_tool
from lessonkit.wording import some

IS_CHANGE = {"/ask": False, "/edit": True, "/fix": True}
RIGHTS = "A command that you type, or approve by itself, has your rights. Others are confined."
COMMAND = re.compile(r"(/\w*)(?:\s+(.*))?", re.DOTALL)  # not /a/path, which starts a message
# A guided model has no list of tools, so for these it would invent an answer.
IN_WORDS = {
    r"(please )?run (the |all |all the )?tests\??": "/test",
    r"(please )?(undo|revert)( that| it| this| the last change)?": "/undo",
    r"(what (have|has|did) (we |you )?changed?( so far)?|show( me)? the diff)\??": "/diff",
    r"(please )?fix the failing tests?": "/fix",
}
NAME = r"`?([A-Za-z_][\w./:]*?)(?:\(\))?`?"
RENAME = re.compile(rf"(?i)rename (?:the )?(?:\w+ )??{NAME} to {NAME}(?: everywhere)?\.?")
DELETE = re.compile(rf"(?i)(?:delete|remove) (?:the )?(?:unused )?(?:function|method) {NAME}\.?")


def meant_by(message: str) -> str:
    """The slash command that a message says in words, or else the message."""
    words = message.lower().rstrip(".!")
    return next((line for said, line in IN_WORDS.items() if re.fullmatch(said, words)), message)


def split(message: str) -> tuple[str, str]:
    """Its slash command, if it has one, and the rest."""
    found = COMMAND.fullmatch(message)
    return (found[1].lower(), found[2] or "") if found else ("", message)


def ask(chat: ChatState, _: str) -> Iterator[Note]:
    """/ask MESSAGE: Ask a question. Nothing is changed."""
    yield Note("Type the question too, as in /ask What does main do?", "result")


def edit(chat: ChatState, _: str) -> Iterator[Note]:
    """/edit MESSAGE: Ask for a change. /fix [TEST] looks for one that makes failing tests pass."""
    yield Note("Type the request too, as in /edit Make `main` return 0.", "result")


def add(chat: ChatState, path: str) -> Iterator[Note]:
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


def diff(chat: ChatState, _: str) -> Iterator[Note]:
    """/diff: Show all that this chat has changed."""
    changed, others = chat.changes.chat_patch().diff(), chat.changes.not_in_the_patch()
    if changed:
        yield Note(changed, "diff")
    if others:
        yield Note(f"Changed, with no diff to show: {some(others, 20)}.", "result")
    if not (changed or others):
        yield Note("This chat has changed no file.", "result")


def undo(chat: ChatState, _: str) -> Iterator[Note]:
    """/undo: Take back this chat's last changes to files, with its commands' and tests' work."""
    if said := chat.changes.undo():
        files = [line for line in said if not line.startswith(KEPT)]
        chat.to_tell.append(f"I undid the last change. {' '.join(files[:20])}")
    yield Note("\n".join(said) or "There is nothing to undo.", "result")


def test(chat: ChatState, target: str) -> Iterator[Note]:
    """/test [TARGET]: Run the tests. Failures go to the model with your next message."""
    yield Note("Running the tests", "waiting")
    runners = chat.runners  # A shell can't be confined by the guard, and the user typed this one.
    can_confine = not (runners.test_command and runners.confinement.level == Level.GUARD)
    tested = chat.run_tests(runners.wrote_unread and can_confine, target=target)
    if tested.failures:
        chat.to_tell.append(f"I ran the tests.\n{tested.failures}")
    yield Note(tested.summary, "result")


def run(chat: ChatState, command: str) -> Iterator[Note]:
    """/run COMMAND: Run a command. Its output goes to the model with your next message."""
    if not command:
        yield Note("Type the command too, as in /run git status.", "result")
        return
    yield Note("Running the command", "waiting")
    tool = command_tool(lambda: chat.runners.get(confined=False), chat.model.page)
    output = tool.run({"command": command}).text
    chat.to_tell.append(f"I ran `{command}`:\n{output}")
    yield Note(output, "result")


def clear(chat: ChatState, _: str) -> Iterator[Note]:
    """/clear: Start a new conversation. The files stay as they are, and /undo still works."""
    chat.conversation, chat.topic = Conversation(), ""
    chat.added, chat.to_tell, chat.subjects, chat.failing = [], [], [], []
    if isinstance(chat.memory, LastConversation):
        chat.memory.forget()
    yield Note("The conversation is cleared.", "result")


def show_help(chat: ChatState, _: str) -> Iterator[Note]:
    """/help: Show this."""
    rows = [str(command.__doc__).split(": ", 1) for command in COMMANDS.values()]
    table = "\n".join(f"{usage:19}{job}" for usage, job in rows)
    yield Note(f"{table}\n{RIGHTS}\n{chat.runners.confinement}", "result")


def leave(chat: ChatState, _: str) -> Iterator[Note]:
    """/exit: End the chat."""
    chat.ended = True
    yield from ()


def unknown(chat: ChatState, _: str) -> Iterator[Note]:
    yield Note(f"There is no such command. There are {', '.join(COMMANDS)}.", "result")


COMMANDS: dict[str, Callable[[ChatState, str], Iterator[Event]]] = {
    "/ask": ask,
    "/edit": edit,
    "/add": add,
    "/diff": diff,
    "/undo": undo,
    "/commit": commit,
    "/test": test,
    "/run": run,
    "/allow": choices.allow,
    "/disallow": choices.disallow,
    "/model": choices.model,
    "/strategy": choices.strategy,
    "/clear": clear,
    "/help": show_help,
    "/exit": leave,
}
