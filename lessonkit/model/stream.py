"""Gather a streamed reply, whatever the server did to its indexes and ids."""

import json
from dataclasses import dataclass, field
from typing import Any

from lessonkit.model import shapes
from lessonkit.model.recover import Reading
from lessonkit.model.reply import BROKEN, ONLY_THOUGHT, REASONING, TOO_LONG, Call, Reply

MAX_REPLY = 1_000_000


@dataclass
class PartialCall:
    """A native call that is still arriving."""

    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""

    def goes_on_with(self, piece: "PartialCall") -> bool:
        """Whether a piece belongs to this call. Servers repeat, change and omit indexes and ids."""
        new_index, new_id = piece.index != self.index, piece.id not in (None, "", self.id)
        if not piece.name:  # More arguments, or else another call that lacks its name.
            if not self.arguments:
                return not (new_index and new_id)
            return not ((new_index or new_id or piece.index is None) and self.is_whole())
        if new_index or ((piece.arguments or not self.name) and self.is_whole()):
            return False
        if piece.name == self.name:  # Said again with every piece, perhaps under a new id.
            return bool(self.arguments) or not new_id
        return not self.name or not (self.arguments or piece.id)  # The name came in pieces.

    def is_whole(self) -> bool:
        return shapes.literal(self.arguments) is not None

    def calls(self, tools: shapes.Tools) -> list[Call]:
        name, source = shapes.known_name(self.name, tools), self.arguments.strip()
        if not name.strip():
            return []
        if source.startswith("<"):
            return shapes.xml_arguments(name, source, tools)
        arguments = shapes.as_arguments(source)
        several = shapes.run_together(source) if arguments is None else [arguments]
        return [Call(name, each) for each in several]


@dataclass
class PartialReply:
    content: str = ""
    reasoning: dict[str, str] = field(default_factory=dict)  # By the server's name for it.
    drafts: list[PartialCall] = field(default_factory=list)
    finish: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    size: int = 0
    source: str | None = None  # The server's fingerprint. The course's server gives its kind.

    def add(self, chunk: dict[str, Any]) -> None:
        """Take a chunk of a stream, or a whole reply from a server that wouldn't stream."""
        self.usage = chunk.get("usage") or self.usage
        self.source = chunk.get("system_fingerprint") or self.source
        for choice in (chunk.get("choices") or [])[:1]:
            self.finish = choice.get("finish_reason") or self.finish
            delta = choice.get("delta") or choice.get("message") or {}
            content = delta.get("content") or ""
            if isinstance(content, list):
                content = "".join(
                    p.get("text") or "" for p in content if p.get("type") != "thinking"
                )
            self.content += content
            self.size += len(content)
            for key in REASONING:
                if isinstance(thought := delta.get(key), str) and thought:
                    self.reasoning[key] = self.reasoning.get(key, "") + thought
                    self.size += len(thought)
            for entry in filter(None, delta.get("tool_calls") or []):
                self._add_call(entry)

    def _add_call(self, entry: dict[str, Any]) -> None:
        function = entry.get("function") or {}
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        piece = PartialCall(entry.get("index"), entry.get("id"), name, arguments)
        same_index = [draft for draft in self.drafts if draft.index == piece.index]
        same_id = [d for d in same_index or self.drafts if piece.id and d.id == piece.id]
        draft = next(reversed(same_id or same_index or self.drafts), None)
        if draft and draft.goes_on_with(piece):
            draft.name += name if name != draft.name else ""
            draft.arguments += arguments
        else:
            self.drafts.append(piece)
        self.size += len(name) + len(arguments)

    @property
    def text(self) -> str:
        """The content as valid Unicode. A server may send half an emoji."""
        return self.content.encode(errors="replace").decode()

    def read(self, tools: shapes.Tools) -> Reading:
        return Reading(self.text, tools, bool(self.drafts))

    def thought(self) -> bool:
        """Whether the model has done any thinking, in a field of its own or in the text."""
        return bool(self.reasoning) or self.read({}).thought

    def only_thought(self) -> bool:
        return self.thought() and not (self.drafts or self.read({}).said.strip())

    def own_words(self, tools: shapes.Tools) -> str:
        """The text as the history may repeat it, or "" if some of it must not go back."""
        reading = self.read(tools)
        if reading.thought or reading.invented or "<|" in self.content:
            return ""
        is_open = self.text.count("<tool_call>") > self.text.count("</tool_call>")
        return f"{self.text}</tool_call>" if is_open else self.text  # A stop text is not sent.

    def reply(self, tools: shapes.Tools) -> Reply:
        """The text and the calls, native or recovered. A call that came twice runs once."""
        if self.size > MAX_REPLY:
            return Reply("", problem=TOO_LONG, finish="length")
        reply = self.read(tools).reply()
        cut_off = self.finish == "length"
        # A server may close the JSON of a call that was cut off, so the last one can't be trusted.
        whole = self.drafts[:-1] if cut_off else self.drafts
        native = [call for draft in whole for call in draft.calls(tools)]
        calls = {_identity(call): call for call in native + reply.calls}
        reply.calls = list(calls.values())
        if calls and reply.problem:
            reply.text, reply.problem = "", None
        elif self.drafts and not calls:
            reply.problem = BROKEN
        elif cut_off and self.only_thought():
            reply.problem = ONLY_THOUGHT
        reply.reasoning = self.reasoning
        shown = [self.content, *(f"{draft.name}({draft.arguments})" for draft in self.drafts)]
        reply.raw = "\n".join(filter(None, shown)).encode(errors="replace").decode()
        reply.finish = self.finish or "stop"
        reply.prompt_tokens = self.usage.get("prompt_tokens") or 0
        reply.completion_tokens = self.usage.get("completion_tokens") or 0
        return reply


def _identity(call: Call) -> str:
    """XML sends 3 as "3", so values are compared as text."""
    return json.dumps([call.name, {k: str(v) for k, v in call.arguments.items()}], sort_keys=True)
