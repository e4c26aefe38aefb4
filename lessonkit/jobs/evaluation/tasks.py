"""Read a folder of tasks: bugs in small projects, and questions about one."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from lessonkit import stored
from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.jobs.evaluation.changing import Request, Requests
from lessonkit.jobs.evaluation.questions import FORMAT, Question, Text, load_questions
from lessonkit.jobs.evaluation.releases import tasks_from_releases
from lessonkit.model.reply import Message
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import material
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.environment import Environment, find_environment

VERSION = 1
TASK_VERSION = 2


class Bug(BaseModel):
    """A task.toml."""

    model_config = ConfigDict(extra="forbid")

    version: int
    report: Text
    file: Text
    lines: list[PositiveInt] = Field(min_length=1)
    kind: str = ""
    tests: list[Text] = []  # in a task with a real fix: the failing tests that the agent is given
    python: str = ""


class Task(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    name: str
    project: Path
    goal: Question | Bug | Request
    fingerprint: str  # changes when anything does that the agent is shown or is marked by
    history: list[Message] = []  # the turn that a follow-up follows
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

    def hidden_tests(self) -> list[str]:
        found = {*self.hidden.rglob("test_*.py"), *self.hidden.rglob("*_test.py")}
        return sorted(path.relative_to(self.hidden).as_posix() for path in found)


def load_tasks(
    suite: str, folder: str | Path | None = None, progress: Callable[[str], object] = print
) -> list[Task]:
    """The suite's tasks, always in the same order. The default is the course's reporting split."""
    root = Path(folder or material("tasks") / "reporting").expanduser().absolute()
    if not root.is_dir():
        raise LessonkitError(f"There is no folder {folder}.", "Give --tasks a folder of tasks.")
    if suite == "ask":
        return _questions(root / "questions.toml", progress)
    if suite == "change":
        return _requests(root / "changes.toml", progress)
    if (root / "releases.toml").exists():
        return read_tasks(suite, tasks_from_releases(root / "releases.toml", progress))
    files = [*root.glob("task.toml")] or [*root.glob("*/task.toml")]
    if not files:
        raise LessonkitError(f"No folder in {root} has a task.toml.", FORMAT)
    return read_tasks(suite, sorted((file.parent for file in files), key=lambda each: each.name))


def read_tasks(suite: str, folders: list[Path]) -> list[Task]:
    return [_bug(folder / "task.toml", suite) for folder in folders]


def _questions(file: Path, progress: Callable[[str], object]) -> list[Task]:
    listed, tasks = load_questions(file), []
    own = file.parent / listed.project if listed.project else material("sample_project")
    files = _digest_of_folder(own)
    for q in listed.questions:
        project = source_of(q.package, progress) if q.package else own
        fingerprint = digest(q.package or files, q.ask, q.expect)
        tasks.append(Task(name=q.name, project=project, goal=q, fingerprint=fingerprint))
    return tasks


def _requests(file: Path, progress: Callable[[str], object]) -> list[Task]:
    listed = stored.load(file, Requests, "a file of changes", "docs/chat.md has its keys.", VERSION)
    return [
        Task(name=r.name, project=source_of(r.release, progress), goal=r, fingerprint=digest(r))
        for r in listed.changes
    ]


def _bug(file: Path, suite: str) -> Task:
    bug, project = stored.load(file, Bug, "a task", FORMAT, TASK_VERSION), file.parent / "project"
    # A real project is large, and is made afresh under a new name when it changes.
    files = _digest_of_folder(file.parent / "fixed" if bug.tests else project)
    try:
        sandbox = Sandbox(project)
        bug.file = sandbox.relative(sandbox.resolve(bug.file))
        length = sandbox.read(bug.file).rstrip("\n").count("\n") + 1
    except ToolError as error:
        raise LessonkitError(f"{file}: {error}", "Give `file` as a path in project/.") from error
    if max(bug.lines) > length:
        raise LessonkitError(f"{file}: {bug.file} has no line {max(bug.lines)}.", "Mend `lines`.")
    task = Task(name=file.parent.name, project=project, goal=bug, fingerprint="")
    if bug.tests:
        task.fingerprint = digest(files, bug.tests, bug.lines)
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
