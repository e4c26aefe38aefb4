"""Whether `lessonkit chat --yes` leaves real packages alone when it is only asked about them.

    python benchmarks/chatting.py questions tasks/reporting/projects [NAME...]

`questions`: each question of messages.toml must write no file.
`failures`: a package has a bug, and the answer must name the faulty function and write no file.
Answers are printed only for the tuning set.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lessonkit import Model, Sandbox
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.patching.workspace import Workspace

CHAT = [sys.executable, "-P", "-m", "lessonkit", "chat", "--yes", "--json"]


class Case(NamedTuple):
    name: str
    project: Path
    message: str
    bug: tuple[str, str, str] | None = None  # A file, old text and new text.
    function: str = ""  # What the answer must name.


def cases(which: str, folder: Path) -> Iterator[Case]:
    if which == "failures":
        for f in tomllib.loads((folder / "failures.toml").read_text("utf-8"))["failures"]:
            yield Case(f["name"], source_of(f["release"]), f["ask"], f["bug"], f["function"])
    else:
        groups = tomllib.loads((folder / "messages.toml").read_text("utf-8"))["messages"]
        asked = [(group["release"], text) for group in groups for text in group["questions"]]
        for number, (release, text) in enumerate(asked, start=1):
            yield Case(str(number), source_of(release), text)


def files_of(root: Path) -> dict[str, bytes]:
    return {path: (root / path).read_bytes() for path in Sandbox(root).files()}


def attempt(case: Case, seconds: str) -> tuple[str, dict[str, Any]]:
    """Why the turn is a miss, or nothing, and its JSON."""
    env = os.environ | {"LESSONKIT_OWNER_PID": str(os.getpid())}
    with Workspace(case.project) as copy:
        if case.bug:
            path, old, new = case.bug
            text = (copy.root / path).read_text("utf-8")
            (copy.root / path).write_text(text.replace(old, new), "utf-8")
        before, typed = files_of(copy.root), f"{case.message}\n".encode()
        command = [*CHAT, "--time-limit", seconds, "--project", str(copy.root)]
        done = subprocess.run(command, input=typed, env=env, capture_output=True)
        after = files_of(copy.root)
    turns = json.loads(done.stdout or "{}").get("turns")
    turn = turns[-1] if turns else {"stop": "no turn", "error": done.stderr.decode()[-300:]}
    if turn["stop"] in ("no turn", "error"):
        return f"the chat failed: {turn['error']}", turn
    if after != before:
        return "it changed a file", turn
    named = not case.function or re.search(rf"\b{case.function}\b", turn.get("answer") or "")
    return "" if named else "it doesn't name the function", turn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["failures", "questions"])
    parser.add_argument("tasks", type=Path)
    parser.add_argument("names", nargs="*", help="default: all")
    parser.add_argument("--time-limit", default="300", help="seconds for each message")
    options, marks, started = parser.parse_intermixed_args(), [], time.monotonic()
    print(Model().label)
    for case in cases(options.which, options.tasks):
        if options.names and case.name not in options.names:
            continue
        began = time.monotonic()
        why, turn = attempt(case, options.time_limit)
        marks.append(not why)
        about = f"{turn['stop']}, {time.monotonic() - began:.0f} s"
        print(f"{case.name}: {why or 'passed'} ({about})", flush=True)
        if "tuning" in options.tasks.parts:
            print(f"  {turn.get('answer') or turn.get('error')}")
    print(f"==> {sum(marks)} of {len(marks)}, in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
