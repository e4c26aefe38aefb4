"""The lab's terminals, in which every command that a lesson prints must work."""

import os
import shutil
import sys
import sysconfig
from typing import Any

from jupyter_server_terminals.terminalmanager import TerminalManager
from terminado.management import PtyWithClients

from lessonkit.paths import home


class Terminals(TerminalManager):
    """Each opens in the course's folder, with this Python, in a shell without start-up files.

    A start-up file can change the folder, `PATH` or the meaning of `python`, in any shell.
    """

    def new_terminal(self, **options: Any) -> PtyWithClients:
        course = self.extra_env["JUPYTER_SERVER_ROOT"]
        programs = [os.path.dirname(sys.executable), sysconfig.get_path("scripts")]  # noqa: PTH120
        if sys.platform == "win32":
            shell = ["powershell.exe", "-NoLogo", "-NoProfile"]
        else:
            shell = ["bash", "--norc"] if shutil.which("bash") else ["sh"]
        home().mkdir(parents=True, exist_ok=True)
        variables = {
            "PATH": os.pathsep.join([*programs, *os.get_exec_path()]),
            # So that `python -m my_agent` still works after a `cd`.
            "PYTHONPATH": os.pathsep.join(filter(None, [course, os.environ.get("PYTHONPATH")])),
            # Without the user's settings, bash would cut their own history down to 500 lines.
            "HISTFILE": str(home() / "terminal_history"),
            "BASH_SILENCE_DEPRECATION_WARNING": "1",  # macOS's advice to change to zsh
            "PS1": r"\W $ " if shell[0] == "bash" else "$ ",
            "PROMPT_COMMAND": None,  # None removes a variable. These two would run start-up code.
            "ENV": None,
        }
        ours = {"cwd": course, "shell_command": shell, "extra_env": variables}
        return super().new_terminal(**options | ours)
