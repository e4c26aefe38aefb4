"""Tool modes: how a conversation and its tools are put to a model.

The history is always kept in OpenAI's form. A mode only rewrites what is sent, and always the
same way, so that each request starts like the last one and the server's cache hits.
"""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from lessonkit.model.reply import FAILED, PROBLEMS, QUESTION, Message
from lessonkit.model.schemas import Schema as Schema
from lessonkit.model.schemas import simplified

MODES = ("auto", "native", "prompt", "schema")

PROMPT = """To call a tool, reply in this format, with no other text:
<tool_call>[{"name": "tool_name", "arguments": {"argument": "value"}}]</tool_call>
When you have its result and know the answer, say it in plain words."""

OFFER = """If you must see or run something else first, you can call one of these:
TOOLS
A call looks like this:
<tool_call>[{"name": "search_code", "arguments": {"pattern": "total"}}]</tool_call>"""

# What follows the calls is written before their results are known, and is not worth waiting for.
TALK_AFTER_CALLS = "</tool_call>\n\n"

SCHEMA = """Reply with one JSON object. To call a tool:
{"name": "tool_name", "arguments": {"argument": "value"}}
When you have its result and know the answer:
{"answer": "your answer"}"""

# By the end of a result a small model has lost the question, and it echoes the result or calls
# again. So the question is said once more. Mentioning tools here makes it call one every time.
AFTER_RESULT = "Now answer from the text above, if you can: {}"
AFTER_RESULT_SMALL = "Now answer from the text above, if you can, in plain words: {}"
AFTER_ERROR = "Now try a different call, to answer this: {}"


def instruct(messages: list[Message], tools: Sequence[Any], mode: str) -> list[Message]:
    """Describe the tools in the system message, with their examples if they have any."""
    signatures = "\n".join(_signature(tool) for tool in tools)
    text = f"You have access to the following tools:\n<tools>\n{signatures}\n</tools>\n\n"
    text += (SCHEMA if mode == "schema" else PROMPT) + _examples(tools, mode)
    if messages and messages[0]["role"] == "system":
        return [{"role": "system", "content": f"{messages[0]['content']}\n\n{text}"}, *messages[1:]]
    return [{"role": "system", "content": text}, *messages]


def offer(tools: Sequence[Any]) -> str:
    """The tools as a way out. Given `PROMPT`, a model calls one even if it needs none."""
    return OFFER.replace("TOOLS", "\n".join(map(_signature, tools))) + _examples(tools, "prompt")


def _examples(tools: Sequence[Any], mode: str) -> str:
    examples = [
        f"{question}\n{_write([{'name': tool.name, 'arguments': arguments}], mode)}"
        for tool in tools
        for question, arguments in getattr(tool, "examples", {}).items()
    ]
    return "\n".join(["\n\nExamples:", *examples]) if examples else ""


def described(tool: Any) -> Schema:
    """The name, description and parameters of a `Tool`, or of a tool in OpenAI's form."""
    function: Schema = getattr(tool, "schema", tool)["function"]
    return {k: simplified(v) if k == "parameters" else v for k, v in function.items()}


def parameters_by_name(tools: Sequence[Any]) -> dict[str, Schema]:
    """Each tool's name, with the schemas of its parameters."""
    functions = map(described, tools)
    return {f["name"]: f.get("parameters", {}).get("properties", {}) for f in functions}


def _signature(tool: Any) -> str:
    """A tool on one line, in a third of the tokens that its JSON schema takes."""
    function, examples = described(tool), getattr(tool, "examples", {})
    parameters, written = function.get("parameters", {}), []
    for name, schema in parameters.get("properties", {}).items():
        required = name in parameters.get("required", ())
        # A small model invents a value for every option that it sees, such as a line to start at.
        if required or not examples or any(name in call for call in examples.values()):
            about = f" ({schema['description']})" if "description" in schema else ""
            written.append(f"{name}{'' if required else '?'}: {_kind(schema)}{about}")
    shared = f" Types: {json.dumps(parameters['$defs'])}" if "$defs" in parameters else ""
    return f"{function['name']}({', '.join(written)}): {function.get('description', '')}{shared}"


