"""How to start a server: from a command as people type it, or from an entry of an MCP file."""

import os
import shlex
import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, field_validator

from lessonkit.errors import LessonkitError

WINDOWS = os.name == "nt"


class Launch(BaseModel, coerce_numbers_to_str=True):
    """One entry of an `mcpServers` file. Keys that are meant for other programs are ignored."""

    name: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    env_file: str | None = Field(default=None, alias="envFile")
    disabled: bool = False
    enabled: bool = True

    @field_validator("env", mode="before")
    @classmethod
    def _as_text(cls, env: Any) -> Any:
        """People write `true` for "true", and null for a variable that is not to be set."""
        if not isinstance(env, dict):
            return env or {}
        given = {name: value for name, value in env.items() if value is not None}
        return {k: str(v).lower() if isinstance(v, bool) else v for k, v in given.items()}

    def __str__(self) -> str:
        """For messages. The arguments stay out of them, since they may hold a key."""
        return self.name or Path(self.command).name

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
    return Launch(command=words[0], args=words[1:])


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
