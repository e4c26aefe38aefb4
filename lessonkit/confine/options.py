"""`Confinement`: the level, and what the user lets confined code reach beyond its own folder."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from lessonkit.confine.levels import Level, level_in_force
from lessonkit.errors import LessonkitError
from lessonkit.project.private import PrivateData


class Confinement:
    """The arguments are `--allow`, `--allow-network` and `--pass-env`."""

    def __init__(
        self,
        allow: Iterable[str | Path] = (),
        allow_network: bool = False,
        pass_env: Iterable[str] = (),
        level: Level | None = None,
    ) -> None:
        paths = [allow] if isinstance(allow, str | Path) else allow
        self.allow = [Path(os.path.abspath(Path(p).expanduser())) for p in paths]  # noqa: PTH100
        self.allow_network, self.level = allow_network, level or level_in_force()
        self.pass_env = [pass_env] if isinstance(pass_env, str) else list(pass_env)
        # A chat sets these two on its own copy, so that they hold for all that it starts.
        self.private: PrivateData | None = None  # the project's ignored data, as the chat knows it
        self.known_programs: list[str] | None = None  # all that may start, once code is unread
        for path in self.allow:
            if not path.exists():
                cure = "Give --allow a file or a folder that is there already."
                raise LessonkitError(f"There is no {path}.", cure)
        for name in self.pass_env:
            if name not in os.environ:
                cure = "Set it in your shell, and give --pass-env only its name."
                raise LessonkitError(f"The variable {name.partition('=')[0]} is not set.", cure)

    def __str__(self) -> str:
        allowed = [*map(str, self.allow), *self.pass_env, *["the network"] * self.allow_network]
        extra = f" You allowed {', '.join(allowed)}." if allowed else ""
        return f"Confinement: {self.level} ({self.level.meaning}).{extra}"

    def allows(self, path: Path, project: Path) -> bool:
        """Whether `allow` covers a path. A project or a .git opens only when it is itself named."""
        for allowed in (each.resolve() for each in self.allow):
            covers = path.is_relative_to(allowed) and ".git" not in path.relative_to(allowed).parts
            if covers and (allowed.is_relative_to(project) or not path.is_relative_to(project)):
                return True
        return False


def allow_option(path: Path) -> str:
    """`--allow` for this path, as the user would type it."""
    return f'--allow "{path}"' if os.name == "nt" else f"--allow {shlex.quote(str(path))}"
