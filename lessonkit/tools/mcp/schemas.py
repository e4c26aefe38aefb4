"""Make a server's JSON schema fit for a local model and for the program that runs it."""

import json
import re
from typing import Any

HOLDS_ONE = {"items", "contains", "not", "if", "then", "else", "propertyNames"}
HOLDS_LIST = {"anyOf", "oneOf", "allOf", "prefixItems"}
HOLDS_NAMED = {"properties", "patternProperties", "$defs", "definitions"}
NOISE = {"$schema", "title"}  # They cost tokens and tell the model nothing.
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]+)?")


def parameters(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {}, **_plain(schema)}


def mend(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Forgive what lessonkit's own tools forgive: "5" for 5, and null for leaving a value out."""
    mended = {}
    for name, value in arguments.items():
        kinds = _kinds(schema["properties"].get(name, {}))
        if value is None and "null" not in kinds and name not in schema.get("required", ()):
            continue
        numeric = kinds & {"integer", "number"} and "string" not in kinds
        is_number = numeric and isinstance(value, str) and NUMBER.fullmatch(value)
        mended[name] = json.loads(value) if is_number else value
    return mended


def _kinds(schema: dict[str, Any]) -> set[str]:
    kind = schema.get("type", [])
    own = {kind} if isinstance(kind, str) else set(kind)
    return own.union(*map(_kinds, schema.get("anyOf", [])))


def _plain(schema: Any) -> Any:
    """`true` and `false` are valid schemas, but llama.cpp rejects them. Spell them out."""
    if isinstance(schema, bool):
        return {} if schema else {"not": {}}
    if isinstance(schema, list):
        return [_plain(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    plain = {key: value for key, value in schema.items() if key not in NOISE}
    for key, value in plain.items():
        if key in HOLDS_NAMED and isinstance(value, dict):
            plain[key] = {name: _plain(part) for name, part in value.items()}
        elif key in HOLDS_ONE | HOLDS_LIST or (
            key == "additionalProperties" and isinstance(value, dict)
        ):
            plain[key] = _plain(value)
    return plain
