"""The web app: OpenAI's routes in front of one engine, behind a key."""

import asyncio
import secrets
import threading
from collections.abc import AsyncIterator, Callable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from lessonkit.server.engine import Piece, Refusal
from lessonkit.server.protocol import Completion, error_body, event, parse
from lessonkit.server.worker import Worker

MAX_BODY = 10_000_000


def make_app(worker: Worker, key: str, stop: Callable[[], bool] = lambda: False) -> Starlette:
    """`stop` is asked when another model needs the memory, and says whether the server ends."""
    engine = worker.engine

    def admit(request: Request) -> None:
        sent = request.headers.get("authorization", "")
        if not secrets.compare_digest(sent.encode(), f"Bearer {key}".encode()):
            message = "Wrong API key. Set LESSONKIT_API_KEY to the key that the server printed."
            raise Refusal(message, 401, "invalid_api_key")

    async def models(request: Request) -> Response:
        admit(request)
        model = {"id": engine.name, "object": "model", "created": 0, "owned_by": engine.kind}
        model["max_model_len"] = engine.context_tokens
        model |= {key: getattr(engine, key, None) for key in ("device", "tool_mode", "lessons")}
        model |= getattr(engine, "listing", {})
        return JSONResponse({"object": "list", "data": [model]})

    async def props(request: Request) -> Response:
        """llama.cpp's page about the chat template. It is empty for any other engine."""
        admit(request)
        return JSONResponse(getattr(engine, "props", {}))

    async def chat(request: Request) -> Response:
        admit(request)
        body = parse(await _read(request))
        gone = threading.Event()
        # Once the body is read, all that is left to receive is the client's disconnect.
        request.state.watch = asyncio.ensure_future(request.receive())
        request.state.watch.add_done_callback(lambda _: gone.set())
        pieces = worker.reply(body, gone)
        completion = Completion(engine.name, engine.kind)
        # Wait for the first piece, so that a refusal can still be an HTTP status.
        first = completion.add(await anext(pieces, ""))
        if body.get("stream"):
            events = _events(event(first), pieces, completion)
            return StreamingResponse(events, media_type="text/event-stream")
        async for piece in pieces:
            completion.add(piece)
        return JSONResponse(completion.whole())

    async def make_room(request: Request) -> Response:
        admit(request)
        return JSONResponse({"stopping": stop()})

    routes = [
        Route("/v1/models", models),
        Route("/v1/chat/completions", chat, methods=["POST"]),
        Route("/props", props),
        Route("/v1/stop", make_room, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={Refusal: _error, HTTPException: _error})


async def _read(request: Request) -> bytes:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY:
            raise Refusal("The request is over 10 MB. Send less.", 413)
    return bytes(body)


async def _events(
    first: str, pieces: AsyncIterator[Piece], completion: Completion
) -> AsyncIterator[str]:
    yield first
    try:
        async for piece in pieces:
            if piece != "":
                yield event(completion.add(piece))
    except Refusal as refusal:
        yield event(error_body(refusal))
    yield "data: [DONE]\n\n"


def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = Refusal(f"{error.detail}: {request.url.path}", error.status_code)
    assert isinstance(error, Refusal)
    return JSONResponse(error_body(error), error.status)
