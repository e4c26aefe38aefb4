"""Words for a model: lesson 06's `prompt` mode, which any server takes, and two questions."""

from collections.abc import Sequence
from textwrap import shorten
from types import SimpleNamespace
from typing import Any

from lessonkit.actions.project_agent import MAY_ASK as MAY_ASK
from lessonkit.actions.project_agent import MORE as MORE
from lessonkit.actions.project_agent import is_tiny as is_tiny
from lessonkit.course.borrowed.messages import Reply
from lessonkit.model import modes
from lessonkit.model.reply import Message

# A small model copies better than it follows rules.
EXAMPLES = {
    "read_file": {"What does app/db.py set TIMEOUT to?": {"path": "app/db.py"}},
    "search_code": {"Where is load_user defined?": {"pattern": "load_user"}},
    "search_docs": {"When is the office open?": {"query": "When is the office open?"}},
    "edit_file": {
        "Change TIMEOUT from 5 to 30 in app/db.py.": {
            "path": "app/db.py",
            "old": "TIMEOUT = 5",
            "new": "TIMEOUT = 30",
        }
    },
}


def in_words(
    messages: list[Message], tools: Sequence[Any], unlisted: Sequence[str] = ()
) -> list[Message]:
    """The same conversation with only three roles, and the tools in its system message.

    Tools are `unlisted` when code in a reply does their work. The others are then only offered,
    because a model that is told to call tools never gets to write that code.
    """
    written = {
        message["tool_calls"][0]["id"]: message["content"]
        for message in messages
        if message.get("tool_calls")
        and message["tool_calls"][0]["function"]["name"] in (message["content"] or "")
    }
    only_reads = bool(tools) and "edit_file" not in [each.name for each in tools]
    turns = modes.as_text(messages, "prompt", written, small=True, only_reads=only_reads)
    if any(each.name in unlisted for each in tools):
        offered = modes.offer([each.schema for each in tools if each.name not in unlisted])
        return [turns[0] | {"content": f"{turns[0]['content']}\n\n{offered}"}, *turns[1:]]
    return modes.instruct(turns, _with_examples(tools), "prompt") if tools else turns


def offer(tools: Sequence[Any]) -> str:
    """The tools in words, for a model that has not been told of them yet."""
    return modes.offer(_with_examples(tools))


def files_or_words(messages: list[Message], task: str) -> list[Message]:
    """Messages that ask whether the task wants "files" or only "words", as lessonkit's chat does.

    The last reply's calls are left out, because a server refuses a call that has no result yet.
    """
    from lessonkit.jobs.chat import intent  # It is slow to import.

    if MAY_ASK in messages[0]["content"] or task.endswith(("?", "？")):
        return intent.asked_afresh(task)
    last = max(n for n, message in enumerate(messages) if message["role"] == "assistant")
    reply = Reply(messages[last]["content"]).message
    return [*messages[:last], reply, intent.asked_at_the_end(task)]


def says_files(reply: str, otherwise: bool) -> bool:
    """Whether the reply to `files_or_words` says "files". If it says neither, `otherwise`."""
    from lessonkit.jobs.chat import intent

    return intent.says_edit(reply, otherwise)


def new_test(path: str, task: str) -> str:
    """The request for a test of a change. It repeats the task, which a small model has lost."""
    from lessonkit.jobs.chat.proving import NEW_TEST  # It is slow to import.

    return NEW_TEST.format(path, shorten(task, 200))


def _with_examples(tools: Sequence[Any]) -> list[SimpleNamespace]:
    return [
        SimpleNamespace(name=each.name, schema=each.schema, examples=EXAMPLES.get(each.name, {}))
        for each in tools
    ]
