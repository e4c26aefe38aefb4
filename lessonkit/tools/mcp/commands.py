"""How to reach a server: from a command or URL as people type it, or from an MCP file."""

import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import AliasChoices, BaseModel, Field, field_validator

from lessonkit.errors import LessonkitError

WINDOWS = os.name == "nt"
HEADER_EXAMPLE = """--mcp 'URL --header "Authorization: Bearer ${TOKEN}"'"""
ONLY_STREAMABLE = (
    "lessonkit speaks streamable HTTP, and not the older SSE. "
    "Many servers have the first at /mcp, and the second at /sse."
)
NAMES_A_KEY = re.compile(r"(?i)auth|key|token|secret|pass|cookie")


class Launch(BaseModel, coerce_numbers_to_str=True):
    """One entry of an `mcpServers` file. Keys that are meant for other programs are ignored."""

    name: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    env_file: str | None = Field(default=None, alias="envFile")
    type: str = ""
    url: str = Field(
        default="", validation_alias=AliasChoices("httpUrl", "url", "serverUrl"), repr=False
    )
    headers: dict[str, str] = Field(default={}, repr=False)
    disabled: bool = False
    enabled: bool = True

    @field_validator("env", "headers", mode="before")
    @classmethod
    def _as_text(cls, env: Any) -> Any:
        """People write `true` for "true", and null for a variable that is not to be set."""
        if not isinstance(env, dict):
            return env or {}
        given = {name: value for name, value in env.items() if value is not None}
        return {k: str(v).lower() if isinstance(v, bool) else v for k, v in given.items()}

    @field_validator("type", "url", mode="before")
    @classmethod
    def _null_is_empty(cls, text: Any) -> Any:
        return text or ""

    def __str__(self) -> str:
        """For messages. Arguments and a URL's path stay out of them, since they may hold a key."""
        return self.name or urlsplit(self.url).netloc.rpartition("@")[2] or Path(self.command).name

    def masked(self, text: str) -> str:
        """The text without the values of the headers and of the URL's query.

        A short value such as `true` stays, unless its name says that it is a key.
        """
        url = urlsplit(self.url)
        named = [*self.headers.items(), *parse_qsl(url.query), ("password", url.password or "")]
        values = set()
        for name, value in named:
            shortest = 4 if NAMES_A_KEY.search(name) else 8
            parts = re.findall(r"[ =]([^\s;]{4,})", value)  # as in `Bearer KEY` or `id=KEY; a=b`
            values |= {each for each in [value, *parts] if len(each) >= shortest}
        for value in sorted(values, key=len, reverse=True):
            text = text.replace(value, "<masked>")
        return text

    def argv(self) -> list[str]:
        command, *args = [_expand(word) for word in [self.command, *self.args]]
        if self.cwd and Path(command).name != command:
            command = str(Path(self.cwd, command).absolute())
        program = find_program(command, self.env.get("PATH"))
        if program is None:
            raise LessonkitError(
                f"Could not find the MCP server's program: {self.command}",
                "Install it or give its full path. Put quotes around a path that has spaces.",
            )
        return [program, *args]


def find_program(name: str, path: str | None = None) -> str | None:
    """The program's path. A bare name is looked for beside this Python, and then on PATH.

    On Windows `shutil.which` would look in the current folder first, and run a project's `npx.bat`.
    """
    path = path or os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    folders = [folder for folder in path.split(os.pathsep) if folder not in ("", ".")]
    endings = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
    if not WINDOWS or Path(name).suffix.lower() in endings:
        endings = [""]
    for folder in folders if Path(name).name == name else ["."]:
        for ending in endings:
            if found := shutil.which(str(Path(folder, name + ending).absolute())):
                return found
    return None


def _expand(word: str) -> str:
    return str(Path.home()) + word[1:] if word == "~" or word[:2] in ("~/", "~\\") else word


def from_command(command: str | Sequence[str | Path]) -> Launch:
    words = split(command) if isinstance(command, str) else [str(word) for word in command]
    if not re.match(r"(?i)https?://", words[0]):
        return Launch(command=words[0], args=words[1:])
    flags, headers = words[1::2], [word.partition(":") for word in words[2::2]]
    is_whole = len(flags) == len(headers) and all(colon for _, colon, _ in headers)
    if not is_whole or set(flags) - {"--header", "-H"}:
        raise LessonkitError("Only headers may follow an MCP URL.", f"Write {HEADER_EXAMPLE}.")
    return Launch(url=words[0], headers={name: value for name, _, value in headers})


def split(command: str) -> list[str]:
    """Split at spaces outside quotes, with no shell. A Windows path keeps its backslashes."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "\\" if "\\ " in command and not WINDOWS else ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise LessonkitError(
            "An MCP command has a quote that is never closed.",
            "Close it, or put double quotes around a path that has an apostrophe.",
        ) from error
    for end in range(1, len(words) + 1):  # As Windows reads C:\Program Files\x.exe, unquoted.
        if find_program(_expand(program := " ".join(words[:end]))):
            return [program, *words[end:]]
    return words
