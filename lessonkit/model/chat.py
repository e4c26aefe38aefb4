"""`Model.chat`: messages and tools in, text and calls out, on any server."""

import copy
import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lessonkit import settings
from lessonkit.errors import LessonkitError
from lessonkit.kind import Kind, is_small, size_of
from lessonkit.model import modes, shapes
from lessonkit.model.connection import connect, describe
from lessonkit.model.faults import CallGarbled, ContextFull, ToolsRefused
from lessonkit.model.modes import Schema
from lessonkit.model.preview import Delta, Preview
from lessonkit.model.receive import receive
from lessonkit.model.reply import (
    BROKEN,
    CUT_OFF,
    EMPTY,
    FAILED,
    QUESTION,
    Learned,
    Message,
    Reply,
    estimate,
)
from lessonkit.model.servers import template_takes_tools, window_of, with_details
from lessonkit.model.stream import PartialReply

# Assumed of a server that doesn't say. It is Ollama's default, and Ollama cuts silently.
SMALL_CONTEXT = 4096
LARGEST_PAGE = 20_000


@dataclass
class KnownWindow:
    """A window in tokens, or 0. A model shares it with its copies in other tool modes."""

    tokens: int
    is_final: bool  # If not, the server is asked again after a reply, when the model is loaded.


class Model:
    """A chat model: the one that `lessonkit setup` chose, unless you name another."""

    def __init__(
        self, name: str | None = None, *, base_url: str | None = None, tool_mode: str = "auto"
    ) -> None:
        if tool_mode not in modes.MODES:
            advice = f"Use one of {', '.join(modes.MODES)}."
            raise LessonkitError(f"There is no tool mode {tool_mode!r}.", advice)
        name, base_url = settings.choose(name, base_url)
        self.client = connect(name, base_url)
        about, saved = describe(self.client, name if base_url else None), settings.load()
        self.name: str = about["id"]
        self.key = f"{self.name} at {self.client.base_url}" if base_url else self.name
        self.kind, self.small = Kind.of_listing(about), is_small(about)
        self.size = size_of(about)
        self.scripted = self.kind is Kind.PRACTICE
        # A recording names the mode that it was made in.
        best = about.get("tool_mode") or saved.tool_modes.get(self.key, "auto")
        self.tool_mode: str = best if tool_mode == "auto" else tool_mode
        if self.tool_mode == "auto" and not template_takes_tools(self.client, about):
            self.tool_mode = "prompt"
        chosen = settings.chosen_context()
        self._window = KnownWindow(
            chosen or window_of(about) or saved.contexts.get(self.key, 0),
            is_final=bool(chosen) or self.kind is not Kind.SERVER,
        )
        self._listing = about | {"meta": None}  # Without what a later look may change.
        self._written: dict[str, str] = {}  # The words of each call that came as text, by its id.
        if self.kind is Kind.RECORDED and (note := _not_recorded(about.get("lessons") or [])):
            print(note)

    @property
    def label(self) -> str:
        """The model's name, and whether its replies are real."""
        notes = {Kind.PRACTICE: "scripted replies, no model", Kind.RECORDED: "recorded replies"}
        return self.name if self.kind.real else f"{self.name} ({notes[self.kind]})"

    def in_mode(self, tool_mode: str) -> Self:
        """The same model and connection, with another tool mode."""
        other = copy.copy(self)
        other.tool_mode = tool_mode
        return other

    def __repr__(self) -> str:
        return f"Model({self.label})"

    @property
    def context_tokens(self) -> int:
        """The window, by the user's word or the server's, or else a guess."""
        return self._window.tokens or SMALL_CONTEXT

    @context_tokens.setter
    def context_tokens(self, tokens: int) -> None:
        self._window = KnownWindow(tokens, is_final=True)

    @property
    def window_is_guessed(self) -> bool:
        return not self._window.tokens

    @property
    def reply_tokens(self) -> int:
        """The part of the context that is kept free for a reply."""
        return _for_reply(self.context_tokens)

    @property
    def page(self) -> int:
        """Characters in one tool result: about a third of the window, at most."""
        return min(LARGEST_PAGE, self.context_tokens)

    def room(self, tools: Sequence[Any] = (), learned: Learned | None = None) -> int:
        """The tokens that are left for messages, beside these tools and a reply."""
        request = self._request([], tools, None, self._mode(learned))
        window = self.window(learned)
        return window - _for_reply(window) - estimate([request["messages"], request.get("tools")])

    def window(self, learned: Learned | None = None) -> int:
        """The context in tokens: `context_tokens`, unless a conversation has found it smaller."""
        found = learned.context_tokens if learned else None
        return min(found or self.context_tokens, self.context_tokens)

    def chat(
        self,
        messages: Sequence[Message],
        tools: Sequence[Any] = (),
        *,
        schema: Schema | None = None,
        temperature: float = 0.0,
        max_tokens: int | None = None,
        deadline: float | None = None,
        learned: Learned | None = None,
        listen: Callable[[Delta], object] | None = None,
    ) -> Reply:
        """The reply that `stream` ends with. `listen` gets each delta on the way."""
        for event in self.stream(
            messages,
            tools,
            schema=schema,
            temperature=temperature,
            max_tokens=max_tokens,
            deadline=deadline,
            learned=learned,
        ):
            if listen and isinstance(event, Delta):
                listen(event)
        assert isinstance(event, Reply)
        return event

    def stream(
        self,
        messages: Sequence[Message],
        tools: Sequence[Any] = (),
        *,
        schema: Schema | None = None,
        temperature: float = 0.0,
        max_tokens: int | None = None,
        deadline: float | None = None,
        learned: Learned | None = None,
    ) -> Iterator[Delta | Reply]:
        """A `Delta` for each advance of the visible text, and last the whole `Reply`.

        `schema` binds the reply to JSON. Past `deadline` (monotonic), it raises TimeoutError.
        """
        learned = learned or Learned()
        known = modes.parameters_by_name(tools)
        preview, failures = Preview(known), list[LessonkitError]()
        limit = max_tokens or _for_reply(self.window(learned))
        for mode in self._modes_to_try(learned, tools):
            request = self._request(list(messages), tools, schema, mode)
            request.update(temperature=temperature, max_tokens=limit)
            try:
                for gathered in receive(self.client, request, deadline):
                    yield from preview.advance(gathered)
                break
            except (ToolsRefused, CallGarbled) as error:
                failures.append(error)
        else:
            if not any(isinstance(error, CallGarbled) for error in failures):
                raise failures[-1]
            yield Reply("", problem=BROKEN, sent=request["messages"])
            return
        self._ask_for_window(request)
        reply = gathered.reply(known)
        if failures:
            learned.tool_mode = None if mode == "auto" else mode
        elif mode == "auto" and _is_broken_again(gathered, reply, messages):
            learned.tool_mode = "prompt"
        reply.sent = request["messages"]
        _notice_silent_cut(reply)
        if mode == "schema" and tools and not schema and not reply.calls:
            _unwrap_answer(reply)
        _name_calls(reply)
        if reply.calls and not gathered.drafts:
            self._written[reply.calls[0].id] = gathered.own_words(known)
        if not reply.problem:
            yield from preview.show(reply.text)
        yield reply

    def _mode(self, learned: Learned | None) -> str:
        """The tool mode for a conversation. `auto` sends `tools` unless the server refuses them."""
        if self.tool_mode != "auto":
            return self.tool_mode
        return (learned and learned.tool_mode) or "auto"

    def _modes_to_try(self, learned: Learned, tools: Sequence[Any]) -> list[str]:
        """A conversation's mode, and for `auto` the other one, in case the server fails on it.

        That goes both ways: Ollama's parser for a model also reads the replies of `prompt` mode.
        """
        mode = self._mode(learned)
        if self.tool_mode != "auto" or not tools:
            return [mode]
        return [mode, "prompt" if mode == "auto" else "auto"]

    def _ask_for_window(self, first: dict[str, Any]) -> None:
        """A server may load a model at the `first` request, and only then know its window."""
        if self._window.is_final:
            return
        believed, loaded = self.context_tokens, window_of(with_details(self.client, self._listing))
        self._window.tokens, self._window.is_final = loaded or self._window.tokens, True
        if 0 < loaded < min(believed, estimate([first["messages"], first.get("tools")])):
            raise ContextFull(f"the server loaded the model with a window of {loaded} tokens.")

    def _request(
        self, messages: list[Message], tools: Sequence[Any], schema: Schema | None, mode: str
    ) -> dict[str, Any]:
        request = dict[str, Any](model=self.name)
        takes_stop = self.kind.real and self.kind is not Kind.FOUNDRY  # It would lose its cache.
        if tools and mode == "prompt" and takes_stop:
            request["stop"] = [modes.TALK_AFTER_CALLS]
        only_reads = not any(getattr(tool, "changes", False) for tool in tools)
        tools = [tool for tool in tools if getattr(tool, "listed", True)]
        functions = [modes.described(tool) for tool in tools]
        if mode in ("prompt", "schema"):
            messages = modes.as_text(messages, mode, self._written, self.small, only_reads)
            messages = modes.instruct(messages, tools, mode) if tools else messages
        else:
            messages = [{k: m[k] for k in m if k not in (FAILED, QUESTION)} for m in messages]
            if tools:
                request["tools"] = [{"type": "function", "function": each} for each in functions]
        if schema or (tools and mode == "schema"):
            request["response_format"] = modes.response_format(
                schema or modes.call_or_answer(functions)
            )
        return request | {"messages": messages}


