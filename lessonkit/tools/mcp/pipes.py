"""A server's process, and the lines of JSON that go to it and come from it.

The SDK's own stdio transport reads without limit, and on Linux and macOS it leaves the children
of a server that has exited.
"""

import contextlib
import json
from collections.abc import AsyncIterator

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from lessonkit.errors import LessonkitError
from lessonkit.process import family_of, kill_tree
from lessonkit.tools.mcp.commands import Launch
from lessonkit.tools.mcp.transport import FLOOD, Incoming, Streams, Transport

GRACE = 1.0  # Seconds that it has to end by itself.
# Without this, `cmd /c npx` and `npx.cmd` would run a project's own `npx.bat` or `node.bat`.
ONLY_PATH = {"NODEFAULTCURRENTDIRECTORYINEXEPATH": "1"}
GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


class Pipes(Transport):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.argv = launch.argv()
        self.log = b""  # the end of its stderr
        self._received = 0

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        received, incoming = anyio.create_memory_object_stream[Incoming]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        with received, incoming, outgoing, to_send:
            process = await anyio.open_process(
                self.argv,
                cwd=self.launch.cwd,
                env=get_default_environment() | ONLY_PATH | self.launch.env,
                start_new_session=True,
            )
            assert process.stdin and process.stdout and process.stderr
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._read, process.stdout, received)
                tasks.start_soon(self._write, process.stdin, to_send)
                tasks.start_soon(self._keep_log, process.stderr)
                try:
                    yield incoming, outgoing
                finally:
                    tasks.cancel_scope.cancel()
                    with anyio.move_on_after(GRACE + 5, shield=True):
                        await _end(process)

    def failed_start(self, error: BaseException) -> LessonkitError:
        last_line = self.log.decode(errors="replace").strip().splitlines()[-1:]
        return LessonkitError(
            f"The MCP server {self.launch} did not start: it {self.fault or f'failed ({error})'}."
            + "".join(f" It last printed: {line.strip()[:300]}" for line in last_line),
            "Run its command in a terminal. It should start, and then wait for MCP on its input.",
        )

    async def _read(
        self, stdout: ByteReceiveStream, received: MemoryObjectSendStream[Incoming]
    ) -> None:
        lines = BufferedByteReceiveStream(stdout)
        with received:
            try:
                with contextlib.suppress(anyio.DelimiterNotFound):
                    while True:
                        line = await lines.receive_until(b"\n", FLOOD)
                        self._received += len(line) + 200  # Many short lines are a flood too.
                        if self._received > FLOOD:
                            break
                        with contextlib.suppress(ValueError, RecursionError):  # A stray print.
                            await received.send(self._parse(line))
                self.fault = "flooded its output"
            except GONE:
                self.fault = "ended unexpectedly"
                await anyio.sleep(0.05)  # The end of its stderr may still be on its way.

    async def _write(
        self, stdin: ByteSendStream, to_send: MemoryObjectReceiveStream[SessionMessage]
    ) -> None:
        async for outgoing in to_send:
            self._received = 0
            line = outgoing.message.model_dump_json(by_alias=True, exclude_unset=True)
            with contextlib.suppress(*GONE):
                await stdin.send(line.encode() + b"\n")

    async def _keep_log(self, stderr: ByteReceiveStream) -> None:
        with contextlib.suppress(*GONE):
            async for data in stderr:
                self.log = (self.log + data)[-2000:]

    def _parse(self, line: bytes) -> SessionMessage:
        message = json.loads(line.decode(errors="replace"))
        if isinstance(message, dict):
            self.drop_bad_tools(message.get("result"))
        return SessionMessage(jsonrpc_message_adapter.validate_python(message, by_name=False))


async def _end(process: Process) -> None:
    """Close the server's input, which asks it to stop. Then end it and its children."""
    family = family_of(process.pid) if process.returncode is None else []
    with anyio.move_on_after(GRACE), contextlib.suppress(*GONE):
        assert process.stdin
        await process.stdin.aclose()
        while process.returncode is None:  # wait() would also wait for children that share a pipe.
            await anyio.sleep(0.01)
    kill_tree(process.pid, family)
    await process.aclose()
