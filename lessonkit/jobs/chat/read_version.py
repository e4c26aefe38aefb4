"""The project as it was before a chat wrote code that nobody has read.

The guard lets unread code start only the programs that the tests of this version start.
"""

import filecmp
import weakref
from contextlib import suppress
from copy import copy

from lessonkit.confine import Confinement
from lessonkit.confine.programs import Programs
from lessonkit.errors import LessonkitError
from lessonkit.patching.workspace import Workspace
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.environment import Environment
from lessonkit.testing.runner import pytest_with


class ReadVersion:
    """It is copied at once, but tested only if the unread code wants to start a program."""

    def __init__(self, sandbox: Sandbox, python: Environment, confinement: Confinement) -> None:
        self.sandbox, self.is_tested = sandbox, False
        self._programs = Programs()
        self._space: Workspace | None = None
        with suppress(LessonkitError):  # With no copy, no program is known.
            self._space = Workspace(sandbox.root, python, copy(confinement))
            weakref.finalize(self, self._space.close)

    def test(self) -> None:
        self.is_tested = True
        if self._space:
            self._programs = pytest_with(self._space.runner).programs

    def known_programs(self) -> list[str]:
        """The starts that are still safe, given the files that have changed since."""
        if not (self._space and self._programs.started):
            return []
        names = self.sandbox.files()
        _, different, new = filecmp.cmpfiles(self._space.root, self.sandbox.root, names)
        return self._programs.safe_after([*different, *new])
