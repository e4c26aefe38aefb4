"""The recorded engine: replays a real model's replies, with no model.

A recording keeps a digest of each request, never its text. So it holds nothing that was sent from
the instructor's machine, and a request is answered only if it is the very same one.
"""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from lessonkit import stored
from lessonkit.errors import Code, LessonkitError
from lessonkit.kind import Kind
from lessonkit.paths import write_whole
from lessonkit.server.engine import Finish, Piece, Refusal, Request, ToolCall
from lessonkit.server.practice import words

VERSION = 1
MAX_BYTES = 10_000_000
OPTIONS = ("tools", "tool_choice", "response_format", "temperature", "max_tokens")


class Exchange(BaseModel):
    """One request, and either its reply or the error status that it got."""

    request: str
    text: str = ""
    calls: list[ToolCall] = []
    finish: Finish = Finish()
    status: int = 200
    code: str | None = None

    def play(self) -> Iterator[Piece]:
        if self.status != 200:
            raise Refusal(self.text, self.status, self.code)
        yield from words(self.text)
        yield from self.calls
        yield self.finish


class Recording(BaseModel):
    version: int = VERSION
    model: str
    context_tokens: int
    tool_mode: Literal["auto", "native", "prompt", "schema"]
    lessons: dict[str, list[Exchange]] = {}

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=1).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> "Recording":
        advice = "Name a file that `lessonkit record` made, or copy it again."
        if path.is_file() and path.stat().st_size > MAX_BYTES:  # Perhaps a model's weights.
            raise LessonkitError(f"{path} is over 10 MB, so it is not a recording.", advice)
        return stored.load(path, cls, "a recording", advice, VERSION)


def digest(request: Request) -> str:
    """Equal for requests that ask a model the same thing, on any machine. Ids don't count."""
    messages = [
        [
            message["role"],
            without_what_varies(message["content"]),
            [call["function"] for call in message.get("tool_calls") or ()],
        ]
        for message in request["messages"]
    ]
    options = [request.get(name) or None for name in OPTIONS]
    return hashlib.sha256(json.dumps([messages, options], sort_keys=True).encode()).hexdigest()


def without_what_varies(text: str) -> str:
    """The text without what varies between runs: scratch folders, timings, objects' addresses."""
    temporary = re.escape(Path(tempfile.gettempdir()).resolve().as_posix())
    text = re.sub(r"\\+", "/", text.replace("\r\n", "\n"))
    return re.sub(rf"{temporary}/[\w-]+|\bin \d+\.\d+s\b|\bat 0x[0-9A-Fa-f]+", "", text)


class Recorded:
    kind = Kind.RECORDED

    def __init__(self, path: Path) -> None:
        self.recording = Recording.load(path)
        self.name = self.recording.model
        self.context_tokens = self.recording.context_tokens
        self.tool_mode = self.recording.tool_mode  # another mode would send other requests
        self.exchanges = [one for lesson in self.recording.lessons.values() for one in lesson]
        self.lessons = list(self.recording.lessons)
        self.played = -1
        self.missed = 0

    def reply(self, request: Request) -> Iterator[Piece]:
        yield from self.find(request).play()

    def find(self, request: Request) -> Exchange:
        """The next match, going round: a request that was sampled gets its samples in order."""
        wanted = digest(request)
        places = [place for place, one in enumerate(self.exchanges) if one.request == wanted]
        if not places and request.get("tools") and self.tool_mode == "auto":
            # The recorded run may have fallen back to `prompt` by now. This makes the replay do so.
            raise Refusal(
                "The recording has no reply to this request with tools.", code=Code.TOOLS_REFUSED
            )
        if not places:
            self.missed += 1
            raise Refusal(
                "The recording has no reply to this request. It holds "
                f"{', '.join(self.recording.lessons)}, run unchanged from top to bottom.",
                code=Code.NOT_RECORDED,
            )
        self.played = next((place for place in places if place > self.played), places[0])
        return self.exchanges[self.played]
