"""Conversations that stay in the model's memory, so that the next step reads only what is new.

A Foundry `ChatSession` keeps its cache while it grows by the model's own replies, and when later
turns are undone. It loses it when its first turn is undone, when the sampling settings change,
and when a reply is cut off or cancelled. It also loses it, and doesn't say so, in the cases that
`Conversation.can_go_on_from` lists.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import foundry_local_sdk as sdk
from foundry_local_sdk.exception import FoundryLocalException

from lessonkit.server.engine import Finish, Piece, Request, Thought

Messages = list[tuple[str, str]]
QUESTION, ANSWER = ("user", "q"), ("assistant", "a")  # Each text is one token, for counting.


@dataclass(frozen=True)
class Sampling:
    temperature: float | None
    top_p: float | None
    top_k: int | None
    template: dict[str, Any]  # The chat template's options.


def can_keep(request: Request) -> bool:
    """Only plain text: tools, schemas, seeds and stop words make Foundry read everything again."""
    special = ("tools", "response_format", "stop", "frequency_penalty", "presence_penalty")
    if "seed" in request or any(request.get(name) for name in special):
        return False
    return request["messages"][-1]["role"] == "user" and all(
        message["role"] in ("system", "user", "assistant")
        and not message.get("tool_calls")
        and message["content"]
        for message in request["messages"]
    )


@dataclass(frozen=True)
class KeptTurn:
    asked: Messages  # the whole conversation, up to the reply
    reply: str
    finish: Finish
    cached: int  # the tokens that a next turn need not read again

    def leads_to(self, messages: Messages) -> bool:
        return messages[: len(self.asked) + 1] == [*self.asked, ("assistant", self.reply)]


class Conversation:
    """One `ChatSession`, and the turns that its cache holds."""

    def __init__(self, model: sdk.IModel, sampling: Sampling) -> None:
        self.model, self.sampling = model, sampling
        self.start()

    def start(self) -> None:
        self.turns: list[KeptTurn] = []
        self.session = sdk.ChatSession(self.model)
        self.session.set_streaming(True)

    def shared(self, messages: Messages) -> list[KeptTurn]:
        return [turn for turn in self.turns if turn.leads_to(messages)]

    def reply(self, messages: Messages, max_tokens: int) -> Iterator[Piece]:
        """Go back to the last shared turn and go on. With the cache lost, `turns` is left empty."""
        turns = self.shared(messages)
        try:
            if undone := len(self.turns) - len(turns):
                self.session.undo_turns(undone)
        except FoundryLocalException:  # A model with recurrent state, such as Qwen3.5, may refuse.
            self.close()
            self.start()
            turns = []
        # A turn that was read from the start built a new cache, which can't go back before that.
        is_lost = any(not turn.finish.cached_tokens for turn in self.turns[len(turns) :])
        cached = turns[-1].cached if turns and not is_lost else 0
        self.turns = []
        chosen = self.sampling
        search = sdk.SearchOptions(chosen.temperature, chosen.top_p, chosen.top_k, max_tokens)
        new = messages[len(turns[-1].asked) + 1 if turns else 0 :]
        request = _request(new, search, chosen.template)
        text, thought = "", False
        with request, self.session.process_streaming_request(request) as stream:
            for item in stream:
                if isinstance(item, sdk.TextItem) and item.type == sdk.TextItemType.DEFAULT:
                    text += item.text
                    yield item.text
                else:
                    thought = True
                    yield Thought(item.text) if isinstance(item, sdk.TextItem) else ""
            finish = replace(finish_of(stream.final_response), cached_tokens=cached)
        if finish.reason == "stop" and not thought:
            goes_on = self.can_go_on_from(text, finish.completion_tokens)
            held = finish.prompt_tokens + finish.completion_tokens if goes_on else 0
            self.turns = [*turns, KeptTurn(messages, text, finish, held)]
        yield finish

    def can_go_on_from(self, reply: str, written: int) -> bool:
        """Whether the next prompt can use the cache that holds a reply of `written` tokens.

        It can if it starts with the very same tokens. The SDK shows no tokens, so we count them.
        """
        thinking_is_off = self.sampling.template.get("enable_thinking") is False
        if self.model.info.get_int_property("supports_reasoning") == 1 and not thinking_is_off:
            return False  # Foundry drops this cache itself.
        first, second = [QUESTION], [QUESTION, ANSWER, QUESTION]
        # Qwen3's template turns thinking off with an empty thought before the reply. Later it
        # leaves that thought out, so a second turn adds no second thought.
        switch = self.count(first) - self.count(first, enable_thinking=True)
        if switch and switch == self.count(second) - self.count(second, enable_thinking=True):
            return False
        # The template may trim the reply, or the tokenizer may split it in another way.
        with_reply = [QUESTION, ("assistant", reply), QUESTION]
        return bool(reply) and self.count(with_reply) - self.count(second) + 1 == written

    def count(self, messages: Messages, **template: bool) -> int:
        """The tokens in the prompt for these messages. The model reads nothing."""
        request = _request(messages, sdk.SearchOptions(), self.sampling.template | template)
        session = sdk.ChatSession(self.model)
        with session, request:
            return session.preflight_request(request).prompt_tokens

    def close(self) -> None:
        self.session.__exit__()


class Kept:
    """The most recent conversations, as many as there is `room` for."""

    def __init__(self, model: sdk.IModel, room: int) -> None:
        self.model, self.room = model, room
        self.conversations: list[Conversation] = []  # the least recently used first

    def reply(self, request: Request) -> Iterator[Piece] | None:
        """The reply, or None if there is no memory to keep this conversation."""
        messages = [(message["role"], message["content"]) for message in request["messages"]]
        temperature, top_p, top_k = map(request.get, ("temperature", "top_p", "top_k"))
        sampling = Sampling(temperature, top_p, top_k, request.get("chat_template_kwargs", {}))
        alike = [kept for kept in self.conversations if kept.sampling == sampling]
        if temperature == 0 and (turn := _asked_before(alike, messages, request["max_tokens"])):
            finish = replace(turn.finish, cached_tokens=turn.finish.prompt_tokens)
            return iter(list[Piece]([turn.reply, finish]))
        if sharing := [kept for kept in alike if kept.shared(messages)]:
            best = max(sharing, key=lambda kept: len(kept.shared(messages)[-1].asked))
            self.conversations.remove(best)
        elif self.room:
            if len(self.conversations) == self.room:
                self.conversations.pop(0).close()
            best = Conversation(self.model, sampling)
        else:
            return None
        return self._continue(best, messages, request["max_tokens"])

    def _continue(self, kept: Conversation, messages: Messages, limit: int) -> Iterator[Piece]:
        try:
            yield from kept.reply(messages, limit)
        except Exception:
            kept.turns = []
            raise
        finally:
            if kept.turns:
                self.conversations.append(kept)
            else:
                kept.close()


def _request(
    messages: Messages, search: sdk.SearchOptions, template: dict[str, Any]
) -> sdk.Request:
    request = sdk.Request()
    for role, content in messages:
        request.add_item(sdk.MessageItem(sdk.MessageRole[role.upper()], content))
    more = {"chat_template_kwargs": json.dumps(template)}
    return request.set_options(sdk.RequestOptions(search, None, more))


def _asked_before(alike: list[Conversation], messages: Messages, limit: int) -> KeptTurn | None:
    """At temperature 0 a question has one answer, and working it out again may cost the cache."""
    turns = (turn for kept in alike for turn in kept.turns if turn.asked == messages)
    return next((turn for turn in turns if turn.finish.completion_tokens < limit), None)


def finish_of(response: sdk.Response) -> Finish:
    with response:
        usage = response.get_usage()
        reason = response.finish_reason.name.lower()
    return Finish(reason, usage.prompt_tokens, usage.completion_tokens)
