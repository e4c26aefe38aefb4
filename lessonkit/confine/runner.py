"""`Runner`: the one way to start a process that runs a project's or a model's unread code."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from lessonkit.confine.interpreter import interpreter, own_interpreter, user_packages
from lessonkit.confine.launching import Launch, enforced
from lessonkit.confine.levels import Level
from lessonkit.confine.options import Confinement
from lessonkit.confine.policy import Access, Paths, Policy, system_paths, with_targets
from lessonkit.confine.variables import kept_variables, make_home
from lessonkit.process import Finished, run_limited, scratch_folder
from lessonkit.project.masking import masked_output
from lessonkit.project.repository import Repository
from lessonkit.project.secrets import Secrets, secrets_in
from lessonkit.project.walking import is_environment

NEVER_INHERITED = ("PYTEST_ADDOPTS", "PYTEST_CURRENT_TEST", "PYTEST_XDIST", "LESSONKIT_API_KEY")


class Runner:
    """Runs commands with one Python: in `project`, or else in a `copy` of it.

    It looks at the project as it is made, so no command can widen what the next one reaches.
    """

    def __init__(
        self,
        project: Path,
        python: str | Path = sys.executable,
        confinement: Confinement | None = None,
        copy: Path | None = None,
        secrets: Secrets | None = None,
        paths: Paths | None = None,
    ) -> None:
        self.project, self.folder = project, copy or project
        self.confinement = confinement or Confinement()
        self.secrets = Secrets(set(), set())
        self.python, self.paths = Path(python), dict(system_paths())
        if self.confinement.level != Level.OFF:
            self.python = self.add_python(self.python)
        # An editable install still looks at the project when the tests run in a copy.
        self.paths[project] = Access.READ if copy else Access.WRITE
        self.hide(secrets or secrets_in(project))
        if repository := Repository.around(project):
            history = [] if copy else [repository.top / ".git", repository.own, repository.shared]
            self.paths |= with_targets([*history, *repository.object_folders()], Access.READ)
        self.paths[self.folder] = Access.WRITE
        self.paths |= paths or {}

    def hide(self, secrets: Secrets) -> None:
        """Keep these of the project's secrets from commands, and out of their output."""
        self.secrets.files.update(secrets.files)
        self.secrets.values.update(secrets.values)
        for path in (self.project / name for name in secrets.files):
            is_history = path.name == ".git" and self.folder == self.project
            self.paths[path] = Access.READ if is_history else Access.HIDDEN

    def add_python(self, python: Path) -> Path:
        """Let commands use this Python, and what is installed for it. Returns its real program."""
        level = self.confinement.level
        if python == Path(sys.executable):
            found = own_interpreter(level, os.environ.get("PYTHONPATH"))
        else:
            found = interpreter(python, self.project, level)
        sources = [
            each for each in found.sources if not each.resolve().is_relative_to(self.project)
        ]
        for source in (each.resolve() for each in sources):
            private = (source / name for name in secrets_in(source).files)
            self.paths |= {p: Access.HIDDEN for p in private if self.project not in p.parents}
        self.paths |= with_targets([*sources, *found.installed], Access.READ)
        return found.program

    def policy(self, paths: Paths | None = None, open_port: int | None = None) -> Policy:
        """What a command may reach, given these further `paths`."""
        table = {**self.paths, **(paths or {})}
        table = {path: access for path, access in table.items() if not self.allows(path)}
        table |= with_targets(self.confinement.allow, Access.WRITE)
        return Policy(table, self.confinement.allow_network, open_port)

    @property
    def has_own_python(self) -> bool:
        """Whether its Python is lessonkit's, and not the project's."""
        return self.python == Path(sys.executable)

    def allows(self, path: Path) -> bool:
        return self.confinement.allows(path, self.project)

    def variables(self) -> dict[str, str]:
        """The variables that a command gets: as if its Python's environment were activated."""
        if self.confinement.level == Level.OFF:
            env = {n: v for n, v in os.environ.items() if not n.startswith(NEVER_INHERITED)}
        else:
            env = user_packages() | kept_variables(self.confinement)
        folder, first = self.python.parent, [self.python.parent]
        prefix = folder if is_environment(folder) else folder.parent
        if is_environment(prefix) and not self.has_own_python:
            is_conda = (prefix / "conda-meta").exists()
            env["CONDA_PREFIX" if is_conda else "VIRTUAL_ENV"] = str(prefix)
            first += [p for p in (prefix / "Scripts", prefix / "Library/bin") if p.is_dir()]
        return env | {
            "PATH": os.pathsep.join([*map(str, first), env.get("PATH", os.defpath)]),
            # Python trusts a .pyc whose source has the same size and second: an edit can have both.
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONIOENCODING": "utf-8:backslashreplace",
        }

    def launch(
        self,
        command: Sequence[str],
        scratch: Path,
        variables: Mapping[str, str] | None = None,
        paths: Paths | None = None,
        open_port: int | None = None,
    ) -> Launch:
        """The command line and the variables that run `command` confined, with this `scratch`."""
        env, level = {**self.variables(), **(variables or {})}, self.confinement.level
        if level != Level.OFF:
            env = make_home(scratch, self.confinement) | env
        policy = self.policy({**(paths or {}), scratch: Access.WRITE}, open_port)
        return enforced(command, env, policy, level, self.folder, scratch)

    def run(
        self, command: Sequence[str], seconds: float, variables: Mapping[str, str] | None = None
    ) -> Finished:
        with scratch_folder() as scratch:
            confined, env = self.launch(command, scratch, variables)
            return run_limited(confined, self.folder, env, seconds)

    def masked(self, output: str) -> str:
        """A command's output, without the project's credentials."""
        return masked_output(output, self.secrets.values)


def run_confined(
    command: Sequence[str | Path],
    folder: str | Path,
    seconds: float = 120,
    confinement: Confinement | None = None,
) -> str:
    """What a command printed, after it ran confined to `folder` for at most `seconds`."""
    runner = Runner(Path(folder).expanduser().resolve(), confinement=confinement)
    ended = runner.run([str(word) for word in command], seconds)
    stopped = f"\n[It was stopped at its limit of {ended.limit}.]" if ended.limit else ""
    return runner.masked(ended.output.decode(errors="replace").replace("\r\n", "\n")) + stopped
