"""A server's JSON schema made fit for a model, and a model's arguments made fit for the schema."""

import json
from typing import Any

from lessonkit.model.schemas import HOLDS_LIST, HOLDS_NAMED, Schema, with_parts
from lessonkit.model.shapes import literal

NOISE = {"$schema", "title"}  # They cost tokens and tell the model nothing.
TYPES: dict[str, Any] = {"string": str, "integer": int, "number": int | float, "boolean": bool}
TYPES |= {"array": list, "object": dict, "null": type(None)}
# What each keyword's value must be.
SHAPES: dict[str, Any] = dict.fromkeys(HOLDS_NAMED, dict) | dict.fromkeys(HOLDS_LIST, list)
SHAPES |= {"type": str | list, "enum": list, "$ref": str}


def parameters(schema: Any) -> Schema:
    """A tool's parameters as an object's schema. Raises ValueError if they can't be one."""
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise ValueError("its schema does not describe an object")
    return {"type": "object", "properties": {}, **_plain(schema, schema)}


def _plain(schema: Any, top: Schema) -> Schema:
    """`true` and `false` are valid schemas, but llama.cpp rejects them. Spell them out."""
    if isinstance(schema, bool):
        return {} if schema else {"not": {}}
    if not isinstance(schema, dict):
        raise ValueError(f"{json.dumps(schema)[:40]} is not a schema")
    plain = {
        key: value
        for key, value in schema.items()
        if key not in NOISE and (value is not None or key in ("default", "const"))
    }
    if not isinstance(plain.get("required", []), list):  # An early draft's `"required": true`.
        del plain["required"]
    for key in plain.keys() & SHAPES.keys():
        if not isinstance(plain[key], SHAPES[key]):
            raise ValueError(f"its schema's {key} is malformed")
    if unknown := [name for name in _type_names(plain) if str(name) not in TYPES]:
        raise ValueError(f"its schema has the unknown type {unknown[0]}")
    if "$ref" in plain and _target(plain["$ref"], top) is None:
        del plain["$ref"]
    return with_parts(plain, lambda part: _plain(part, top))


def coerce(value: Any, schema: Schema, top: Schema | None = None) -> Any:
    """The value in the type that its schema wants, where a model's meaning is clear.

    So "5" becomes 5, "a" becomes ["a"], and null for an optional argument leaves it out.
    """
    top = top or schema
    choices = _choices(schema, top)
    types = {name: choice for choice in reversed(choices) for name in _type_names(choice)}
    for reading in _readings(value):
        for name, choice in types.items():
            if _is(reading, name):
                return _coerce_parts(reading, choice, top)
    return value


def _readings(value: Any) -> list[Any]:
    """What a model may have meant by a value, the likeliest first."""
    if value is None:
        return [None]
    if isinstance(value, str):
        written = literal(value.lower() if value.lower() in ("true", "false") else value)
        return [value, *([] if written is None else _readings(written)[:2]), [value]]
    if isinstance(value, float) and value.is_integer():
        return [value, int(value), str(value), [value]]
    return [value, json.dumps(value, ensure_ascii=False), [value]]


def _is(value: Any, name: str) -> bool:
    return isinstance(value, TYPES[name]) and isinstance(value, bool) == (name == "boolean")


def _coerce_parts(value: Any, schema: Schema, top: Schema) -> Any:
    if isinstance(value, list) and isinstance(schema.get("items"), dict):
        return [coerce(item, schema["items"], top) for item in value]
    if not isinstance(value, dict):
        return value
    coerced = {}
    for name, item in value.items():
        part = schema.get("properties", {}).get(name, {})
        nullable = any("null" in _type_names(choice) for choice in _choices(part, top))
        if item is not None or nullable or name in schema.get("required", ()):
            coerced[name] = coerce(item, part, top)
    return coerced


def _choices(schema: Schema, top: Schema, depth: int = 5) -> list[Schema]:
    """The schema and each that it refers to or offers. `depth` ends a circle of references."""
    parts = [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
    if "$ref" in schema:
        parts.append(_target(schema["$ref"], top) or {})
    return [schema, *(each for part in parts if depth for each in _choices(part, top, depth - 1))]


def _type_names(schema: Schema) -> list[str]:
    named = schema.get("type", [])
    return [named] if isinstance(named, str) else named


def _target(reference: str, top: Schema) -> Schema | None:
    """The schema that `#/$defs/name` points at."""
    start, *steps = reference.split("/")
    found: Any = top if start == "#" else None
    for step in steps:
        found = found.get(step) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else None
