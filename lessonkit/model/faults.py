"""What a server's failures mean, and which of them are worth another try."""

import math
import re
import time

import httpx2
import openai

from lessonkit.errors import Code, LessonkitError
from lessonkit.project.text import printable

WAITS = (0.25, 0.5, 1, 2, 4, 8)  # Seconds before each new try.
LOOK_AT_THE_LOG = "Look at the server's log, then try `lessonkit doctor --live`."
BUSY = (408, 429, 502, 503, 504)
OVERFLOW = re.compile(
    r"context[ _-]?(length|size|window|limit|overflow)|(prompt|input) is too long|n_ctx"
    r"|max(imum)?[ _]model[ _]len|too many tokens"
    r"|(exceed|longer|greater).{0,60}(context|tokens|max.length)|tokens.{0,40}exceed"
    r"|no user query found",  # Ollama dropped the oldest messages, and the question with them.
    re.IGNORECASE,
)
GARBLED = re.compile(
    r"(?i)(error|failed).{0,5}pars\w+ (tool|input)|tool.call pars\w+ (error|fail)|model emitted"
)
# When Ollama can't parse its model's call, it often passes on only the words of Go's parsers.
PARSER_FAILED = re.compile(
    r"XML syntax error|expected element type|failed to (parse|unmarshal) (XML|JSON)"
    r"|invalid character '|unexpected end of JSON|cannot unmarshal|empty function name"
    r"""|["'](unexpected )?EOF["']"""
)
ABOUT_TOOLS = re.compile(
    r"(?i)(?<![a-z])tools?(?![a-z])|function.call|\broles?\b.{0,30}(alternate|support)"
)


class ContextFull(LessonkitError):
    """The request doesn't fit the model's context window."""

    def __init__(self, detail: str) -> None:
        super().__init__(
            f"The conversation doesn't fit the model's context: {detail}",
            "Send less, offer fewer tools, or use a model with a larger context.",
        )


class ToolsRefused(LessonkitError):
    """The server or its model has no native tool calling."""


class CallGarbled(LessonkitError):
    """The server could not parse the call that its model wrote."""


class NotRecorded(LessonkitError):
    """A recording has no reply to the request."""

    def __init__(self, detail: str) -> None:
        advice = "Run the lesson unchanged from its first cell, or use a real model for your own."
        super().__init__(detail, advice)


class Dropped(Exception):
    """A reply ended before the server said that it was finished."""


FAULTS = (openai.APIError, httpx2.HTTPError, Dropped, ValueError)


class Retries:
    """The tries that one request has left, while its server is busy or drops the connection."""

    def __init__(self, address: object, deadline: float | None = None) -> None:
        self.address, self.deadline, self.waits = address, deadline, iter(WAITS)

    def wait(self, error: Exception) -> None:
        """Sleep until the next try, or raise the error's explanation if there is to be none."""
        left = math.inf if self.deadline is None else self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError from error
        wait = next(self.waits, None)
        if wait is None or not _is_temporary(error):
            raise explain(error, self.address) from error
        time.sleep(min(max(wait, _asked_to_wait(error)), left))


def _is_temporary(error: Exception) -> bool:
    if isinstance(error, openai.APIStatusError):
        return error.status_code in BUSY and not is_overflow(error)
    if isinstance(error, openai.APIConnectionError):
        return not isinstance(error.__cause__, httpx2.ConnectError | httpx2.TimeoutException)
    return isinstance(error, Dropped | httpx2.HTTPError | ValueError)


def _asked_to_wait(error: Exception) -> int:
    headers = (
        error.response.headers if isinstance(error, openai.APIStatusError) else httpx2.Headers()
    )
    seconds = headers.get("retry-after", "")
    return min(int(seconds), 30) if seconds.isdecimal() else 0


def words_of(error: Exception) -> str:
    """All that the server said. An error in mid-stream, or with status 200, has no response."""
    if isinstance(error, openai.APIStatusError):
        return error.response.text
    return f"{error} {getattr(error, 'body', None) or ''}"


def code_of(error: openai.APIError) -> Code | None:
    """What a refusal is about. The course's server gives a code, and the others only words."""
    if error.code in list(Code):
        return Code(error.code)
    status, words = getattr(error, "status_code", None), words_of(error)
    if status in (401, 403, 404):
        return None
    # First, because such an error may quote the call, with any words in it.
    if GARBLED.search(words) or (status in (500, None) and PARSER_FAILED.search(words)):
        return Code.CALL_GARBLED
    if status == 413 or OVERFLOW.search(words):
        return Code.OVERFLOW
    return Code.TOOLS_REFUSED if status not in BUSY and ABOUT_TOOLS.search(words) else None


def is_overflow(error: openai.APIError) -> bool:
    return code_of(error) is Code.OVERFLOW


def may_be_worked_around(error: Exception) -> bool:
    """Whether the server may be objecting to one part of the request."""
    if not isinstance(error, openai.APIError) or isinstance(error, openai.APIConnectionError):
        return False
    about_the_request = getattr(error, "status_code", 400) in (400, 422, 500, 501)
    is_understood = error.code in list(Code) or code_of(error) in (Code.OVERFLOW, Code.CALL_GARBLED)
    return about_the_request and not is_understood


def explain(error: Exception, address: object) -> LessonkitError:
    """The error for people: what the server did, and what to do about it."""
    if isinstance(error.__cause__, LessonkitError):  # The course's own server would not start.
        return error.__cause__
    if isinstance(error, openai.APIConnectionError) or not isinstance(error, openai.APIError):
        return _no_reply(error.__cause__ or error, address)
    status = getattr(error, "status_code", None)
    said = error.body.get("message") if isinstance(error.body, dict) else error.body
    detail = printable(str(said or words_of(error))).strip()[:500]
    cause = f"The server at {address} answered {status or 'with an error'}: {detail}"
    match code_of(error):
        case Code.NOT_RECORDED:
            return NotRecorded(detail)
        case Code.OVERFLOW:
            return ContextFull(detail)
        case Code.CALL_GARBLED:
            return CallGarbled(cause, "Use --tool-mode prompt.")
        case Code.TOOLS_REFUSED:
            return ToolsRefused(cause, "Use --tool-mode prompt, which needs no native calls.")
    if status in (401, 403):
        return LessonkitError(cause, "Set LESSONKIT_API_KEY to that server's key.")
    if status in (404, None):
        return LessonkitError(cause, "Check the address and the model's name (--model).")
    return LessonkitError(cause, LOOK_AT_THE_LOG)


def _no_reply(reason: BaseException, address: object) -> LessonkitError:
    if isinstance(reason, httpx2.ConnectError | httpx2.ConnectTimeout):
        return LessonkitError(
            f"No reply from a model server at {address} ({reason}).",
            "Start the server and check its address. `lessonkit doctor` shows what is set.",
        )
    if isinstance(reason, httpx2.TimeoutException):
        return LessonkitError(
            f"The server at {address} is running, but took too long to reply.",
            "Send less, close other programs, or choose a smaller model with `lessonkit setup`.",
        )
    cause = f"The server at {address} took the request, but gave no whole reply ({reason})."
    return LessonkitError(cause, f"It may be short of memory. {LOOK_AT_THE_LOG}")
