"""Lesson 02: a function becomes a tool, with a schema that tells the model how to call it."""

import inspect
import runpy
from collections.abc import Callable
from dataclasses import dataclass

JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


@dataclass
class Tool:
    name: str
    description: str
    parameters: dict
    function: Callable
    risky: bool  # It may change something, so it needs approval.

    @property
    def schema(self):
        about = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": about}


def parameters_of(function):
    """The JSON schema of a function's parameters. One with no type hint counts as a string."""
    parameters = inspect.signature(function).parameters.values()
    # TODO: exercise 02.3, but real functions have other hints too, or none. So look a hint up with
    # JSON_TYPES.get(hint, "string").
    properties = {p.name: {"type": "string"} for p in parameters}
    return {"type": "object", "properties": properties, "required": list(properties)}


def tool(function, risky=False):
    description = inspect.getdoc(function) or ""
    return Tool(function.__name__, description, parameters_of(function), function, risky)


def from_file(path):
    """A risky tool for each function that a Python file defines."""
    values = runpy.run_path(str(path), run_name="extra").values()
    functions = [each for each in values if inspect.isfunction(each)]
    return [tool(each, risky=True) for each in functions if each.__module__ == "extra"]
