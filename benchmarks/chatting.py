"""`lessonkit chat --yes` on real packages, through its command line, on the chosen model.

    python benchmarks/chatting.py failures tasks/reporting/projects [NAME...]
    python benchmarks/chatting.py changes tasks/reporting/projects --checkout ../released

`failures`: a package has a bug, and the answer must name the faulty function and write no file.
`questions`: each question of messages.toml must write no file.
`changes`: the requests and the judge of `lessonkit eval --suite change`, for any checkout.
Answers are printed only for the tuning set.
"""

import argparse
import json
import os
import re
import subprocess
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from checkouts import LESSONKIT, warmed_up

from lessonkit import Confinement, Model, Sandbox
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.jobs.evaluation.formats import Request
from lessonkit.jobs.evaluation.judging import fault_in, why_it_cannot_run
from lessonkit.jobs.evaluation.tasks import Task, load_tasks
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import home


class Case(NamedTuple):
    name: str
    project: Path
    message: str
    bug: tuple[str, str, str] | None = None  # A file, old text and new text.
    function: str = ""  # What the answer must name.
    task: Task | None = None  # The change that it must make. Without one, it may change nothing.
    tests: str = ""  # The command that runs them, if that is not pytest.


def cases(which: str, folder: Path, confinement: Confinement) -> Iterator[Case]:
    if which == "changes":
        for task in load_tasks("change", folder):
            assert isinstance(task.goal, Request)
            task.confinement = confinement
            goal = task.goal
            yield Case(task.name, task.project, goal.request, task=task, tests=goal.test_command)
    elif which == "failures":
        for f in tomllib.loads((folder / "failures.toml").read_text("utf-8"))["failures"]:
            yield Case(f["name"], source_of(f["release"]), f["ask"], f["bug"], f["function"])
    else:
        groups = tomllib.loads((folder / "messages.toml").read_text("utf-8"))["messages"]
        asked = [(group["release"], text) for group in groups for text in group["questions"]]
        for number, (release, text) in enumerate(asked, start=1):
            yield Case(str(number), source_of(release), text)


def files_of(root: Path) -> dict[str, bytes]:
    return {path: (root / path).read_bytes() for path in Sandbox(root).files()}


def attempt(case: Case, command: list[str], env: dict[str, str]) -> tuple[str, dict[str, Any]]:
    """Why the turn is a miss, or nothing, and its JSON."""
    with Workspace(case.project) as copy:
        if case.bug:
            path, old, new = case.bug
            text = (copy.root / path).read_text("utf-8")
            (copy.root / path).write_text(text.replace(old, new), "utf-8")
        before, typed = files_of(copy.root), f"{case.message}\n".encode()
        command = [*command, "--project", str(copy.root)]
        done = subprocess.run(command, input=typed, env=env, capture_output=True)
        after = files_of(copy.root)
    turns = json.loads(done.stdout or "{}").get("turns")
    turn = turns[-1] if turns else {"stop": "no turn", "error": done.stderr.decode()[-300:]}
    changes = {path: data for path, data in after.items() if data != before.get(path)}
    if turn["stop"] in ("no turn", "error"):
        return f"the chat failed: {turn['error']}", turn
    if case.task:
        return fault_in(changes, case.task) if changes else "no change", turn
    if after != before:
        return "it changed a file", turn
    named = not case.function or re.search(rf"\b{case.function}\b", turn.get("answer") or "")
    return "" if named else "it doesn't name the function", turn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["changes", "failures", "questions"])
    parser.add_argument("tasks", type=Path)
    parser.add_argument("names", nargs="*", help="default: all")
    parser.add_argument("--checkout", type=Path, help="another lessonkit, such as the release")
    parser.add_argument("--time-limit", default="300", help="seconds for each message")
    parser.add_argument("--allow", type=Path, action="append", default=[], help="a toolchain")
    options, marks, started = parser.parse_intermixed_args(), [], time.monotonic()
    command = [*LESSONKIT, "chat", "--yes", "--json", "--time-limit", options.time_limit]
    if options.checkout:
        env = warmed_up(options.checkout, home() / "chatting")
    else:
        env = os.environ | {"LESSONKIT_OWNER_PID": str(os.getpid())}
        command += [f"--allow={path}" for path in options.allow]
        print(Model().label)
    for case in cases(options.which, options.tasks, Confinement(allow=options.allow)):
        if options.names and case.name not in options.names:
            continue
        if case.task and (lacking := why_it_cannot_run(case.task)):
            print(f"{case.name}: skipped. {lacking}")
            continue
        began = time.monotonic()
        # The release has no such option.
        tests = ["--test-command", case.tests] if case.tests and not options.checkout else []
        why, turn = attempt(case, [*command, *tests], env)
        marks.append(not why)
        undone = [step["place"] for step in turn.get("steps", []) if not step["done"]]
        about = f"{turn['stop']}, {time.monotonic() - began:.0f} s, {len(undone)} steps not done"
        print(f"{case.name}: {'failed' if why else 'passed'} ({about})", flush=True)
        if "tuning" in options.tasks.parts:
            print(f"  {why} {undone or ''}\n  {turn.get('answer') or turn.get('error')}")
    print(f"==> {sum(marks)} of {len(marks)}, in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
