"""A call and a reply, like those in the lessons, and the messages that they become."""

import json
import uuid
from dataclasses import dataclass, field
from typing import Any

from openai.types.chat import ChatCompletion

from lessonkit.errors import LessonkitError
from lessonkit.model.reply import Message
from lessonkit.tools.mcp.schemas import coerce


@dataclass
class Call:
    name: str
    arguments: dict[str, Any]
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:9], compare=False)
    files: int = field(default=0, repr=False)  # A hash of the project, at the time of the call.

    def __post_init__(self) -> None:
        given: object = self.arguments
        if not isinstance(given, dict):  # Some models write the arguments' JSON as one string.
            self.arguments = _arguments_in(str(given))

    def fit(self, parameters: dict[str, Any]) -> None:
        """Turn "2" into 2 if the schema wants a number, and so on. Qwen's tags hold only text."""
        texts = {name: value for name, value in self.arguments.items() if isinstance(value, str)}
        self.arguments |= coerce(texts, parameters)

    def answer(self, result: str) -> Message:
        """The message that brings this call's result to the model."""
        return {"role": "tool", "tool_call_id": self.id, "content": result}

    def entry(self) -> Message:
        function = {"name": self.name, "arguments": json.dumps(self.arguments)}
        return {"id": self.id, "type": "function", "function": function}


@dataclass
class Reply:
    text: str
    calls: list[Call] = field(default_factory=list)

    @property
    def message(self) -> Message:
        """The reply as the history holds it."""
        if not self.calls:
            return {"role": "assistant", "content": self.text or "(no reply)"}
        entries = [call.entry() for call in self.calls]
        return {"role": "assistant", "content": self.text, "tool_calls": entries}


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def reply_in(response: ChatCompletion) -> Reply:
    """The text and the calls in a server's response. A text that was cut off says so."""
    if not response.choices:
        raise LessonkitError("The server sent no reply.", "Try `lessonkit doctor --live`.")
    choice = response.choices[0]
    text = choice.message.content or ""
    if text and choice.finish_reason == "length":
        text += " [cut off]"
    native = [
        each.function for each in choice.message.tool_calls or [] if hasattr(each, "function")
    ]
    return Reply(text, [Call(each.name, _arguments_in(each.arguments)) for each in native])


def response_of(
    text: str, calls: list[dict[str, str]], finish_reason: str | None, usage: Any
) -> ChatCompletion:
    """The response that a stream adds up to. One that just broke off counts as cut off."""
    entries = [{"id": "", "type": "function", "function": call} for call in calls]
    message = {"role": "assistant", "content": text, "tool_calls": entries}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason or "length"}
    return ChatCompletion.construct(choices=[choice], usage=usage)


def _arguments_in(text: str) -> dict[str, Any]:
    """A call's arguments. Garbled ones come back as {}, and the tool then says what it lacks."""
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}
