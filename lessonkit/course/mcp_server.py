"""The course's own MCP server, a to-do list: python -m lessonkit.course.mcp_server FOLDER"""

import argparse
import contextlib
import re
import secrets
import socket

import uvicorn
from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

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


def serve_at_a_url(server: MCPServer) -> None:
    """Print an address on this machine and a new key. Then answer requests that have the key."""
    app, key = server.streamable_http_app(), secrets.token_urlsafe()

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            given = Request(scope).headers.get("Authorization", "")
            if not secrets.compare_digest(given.encode(), f"Bearer {key}".encode()):
                return await Response(status_code=401)(scope, receive, send)
        return await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listening:
        print(f"http://127.0.0.1:{listening.getsockname()[1]}/mcp", key, flush=True)
        config = uvicorn.Config(guarded, log_level="error", ws="none")
        uvicorn.Server(config).run([listening])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=".")
    parser.add_argument("--http", action="store_true", help="listen at a URL, and print it")
    arguments = parser.parse_args()
    try:
        todos = todo_server(Sandbox(arguments.folder))
        if arguments.http:
            serve_at_a_url(todos)
        else:
            todos.run()
    except KeyboardInterrupt:
        pass
    except LessonkitError as error:
        parser.exit(2, f"{error.cause}\n")
