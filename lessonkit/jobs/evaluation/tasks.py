"""Read a folder of tasks: bugs in small projects, and questions about one."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lessonkit import stored
from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.jobs.evaluation.formats import FORMAT, Bug, Question, Questions, Request, Requests
from lessonkit.jobs.evaluation.releases import tasks_from_releases
from lessonkit.patching.diffs import file_diff
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import material
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.environment import Environment, find_environment

Progress = Callable[[str], object]
VERSION = 2  # of task.toml, questions.toml and changes.toml
# Other names for the parts of the course's two sets.
OTHER_NAMES = {
    "tasks/packages/tuning": "tasks/tuning/packages",
    "tasks/packages/reporting": "tasks/reporting/packages",
    "tasks/real-tuning": "tasks/tuning/packages",
    "tasks/real-reporting": "tasks/reporting/packages",
    "tasks/projects/tuning": "tasks/tuning/projects",
    "tasks/projects/reporting": "tasks/reporting/projects",
}


@dataclass
class Task:
    name: str
    project: Path
    goal: Question | Bug | Request
    fingerprint: str  # changes when anything does that the agent is shown or is marked by
    missing: str = ""  # why its project could not be fetched
    chosen_python: str | Path | None = None
    confinement: Confinement | None = None

    @property
    def hidden(self) -> Path:
        return self.project.parent / "hidden"

    @property
    def fixed(self) -> Path:
        """The folder with the real fix, in a task that was made by taking one out."""
        return self.project.parent / "fixed"

    @property
    def environment(self) -> Environment:
        if not self.chosen_python and isinstance(self.goal, Bug) and self.goal.python:
            found = find_environment(self.project, self.goal.python)
            return found._replace(origin="the task's own")
        return find_environment(self.project, self.chosen_python)

    def workspace(self) -> Workspace:
        """A fresh copy of its project."""
        return Workspace(self.project, self.environment.python, self.confinement)

    def original(self, path: str) -> bytes | None:
        return (self.project / path).read_bytes() if (self.project / path).is_file() else None

    def changes_in(self, copy: Path) -> dict[str, bytes]:
        """The files that are new or different in a copy of its project."""
        files = {path: (copy / path).read_bytes() for path in Sandbox(copy).files()}
        return {path: data for path, data in files.items() if data != self.original(path)}

    def diff(self, changes: Mapping[str, bytes]) -> str:
        return "".join(file_diff(path, self.original(path), new) for path, new in changes.items())

    def hidden_tests(self) -> list[str]:
        found = {*self.hidden.rglob("test_*.py"), *self.hidden.rglob("*_test.py")}
        return sorted(path.relative_to(self.hidden).as_posix() for path in found)


def load_tasks(
    suite: str, folder: str | Path | None = None, progress: Progress = print
) -> list[Task]:
    """The suite's tasks, always in the same order. The default is the course's reporting split."""
    root = _root(folder)
    if not root.is_dir():
        raise LessonkitError(f"There is no folder {folder}.", "Give --tasks a folder of tasks.")
    if suite == "ask":
        return _questions(root / "questions.toml", progress)
    if suite == "change":
        listed = stored.load(root / "changes.toml", Requests, "a file of changes", FORMAT, VERSION)
        return [_request(request, progress) for request in listed.changes]
    if (root / "releases.toml").exists():
        folders = tasks_from_releases(root / "releases.toml", progress)
    elif files := [*root.glob("task.toml")] or [*root.glob("*/task.toml")]:
        folders = sorted((file.parent for file in files), key=lambda each: each.name)
    else:
        raise LessonkitError(f"No folder in {root} has a task.toml.", FORMAT)
    return [load_bug(each, suite) for each in folders]


def name_in_course(folder: str | Path | None) -> str:
    """Such as "tasks/reporting". Empty for a folder that is not the course's."""
    root, course = _root(folder).resolve(), material("tasks").resolve()
    return root.relative_to(course.parent).as_posix() if root.is_relative_to(course) else ""


def _root(folder: str | Path | None) -> Path:
    root = Path(folder or material("tasks") / "reporting").expanduser().absolute()
    for name, part in OTHER_NAMES.items():
        if root.match(name) and not root.exists():
            return Path(root.as_posix().removesuffix(name), part)
    return root


def _questions(file: Path, progress: Progress) -> list[Task]:
    listed, tasks = stored.load(file, Questions, "a file of questions", FORMAT, VERSION), []
    own = file.parent / listed.project if listed.project else material("sample_project")
    files = _digest_of_folder(own)
    for q in listed.questions:
        project = source_of(q.package, progress) if q.package else own
        tasks.append(Task(q.name, project, q, digest(q.package or files, q.ask, q.expect)))
    return tasks


def _request(r: Request, progress: Progress) -> Task:
    fingerprint = digest(r, *filter(None, [r.tested, r.test_command, r.check_file]))
    try:
        return Task(r.name, source_of(r.release, progress), r, fingerprint)
    except LessonkitError as error:
        if not r.test_command:
            raise
        return Task(r.name, Path(), r, fingerprint, missing=error.cause)


def load_bug(folder: Path, suite: str) -> Task:
    file, project = folder / "task.toml", folder / "project"
    bug = stored.load(file, Bug, "a task", FORMAT, VERSION)
    # A real project is large, and is made afresh under a new name when it changes.
    files = _digest_of_folder(folder / "fixed" if bug.tests else project)
    try:
        sandbox = Sandbox(project)
        bug.file = sandbox.relative(sandbox.resolve(bug.file))
        length = sandbox.read(bug.file).rstrip("\n").count("\n") + 1
    except ToolError as error:
        raise LessonkitError(f"{file}: {error}", "Give `file` as a path in project/.") from error
    if max(bug.lines) > length:
        raise LessonkitError(f"{file}: {bug.file} has no line {max(bug.lines)}.", "Fix `lines`.")
    task = Task(folder.name, project, bug, digest(files, bug.tests, bug.lines))
    if bug.tests:
        return task
    if suite == "fix" and not task.hidden_tests():
        raise LessonkitError(f"{task.hidden} holds no test_*.py.", FORMAT)
    marked_by = _digest_of_folder(task.hidden) if suite == "fix" else [bug.file, bug.lines]
    task.fingerprint = digest(files, bug.report, marked_by)
    return task


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def _digest_of_folder(folder: Path) -> str:
    if not folder.is_dir():
        raise LessonkitError(f"There is no folder {folder}.", FORMAT)
    sandbox, hashes = Sandbox(folder), []
    for name in sandbox.files():
        try:
            hashes.append(digest(name, sandbox.read(name)))
        except ToolError:  # The agent can't read it either.
            hashes.append(digest(name))
    return digest(hashes)
