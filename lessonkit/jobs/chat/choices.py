"""The slash commands that show and change a choice: the model, the strategy and the rules."""

from collections.abc import Iterator
from contextlib import suppress

import openai

from lessonkit.errors import LessonkitError
from lessonkit.jobs.chat.events import Note
from lessonkit.jobs.chat.rules import allows, keep_rule, plain_commands
from lessonkit.jobs.chat.state import ChatState
from lessonkit.model.choosing import real_model
from lessonkit.model.reply import Learned
from lessonkit.project.preferences import changing_preferences, preferences_of
from lessonkit.wording import some

NO_SANDBOX = "No rule counts here, since a command can't be confined: see `lessonkit doctor`."


def model(chat: ChatState, name: str) -> Iterator[Note]:
    """/model [NAME]: Show the model, or go on with another of the same server."""
    client, offered = chat.model.client, list[str]()
    is_named_server = chat.model.key != chat.model.name
    if is_named_server:
        with suppress(openai.APIError):  # A server need not list its models.
            offered = [each.id for each in client.models.list(timeout=5).data or []]
    if name:
        if offered and not {name, f"{name}:latest"} & {*offered}:
            raise LessonkitError(f"The server has no {name}.", f"It offers {some(offered, 20)}.")
        yield Note("Starting the model", "waiting")
        base_url = str(client.base_url) if is_named_server else None
        chat.use(real_model(name.strip("\"'"), base_url, chat.tool_mode), chat.chosen_strategy)
        chat.conversation.learned = Learned()
    others = f"\nThe server offers {some(offered, 20)}." if offered[1:] and not name else ""
    yield Note(f"Model: {chat.model.label} ({chat.strategy}).{others}", "result")


def strategy(chat: ChatState, name: str) -> Iterator[Note]:
    """/strategy [NAME]: Show the strategy, or go on with guided or loop."""
    if name:
        chat.use(chat.model, name.lower())
    yield Note(f"Strategy: {chat.strategy}.", "result")


def allow(chat: ChatState, rule: str) -> Iterator[Note]:
    """/allow [RULE]: List this project's rules, or let commands such as `ruff *` run unasked."""
    if rule := rule.strip("` "):
        commands = plain_commands(rule)
        if len(commands) != 1 or "*" in commands[0][0] or "*" in commands[0][:-1]:
            cure = "Give one command, with a * at its end for any further words: /allow ruff *"
            raise LessonkitError("That is no rule.", cure)
        if not allows([rule], rule):
            cure = "`git status`, `git diff` and `git log` need none. /commit makes a commit."
            raise LessonkitError("No rule covers git, whose history may hold secrets.", cure)
        yield Note(keep_rule(chat.sandbox.root, rule), "result")
    elif rules := preferences_of(chat.sandbox.root).allowed:
        yield Note("\n  ".join(["These run confined, unasked:", *rules]), "result")
    else:
        yield Note("This project has no rules. Add one, as in /allow ruff *", "result")
    if not chat.permissions.can_confine:
        yield Note(NO_SANDBOX, "result")


def disallow(chat: ChatState, rule: str) -> Iterator[Note]:
    """/disallow RULE: Remove one of those rules."""
    rule = rule.strip("` ")
    with changing_preferences(chat.sandbox.root) as preferences:
        if rule not in preferences.allowed:
            raise LessonkitError("There is no such rule.", "/allow lists the rules.")
        preferences.allowed.remove(rule)
    yield Note(f"`{rule}` needs approval again.", "result")
