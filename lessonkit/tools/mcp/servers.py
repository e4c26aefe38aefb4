"""Tools that live in other programs, reached with the Model Context Protocol."""

import atexit
import contextlib
import re
import sys
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from lessonkit.errors import LessonkitError
from lessonkit.project.masking import masked_output, refuse_masks
from lessonkit.project.text import printable
from lessonkit.tools.mcp.commands import Launch, from_command
from lessonkit.tools.mcp.config import from_config, with_variables
from lessonkit.tools.mcp.schemas import coerce
from lessonkit.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import types

    from lessonkit.tools.mcp.connection import Connection

BUILT_IN = {"list_files", "read_file", "search_code", "analyze_code", "search_docs"}
BUILT_IN |= {"write_file", "edit_file", "run_tests", "run_command"}
PAGE = 20_000


class McpServers:
    """Start MCP servers, and offer what they can do as ordinary `tools` until `close()`.

    Each of `commands` is a string or a list of words: a program, or a URL and its `--header`s.
    `config` is an editor's MCP file.
    `only` keeps the tools with these names (`*` stands for anything). `timeout` is the seconds
    that a server has to start, and to answer a call. `project` is the file's `${workspaceFolder}`.
    `notes` says which servers and tools were skipped, and why. They are printed to stderr too.
    """

    def __init__(
        self,
        commands: Sequence[str | Sequence[str | Path]] = (),
        config: str | Path | None = None,
        only: Sequence[str] = (),
        *,
        timeout: float = 60,
        project: Path | None = None,
    ) -> None:
        given = [c.strip() if isinstance(c, str) else c for c in _listed(commands)]
        launches = [with_variables(from_command(command)) for command in given if command]
        listed, self.notes = from_config(Path(config), project) if config else ([], [])
        with contextlib.ExitStack() as stack:
            servers = [_connect(launch, timeout, stack) for launch in launches]
            failures = []
            for launch in listed:
                try:
                    servers.append(_connect(launch, timeout, stack))
                except LessonkitError as error:
                    if not launch.url:
                        raise
                    failures.append(error)  # An editor's file may list servers that it signs in to.
            if failures and not servers:
                raise failures[0]
            self.notes += [f"{error.cause} It is skipped. {error.cure}" for error in failures]
            self.notes += [note for server in servers for note in server.notes]
            for note in self.notes:
                print(printable(note), file=sys.stderr)
            self.tools = _offer(servers, _listed(only))
            self._running = stack.pop_all()
        atexit.register(self.close)

    def close(self) -> None:
        """End the servers and whatever they started."""
        atexit.unregister(self.close)
        self._running.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _listed(values: Sequence[Any]) -> Sequence[Any]:
    return [values] if isinstance(values, str) else values


def _connect(launch: Launch, timeout: float, stack: contextlib.ExitStack) -> "Connection":
    from lessonkit.tools.mcp.connection import Connection  # The SDK takes a second to import.

    return stack.enter_context(contextlib.closing(Connection(launch, timeout)))


def _offer(servers: list["Connection"], only: Sequence[str]) -> list[Tool]:
    found = [(server, listed) for server in servers for listed in server.tools]
    names = distinct_names([(server.name, listed.name) for server, listed in found])
    wanted = set() if only else set(names)
    for pattern in only:
        matches = {
            name
            for name, (_, listed) in zip(names, found, strict=True)
            if fnmatchcase(name, pattern) or fnmatchcase(listed.name, pattern)
        }
        if not matches:
            raise LessonkitError(
                f"No MCP server has a tool named {pattern}.",
                f"Choose from: {', '.join(names)}." if names else "Add a server that has it.",
            )
        wanted |= matches
    return [_tool(name, *pair) for name, pair in zip(names, found, strict=True) if name in wanted]


def distinct_names(tools: list[tuple[str, str]]) -> list[str]:
    """A name for each (server, tool). One that clashes gets its server's name in front."""
    uses = Counter([*BUILT_IN, *(name for _, name in tools)])
    names: dict[str, None] = {}
    for server, own in tools:
        wanted = own if uses[own] == 1 else f"{server}_{own}"
        name = stem = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)[-60:] or "tool"
        number = 1
        while name in names or (name != own and name in uses):
            number += 1
            name = f"{stem}_{number}"
        names[name] = None
    return list(names)


def _tool(name: str, server: "Connection", listed: "types.Tool") -> Tool:
    def call(**arguments: Any) -> str:
        refuse_masks("" if read_only else str(arguments))
        return masked_output(server.call(listed.name, coerce(arguments, listed.input_schema)))

    read_only = listed.annotations is not None and listed.annotations.read_only_hint
    description = " ".join(server.launch.masked(listed.description or "").split())
    schema = _masked(listed.input_schema, server.launch)
    return Tool(name, description, schema, call, changes=not read_only, limit=PAGE)


def _masked(part: Any, launch: Launch) -> Any:
    """A part of a schema, without the server's keys. One may be a parameter's default."""
    if isinstance(part, dict):
        return {key: _masked(value, launch) for key, value in part.items()}
    if isinstance(part, list):
        return [_masked(value, launch) for value in part]
    return launch.masked(part) if isinstance(part, str) else part
