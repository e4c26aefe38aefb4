"""Lesson 15: code that runs round every tool call, whether or not the model thinks of it."""

import ast
from pathlib import Path

WRITERS = ("edit_file", "write_file")
PROTECTED = ("*.lock", "*-lock.json")  # A program writes these. Add your project's own.


def before(call):
    """An error in place of a call that would write to a PROTECTED file, and otherwise None."""
    if call.name in WRITERS and "path" in call.arguments:
        path = Path(str(call.arguments["path"]))
        if any(path.match(pattern) for pattern in PROTECTED):
            return f"Error: {path.name} is written by a program, so leave it alone."
    return None


def after(call, result):
    """The result, with the SyntaxError added if the call has left a Python file broken."""
    if call.name in WRITERS and not result.startswith("Error"):
        path = Path(call.arguments["path"])
        try:
            if path.suffix == ".py":
                ast.parse(path.read_bytes())
        except SyntaxError as error:
            return f"{result} But line {error.lineno} now has a SyntaxError: {error.msg}. Fix it."
    return result
