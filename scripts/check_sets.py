"""Prove that a folder's changes and failing tests can be scored. It takes a few minutes.

    python scripts/check_sets.py tasks/tuning/projects [NAME...] [--allow ~/.cargo]

Each judge must fail the untouched package, pass the solution, and fail it when any one of its
parts is left out. Each `bug` of failures.toml must lie in its function and make its test fail.
"""

import argparse
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lessonkit import Confinement
from lessonkit.codemap.pieces import pieces
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.jobs.evaluation.formats import Request
from lessonkit.jobs.evaluation.judging import fault_in, why_it_cannot_run
from lessonkit.jobs.evaluation.tasks import Task, load_tasks
from lessonkit.patching.workspace import Workspace
from lessonkit.testing.runner import pytest_with


def edited(project: Path, edits: Sequence[Sequence[str]]) -> dict[str, bytes]:
    """The files after each old text is replaced everywhere. With no old text, the new is added."""
    texts: dict[str, str] = {}
    for path, old, new in edits:
        text = texts.get(path) or (project / path).read_text("utf-8")
        if old not in text:
            raise ValueError(f"{project / path} doesn't hold {old!r}")
        texts[path] = text.replace(old, new) if old else text + new
    return {path: text.encode() for path, text in texts.items()}


def faults_of_change(task: Task, parts: bool) -> Iterator[str]:
    assert isinstance(task.goal, Request)
    whole = task.goal.solution
    if why := why_it_cannot_run(task) or fault_in(edited(task.project, whole), task):
        yield f"the solution fails: {why}"
    lesser = [whole[:n] + whole[n + 1 :] for n in range(len(whole)) if parts and len(whole) > 1]
    for edits in [[], *lesser]:
        if not fault_in(edited(task.project, edits), task):
            yield f"it passes without {[edit for edit in whole if edit not in edits]}"


def faults_of_failure(failure: dict[str, Any]) -> Iterator[str]:
    project, (path, old, _) = source_of(failure["release"]), failure["bug"]
    text = (project / path).read_text("utf-8")
    homes = [p.name.rpartition(".")[2] for p in pieces(path, text) if old in p.text]
    if text.count(old) != 1 or failure["function"] not in homes:
        yield f"the bug is in {homes}"
    if failure["function"] in failure["ask"]:
        yield "the question gives the function away"
    with Workspace(project) as copy:
        before = pytest_with(copy.runner, failure["test"])
        copy.put(edited(project, [failure["bug"]]))
        if before.failed or not pytest_with(copy.runner, failure["test"]).failed:
            yield "its test doesn't tell the bug from the release"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("names", nargs="*", help="default: all")
    parser.add_argument("--allow", type=Path, action="append", default=[], help="a toolchain")
    parser.add_argument("--quick", action="store_true", help="leave no part of a solution out")
    options, checks = parser.parse_intermixed_args(), {}
    for task in load_tasks("change", options.tasks):
        task.confinement = Confinement(allow=options.allow)
        checks[task.name] = faults_of_change(task, not options.quick)
    for each in tomllib.loads((options.tasks / "failures.toml").read_text("utf-8"))["failures"]:
        checks[each["name"]] = faults_of_failure(each)
    status = 0
    for name in options.names or checks:
        faults = list(checks[name])
        print(f"{name}: {'; '.join(faults) or 'ok'}", flush=True)
        status |= bool(faults)
    return status


if __name__ == "__main__":
    sys.exit(main())
