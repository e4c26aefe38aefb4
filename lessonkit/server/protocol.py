"""OpenAI's chat format: check a request, and put an engine's pieces into chunks or one body."""

import json
import time
import uuid
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from lessonkit.server.engine import Finish, Piece, Refusal, Request, Thought, ToolCall

Json = dict[str, Any]


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow")
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str = ""

    @field_validator("content", mode="before")
    @classmethod
    def _as_text(cls, content: Any) -> Any:
        if not isinstance(content, list):
            return "" if content is None else content
        if not all(isinstance(p, dict) and isinstance(p.get("text"), str) for p in content):
            raise ValueError("this server takes text only")
        return "".join(part["text"] for part in content)


class _Request(BaseModel):
    model_config = ConfigDict(extra="allow")
    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = None
    tools: list[Json] | None = None
    response_format: Json | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = None
    seed: int | None = None
    chat_template_kwargs: Json | None = None
    stop: str | list[str] | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)


def parse(body: bytes) -> Request:
    """The request, with no null fields and one name for the token limit."""
    try:
        request = _Request.model_validate_json(body).model_dump(exclude_none=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "request"
        raise Refusal(f"Invalid {place}: {first['msg']}.") from error
    if "max_completion_tokens" in request:
        request["max_tokens"] = request.pop("max_completion_tokens")
    return request


def error_body(refusal: Refusal) -> Json:
    kind = "invalid_request_error" if refusal.status < 500 else "server_error"
    return {"error": {"message": refusal.message, "type": kind, "code": refusal.code}}


def event(data: Json) -> str:
    return f"data: {json.dumps(data)}\n\n"


class Completion:
    """One reply as it grows."""

    def __init__(self, model: str, kind: str) -> None:
        self.head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time())}
        self.head |= {"model": model, "system_fingerprint": kind}
        self.text: list[str] = []
        self.thoughts: list[str] = []
        self.calls: list[Json] = []
        self.finish = Finish()

    def add(self, piece: Piece) -> Json:
        """Take one piece, and return the chunk that streams it."""
        delta: Json = {} if self.text or self.thoughts or self.calls else {"role": "assistant"}
        choice: Json = {"index": 0, "delta": delta, "finish_reason": None}
        chunk = {**self.head, "object": "chat.completion.chunk", "choices": [choice]}
        if isinstance(piece, str):
            self.text.append(piece)
            delta["content"] = piece
        elif isinstance(piece, Thought):
            self.thoughts.append(piece.text)
            delta["reasoning_content"] = piece.text
        elif isinstance(piece, ToolCall):
            function = {"name": piece.name, "arguments": piece.arguments}
            call = {"id": piece.id or uuid.uuid4().hex[:9], "type": "function"}
            delta["tool_calls"] = [{"index": len(self.calls), **call, "function": function}]
            self.calls.append({**call, "function": function})
        else:
            self.finish = piece
            choice["finish_reason"] = piece.reason
            chunk["usage"] = self._usage()
        return chunk

    def whole(self) -> Json:
        message: Json = {"role": "assistant", "content": "".join(self.text)}
        if self.thoughts:
            message["reasoning_content"] = "".join(self.thoughts)
        if self.calls:
            message |= {"content": message["content"] or None, "tool_calls": self.calls}
        choice = {"index": 0, "message": message, "finish_reason": self.finish.reason}
        usage = self._usage()
        return {**self.head, "object": "chat.completion", "choices": [choice], "usage": usage}

    def _usage(self) -> Json:
        finish = self.finish
        return {
            "prompt_tokens": finish.prompt_tokens,
            "completion_tokens": finish.completion_tokens,
            "total_tokens": finish.prompt_tokens + finish.completion_tokens,
            "prompt_tokens_details": {"cached_tokens": finish.cached_tokens},
        }
