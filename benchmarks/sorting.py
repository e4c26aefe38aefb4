"""How many messages `chat` sorts rightly into a change or a question, on the chosen model.

    python benchmarks/sorting.py tasks/projects/reporting
    python benchmarks/sorting.py tasks/projects/reporting --release ../released

The misses are printed only for a folder named `tuning`. The release, 3f8cb28, sorts by a list of
verbs, and needs no model. `chatting.py questions` checks that no question writes a file.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import tomllib
from collections import defaultdict
from pathlib import Path

from lessonkit import Model
from lessonkit.actions.intent import wants_change

BY_VERBS = """
import json, sys
from lessonkit.jobs.chat.subject import kind_of
print(json.dumps([kind_of(message) != "question" for message in json.load(sys.stdin)]))
"""


def sorted_by_release(checkout: Path, messages: list[str]) -> list[bool]:
    env = os.environ | {"PYTHONPATH": str(checkout.absolute())}
    command = [sys.executable, "-B", "-P", "-c", BY_VERBS]
    printed = subprocess.check_output(command, input=json.dumps(messages).encode(), env=env)
    return list(json.loads(printed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="a folder with a messages.toml")
    parser.add_argument("--release", type=Path, help="a checkout of 3f8cb28, to score instead")
    options = parser.parse_args()
    groups = tomllib.loads((options.tasks / "messages.toml").read_text("utf-8"))["messages"]
    rows = [(m, g["language"], k) for g in groups for k in ("changes", "questions") for m in g[k]]
    model, started = None if options.release else Model(), time.monotonic()
    if model:
        found = [wants_change(message, model) for message, _, _ in rows]
    else:
        found = sorted_by_release(options.release, [message for message, _, _ in rows])
    marks = defaultdict(list)
    for (message, language, label), is_change in zip(rows, found, strict=True):
        right = is_change == (label == "changes")
        for group in ("all", label, language):
            marks[group].append(right)
        if not right and options.tasks.name == "tuning":
            print(f"Missed, of the {label}: {message}")
    for group, each in marks.items():
        print(f"==> {group}: {sum(each)} of {len(each)}")
    print(f"==> {(time.monotonic() - started) / len(rows):.2f} s a message")


if __name__ == "__main__":
    main()
