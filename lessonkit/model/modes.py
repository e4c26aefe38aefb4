"""Tool modes: how a conversation and its tools are put to a model.

The history is always kept in OpenAI's form. A mode only rewrites what is sent, and always the
same way, so that each request starts like the last one and the server's cache hits.
"""

import json
from typing import Any

from lessonkit.model.reply import Message

MODES = ("auto", "native", "prompt", "schema")
Schema = dict[str, Any]

PROMPT = """You have access to the following tools:
<tools>
{tools}
</tools>

To call a tool, reply in this format, with no other text:
<tool_call>[{{"name": "tool_name", "arguments": {{"argument": "value"}}}}]</tool_call>
Its result comes back in <tool_response>. When you know the answer, say it in plain words."""

SCHEMA = """You have access to the following tools:
<tools>
{tools}
</tools>

Reply with one JSON object. To call a tool:
{{"name": "tool_name", "arguments": {{"argument": "value"}}}}
Its result comes back in <tool_response>. When you know the answer:
{{"answer": "your answer"}}"""


def instruct(messages: list[Message], tools: list[Schema], template: str) -> list[Message]:
    """Describe the tools in the system message."""
    text = template.format(tools="\n".join(map(_signature, tools)))
    if messages and messages[0]["role"] == "system":
        return [{"role": "system", "content": f"{messages[0]['content']}\n\n{text}"}, *messages[1:]]
    return [{"role": "system", "content": text}, *messages]


def _signature(tool: Schema) -> str:
    """A tool on one line, in a third of the tokens that its JSON schema takes."""
    parameters, written = tool.get("parameters", {}), []
    for name, schema in parameters.get("properties", {}).items():
        kinds = [part for part in schema.get("anyOf", [schema]) if part.get("type") != "null"]
        plain = len(kinds) == 1 and kinds[0].get("type") in (
            "string",
            "integer",
            "number",
            "boolean",
        )
        kind = kinds[0]["type"] if plain and "enum" not in kinds[0] else json.dumps(schema)
        optional = "" if name in parameters.get("required", ()) else "?"
        about = f" ({schema['description']})" if plain and "description" in schema else ""
        written.append(f"{name}{optional}: {kind}{about}")
    shared = f" Types: {json.dumps(parameters['$defs'])}" if "$defs" in parameters else ""
    return f"{tool['name']}({', '.join(written)}): {tool.get('description', '')}{shared}"


def as_text(messages: list[Message], mode: str, written: dict[str, str]) -> list[Message]:
    """The history for a chat template that knows only user and assistant, taking turns.

    `written` has the model's own words for a call, by the call's id.
    """
    turns: list[Message] = []
    for message in messages:
        role, content = message["role"], message.get("content") or ""
        if role == "tool":
            role, content = "user", f"<tool_response>\n{content}\n</tool_response>"
        elif calls := message.get("tool_calls"):
            content = written.get(calls[0]["id"]) or _write(calls, mode)
        if turns and turns[-1]["role"] == role == "user":
            turns[-1]["content"] += f"\n{content}"
        else:
            turns.append({"role": role, "content": content})
    return turns


def _write(entries: list[dict[str, Any]], mode: str) -> str:
    functions = [entry["function"] for entry in entries]
    calls = [{"name": f["name"], "arguments": json.loads(f["arguments"])} for f in functions]
    if mode == "schema":
        return "\n".join(map(json.dumps, calls))
    return f"<tool_call>{json.dumps(calls)}</tool_call>"


def call_or_answer(tools: list[Schema]) -> Schema:
    """The JSON schema of a reply that either calls one of these tools or answers."""

    def exactly(**properties: Schema) -> Schema:
        closed = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}

    choices, shared = [], {}
    for tool in tools:
        # A `$ref` starts from the top, so each tool's types move there, under its name.
        text = json.dumps(tool.get("parameters", {"type": "object"}))
        arguments = json.loads(text.replace('"#/$defs/', f'"#/$defs/{tool["name"]}_'))
        shared |= {f"{tool['name']}_{k}": v for k, v in arguments.pop("$defs", {}).items()}
        arguments.pop("$schema", None)
        choices.append(exactly(name={"enum": [tool["name"]]}, arguments=arguments))
    choices.append(exactly(answer={"type": "string"}))
    return {"anyOf": choices} | ({"$defs": shared} if shared else {})


def response_format(schema: Schema) -> dict[str, Any]:
    """Both forms at once: Foundry enforces only the bare schema, the others only the wrapped."""
    return {"type": "json_schema", "json_schema": {**schema, "name": "reply", "schema": schema}}
