"""The `run_command` tool. Its runner decides whether a command is confined."""

import os
import re
import shutil
import sys
from collections.abc import Callable

from lessonkit.confine import Level, Runner
from lessonkit.confine.refusals import options_for_errors
from lessonkit.errors import ToolError
from lessonkit.project.masking import refuse_masks
from lessonkit.project.text import printable, without_terminal_codes
from lessonkit.tools.files import PAGE
from lessonkit.tools.tool import Tool, tool

TIMEOUT = 120.0
CONFINED = "[It ran confined, and needs {}]"
NOBODY_TYPES = {  # An editor fails at once, a pager just prints, and git takes its own message.
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_SEQUENCE_EDITOR", "HGEDITOR"), "false"),
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    "GIT_EDITOR": "true",
}
PADDING = re.compile(r"(\n[^\S\n]*){6}|[^\S\n]{100}")  # enough to push a part off the screen


def check_command(command: str) -> None:
    """Refuse a command that would not look like what it does."""
    refuse_masks(command)
    if printable(command) != command:
        raise ToolError("That command has an invisible character. Write it as an escape.")
    if PADDING.search(command):
        raise ToolError("That command is padded with blank lines or spaces. Leave them out.")


def command_tool(runner: Callable[[], Runner], page: int = PAGE, seconds: float = TIMEOUT) -> Tool:
    """`run_command`, which keeps the last `page` characters and leaves no process running.

    `runner()` is asked for each command.
    """

    @tool(changes=True)
    def run_command(command: str) -> str:
        """Run a shell command in the project's folder. It gets no input, and must end by itself."""
        check_command(command)
        # Unbuffered, what it printed before a timeout is kept.
        env, chosen = {"PYTHONUNBUFFERED": "1"} | NOBODY_TYPES, runner()
        shell = [
            shutil.which("bash", path=f"{os.defpath}:/usr/local/bin") or "/bin/sh",
            "-c",
            command,
        ]
        if sys.platform == "win32":  # As an argument, its quotes would be escaped in C's way.
            shell, env["LESSONKIT_RUN"] = ["cmd", "/d", "/c", "%LESSONKIT_RUN%"], command
        is_confined = chosen.confinement.level != Level.OFF
        if chosen.has_own_python and not is_confined:  # `pip install` is not meant for the course.
            env["PATH"] = os.pathsep.join([*os.get_exec_path(), str(chosen.python.parent)])
        ended = chosen.run(shell, seconds, env)
        output = chosen.masked(without_terminal_codes(ended.output.decode(errors="replace")))
        if len(output := output.strip("\n")) > page:
            output = f"[The start of the output is left out.]\n{output[-page:]}"
        if ended.limit == "time":
            raise ToolError(f"It was stopped after {seconds:g} seconds.\n{output}")
        if ended.limit:
            raise ToolError(f"It was stopped for using too much memory.\n{output}")
        if ended.status:
            options = " ".join(sorted(set(options_for_errors(output, chosen))))
            hint = f"\n{CONFINED.format(options)}" if options and is_confined else ""
            raise ToolError(f"It ended with exit status {ended.status}.\n{output}{hint}")
        return output or "It succeeded, and printed nothing."

    return run_command
