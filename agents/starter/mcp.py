"""Lesson 05: tools that live in another program."""

import json
import shlex
import shutil
import subprocess
from functools import partial
from itertools import count

from .tools import Tool

# The protocol of 2026-07-28 has no handshake. Each request carries this instead.
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Server:
    """A running MCP server. It ends when the agent does, because its input then closes."""

    def __init__(self, command):
        words = shlex.split(command.replace("\\", "/"))  # Windows takes either kind of slash.
        words[0] = shutil.which(words[0]) or words[0]  # On Windows, `npx` is really npx.cmd.
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ids = count(1)
        self.extra = {}  # Parameters that are added to every request.

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        self.send(id=(wanted := next(self.ids)), method=method, params=params | self.extra)
        if (result := answer_to(wanted, self.process.stdout)) is None:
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
    name, safe = listed["name"], (listed.get("annotations") or {}).get("readOnlyHint")
    function = partial(call, server, name)
    return Tool(name, listed.get("description", ""), listed["inputSchema"], function, not safe)


def tools_of(command):
    """Start a server, and return its tools, from every page of its list."""
    # TODO: make a Server, and shake hands. If `initialize` raises an OSError, the server may be a
    # newer one, so set server.extra = {"_meta": META} and go on. Pass each tool that it lists to
    # as_tool. While a result has a "nextCursor", ask for the next page with cursor=that.
    return []
