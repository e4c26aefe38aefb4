"""With what rights a chat's commands and tests run: the user's own, only for what they read."""

from pathlib import Path

from lessonkit.confine import Confinement, Level, Runner
from lessonkit.project.secrets import secrets_in
from lessonkit.testing.environment import find_environment


class Runners:
    def __init__(self, root: Path, python: str | Path | None, confinement: Confinement) -> None:
        self.root, self.confinement = root, confinement
        self.environment = find_environment(root, python)
        self.command_was_read = False  # Set before each command.
        self.wrote_unread = False  # From then on, tests would run code that nobody has read.
        self._made: dict[bool, Runner] = {}

    def get(self, confined: bool) -> Runner:
        if confined in self._made:
            self._made[confined].hide(secrets_in(self.root))  # There may be new ones.
        else:
            rights = self.confinement if confined else Confinement([self.root], level=Level.OFF)
            self._made[confined] = Runner(self.root, self.environment.python, rights)
        return self._made[confined]

    def for_command(self) -> Runner:
        was_read, self.command_was_read = self.command_was_read, False
        return self.get(confined=not was_read)
