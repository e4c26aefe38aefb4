"""Which command runs a chat's tests. It is chosen at the start, so no edit can bring in another."""

from collections.abc import Mapping
from pathlib import Path

from lessonkit.project.languages import language_of
from lessonkit.project.preferences import changing_preferences, preferences_of
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.usual import PYTEST, sets_up_the_tests, usual_commands

FIND_AGAIN = ("auto", "")


class Choice:
    """The command that is `given`, else the remembered one, else the usual one, else pytest."""

    def __init__(self, sandbox: Sandbox, python: Path, given: str | None = None) -> None:
        self.root, self.usual = sandbox.root, usual_commands(sandbox, python)
        self._remembered = preferences_of(self.root).test_command
        self._chosen: str | None = None
        if given is not None and given.strip() not in FIND_AGAIN:
            self._chosen, self.origin = given.strip(), "from --test-command"
        elif given is None and self._remembered:
            self._chosen = self._remembered
            self.origin = "remembered: `--test-command auto` forgets it"
        elif self.usual and self.usual[0].command != PYTEST:
            self._chosen = self.usual[0].command
            self.origin = f"found by {self.usual[0].sign}: --test-command names another"
        else:
            self.origin = "--test-command names another"

    def __str__(self) -> str:
        return f"Test command: {self._chosen or PYTEST} ({self.origin})."

    @property
    def command(self) -> str | None:
        """The line for the shell, or None for pytest."""
        return None if self._chosen == PYTEST else self._chosen

    @property
    def suits_pytest(self) -> bool:
        """Whether pytest may run this project's tests, whatever was chosen."""
        return not self.usual or self.usual[0].command == PYTEST or PYTEST in (self._chosen or "")

    def remember(self) -> None:
        """Keep the choice for the project's later chats. Only `lessonkit chat` does that."""
        if self._chosen != self._remembered:
            with changing_preferences(self.root) as preferences:
                preferences.test_command = self._remembered = self._chosen

    def cautions(self, changed: Mapping[str, object]) -> list[str]:
        """What a run of the tests can't say about a change to these files."""
        said = []
        if self.command and (files := list(filter(sets_up_the_tests, changed))):
            said.append(f"Check the change to {', '.join(files)}: it can alter which tests run.")
        commands = {each.command: each for each in self.usual}
        if commands.pop(self._chosen or PYTEST, None) or not self.command:
            languages = {each.name for each in map(language_of, changed) if each}
            for other in (each for each in commands.values() if languages & {*each.languages}):
                said.append(f"`{other.command}` was not run. --test-command can name it.")
        return said
