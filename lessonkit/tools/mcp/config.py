"""The servers in an MCP file, as people write one for VS Code, Cursor or Claude Desktop."""

import io
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import TypeAdapter, ValidationError

from lessonkit.errors import LessonkitError
from lessonkit.project.text import MAX_FILE_BYTES, text_of
from lessonkit.tools.mcp.commands import ONLY_STREAMABLE, Launch, split

EXAMPLE = '{"mcpServers": {"git": {"command": "mcp-server-git", "args": []}}}'
ADVICE = f"It should be JSON like {EXAMPLE}. Write a \\ in a path as \\\\ or /."
KEYS = ("mcpServers", "servers", "mcp.servers", "context_servers")
STRING = r'("(?:[^"\\\n]|\\.)*")'
VARIABLE = re.compile(
    r"\$\{(?:(?P<source>env|input):)?(?P<name>[\w./-]+)(?::-(?P<default>[^}]*))?\}"
)


def from_config(path: Path, project: Path | None = None) -> tuple[list[Launch], list[str]]:
    """The servers to start, and a note on each one that can't be. If none can, that is an error."""
    path = path.expanduser().absolute()
    entries, inputs = _read(path)
    known = _editor_variables(path, project)
    launches, skipped = [], []
    for name, entry in entries.items():
        if not entry.disabled and entry.enabled:
            try:
                launches.append(_resolved(entry, known, inputs).model_copy(update={"name": name}))
            except LessonkitError as error:
                skipped.append((f"The MCP server {name} in {path} {error.cause}", error.cure))
    if skipped and not launches:
        raise LessonkitError(*skipped[0])
    return launches, [f"{cause} It is skipped. {advice}" for cause, advice in skipped]


def with_variables(typed: Launch) -> Launch:
    """A URL from the command line, with the environment's variables filled in as in a file."""
    try:
        return _resolved(typed, {}, {}) if typed.url else typed
    except LessonkitError as error:
        raise LessonkitError(f"An MCP server {error.cause}", error.cure) from None


def _read(path: Path) -> tuple[dict[str, Launch], dict[str, str]]:
    """The file's entries by name, and the defaults of its inputs."""
    try:
        with path.open("rb") as file:
            data = json.loads(_strict(text_of(file.read(MAX_FILE_BYTES)) or ""))
        data = data.get("mcp", {}) | data  # VS Code's settings.json has it all under "mcp".
        found = [data[key] for key in KEYS if key in data]
        if found:
            listed = {name: entry for entries in found for name, entry in entries.items()}
            inputs = {i["id"]: str(i["default"]) for i in data.get("inputs", ()) if "default" in i}
            return TypeAdapter(dict[str, Launch]).validate_python(listed), inputs
        problem = "mcpServers: Field required"
    except OSError as error:
        raise LessonkitError(f"Could not read {path}: {error.strerror}.", ADVICE) from error
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        problem = f"Invalid JSON: {error}"
    except (AttributeError, KeyError, TypeError):
        problem = "It has a list or a value where an object belongs"
    raise LessonkitError(f"{path} is not an MCP configuration. {problem}.", ADVICE)


def _strict(text: str) -> str:
    r"""JSON without its comments and trailing commas. JSON5 would read "C:\Users" as "C:Users"."""

    def blank(found: re.Match[str]) -> str:
        return found[1] or re.sub(r".", " ", found[0])

    text = re.sub(rf"{STRING}|//.*|/\*[\s\S]*?\*/", blank, text)
    return re.sub(rf"{STRING}|,(?=\s*[]}}])", blank, text)


def _editor_variables(path: Path, project: Path | None) -> dict[str, str]:
    folder = path.parent
    if folder.name in (".vscode", ".cursor") and folder.parent != Path.home():
        folder = folder.parent
    elif project:
        folder = project.absolute()
    return {
        "workspaceFolder": str(folder),
        "workspaceRoot": str(folder),
        "workspaceFolderBasename": folder.name,
        "userHome": str(Path.home()),
        "pathSeparator": os.sep,
        "/": os.sep,
    }


def _resolved(entry: Launch, known: dict[str, str], inputs: dict[str, str]) -> Launch:
    """The entry with its variables filled in, and its `envFile` read."""
    if not (entry.command.strip() or entry.url):
        advice = 'Give it a "command" or a "url", or "disabled": true.'
        raise LessonkitError("has no command and no URL.", advice)

    def value(found: re.Match[str]) -> str:
        name, default = found["name"], found["default"]
        if found["source"] == "input":  # An editor would ask for it.
            name, default = re.sub(r"\W", "_", name).upper(), inputs.get(name)
        filled = known.get(name) or os.environ.get(name) or default
        if filled is None and name in entry.env and found[0] not in entry.env[name]:
            return found[0]  # It is for the server's own shell.
        if filled is None and name not in os.environ:
            raise LessonkitError(f"needs {found[0]}.", f"Set the environment variable {name}.")
        return filled or ""

    def fill(text: str) -> str:
        return VARIABLE.sub(value, text)

    if not entry.command.strip():
        if entry.type.lower() == "sse":
            raise LessonkitError('has the type "sse".', ONLY_STREAMABLE)
        headers = {name.strip(): fill(text).strip() for name, text in entry.headers.items()}
        return _at_a_url(fill(entry.url).strip(), headers)
    env: dict[str, Any] = {}
    if entry.env_file:
        file = Path(known["workspaceFolder"], Path(fill(entry.env_file)).expanduser())
        if not file.is_file():
            raise LessonkitError(f"needs the file {file}.", 'Make it, or remove "envFile".')
        env = dotenv_values(stream=io.StringIO(text_of(file.read_bytes())))
    env |= {name: fill(text) for name, text in entry.env.items()}
    # Cursor takes a whole command line as the command.
    whole_line = not entry.args and " " in entry.command
    command, *args = map(fill, split(entry.command) if whole_line else [entry.command, *entry.args])
    cwd = entry.cwd and str(Path(fill(entry.cwd)).expanduser())
    return Launch(command=command, args=args, env=env, cwd=cwd)


def _at_a_url(url: str, headers: dict[str, str]) -> Launch:
    """These are checked here because the HTTP library's own errors would quote them."""
    for name, text in headers.items():
        if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and text.isascii() and text.isprintable()):
            advice = "Take any line break, accent or other special character out of it."
            raise LessonkitError("has a header that can't be sent.", advice)
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return Launch(url=url, headers=headers)
    raise LessonkitError("has a URL that is not valid.", "Write it like http://localhost:8000/mcp.")
