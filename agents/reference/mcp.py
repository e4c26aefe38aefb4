"""Lesson 05: tools that live in another program."""

import json
from functools import partial
from itertools import count

from lessonkit.course.borrowed.processes import start_server, time_limit

from .tools import Tool

SECONDS = 60  # for one answer
# The protocol of 2026-07-28 has no handshake. Each request carries this instead.
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Server:
    """A running MCP server. It ends when the agent does, because its input then closes."""

    def __init__(self, command):
        self.process = start_server(command)
        self.ids = count(1)
        self.extra = {}  # Parameters that are added to every request.

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        with time_limit(self.process, SECONDS):
            self.send(id=(wanted := next(self.ids)), method=method, params=params | self.extra)
            result = answer_to(wanted, self.process.stdout)
        if result is None:
            raise OSError(f"The MCP server gave no result for {method}.")
        return result


def answer_to(wanted, lines):
    """The `result` of the answer with the id `wanted`, or None if the lines run out."""
    for line in lines:
        try:
            message = json.loads(line)
        except ValueError:
            continue
        if isinstance(message, dict) and message.get("id") == wanted and "method" not in message:
            return message.get("result")
    return None


def call(server, name, /, **arguments):
    """The text that a server's tool returns, after "Error: " if the tool failed."""
    result = server.request("tools/call", name=name, arguments=arguments)
    text = "\n".join(block.get("text", "") for block in result["content"])
    return f"Error: {text}" if result.get("isError") else text


def as_tool(server, listed):
    """One entry of tools/list as a Tool. It is risky, unless the server says otherwise."""
    name, safe = listed["name"], (listed.get("annotations") or {}).get("readOnlyHint")
    function = partial(call, server, name)
    return Tool(name, listed.get("description", ""), listed["inputSchema"], function, not safe)


def tools_of(command):
    """Start a server, and return its tools, from every page of its list."""
    server, me = Server(command), {"name": "my_agent", "version": "1"}
    try:
        server.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        server.send(method="notifications/initialized")
    except OSError:
        server.extra = {"_meta": META}
    page, cursors = server.request("tools/list"), [None]
    found = page["tools"]
    while (cursor := page.get("nextCursor")) not in cursors:  # A repeated one would never end.
        cursors.append(cursor)
        page = server.request("tools/list", cursor=cursor)
        found += page["tools"]
    return [as_tool(server, listed) for listed in found]