def _name_calls(reply: Reply) -> None:
    """Give each call an id of nine letters and digits, the only kind that all servers take."""
    seed = json.dumps([reply.sent, reply.raw])
    for number, call in enumerate(reply.calls):
        call.id = hashlib.sha256(f"{number}{seed}".encode()).hexdigest()[:9]


def _for_reply(window: int) -> int:
    return min(window // 4, 16_384)


def _is_broken_again(gathered: PartialReply, reply: Reply, messages: Sequence[Message]) -> bool:
    """Whether a native call can't be read, although the model has just been told so."""
    is_broken = bool(gathered.drafts) and reply.problem == BROKEN and reply.finish != "length"
    return is_broken and messages[-1].get("content") == BROKEN


def _not_recorded(lessons: list[str]) -> str | None:
    """A warning for a notebook that is not, or may not be, among a recording's lessons."""
    notebook = Path(os.environ.get("JPY_SESSION_NAME", "")).stem  # JupyterLab sets it.
    holds = f"The recording holds only {', '.join(lessons)}."
    if not lessons or notebook.startswith(tuple(lessons)):
        return None
    if notebook:
        advice = "To run it on scripted replies, start the lab without --replay."
        return f"{holds} It has no replies for {notebook}, though the exercises work. {advice}"
    return holds if "ipykernel" in sys.modules else None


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
