"""Tasks from PyPI: a release, with one function put back as it was in the release before."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from lessonkit import stored
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.jobs.evaluation.formats import FORMAT, RealBug, Releases
from lessonkit.jobs.evaluation.reverting import functions, put_back, save_task
from lessonkit.paths import home
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.saving import saved_like


def tasks_from_releases(file: Path, progress: Callable[[str], object]) -> list[Path]:
    """A task's folder for each bug, in the file's order. Each is fetched and made only once."""
    folders = []
    for bug in stored.load(file, Releases, "a list of releases", FORMAT).bugs:
        version = hashlib.sha256(bug.model_dump_json().encode()).hexdigest()[:8]
        folder = home() / "tasks" / version / f"{bug.release.replace('==', '-')}-{bug.function}"
        if not (folder / "task.toml").exists():
            _make(bug, folder, progress)
        folders.append(folder)
    return folders


def _make(bug: RealBug, folder: Path, progress: Callable[[str], object]) -> None:
    earlier = f"{bug.release.partition('==')[0]}=={bug.before}"
    old, new = (Sandbox(source_of(release, progress)) for release in (earlier, bug.release))
    try:
        was, now = (functions(bug.file, side.read(bug.file))[bug.function] for side in (old, new))
        buggy = saved_like(
            new.resolve(bug.file).read_bytes(), put_back(new.read(bug.file), now, was)
        )
    except (ToolError, KeyError) as error:
        cause = f"{bug.release} or {earlier} has no {bug.function} in {bug.file}."
        raise LessonkitError(cause, FORMAT) from error
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(new.root, folder / "project", symlinks=True)
    save_task(folder, {new.relative(bug.file): buggy}, bug.tests, kind="from a release")
