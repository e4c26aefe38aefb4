"""What a model said, in the one shape that the rest of lessonkit sees."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Message = dict[str, Any]
FAILED = "failed"  # Our own key, on the result of a call that failed. No server is sent it.
QUESTION = "question"  # Another: a user's own words, where code has put excerpts before them.
REASONING = ("reasoning_content", "reasoning")  # The keys that servers put thinking under.

# What the model is told when a reply has nothing usable in it.
EMPTY = "Your reply was empty. Call a tool, or give your answer."
BROKEN = "Your tool call was cut off or malformed, so nothing ran. Send it again, whole."
CUT_OFF = "Your reply was cut off. Send a shorter one, as one JSON object."
TOO_LONG = "Your reply was over 1 MB, so it was dropped. Send a much shorter one."
NO_TOOLS = "There are no tools to call here. Give your answer in plain words."
ONLY_THOUGHT = "Your thinking used up the whole reply. Think less, then call a tool or answer."
PROBLEMS = (EMPTY, BROKEN, CUT_OFF, TOO_LONG, NO_TOOLS, ONLY_THOUGHT)


@dataclass
class Call:
    name: str
    arguments: dict[str, Any]
    id: str = field(default="", repr=False, compare=False)

    def answer(self, result: str, failed: bool = False) -> Message:
        """The message that brings this call's result to the model."""
        message: Message = {"role": "tool", "tool_call_id": self.id, "content": result}
        return message | {FAILED: True} if failed else message


@dataclass
class Reply:
    text: str
    calls: list[Call] = field(default_factory=list)
    problem: str | None = None  # What to tell the model when nothing was usable.
    raw: str = field(default="", repr=False)
    sent: list[Message] = field(default_factory=list, repr=False)
    finish: str = field(default="stop", repr=False)
    prompt_tokens: int = field(default=0, repr=False)
    completion_tokens: int = field(default=0, repr=False)
    reasoning: dict[str, str] = field(default_factory=dict, repr=False)  # By the server's key.

    @property
    def message(self) -> Message:
        """The reply as the history should hold it."""
        return assistant_message(self.text, self.raw, self.calls, self.reasoning)


@dataclass
class Learned:
    """What one run or conversation has found out about its server. The `Model` stays as it is."""

    tool_mode: str | None = None  # What `auto` fell back to.
    context_tokens: int | None = None  # The window, if it proved smaller than was stated.


def assistant_message(
    text: str, raw: str, calls: Sequence[Call], reasoning: dict[str, str] | None = None
) -> Message:
    """A message that the strictest server takes back: no null content and no broken JSON.

    Calls go back with the reasoning that led to them, from which a thinking model goes on.
    """
    if not calls:
        # A server's cache holds the reply as it was written, white space and all.
        content = raw if raw.strip() == text else text
        return {"role": "assistant", "content": content if text else "(no reply)"}
    entries = []
    for call in calls:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        entries.append({"id": call.id, "type": "function", "function": function})
    return {"role": "assistant", "content": text, "tool_calls": entries, **(reasoning or {})}


def without_reasoning(message: Message) -> Message:
    return {key: value for key, value in message.items() if key not in REASONING}


def estimate(sent: object) -> int:
    """Tokens in some messages or schemas, guessed on the high side: one for every three bytes."""
    return len(json.dumps(sent, ensure_ascii=False).encode(errors="replace")) // 3
