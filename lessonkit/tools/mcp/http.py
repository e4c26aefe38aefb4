"""A server at a URL, through the SDK's transport for streamable HTTP."""

import contextlib
import logging
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from lessonkit.errors import LessonkitError
from lessonkit.model.connection import is_loopback
from lessonkit.tools.mcp.commands import HEADER_EXAMPLE, ONLY_STREAMABLE, Launch
from lessonkit.tools.mcp.transport import FLOOD, Incoming, Streams, Transport

# It would print tracebacks, with whatever a server sent. Each failure is reported here instead.
logging.getLogger("mcp.client.streamable_http").disabled = True

NEEDS_A_KEY = (
    f'Check its key. Give it under "headers" in an MCP file, or as in {HEADER_EXAMPLE}. '
    "lessonkit can't sign in through a browser."
)


class Http(Transport):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.status = 200  # of the last answer

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        received, incoming = anyio.create_memory_object_stream[Incoming]()
        async with (
            received,
            incoming,
            _Watched(self) as client,
            streamable_http_client(
                self.launch.url,
                http_client=client,
                max_sse_event_size=FLOOD,
                keep_open_on_network_error=True,
            ) as (from_server, to_server),
            anyio.create_task_group() as tasks,
        ):

            async def pass_on() -> None:
                with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    async for each in from_server:
                        if not isinstance(each, Exception):
                            self.drop_bad_tools(getattr(each.message, "result", None))
                        await received.send(each)

            tasks.start_soon(pass_on)
            yield incoming, to_server
            tasks.cancel_scope.cancel()

    def failed_start(self, error: BaseException) -> LessonkitError:
        answered = f"answered with HTTP {self.status}" if self.status >= 400 else ""
        why = self.fault or answered or f"did not answer in MCP ({str(error)[:300]})"
        if self.status in (401, 403):
            cure = NEEDS_A_KEY
        elif self.fault or self.status >= 429:
            cure = "Check the address, and that the server is running."
        else:
            cure = f"Check the address. {ONLY_STREAMABLE}"
        return LessonkitError(f"The MCP server {self.launch} {why}.", cure)


class _Watched(httpx2.AsyncClient):
    """Notes why a request failed. The SDK says only that it did."""

    def __init__(self, http: Http) -> None:
        use_proxy = not is_loopback(urlsplit(http.launch.url).hostname)
        headers = httpx2.Headers(http.launch.headers)
        headers["Accept-Encoding"] = "identity"  # So that a flood can be counted as it comes.
        super().__init__(headers=headers, timeout=None, trust_env=use_proxy)
        self.http = http

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method != "POST":  # A server need not take the other two, GET and DELETE.
            return await super().send(request, **options)
        http = self.http
        try:
            response = await super().send(request, **options)
        except httpx2.RequestError as error:
            # The text of another kind of error may quote a header.
            why = error if isinstance(error, httpx2.ConnectError) else type(error).__name__
            http.fault = f"could not be reached ({why})"
            raise
        http.status = response.status_code
        if http.status in (401, 403):
            http.fault = f"refused access (HTTP {http.status})"
        elif http.status == 404 and MCP_SESSION_ID in request.headers:
            http.fault, http.expired = "has ended the session", True
        response.stream = _Limited(response.stream, http)
        return response


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, http: Http) -> None:
        self.stream, self.http = stream, http

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.stream:
            if (size := size + len(chunk)) > FLOOD:
                self.http.fault = "flooded its output"
                raise httpx2.ReadError(self.http.fault)
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()
