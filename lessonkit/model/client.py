"""The `openai` client that `connect()` gives. It adapts each chat request to its server."""

import re
from collections.abc import Iterator
from typing import Any, Self

import httpx2
import openai
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from lessonkit.model.faults import explain, is_overflow, may_be_worked_around, words_of
from lessonkit.model.quirks import LIMITS, Body, Quirks
from lessonkit.model.shapes import literal
from lessonkit.model.stream import PartialReply

CHAT = "/chat/completions"
TIMEOUT = openai.Timeout(900, connect=5)  # A laptop can take minutes to read a long prompt.
Chunks = openai.Stream[ChatCompletionChunk]


class Client(openai.OpenAI):
    def __init__(self, **options: Any) -> None:
        options.setdefault("timeout", TIMEOUT)
        super().__init__(**options)
        self.quirks = Quirks()

    def copy(self, **options: Any) -> Self:
        other = super().copy(**options)
        other.quirks = self.quirks
        return other

    with_options = copy

    def send_chat(self, request: Body, **how: Any) -> Any:
        """The server's response, after any changes that its refusals called for."""
        known, unlimited = set(self.quirks.changes), False
        while True:
            body = self.quirks.adapt(request)
            if unlimited:
                body = {name: value for name, value in body.items() if name not in LIMITS}
            try:
                return super().post(CHAT, body=body, **how)
            except openai.APIStatusError as error:
                if is_overflow(error) and self.quirks.thinks and not unlimited:
                    unlimited = True  # The room for thinking doesn't fit. Take what there is.
                elif not self.work_around(request, error):
                    self.quirks.changes = known  # None of the new ones helped.
                    raise

    def work_around(self, request: Body, error: Exception) -> bool:
        """Whether the error is a refusal that the next request will get round."""
        return may_be_worked_around(error) and self.quirks.note_refusal(request, words_of(error))

    def post(self, path: str, **how: Any) -> Any:
        """Every `client.chat.completions.create(...)` comes through here."""
        if path != CHAT:
            return super().post(path, **how)
        options = dict(how.pop("options", {}))
        request = how.pop("body") | options.pop("extra_json", {})
        request["messages"] = [_as_dict(message) for message in request["messages"]]
        try:
            return self._answer(request, how | {"options": options})
        except openai.APIError as error:
            # Jupyter then shows the cause and what to do, and no traceback.
            vars(error)["_render_traceback_"] = explain(error, self.base_url)._render_traceback_
            raise

    def _answer(self, request: Body, how: dict[str, Any]) -> Any:
        response = self.send_chat(request, **how)
        if isinstance(response, openai.Stream):
            return RetriedStream(response, self, request, how)
        if isinstance(response, ChatCompletion):
            body, reply = response.to_dict(warnings=False), PartialReply()
            reply.add(self.checked(body))
            if self.quirks.note_reply(reply):
                return self.send_chat(request, **how)
        return response

    def chunks_of(self, stream: Chunks) -> Iterator[ChatCompletionChunk]:
        """A stream's chunks. From a server that would not stream, the whole reply as one."""
        response = stream.response
        media = response.headers.get("content-type", "")
        at_once = "json" in media or "html" in media or "content-length" in response.headers
        if not at_once or re.search(rb"(?m)^data:", response.read()):
            yield from stream
            return
        whole = self.checked(literal(response.text) or response.text)
        first = whole["choices"][0]
        finish = first.get("finish_reason") or "stop"
        whole["choices"] = [{"index": 0, "delta": first.get("message"), "finish_reason": finish}]
        yield ChatCompletionChunk.construct(**whole)

    def checked(self, body: object) -> Body:
        """A whole reply. Anything else that came with status 200 is raised as an error."""
        if isinstance(body, dict) and body.get("choices"):
            return body
        said = body.get("error", body) if isinstance(body, dict) else body
        raise openai.APIError(str(said), httpx2.Request("POST", self.base_url), body=said)


class RetriedStream(Chunks):
    """A stream that goes on with a second, longer reply if the first was all thinking."""

    def __init__(self, first: Chunks, client: Client, request: Body, how: dict[str, Any]) -> None:
        self.response = first.response
        self.chunks = self.follow(first, client, request, how)

    def follow(
        self, first: Chunks, client: Client, request: Body, how: dict[str, Any]
    ) -> Iterator[ChatCompletionChunk]:
        reply = PartialReply()
        for chunk in client.chunks_of(first):
            ended = reply.finish
            reply.add(chunk.to_dict(warnings=False))
            ends_here = reply.finish and not ended
            if ends_here and client.quirks.note_reply(reply) and reply.only_thought():
                first.close()
                second = client.send_chat(request, **how)
                self.response = second.response
                yield from client.chunks_of(second)
                return
            yield chunk

    def __iter__(self) -> Iterator[ChatCompletionChunk]:
        return self.chunks

    def __next__(self) -> ChatCompletionChunk:
        return next(self.chunks)


def _as_dict(message: Any) -> Any:
    return message.to_dict() if isinstance(message, openai.BaseModel) else message
