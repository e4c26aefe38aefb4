"""`lessonkit ask` on real packages, beside the `ask` of another checkout, on the chosen model.

    git worktree add ../released 3f8cb28
    python benchmarks/asking.py ../released [--every 2]

Each question is a command of its own, as a user would type it, and a follow-up shares a `--memory`
with its question. The two take turns, each with its own index, and the model is loaded before the
clock starts. CPU time counts the command and the model's server. Run it again to go on.
"""

import argparse
import json
import os
import subprocess
import time
import uuid
from pathlib import Path
from typing import Any

import psutil
from checkouts import LESSONKIT, warmed_up

from lessonkit import settings
from lessonkit.agent.run import Source
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.jobs.evaluation.formats import Question
from lessonkit.jobs.evaluation.marking import cites, mark_answer
from lessonkit.jobs.evaluation.tasks import load_tasks
from lessonkit.paths import PACKAGE, home, material

PATIENCE = 300  # Seconds. A command that takes longer is ended, and counts as taking this long.
Runs = dict[str, dict[str, Any]]  # What `ask --json` printed for each question, and its times.


def cpu_seconds() -> float:
    """What this process's finished children and the running model servers have used so far."""
    used = os.times().children_user + os.times().children_system
    for process in psutil.process_iter(["cmdline", "cpu_times"]):
        if {"lessonkit.server", settings.choose()[0]} <= set(process.info["cmdline"] or []):
            used += process.info["cpu_times"].user + process.info["cpu_times"].system
    return used


def ask(checkout: Path, own_home: Path, question: Question, runs: Runs) -> dict[str, Any]:
    env = warmed_up(checkout, own_home)
    memory = runs[question.follows]["memory"] if question.follows else uuid.uuid4().hex
    command = [*LESSONKIT, "ask", question.ask, "--memory", memory, "--json"]
    command += ["--project", str(source_of(question.package or ""))]
    started, used = time.monotonic(), cpu_seconds()
    try:
        done = subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE)
        printed: dict[str, Any] = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        printed = {"stop": "time_limit"}
    times = {"seconds": time.monotonic() - started, "cpu": cpu_seconds() - used}
    return printed | times | {"memory": memory}


def report(saved: dict[str, Runs], questions: list[Question]) -> None:
    for side, runs in saved.items():
        done = [(q, runs[q.name]) for q in questions if q.name in runs]
        right = sum(mark_answer(run.get("answer", ""), q)[0] == "passed" for q, run in done)
        cited = sum(cites([Source(**s) for s in run.get("sources", [])], q) for q, run in done)
        print(f"==> {side}: {right} right and {cited} with a right source, of {len(done)}")
    both = saved["this"].keys() & saved["other"].keys()
    for measure in ("seconds", "cpu") if both else ():
        this, other = (sum(saved[side][name][measure] for name in both) for side in saved)
        print(f"==> {measure} for {len(both)}: {this:.0f} against {other:.0f}, x{this / other:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--every", type=int, default=1, help="give the other each Nth conversation")
    parser.add_argument("--folder", type=Path, default=home() / "asking", help="for the results")
    parser.add_argument("--minutes", type=float, default=600, help="start no question after this")
    parser.add_argument("--tasks", type=Path, default=material("tasks") / "reporting/projects")
    options = parser.parse_args()
    questions = [t.goal for t in load_tasks("ask", options.tasks) if isinstance(t.goal, Question)]
    shared = [q.name for q in questions if not q.follows][:: options.every]
    file, stop_at = options.folder / "runs.json", time.monotonic() + 60 * options.minutes
    saved = json.loads(file.read_bytes()) if file.exists() else {"this": {}, "other": {}}
    for question in questions:
        if time.monotonic() > stop_at:
            break
        for side, checkout in {"this": PACKAGE.parent, "other": options.other}.items():
            runs = saved[side]
            wanted = side == "this" or (question.follows or question.name) in shared
            if wanted and question.name not in runs:
                runs[question.name] = ask(checkout, options.folder / side, question, runs)
                file.write_text(json.dumps(saved, indent=1), encoding="utf-8")
    report(saved, questions)


if __name__ == "__main__":
    main()
