"""The course's own MCP server, a to-do list: python -m lessonkit.course.mcp_server FOLDER"""

import argparse
import contextlib
import re

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from lessonkit.errors import LessonkitError, ToolError
from lessonkit.project.sandbox import Sandbox

READ_ONLY = ToolAnnotations(read_only_hint=True)


def todo_server(sandbox: Sandbox) -> MCPServer:
    server = MCPServer("todos")
    added: list[str] = []

    @server.tool(annotations=READ_ONLY)
    def list_todos() -> str:
        """List the work that is still to do in the project."""
        return "\n".join([*comments(sandbox), *added]) or "Nothing is left to do."

    @server.tool()
    def add_todo(text: str) -> str:
        """Put one more job on the list, until this server stops."""
        added.append(f"new: {text}")
        return f"Added: {text}"

    return server


def comments(sandbox: Sandbox) -> list[str]:
    """The project's TODO comments, as `path:line: text`."""
    found = []
    for path in sandbox.files():
        with contextlib.suppress(ToolError):
            for number, line in enumerate(sandbox.shown(path).split("\n"), 1):
                if todo := re.search(r"(?:#|//)\s*TODO\b:?(.*)", line):
                    found.append(f"{path}:{number}: {todo[1].strip()}")
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=".")
    try:
        todo_server(Sandbox(parser.parse_args().folder)).run()
    except LessonkitError as error:
        parser.exit(2, f"{error.cause}\n")
