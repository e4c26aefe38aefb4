"""Send one chat request, and read its reply as it comes."""

import contextlib
import socket
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from lessonkit.model.client import Chunks, Client
from lessonkit.model.faults import FAULTS, LOOK_AT_THE_LOG, CallGarbled, Dropped, Retries
from lessonkit.model.modes import TALK_AFTER_CALLS
from lessonkit.model.stream import MAX_REPLY, PartialReply
from lessonkit.stopping import wait_for


def receive(
    client: Client, request: dict[str, Any], deadline: float | None = None
) -> Iterator[PartialReply]:
    """The reply so far, after each chunk. The last is whole. A new try starts from nothing."""
    retries = Retries(client.base_url, deadline)
    request = request | {"stream": True, "stream_options": {"include_usage": True}}
    while True:
        try:
            reply = PartialReply()
            for chunk in _chunks(client, request, deadline):
                reply.add(chunk)
                yield reply
                if reply.size > MAX_REPLY:
                    return
            if not reply.finish and reply.source == "fp_ollama" and _offers_tools(request):
                # Once it streams, Ollama reports no error. The same request would end the same way.
                raise CallGarbled("Ollama could not parse its model's call.", LOOK_AT_THE_LOG)
            if not reply.finish:
                raise Dropped("the reply broke off")
            if not client.quirks.note_reply(reply):
                return
        except FAULTS as error:
            in_stream = not isinstance(error, openai.APIStatusError)
            if not (in_stream and client.work_around(request, error)):
                wait_for(partial(retries.wait, error))


def _offers_tools(request: dict[str, Any]) -> bool:
    return "tools" in request or request.get("stop") == [TALK_AFTER_CALLS]


def _chunks(
    client: Client, request: dict[str, Any], deadline: float | None
) -> Iterator[dict[str, Any]]:
    client = client.with_options(max_retries=0)
    if deadline is not None:
        client = client.with_options(timeout=max(deadline - time.monotonic(), 0.01))
    send = partial(
        client.send_chat, request, cast_to=ChatCompletion, stream=True, stream_cls=Chunks
    )
    with wait_for(send, discard=Chunks.close) as stream:
        chunks = client.chunks_of(stream)
        try:
            while (chunk := wait_for(partial(next, chunks, None))) is not None:
                yield chunk.to_dict(warnings=False)
                if deadline is not None and time.monotonic() > deadline:
                    raise TimeoutError
        except KeyboardInterrupt:  # Closing alone would not hang up while another thread reads.
            with contextlib.suppress(OSError, KeyError):
                network = stream.response.extensions["network_stream"]
                network.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
            raise