def _kind(schema: Schema) -> str:
    """A type in words where it can be, since a small model copies a schema as the value."""
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema:
        return " | ".join(_kind(part) for part in schema["anyOf"] if part != {"type": "null"})
    if schema.get("type") == "array" and isinstance(schema.get("items"), dict):
        return f"list of {_kind(schema['items'])}"
    plain = schema.get("type") in ("string", "integer", "number", "boolean")
    return schema["type"] if plain else json.dumps(schema)


def as_text(
    messages: list[Message], mode: str, written: dict[str, str], small: bool, only_reads: bool
) -> list[Message]:
    """The history for a chat template that knows only user and assistant, taking turns.

    `written` has the model's own words for a call, by the call's id. The question is repeated
    after each result if the agent `only_reads`: that cue would stop one that has work to do.
    """
    turns, names, question = list[Message](), dict[str, str](), ""
    after_result = AFTER_RESULT_SMALL if small else AFTER_RESULT
    for message, following in pairwise([*messages, {"role": None}]):
        role, content = message["role"], message.get("content") or ""
        if role == "tool":
            cue = AFTER_ERROR if message.get(FAILED) else after_result
            role, name = "user", names.get(message["tool_call_id"], "tool")
            content = f"Result of {name}:\n{content}"
            if only_reads and question and following["role"] != "tool":
                content += f"\n\n{cue.format(question)}"
        elif entries := message.get("tool_calls"):
            names = {entry["id"]: entry["function"]["name"] for entry in entries}
            content = written.get(entries[0]["id"]) or _write(list(map(_call, entries)), mode)
        elif role == "user" and content not in PROBLEMS:
            asked = message.get(QUESTION, content)
            question = asked if len(asked) <= 300 and "\n" not in asked else ""
        if turns and turns[-1]["role"] == role == "user":
            turns[-1]["content"] += f"\n\n{content}"
        else:
            turns.append({"role": role, "content": content})
    return turns


def _call(entry: dict[str, Any]) -> dict[str, Any]:
    function = entry["function"]
    return {"name": function["name"], "arguments": json.loads(function["arguments"])}


def _write(calls: list[dict[str, Any]], mode: str) -> str:
    if mode == "schema":
        return "\n".join(map(json.dumps, calls))
    return f"<tool_call>{json.dumps(calls)}</tool_call>"


def call_or_answer(tools: list[Schema]) -> Schema:
    """The JSON schema of a reply that either calls one of these tools or answers."""

    def exactly(**properties: Schema) -> Schema:
        closed = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}

    choices, shared = list[Schema](), dict[str, Schema]()
    for tool in tools:
        # A `$ref` starts from the top, so each tool's types move there, under its name.
        text = json.dumps(tool.get("parameters", {"type": "object"}))
        text = re.sub(r'"#/(definitions|\$defs)/', f'"#/$defs/{tool["name"]}_', text)
        # Zod refers to an earlier parameter of the same type.
        own = f'"#/anyOf/{len(choices)}/properties/arguments/properties/'
        arguments = json.loads(text.replace('"#/properties/', own))
        types = arguments.pop("$defs", {}) | arguments.pop("definitions", {})
        shared |= {f"{tool['name']}_{name}": schema for name, schema in types.items()}
        arguments.pop("$schema", None)
        choices.append(exactly(name={"enum": [tool["name"]]}, arguments=arguments))
    choices.append(exactly(answer={"type": "string"}))
    return {"anyOf": choices} | ({"$defs": shared} if shared else {})


def response_format(schema: Schema) -> dict[str, Any]:
    """Both forms at once: Foundry enforces only the bare schema, the others only the wrapped."""
    schema = simplified(schema)
    return {"type": "json_schema", "json_schema": {**schema, "name": "reply", "schema": schema}}
