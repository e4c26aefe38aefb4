"""What one server needs changed in a chat request, found out from its refusals and its replies."""

import json
import os
import re
from dataclasses import dataclass, field
from typing import Any

from lessonkit.kind import Kind
from lessonkit.model.reply import Message, without_reasoning
from lessonkit.model.stream import PartialReply
from lessonkit.sampling import with_advised_sampling

Body = dict[str, Any]

LIMITS = ("max_tokens", "max_completion_tokens")
THINKING_ROOM = 4096  # Tokens added to the limit of a model that thinks.
# Ollama and Foundry Local heed the first. llama.cpp and vLLM pass the second to the template.
NO_THINKING: Body = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}

UNKNOWN = r"(unknown|unrecogni[sz]ed|unexpected|extra|unsupported) \w* ?(input|field|param|arg|key)"
# Each change, and the words of a refusal that call for it. The first that alters the request wins.
CHANGES = {
    "add reasoning": r"(missing|must|require).*reasoning_content|reasoning_content.*(missing|must)",
    "drop reasoning": r"""reasoning_content|["'.`]reasoning\b(?!_)""",
    "chat_template_kwargs": r"chat_template_kwargs|enable_thinking",
    "reasoning_effort": r"reasoning|\bthink",
    "stream_options": r"stream_options|include_usage",
    "rename max_tokens": r"max_completion_tokens",
    "max_tokens": r"max_tokens",
    "temperature": r"temperature",
    "top_p": r"top_p",
    "top_k": r"top_k",
    "stop": r"""["'`]stop\b|\bstop (seq|param)""",
    "seed": r"\bseed\b",
    "response_format": r"response_format|json_schema",
    "stream": r"\bstream(ing)?\b.{0,40}(support|allow|must)|support.{0,20}\bstream(ing)?\b",
    "no system role": r"\b(system|developer)\b.{0,20}(role|message|prompt|instruction)|\broles?\b",
    "take turns": r"alternat|consecutive|\broles?\b",
    "no extras": UNKNOWN,
}


@dataclass
class Quirks:
    changes: set[str] = field(default_factory=set)
    thinks: bool = False

    def adapt(self, request: Body) -> Body:
        """The request as this server takes it, with thinking off unless it is asked for."""
        wanted = os.environ.get("LESSONKIT_THINKING") == "on" or request.keys() & NO_THINKING.keys()
        body = dict(request) if wanted else request | NO_THINKING
        body = with_advised_sampling(body, body.get("model", ""))
        for limit in LIMITS:
            if self.thinks and body.get(limit):
                body[limit] += THINKING_ROOM
        for change in CHANGES:
            if change in self.changes:
                body = changed(body, change)
        return body

    def note_refusal(self, request: Body, words: str) -> bool:
        """Whether a change answers the refusal, so that the request is worth sending again."""
        sent = self.adapt(request)
        for change, pattern in CHANGES.items():
            if change in self.changes or not re.search(pattern, words, re.IGNORECASE):
                continue
            if changed(sent, change) != sent and not _is_invalid(change, request):
                self.changes.add(change)
                return True
        return False

    def note_reply(self, reply: PartialReply) -> bool:
        """Whether thinking used up a limit that had no room for it. From now on, limits have."""
        if self.thinks or reply.source == Kind.RECORDED or not reply.thought():
            return False
        self.thinks = True
        return reply.finish == "length"


def _is_invalid(parameter: str, request: Body) -> bool:
    """Whether no server would take the value. Its sender should see that refusal."""
    ranges = {"temperature": (0, 2), "top_p": (0, 1), "max_tokens": (1, 10**9)}
    if parameter not in ranges or parameter not in request:
        return False
    value, (low, high) = request[parameter], ranges[parameter]
    return not (isinstance(value, int | float) and low <= value <= high)


def changed(body: Body, change: str) -> Body:
    """The body with one of `CHANGES` made. A change that names a parameter leaves it out."""
    messages = body.get("messages", [])
    match change:
        case "add reasoning":
            blank = {"reasoning_content": " "}
            messages = [blank | m if m["role"] == "assistant" else m for m in messages]
        case "drop reasoning":
            messages = [without_reasoning(message) for message in messages]
        case "no system role":
            roles = {"system": "user", "developer": "user"}
            messages = _joined([m | {"role": roles.get(m["role"], m["role"])} for m in messages])
        case "take turns":
            messages = _taking_turns(_joined(messages))
        case "rename max_tokens":
            return {k.replace("max_tokens", "max_completion_tokens"): v for k, v in body.items()}
        case "no extras":
            return _without(body, *NO_THINKING, "stream_options", "top_k")
        case "stream":
            return _without(body, "stream", "stream_options")
        case "response_format" if schema := body.get(change, {}).get("json_schema"):
            asked = f"Reply with JSON only, in this schema: {json.dumps(schema.get('schema'))}"
            messages = _joined([*messages, {"role": "user", "content": asked}])
    return _without(body, change) | {"messages": messages}


def _without(body: Body, *names: str) -> Body:
    return {name: value for name, value in body.items() if name not in names}


def _joined(messages: list[Message]) -> list[Message]:
    """The messages, with each run of plain text from one speaker as one message."""
    joined: list[Message] = []
    for message in messages:
        pair = [*joined[-1:], message]
        plain = all(m.keys() == {"role", "content"} and isinstance(m["content"], str) for m in pair)
        if joined and plain and joined[-1]["role"] == message["role"]:
            joined[-1] = message | {"content": "\n\n".join(m["content"] for m in pair)}
        else:
            joined.append(message)
    return joined


def _taking_turns(messages: list[Message]) -> list[Message]:
    """The messages, with a word from the assistant wherever the user follows a tool's result."""
    turns: list[Message] = []
    for message in messages:
        if turns and (turns[-1]["role"], message["role"]) == ("tool", "user"):
            turns.append({"role": "assistant", "content": "I have the result."})
        turns.append(message)
    return turns
