"""One running server, behind ordinary functions.

The SDK is asynchronous, and a connection has to open and close in one task. That task runs in
a thread of its own, so it lives on between a notebook's cells.
"""

import asyncio
import contextlib
import json
import math
import sys
from collections.abc import Iterator
from typing import Any

import anyio
from anyio.abc import TaskStatus
from anyio.from_thread import start_blocking_portal
from mcp import Client, types

from lessonkit.errors import LessonkitError, ToolError
from lessonkit.tools.mcp.commands import Launch
from lessonkit.tools.mcp.http import Http
from lessonkit.tools.mcp.pipes import Pipes
from lessonkit.tools.mcp.transport import Transport

# Jupyter on Windows chooses an event loop that cannot start processes.
LOOP: dict[str, Any] = {}
if sys.platform == "win32":
    LOOP["loop_factory"] = asyncio.ProactorEventLoop


class Connection:
    """Starts the server and lists its tools. One that fails is started again by the next call."""

    def __init__(self, launch: Launch, timeout: float) -> None:
        self.launch, self.timeout = launch, timeout
        self.name = launch.name
        self.tools: list[types.Tool] = []
        self._running = contextlib.ExitStack()
        self._closed = False
        self._client: Client
        self._start()

    def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """The tool's result as text, or a ToolError. A server may repeat its key in either."""
        try:
            try:
                return self.launch.masked(self._call_once(tool, arguments))
            except ToolError:
                if not self._transport.expired:
                    raise
                return self.launch.masked(self._call_once(tool, arguments))
        except ToolError as error:
            raise ToolError(self.launch.masked(str(error))) from None

    def _call_once(self, tool: str, arguments: dict[str, Any]) -> str:
        if self._closed:
            raise ToolError(f"The MCP server {self.name} has been closed.")
        if self._transport.fault:
            self._running.close()
            try:
                self._start()
            except LessonkitError as error:
                raise ToolError(error.cause) from error
        call = self._portal.start_task_soon(self._call, tool, arguments)
        try:
            result = call.result()
        except Exception as error:
            if not self._transport.fault:
                raise ToolError(f"The call failed: {error}") from error
            self._running.close()
            raise ToolError(
                f"The MCP server {self.name} {self._transport.fault}. Try another tool."
            ) from error
        finally:
            call.cancel()  # After Ctrl-C, tell the server to stop.
        if result.is_error:
            raise ToolError(as_text(result))
        return as_text(result)

    @property
    def notes(self) -> list[str]:
        skipped = self._transport.skipped.items()
        return [f"The tool {name} of {self.name} is skipped: {why}." for name, why in skipped]

    def close(self) -> None:
        self._closed = True
        self._running.close()

    def _start(self) -> None:
        # An old server crashes on the new first message, `server/discover`, and a new server
        # only refuses the old one, `initialize`. So the old one goes first.
        for mode in ("legacy", "auto"):
            self._transport: Transport = (Http if self.launch.url else Pipes)(self.launch)
            with contextlib.ExitStack() as stack:
                self._portal = stack.enter_context(start_blocking_portal(backend_options=LOOP))
                stack.callback(self._portal.call, self._portal.stop, True)
                try:
                    _, self._client = self._portal.start_task(self._hold, mode)
                except Exception as error:
                    if self._transport.fault or mode == "auto":
                        raise self._failed_start(error) from None
                else:
                    self._running = stack.pop_all()
                    return

    async def _hold(self, mode: str, *, task_status: TaskStatus[Client]) -> None:
        with self._time_limit() as starting:
            async with Client(
                self._transport.open(), mode=mode, validate_tool_results=False
            ) as client:
                self.tools = await _list_tools(client)
                self.name = self.name or getattr(client.server_info, "name", "") or str(self.launch)
                starting.deadline = math.inf
                task_status.started(client)
                await anyio.sleep_forever()

    async def _call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        json.dumps(arguments, ensure_ascii=False).encode()  # Half an emoji can't be sent.
        with self._time_limit():
            return await self._client.call_tool(tool, arguments)

    @contextlib.contextmanager
    def _time_limit(self) -> Iterator[anyio.CancelScope]:
        try:
            with anyio.fail_after(self.timeout) as scope:
                yield scope
        except TimeoutError:
            self._transport.fault = f"did not answer within {self.timeout:g} seconds"
            raise

    def _failed_start(self, error: Exception) -> LessonkitError:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        failure = self._transport.failed_start(error)
        self._transport.fault = self._transport.fault or "failed"  # So the next call tries again.
        return LessonkitError(self.launch.masked(failure.cause), failure.cure)


async def _list_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    seen: set[str | None] = set()
    cursor = None
    while client.server_capabilities.tools is not None and cursor not in seen:
        seen.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        cursor = page.next_cursor or None
    return list(tools.values())


def as_text(result: types.CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(map(_block_as_text, result.content)) or "(no output)"


def _block_as_text(block: types.ContentBlock) -> str:
    """The model can't take in pictures, sounds or binary files, so those are only named."""
    match block:
        case types.TextContent(text=text):
            return text
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}] {block.description or ''}".strip()
        case types.EmbeddedResource(resource=resource):
            return f"[{resource.uri}]\n{getattr(resource, 'text', '[binary data left out]')}"
    return f"[{block.type} left out]"
