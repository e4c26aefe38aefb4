"""`Model.chat`: messages and tools in, text and calls out, on any server."""

import hashlib
import json
import os
import re
import time
from collections.abc import Sequence
from typing import Any

from lessonkit import settings
from lessonkit.errors import LessonkitError
from lessonkit.model import modes, shapes
from lessonkit.model.connection import connect, describe
from lessonkit.model.faults import CallGarbled, ContextFull, Dropped, ToolsRefused, persist
from lessonkit.model.modes import Schema
from lessonkit.model.reply import BROKEN, CUT_OFF, EMPTY, Message, Reply, estimate
from lessonkit.model.stream import MAX_REPLY, Gathered

# Assumed of a server that doesn't say. It is Ollama's default, and Ollama cuts silently.
SMALL_CONTEXT = 4096


class Model:
    """A chat model: the one that `lessonkit setup` chose, unless you name another."""

    def __init__(
        self, name: str | None = None, *, base_url: str | None = None, tool_mode: str = "auto"
    ) -> None:
        if tool_mode not in modes.MODES:
            cure = f"Use one of {', '.join(modes.MODES)}."
            raise LessonkitError(f"There is no tool mode {tool_mode!r}.", cure)
        name, base_url = settings.choose(name, base_url)
        self.client = connect(name, base_url)
        about, saved = describe(self.client, name if base_url else None), settings.load()
        self.name: str = about["id"]
        self.key = f"{self.name} at {self.client.base_url}" if base_url else self.name
        self._owner = about.get("owned_by")
        self.scripted = self._owner == "practice"
        # A recording names the mode that it was made in.
        best = about.get("tool_mode") or saved.tool_modes.get(self.key, "auto")
        self.tool_mode: str = best if tool_mode == "auto" else tool_mode
        self.context_tokens = _context(about, saved.contexts.get(self.key))
        self._written: dict[str, str] = {}

    @property
    def label(self) -> str:
        """The model's name, and whether its replies are real."""
        notes = {"practice": " (scripted replies, no model)", "recorded": " (recorded replies)"}
        return self.name + notes.get(str(self._owner), "")

    def __repr__(self) -> str:
        return f"Model({self.label})"

    @property
    def reply_tokens(self) -> int:
        """The part of the context that is kept free for a reply."""
        return min(self.context_tokens // 4, 16_384)

    def room(self, tools: Sequence[Any] = ()) -> int:
        """The tokens that are left for messages, beside these tools and a reply."""
        request = self._request([], tools, None)
        taken = estimate([request["messages"], request.get("tools")])
        return self.context_tokens - self.reply_tokens - taken

    def chat(
        self,
        messages: Sequence[Message],
        tools: Sequence[Any] = (),
        *,
        schema: Schema | None = None,
        temperature: float = 0.0,
        max_tokens: int | None = None,
        deadline: float | None = None,
    ) -> Reply:
        """One reply. `schema` binds it to JSON; past `deadline` (monotonic), TimeoutError."""
        offered = [modes.described(tool) for tool in tools]
        request = self._request(list(messages), tools, schema)
        request.update(temperature=temperature, max_tokens=max_tokens or self.reply_tokens)
        try:
            gathered = persist(
                lambda: self._send(request, deadline), self.client.base_url, deadline
            )
        except (ToolsRefused, CallGarbled) as error:
            if self.tool_mode == "auto" and offered:
                self.tool_mode = "prompt"
                return self.chat(
                    messages,
                    tools,
                    schema=schema,
                    deadline=deadline,
                    temperature=temperature,
                    max_tokens=max_tokens,
                )
            if isinstance(error, ToolsRefused):
                raise
            return Reply("", problem=BROKEN, sent=request["messages"])
        reply = gathered.reply(
            {t["name"]: t.get("parameters", {}).get("properties", {}) for t in offered}
        )
        reply.sent = request["messages"]
        _notice_silent_cut(reply)
        if self.tool_mode == "schema" and offered and not schema and not reply.calls:
            _unwrap_answer(reply)
        if reply.calls:
            self._name_calls(reply, as_text=not gathered.drafts)
        return reply

    def _request(
        self, messages: list[Message], tools: Sequence[Any], schema: Schema | None
    ) -> dict[str, Any]:
        mode, request = self.tool_mode, dict[str, Any](model=self.name)
        functions = [modes.described(tool) for tool in tools]
        if mode in ("prompt", "schema"):
            messages = modes.as_text(messages, mode, self._written)
        elif tools:
            request["tools"] = [{"type": "function", "function": each} for each in functions]
        # `auto` describes the tools in words too, since some servers drop `tools` silently.
        if tools and mode != "native":
            messages = modes.instruct(messages, tools, mode)
        if schema or (tools and mode == "schema"):
            request["response_format"] = modes.response_format(
                schema or modes.call_or_answer(functions)
            )
        return request | {"messages": messages}

    def _send(self, request: dict[str, Any], deadline: float | None) -> Gathered:
        client, gathered = self.client.with_options(max_retries=0), Gathered()
        if deadline is not None:
            client = client.with_options(timeout=max(deadline - time.monotonic(), 0.01))
        with client.chat.completions.create(
            **request, stream=True, stream_options={"include_usage": True}
        ) as stream:
            if "json" in stream.response.headers.get("content-type", ""):
                gathered.add(json.loads(stream.response.read()))
                return gathered
            for chunk in stream:
                gathered.add(chunk.to_dict(warnings=False))
                if gathered.size > MAX_REPLY:
                    return gathered
                if deadline is not None and time.monotonic() > deadline:
                    raise TimeoutError
        if not gathered.finish:
            raise Dropped("the reply broke off")
        return gathered

    def _name_calls(self, reply: Reply, as_text: bool) -> None:
        """Give each call an id of nine letters and digits, the only kind that all servers take."""
        seed = json.dumps([reply.sent, reply.raw])
        for number, call in enumerate(reply.calls):
            call.id = hashlib.sha256(f"{number}{seed}".encode()).hexdigest()[:9]
        if as_text:
            if not re.search(r"</think|<tool_response>", reply.raw):
                self._written[reply.calls[0].id] = reply.raw
            if self.tool_mode == "auto":  # This server leaves the parsing to us.
                self.tool_mode = "prompt"


def _context(about: dict[str, Any], saved: int | None) -> int:
    """The window in tokens: the user's word, or the server's (vLLM's, llama.cpp's), or a guess."""
    if chosen := os.environ.get("LESSONKIT_CONTEXT"):
        if not chosen.isdecimal() or int(chosen) < 512:
            cure = "Set it to the context window in tokens: a whole number, 512 or more."
            raise LessonkitError(f"LESSONKIT_CONTEXT is {chosen!r}.", cure)
        return int(chosen)
    stated = about.get("max_model_len") or (about.get("meta") or {}).get("n_ctx")
    return int(stated or about.get("context_length") or saved or SMALL_CONTEXT)


def _notice_silent_cut(reply: Reply) -> None:
    """No tokenizer gets six characters into a token, once runs of one character count as one."""
    text = re.sub(r"(.)\1+", r"\1", "".join(str(m.get("content") or "") for m in reply.sent))
    if 200 < reply.prompt_tokens < len(text) / 6:
        sent = estimate(reply.sent)
        raise ContextFull(f"the server read only {reply.prompt_tokens} of about {sent} tokens.")


def _unwrap_answer(reply: Reply) -> None:
    value = shapes.literal(reply.text)
    if isinstance(value, dict) and list(value) == ["answer"]:
        answer = value["answer"]
        reply.text = answer.strip() if isinstance(answer, str) else json.dumps(answer)
        reply.problem = None if reply.text else EMPTY
    elif value is None and reply.text.startswith("{"):
        reply.problem = CUT_OFF
