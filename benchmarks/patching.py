"""How many distinct patches `lessonkit fix` tests in a minute, beside another checkout's `fix`.

    git worktree add ../released 8ba3e94
    python benchmarks/patching.py ../released [--every 8] [--seconds 180]

The two take turns on real bugs, with the chosen model loaded before the clock starts. The packages
are fetched from PyPI, and their tests run with your rights.
"""

import argparse
import json
import subprocess
import time
from collections import Counter
from pathlib import Path

from checkouts import LESSONKIT, warmed_up

from lessonkit.jobs.evaluation.tasks import Bug, load_tasks
from lessonkit.paths import PACKAGE, home, material
from lessonkit.testing.results import file_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--every", type=int, default=8, help="take each Nth bug")
    parser.add_argument("--seconds", default="180", help="the time limit of each fix")
    options = parser.parse_args()
    patches, seconds = Counter[str](), {"this": 0.0, "other": 0.0}
    for task in load_tasks("fix", material("tasks") / "real-tuning")[:: options.every]:
        assert isinstance(task.goal, Bug)
        command = [*LESSONKIT, "fix", "--project", str(task.project), "--json"]
        command += ["--tests", file_of(task.goal.tests[0]), "--time-limit", options.seconds]
        for side, checkout in {"this": PACKAGE.parent, "other": options.other}.items():
            env = warmed_up(checkout, home() / "patching" / side)
            started = time.monotonic()
            done = json.loads(subprocess.run(command, env=env, capture_output=True).stdout)
            seconds[side] += (took := time.monotonic() - started)
            patches[side] += done["attempts"]
            print(f"{task.name}, {side}: {done['attempts']} in {took:.0f} s, {done['stop']}")
    this, other = (60 * patches[side] / seconds[side] for side in seconds)
    ratio = f"x{this / other:.0f}" if other else "the other tested none"
    print(f"==> patches a minute: {this:.1f} against {other:.1f}, {ratio}")


if __name__ == "__main__":
    main()
