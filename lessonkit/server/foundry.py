"""The Foundry Local engine: a kept conversation where it can, else a new session a request."""

import json
import re
from collections.abc import Iterator
from typing import Any

import foundry_local_sdk as sdk
from foundry_local_sdk.exception import FoundryLocalException

from lessonkit.errors import Code
from lessonkit.kind import Kind
from lessonkit.sampling import with_advised_sampling
from lessonkit.server.catalog import message_of
from lessonkit.server.engine import Piece, Refusal, Request, Thought, ToolCall
from lessonkit.server.kept import Kept, can_keep, finish_of
from lessonkit.server.window import Window, config_in, read_config

DEFAULT_MAX_TOKENS = 2048
DEFAULT_TOP_K = 50  # The runtime's own.
# Left free, a small model spends tokens on indentation, and may never stop writing spaces.
ONE_LINE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
# Under `tools`, Foundry lets a reply start only with a call or with MESSAGE. A model that forgets
# that word has no way to answer, and makes its last call again.
HOW_TO_ANSWER = "\n\nIf you can answer now, write MESSAGE on the first line, and then your answer."


class Foundry:
    kind = Kind.FOUNDRY

    def __init__(self, model: sdk.IModel, name: str, window: Window) -> None:
        self.model, self.name, self.context_tokens = model, name, window.tokens
        runtime, config = model.info.runtime, read_config(config_in(model.get_path()))
        self.device = str(runtime.device_type) if runtime and runtime.device_type else _on(config)
        self.kept = Kept(model, window.kept)
        self.family = config["model"].get("type", "")
        self.is_greedy = config.get("search", {}).get("top_k") == 1  # Whatever the temperature.

    def reply(self, request: Request) -> Iterator[Piece]:
        # The runtime would end the prompt at a NUL.
        messages = [{**m, "content": m["content"].replace("\0", " ")} for m in request["messages"]]
        request = {**request, "model": self.model.id, "messages": messages}
        if not request.get("tools"):
            request.pop("tools", None)
        elif messages[-1]["role"] == "tool" and request.get("tool_choice", "auto") == "auto":
            messages[-1]["content"] += HOW_TO_ANSWER
        # A kept conversation takes no effort, only the template's own switch.
        if effort := request.pop("reasoning_effort", None):
            switch = {"enable_thinking": effort != "none"}
            request["chat_template_kwargs"] = switch | request.get("chat_template_kwargs", {})
        request = with_advised_sampling(request, self.family)
        if self.is_greedy and request.get("temperature"):
            request.setdefault("top_k", DEFAULT_TOP_K)
        try:
            request["max_tokens"] = self._room_to_reply(request)
            pieces = self.kept.reply(request) if can_keep(request) else None
            yield from pieces or self._fresh(request)
        except FoundryLocalException as error:
            raise refusal(error, self.name) from error

    def _room_to_reply(self, request: Request) -> int:
        """Check the request on a session of its own, where a refusal costs no cache."""
        session = sdk.ChatSession(self.model)
        with session, _as_json(request) as checked:
            prompt = session.preflight_request(checked).prompt_tokens
        room = self.context_tokens - prompt
        wanted: int = request.get("max_tokens", max(1, min(room, DEFAULT_MAX_TOKENS)))
        if wanted > room:
            raise Refusal(
                f"This model's maximum context length is {self.context_tokens} tokens. The request "
                f"needs {prompt + wanted}: {prompt} for the messages and {wanted} for the reply.",
                code=Code.OVERFLOW,
            )
        return wanted

    def _fresh(self, request: Request) -> Iterator[Piece]:
        with sdk.ChatSession(self.model) as session, _as_json(request) as sent:
            session.set_streaming(True)
            with session.process_streaming_request(sent) as stream:
                for item in stream:
                    assert isinstance(item, sdk.TextItem)
                    yield from pieces_of(json.loads(item.text))
                finish = finish_of(stream.final_response)
        yield finish


def refusal(error: Exception, name: str) -> Refusal:
    """Never a 5xx: a client would send the same request again, and wait as long again."""
    if "model-published" in str(error):
        why = "its files don't say which tokens start and end a call, and Foundry Local needs both"
        return Refusal(f"{name} does not support tools: {why}.", code=Code.TOOLS_REFUSED)
    if re.search(r"Model (emitted|interrupted)|tool '.*': instance", str(error)):
        return Refusal(f"Failed to parse tool call: {message_of(error)}", code=Code.CALL_GARBLED)
    return Refusal(f"Foundry Local refused the request: {message_of(error)}")


def pieces_of(chunk: dict[str, Any]) -> Iterator[Piece]:
    """Foundry streams text bit by bit, and each call whole."""
    for choice in chunk.get("choices", []):
        delta = choice.get("delta", {})
        if thought := delta.get("reasoning_content"):
            yield Thought(thought)
        yield delta.get("content") or ""
        for call in delta.get("tool_calls") or []:
            yield ToolCall(call["function"]["name"], call["function"]["arguments"], call["id"])


def schema_of(response_format: dict[str, Any]) -> dict[str, Any] | None:
    """The schema in OpenAI's wrapped form, `{"name", "schema"}`, or in Foundry's bare one."""
    if response_format.get("type") == "json_object":
        return {"type": "object"}
    if response_format.get("type", "text") == "text":
        return None
    schema = response_format.get("json_schema")
    schema = schema.get("schema", schema) if isinstance(schema, dict) else None
    if not isinstance(schema, dict):
        raise Refusal("Invalid response_format: json_schema must be an object.")
    return schema


def _on(config: dict[str, Any]) -> str:
    providers = config["model"]["decoder"].get("session_options", {}).get("provider_options", [])
    return next((name for provider in providers for name in provider), "CPU")


def _as_json(request: Request) -> sdk.Request:
    body = {name: value for name, value in request.items() if name != "response_format"}
    if "top_k" in body:  # Foundry looks for it only here.
        body["metadata"] = {"top_k": str(body.pop("top_k"))}
    sent = sdk.Request().add_item(sdk.TextItem(json.dumps(body), sdk.TextItemType.OPENAI_JSON))
    if (schema := schema_of(request.get("response_format", {}))) is not None:
        # As an option, because in the body Foundry would sort the fields that the model must write.
        data = json.dumps({"x-guidance": ONE_LINE | {"lenient": True}, **schema})
        guidance = {"guidance_type": "json_schema", "guidance_data": data}
        sent.set_options(sdk.RequestOptions(additional_options=guidance))
    return sent
