"""How an edit's time grows with the file, and what a checkpoint adds to a command.

python benchmarks/editing.py [PROJECT]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lessonkit import Sandbox, edit_tools
from lessonkit.patching.checkpoints import Checkpoints
from lessonkit.patching.patch import Patch


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def edit_table(folder: Path, rows: int, old: str) -> None:
    """Edit, check, show the diff, and write with a checkpoint."""
    (folder / "rows.csv").write_text("a,b\n" + "".join(f"{n % 150},ok\n" for n in range(rows)))
    checkpoints = Checkpoints(Sandbox(folder))

    def save(patch: Patch) -> None:
        patch.diff()
        checkpoints.apply(patch)

    _, edit_file = edit_tools(checkpoints.sandbox, save)
    seconds = cpu_seconds(partial(edit_file, "rows.csv", old, "x,y\n", replace_all=True))
    print(f"{rows:,} rows, replacing {old!r}: {seconds:.2f} CPU seconds")


def record_nothing(project: str) -> None:
    with Checkpoints(Sandbox(project)).recording():
        pass


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        os.environ["LESSONKIT_HOME"] = home
        for rows in (75_000, 300_000):
            for old in ("a,b\n", "149,ok\n"):
                edit_table(Path(folder), rows, old)
        for project in sys.argv[1:]:
            seconds = cpu_seconds(partial(record_nothing, project))
            print(f"A checkpoint round a command in {project}: {seconds:.2f} CPU seconds")
