"""What an outside agent's requests cost, by the server's own counts as they pass the relay."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(eq=False)
class Usage:
    """The tokens of one request. Each is None until the server tells it."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None  # those of the prompt that the server did not read again

    def take_from(self, reply: Json) -> None:
        """Note the counts in a whole reply, or in one event of a stream. The newest ones hold."""
        match reply.get("response", reply):  # The Responses API wraps its last event.
            case {
                "usage": {"prompt_tokens": int(read), "completion_tokens": int(written)} as usage
            }:
                details = usage.get("prompt_tokens_details")
            case {"usage": {"input_tokens": int(read), "output_tokens": int(written)} as usage}:
                details = usage.get("input_tokens_details")
            case _:
                return
        self.prompt_tokens, self.completion_tokens = read, written
        match details:
            case {"cached_tokens": int(cached)}:
                self.cached_tokens = cached


def totals(usages: list[Usage]) -> dict[str, int | None]:
    """The fields of a `Result`. A count is None if the server gave it for no request."""
    fields: dict[str, int | None] = {
        "requests": len(usages),
        "uncounted": sum(usage.prompt_tokens is None for usage in usages),
    }
    for name in ("prompt_tokens", "completion_tokens", "cached_tokens"):
        counts = [getattr(usage, name) for usage in usages]
        known = [count for count in counts if count is not None]
        fields[name] = sum(known) if known or not usages else None
    return fields


def asking_for_usage(body: bytes) -> bytes | None:
    """A streamed chat request, changed to ask for its counts. None if it needs no change."""
    request = json_in(body)
    options = request.get("stream_options") or {}
    if not request.get("stream") or "messages" not in request or not isinstance(options, dict):
        return None
    if options.get("include_usage"):
        return None
    return json.dumps(request | {"stream_options": options | {"include_usage": True}}).encode()


def json_in(data: bytes) -> Json:
    """The JSON object in a body, or in a stream's `data:` line. Empty if there is none."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(data.removeprefix(b"data:")), dict):
            return found
    return {}
