"""A typed function with a docstring becomes a tool."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Any, NamedTuple, Self, overload

from pydantic import ConfigDict, ValidationError, create_model

from lessonkit.errors import LessonkitError, ToolError


class Result(NamedTuple):
    text: str
    ok: bool


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    function: Callable[..., Any]
    changes: bool = False  # A tool that may change something needs approval.
    examples: dict[str, dict[str, Any]] = field(default_factory=dict, compare=False)
    limit: int | None = None  # Characters in a result, for a tool that doesn't page its own.
    listed: bool = True  # If not, no request describes it. A call to it still runs.

    @property
    def schema(self) -> dict[str, Any]:
        """The tool as a chat request describes it."""
        about = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": about}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        value = self.function(*args, **kwargs)
        return cut(value, self.limit) if self.limit else value

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(self.parameters.get('properties', {}))})"

    def with_example(self, question: str, /, **arguments: Any) -> Self:
        """Add a question and the call for it. A small model copies better than it follows rules."""
        return replace(self, examples=self.examples | {question: arguments})

    def brief(self) -> Self:
        """The tool in fewer tokens: no examples, and only a type for each of its parameters."""
        properties = {
            name: {"type": schema.get("anyOf", [schema])[0]["type"]}
            for name, schema in self.parameters["properties"].items()
        }
        required = self.parameters.get("required", [])
        parameters = {"type": "object", "properties": properties, "required": required}
        return replace(self, parameters=parameters, examples={})

    def run(self, arguments: dict[str, Any], page: int | None = None) -> Result:
        """Call the tool for a model. A failure is a result too, never an exception.

        `page` is as much as that model should read at once. It lowers a tool's `limit`.
        """
        text, ok = self._attempt(arguments)
        return Result(cut(text, min(self.limit, page or self.limit)) if self.limit else text, ok)

    def _attempt(self, arguments: dict[str, Any]) -> Result:
        try:
            value = self.function(**arguments)
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            return Result(text.encode(errors="replace").decode(), ok=True)
        except (ToolError, LessonkitError) as error:
            return Result(f"Error: {error}", ok=False)
        except Exception as error:
            return Result(f"Error: {self.name} failed: {type(error).__name__}: {error}", ok=False)


def cut(text: str, size: int) -> str:
    note = f"\n[Cut: the whole result has {len(text):,} characters. Ask for less.]"
    return text if len(text) <= size else text[: size - len(note)] + note


@overload
def tool(function: Callable[..., Any], *, changes: bool = False) -> Tool: ...
@overload
def tool(*, changes: bool) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, *, changes: bool = False) -> Any:
    """Describe a function to a model, and check the arguments that the model sends."""
    if function is None:
        return partial(tool, changes=changes)
    name, description = function.__name__, inspect.getdoc(function)
    if not description:
        raise LessonkitError(f"{name} has no docstring.", "Add one: the model chooses by it.")
    parameters = inspect.signature(function, eval_str=True).parameters
    fields: dict[str, Any] = {
        key: (
            Any if p.annotation is p.empty else p.annotation,
            ... if p.default is p.empty else p.default,
        )
        for key, p in parameters.items()
    }
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    arguments = create_model(name, __config__=config, **fields)

    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(list(parameters)[: len(args)], args, strict=True)) | kwargs
        # Models write null for "leave it out".
        given = {
            k: v
            for k, v in given.items()
            if v is not None or k not in fields or fields[k][1] is ...
        }
        try:
            valid = arguments.model_validate(given)
        except ValidationError as error:
            faults = "; ".join(f"{e['loc'][0]}: {e['msg']}" for e in error.errors())
            raise ToolError(f"{faults}. Call {name}({', '.join(parameters)}).") from None
        return function(**dict(valid))

    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)  # Titles repeat the names, and cost tokens.
    return Tool(name, description, schema, checked, changes)
