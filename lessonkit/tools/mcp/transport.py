"""What the two ways to reach a server have in common: `pipes` to a process, and `http`."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from typing import Any

from anyio.streams.memory import MemoryObjectReceiveStream
from mcp.shared.message import SessionMessage
from mcp.types import Tool

from lessonkit.errors import LessonkitError
from lessonkit.tools.mcp.commands import Launch
from lessonkit.tools.mcp.schemas import parameters

FLOOD = 5_000_000  # Bytes that a server may send for one request.

Incoming = SessionMessage | Exception
Streams = tuple[MemoryObjectReceiveStream[Incoming], Any]  # from the server, and to it


class Transport(ABC):
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.fault = ""  # Why the server can no longer answer.
        self.expired = False  # It has forgotten this client, and did not run the last call.
        self.skipped: dict[str, str] = {}  # Why each unusable tool was left out of the list.

    @abstractmethod
    def open(self) -> AbstractAsyncContextManager[Streams]:
        """The streams of messages that the SDK's client takes."""

    @abstractmethod
    def failed_start(self, error: BaseException) -> LessonkitError:
        """What to tell the user if the first messages ended in this error."""

    def drop_bad_tools(self, result: Any) -> None:
        """If the result is a list of tools, mend it. The SDK would refuse all for one bad one."""
        match result:
            case {"tools": list(tools)}:
                result["tools"] = list(filter(None, map(self._usable, tools)))

    def _usable(self, listed: Any) -> dict[str, Any] | None:
        """The parts of a listed tool that lessonkit uses, or None if they are malformed."""
        listed = listed if isinstance(listed, dict) else {}
        tool = {
            key: listed[key] for key in ("name", "description", "annotations") if listed.get(key)
        }
        try:
            tool["inputSchema"] = parameters(listed.get("inputSchema"))
            Tool.model_validate(tool)
        except (ValueError, RecursionError) as error:
            self.skipped[str(listed.get("name"))] = str(error).splitlines()[0]
            return None
        return tool
