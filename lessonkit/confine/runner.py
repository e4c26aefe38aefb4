"""`Runner`: the one way to start a process that runs a project's or a model's unread code."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lessonkit.confine.checkouts import Checkouts
from lessonkit.confine.hiding import hiding_rules
from lessonkit.confine.interpreter import interpreter, own_interpreter, user_packages
from lessonkit.confine.launching import STARTUP, Launch, enforced
from lessonkit.confine.levels import Level
from lessonkit.confine.options import Confinement
from lessonkit.confine.policy import Access, Paths, Policy, system_paths, with_targets
from lessonkit.confine.toolchains import toolchains_for
from lessonkit.confine.variables import kept_variables, make_home
from lessonkit.errors import LessonkitError
from lessonkit.process import Finished, run_limited, scratch_folder
from lessonkit.project.masking import masked_output
from lessonkit.project.private import PrivateData
from lessonkit.project.repository import Repository
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.secrets import Secrets, secret_files, secrets_in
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
        private: PrivateData | None = None,
    ) -> None:
        self.project, self.folder = project, copy or project
        self.confinement = confinement or Confinement()
        self.secrets = Secrets(set(), set())
        self.private = private or self.confinement.private or PrivateData(Sandbox(project))
        self.checkouts = Checkouts(project, self.folder)
        self.python, self.paths = Path(python), dict(system_paths())
        self.added_variables: dict[str, str] = {}
        if self.confinement.level != Level.OFF:
            self.python = self.add_python(self.python)
            installed, self.added_variables = toolchains_for(project, self.confinement)
            self.paths |= with_targets(installed, Access.READ)
        else:
            with suppress(LessonkitError):  # The user's command may be one that mends this Python.
                self.add_python(self.python)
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
        sources = [*found.sources, *self.checkouts.add(found, self.private)]
        outside = [each for each in sources if self._is_outside(each.resolve())]
        self.paths |= with_targets([*outside, *found.installed], Access.READ)
        for source in outside if level != Level.OFF else []:
            self._hide_in(source.resolve())
        return found.program

    def _is_outside(self, source: Path) -> bool:
        """Another checkout is no part of the project, even if it lies in the project's folder."""
        return self.checkouts.holds(source) or not source.is_relative_to(self.project)

    def _hide_in(self, source: Path) -> None:
        """Hide the secrets in a folder that Python imports from, and another checkout's data."""
        if not source.is_dir():
            return
        hidden = [source / name for name in secret_files(source)]
        rules = dict.fromkeys(hidden, Access.HIDDEN)
        if self.checkouts.holds(source):
            data = [source / name for name in PrivateData(Sandbox(source)).found]
            rules = hiding_rules(source, data, Access.READ) | rules
        if source in self.project.parents:  # The project has rules of its own.
            rules = {p: access for p, access in rules.items() if self.project not in p.parents}
        self.paths |= rules

    def policy(self, paths: Paths | None = None, open_port: int | None = None) -> Policy:
        """What a command may reach, given these further `paths`."""
        table = {**self.paths, **(paths or {})}
        data = self._rules_for_data()
        table |= {p: access for p, access in data.items() if p == self.project or p not in table}
        table = {path: access for path, access in table.items() if not self.allows(path)}
        table |= with_targets(self.confinement.allow, Access.WRITE)
        hidden = frozenset(p for p in data if data[p] == Access.HIDDEN and p not in self.paths)
        return Policy(table, self.confinement.allow_network, open_port, hidden)

    def _rules_for_data(self) -> dict[Path, Access]:
        """Private data is hidden, but for files that the user named, and code that is installed."""
        named, others = self.private.sandbox.named, self.paths[self.project]
        private = [self.project / name for name in self.private.found if name not in named]
        private = [path for path in private if not self.allows(path)]
        rules = dict.fromkeys(private, Access.HIDDEN)
        if self.confinement.level == Level.SYSTEM:
            rules = hiding_rules(self.project, private, others)
        opened = [self.project / name for name in named if self.private.covers(name)]
        opened = [path for path in opened if path.parent.resolve() == path.parent]
        return rules | dict.fromkeys([*opened, *self.checkouts.ignored_sources], others)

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
            **self.added_variables,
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
        known_programs: Collection[str] | None = None,
    ) -> Launch:
        """The command line and the variables that run `command` confined, with this `scratch`.

        If `known_programs` are given, the guard lets no others start.
        """
        watching = self.checkouts.variables(scratch / STARTUP)
        env, level = {**self.variables(), **watching, **(variables or {})}, self.confinement.level
        if level != Level.OFF:
            env = make_home(scratch, self.confinement) | env
        policy = self.policy({**(paths or {}), scratch: Access.WRITE}, open_port)
        if level == Level.SYSTEM:
            policy = replace(policy, unreadable=scratch / "unreadable")
            (scratch / "unreadable").touch(mode=0o200)
        orders = self._orders(known_programs)
        return enforced(command, env, policy, level, self.folder, scratch, orders)

    def _orders(self, known: Collection[str] | None) -> dict[str, Mapping[str, object]]:
        """What each Python must do as it starts."""
        orders: dict[str, Mapping[str, object]] = {}
        if twins := self.checkouts.twins():
            orders["imports"] = {str(other): str(own) for other, own in twins.items()}
        if self.confinement.level == Level.GUARD:
            known = self.confinement.known_programs if known is None else known
            orders["programs"] = {
                "known": None if known is None else list(known),
                "allowed": [str(path.resolve()) for path in self.confinement.allow],
                "folder": str(self.folder),
            }
        return orders

    def run(
        self, command: Sequence[str], seconds: float, variables: Mapping[str, str] | None = None
    ) -> Finished:
        """How the command ended. It has failed if it imported the code of another checkout."""
        with scratch_folder() as scratch:
            ended = self.run_launched(self.launch(command, scratch, variables), seconds)
            if fault := self.checkouts.fault(scratch / STARTUP, " ".join(command)):
                return Finished(
                    ended.output + f"\n{fault}".encode(), ended.limit, ended.status or 1
                )
        return ended

    def run_launched(self, launched: Launch, seconds: float) -> Finished:
        """Run what `launch` returned."""
        command, env = launched
        try:
            return run_limited(command, self.folder, env, seconds)
        finally:
            if self.folder == self.project:
                self.private.after_command()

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
