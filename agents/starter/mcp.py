"""Lesson 05: tools that live in another program."""

import json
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
        raise NotImplementedError  # TODO: the lesson's send, to self.process.

    def request(self, method, **params):
        with time_limit(self.process, SECONDS):
            self.send(id=(wanted := next(self.ids)), method=method, params=params | self.extra)
            result = answer_to(wanted, self.process.stdout)
        if result is None:
            raise OSError(f"The MCP server gave no result for {method}.")
        return result


def answer_to(wanted, lines):
    """The `result` of the answer with the id `wanted`, or None if the lines run out."""
    return json.loads(next(lines)).get("result")  # TODO: exercise 05.1


def call(server, name, /, **arguments):
    """The text that a server's tool returns, after "Error: " if the tool failed."""
    raise NotImplementedError  # TODO: request tools/call, and join the text of its blocks.


def as_tool(server, listed):
    """One entry of tools/list as a Tool. It is risky, unless the server says otherwise."""
    # TODO: make Tool(name, description, parameters, functools.partial(call, server, name), risky).
    # The entry has a "name" and an "inputSchema". It may have a "description", and "annotations" in
    # which "readOnlyHint" is true.
    raise NotImplementedError


def tools_of(command):
    """Start a server, and return its tools, from every page of its list."""
    # TODO: make a Server, and shake hands. If `initialize` raises an OSError, the server may be a
    # newer one, so set server.extra = {"_meta": META} and go on. Pass each tool that it lists to
    # as_tool. While a result has a "nextCursor", ask for the next page with cursor=that.
    return []
