"""The llama.cpp engine: its own server runs in this process, and gets each request passed on."""

import json
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2
import psutil

from lessonkit.errors import Code, LessonkitError
from lessonkit.gguf import files, wheel
from lessonkit.kind import Kind
from lessonkit.paths import home
from lessonkit.server.engine import Finish, Piece, Refusal, Request, Thought, ToolCall
from lessonkit.server.machine import import_advice

# Tokens that are read at once. llama.cpp notices a cancelled request only between two batches.
CPU_BATCH, GPU_BATCH = 64, 512
# With these, a line comes each second while the prompt is read, so the app can drop the reply.
STREAMED = {"stream": True, "return_progress": True, "stream_options": {"include_usage": True}}


class LlamaCpp:
    kind = Kind.GGUF

    def __init__(self, path: Path) -> None:
        self.name, key = files.name_of(path.name), secrets.token_urlsafe(24)
        self.server, self.device = _start(path, key)
        self.http = httpx2.Client(
            base_url=self.server.listening_address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=None,
            limits=httpx2.Limits(max_keepalive_connections=0),  # llama.cpp closes them unannounced.
            trust_env=False,
            verify=False,  # plain HTTP on loopback: don't load the certificates
        )
        # A client learns the same from these two as from any llama.cpp server.
        [listed] = self.http.get("/v1/models").json()["data"]
        props = self.http.get("/props").json()
        self.listing = {"owned_by": listed["owned_by"], "meta": listed["meta"]}
        self.props = {"chat_template_caps": props["chat_template_caps"]}
        self.context_tokens: int = props["default_generation_settings"]["n_ctx"]

    def reply(self, request: Request) -> Iterator[Piece]:
        can = self.props["chat_template_caps"]
        if request.get("tools") and not (can["supports_tools"] and can["supports_tool_calls"]):
            why = "its chat template would drop them, or their calls"
            raise Refusal(f"{self.name} does not support tools: {why}.", code=Code.TOOLS_REFUSED)
        with self.http.stream("POST", "/v1/chat/completions", json=request | STREAMED) as response:
            if response.is_error:
                raise refusal(json.loads(response.read())["error"])
            yield from pieces_of(response.iter_lines())


def refusal(error: dict[str, Any]) -> Refusal:
    """Never a 5xx: a client would send the same request again, and wait as long again."""
    overflow = error.get("type") == "exceed_context_size_error"
    message = f"llama.cpp refused the request: {error['message']}"
    return Refusal(message, code=Code.OVERFLOW if overflow else None)


def pieces_of(lines: Iterator[str]) -> Iterator[Piece]:
    """llama.cpp streams calls bit by bit too, and the app wants each one whole."""
    calls: dict[int, ToolCall] = {}
    reason, usage = "", dict[str, Any]()
    for line in lines:
        chunk = json.loads(line.removeprefix("data: ")) if line.startswith("data: {") else {}
        if "error" in chunk:
            raise refusal(chunk["error"])
        usage = chunk.get("usage") or usage
        choice = (chunk.get("choices") or [{}])[0]
        reason, delta = choice.get("finish_reason") or reason, choice.get("delta", {})
        if thought := delta.get("reasoning_content"):
            yield Thought(thought)
        yield delta.get("content") or ""
        for part in delta.get("tool_calls") or []:
            before, more = calls.get(part["index"], ToolCall("", "")), part.get("function", {})
            arguments = before.arguments + more.get("arguments", "")
            calls[part["index"]] = ToolCall(before.name or more.get("name", ""), arguments)
    if not reason:
        raise Refusal("llama.cpp's reply broke off.", 500)
    yield from calls.values()
    cached = usage["prompt_tokens_details"]["cached_tokens"]
    yield Finish(reason, usage["prompt_tokens"], usage["completion_tokens"], cached)


def _start(path: Path, key: str) -> tuple[Any, str]:
    """llama.cpp's server, listening with the model loaded, and the name of its device."""
    window = files.plan(path)
    # On Linux, threads would spin for long while they wait. On a busy CPU that is far slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    sys.path.append(str(home() / wheel.FOLDER))  # Last, so that the user's own build comes first.
    try:
        import xllamacpp
    except ImportError as error:
        cure = import_advice(str(error)) or f"Delete {home() / wheel.FOLDER}, and try again."
        raise LessonkitError(f"llama.cpp does not run on this machine: {error}.", cure) from error
    gpus = [each for each in xllamacpp.get_device_info() if each["type"].name.endswith("GPU")]
    params = xllamacpp.CommonParams()  # By default, all layers that fit go on the GPU.
    params.model.path = str(path)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = 2  # Warnings and errors.
    params.sse_ping_interval = 1
    params.n_ctx, params.n_parallel = window.tokens, 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    params.n_batch = params.n_ubatch = GPU_BATCH if gpus else CPU_BATCH
    # For earlier conversations, and for going back in one. The defaults can take 10 GB.
    params.cache_ram_mib, params.n_ctx_checkpoints = max(window.size // 2**20, 512), 8
    try:
        return xllamacpp.Server(params), gpus[0]["description"] if gpus else "CPU"
    except RuntimeError as error:
        raise LessonkitError(
            f"llama.cpp could not load {path}.",
            "If memory is short, choose a smaller model. If the file is damaged, delete it and "
            "get it again. A very new model may need a newer lessonkit.",
        ) from error


def _threads() -> int:
    """One for each real core that this process may use. The wheel would take four anywhere."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(allowed, max(psutil.cpu_count(logical=False) or 0, 4))
