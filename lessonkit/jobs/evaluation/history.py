"""Tasks from a Git history: a small commit whose tests fail with its code change taken out."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from lessonkit.confine import Confinement
from lessonkit.errors import LessonkitError
from lessonkit.jobs.evaluation.judging import first_failure
from lessonkit.jobs.evaluation.reverting import changed_statements, save_task, tests_that_notice
from lessonkit.patching.rules import is_protected
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import home
from lessonkit.process import scratch_folder
from lessonkit.project.repository import Repository, git
from lessonkit.project.text import text_of
from lessonkit.testing.environment import find_environment
from lessonkit.testing.results import Results
from lessonkit.testing.runner import pytest_with

TASKS = 20  # unless a limit is given
COMMITS, TRIED = 1000, 100  # the newest commits that are read, and the most whose tests are run
SMALL_FILES, SMALL_LINES = 2, 20  # of code; a changed line counts twice
NONE_SMALL = "None is small, and changes Python code that was there before."


class Commit(NamedTuple):
    id: str
    subject: str
    code: list[str]
    tests: list[str]


def tasks_from_git(
    project: str | Path,
    limit: int | None = None,
    progress: Callable[[str], object] = print,
    python: str | Path | None = None,
    confinement: Confinement | None = None,
) -> list[Path]:
    """A task's folder for each small fix, the newest first. The repository is only read."""
    root = Path(project).expanduser().resolve()
    if not (root.is_dir() and (repository := Repository.around(root))):
        cure = "Give --from-git a folder in a Git repository, and check that git is installed."
        raise LessonkitError(f"{project} is not in a Git repository.", cure)
    python = find_environment(root, python).python
    place = home() / "tasks" / hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
    commits = sorted(_small_commits(root), key=lambda commit: not commit.tests)[:TRIED]
    found, reasons = list[Path](), list[str]()
    if is_shallow := git(root, "rev-parse", "--is-shallow-repository") == b"true\n":
        progress(f"{root} is a shallow clone, so only its newest commits can be tried.")
    for commit in commits:
        folder = place / commit.id[:10]
        if not (folder / "task.toml").exists():
            progress(f"Trying {folder.name}: {commit.subject}")
            reasons.append(_make(commit, repository, root, folder, python, confinement))
        found += [folder] if (folder / "task.toml").exists() else []
        if len(found) == (limit or TASKS):
            break
    if not found:
        why = [*dict.fromkeys(filter(None, reasons))][:3] or [NONE_SMALL]
        if is_shallow:
            cure = "Get the rest with `git fetch --unshallow`, and try again."
            cause = f"{root} is a shallow clone: most of its history is missing."
            raise LessonkitError("\n".join([cause, *filter(None, reasons[:1])]), cure)
        raise LessonkitError(
            "\n".join([f"No commit in {root} makes a task.", *why]),
            f"A task needs a commit of about {SMALL_LINES // 2} lines of code, and a pytest test "
            f"that fails without them. The tests ran confined, with {python}. If they need "
            "more, use --python, --allow, --allow-network or --pass-env.",
        )
    return found


def _small_commits(root: Path) -> Iterator[Commit]:
    options = ["--numstat", "--no-merges", "--no-renames", "--no-show-signature", "--relative"]
    log = git(root, "log", "-z", *options, f"-{COMMITS}", "--format=%x01%H %s", "--", ".") or b""
    for entry in log.decode(errors="replace").split("\x01")[1:]:
        head, *rows = entry.split("\0")
        changed = [row.lstrip("\n").split("\t", 2) for row in rows if row.count("\t") > 1]
        sizes = {p: int(a) + int(r) for a, r, p in changed if p.endswith(".py") and a.isdecimal()}
        code = [path for path in sizes if not is_protected(path, Results())]
        tests = [path for path in sizes if path not in code and "test" in Path(path).stem]
        if 0 < len(code) <= SMALL_FILES and sum(sizes[path] for path in code) <= SMALL_LINES:
            name, _, subject = head.partition(" ")
            yield Commit(name, subject, code, [t for t in tests if not t.endswith("conftest.py")])


def _make(
    commit: Commit,
    repository: Repository,
    root: Path,
    folder: Path,
    python: Path,
    confinement: Confinement | None,
) -> str:
    """Save the commit as a task in `folder`, or say why it is none."""
    buggy = {}
    for path in commit.code:
        old, new = (git(root, "cat-file", "blob", f"{commit.id}{up}:./{path}") for up in ("^", ""))
        if old is None or new is None:
            return ""
        if changed_statements(text_of(old) or "", text_of(new) or ""):
            buggy[path] = old
    with scratch_folder() as scratch:
        repository.lend(scratch / ".git")
        (scratch / ".git/index").unlink(missing_ok=True)
        if not buggy or git(scratch, "read-tree", "--reset", "-u", commit.id) is None:
            return ""
        project = scratch / root.relative_to(repository.top)
        shutil.rmtree(scratch / ".git", ignore_errors=True)  # Its history would give the fix away.
        with Workspace(project, python, confinement) as copy:
            tests = [path for path in commit.tests if (project / path).exists()]
            fixed = pytest_with(copy.runner, tests)
            failing = []
            if fixed.passed and not fixed.ended:
                copy.tidy()
                copy.put(buggy)
                failing = tests_that_notice(fixed, pytest_with(copy.runner, tests))
        if not failing and (fixed.failed or fixed.ended or not fixed.passed):
            return f"Even with the commit's fix, {first_failure(fixed)}"
        if not failing:
            return "Without the commit's change to the code, no test fails, or too many do."
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(project, folder / "project", symlinks=True)
    own_python = "" if python == Path(sys.executable) else str(python)
    save_task(folder, buggy, failing, commit.subject, own_python)
    return ""
