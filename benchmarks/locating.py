"""Where does `fix` rank the function that a real fix changed? No model takes part.

    python benchmarks/locating.py [TASKS]

TASKS is a folder with a releases.toml: by default, tasks/reporting/packages. The packages are
fetched from PyPI, and their tests run with your rights.
"""

import sys

from lessonkit.actions.locate.from_tests import locate
from lessonkit.jobs.evaluation.formats import Bug
from lessonkit.jobs.evaluation.tasks import Task, load_tasks
from lessonkit.patching.referee import Referee
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import material


def rank_of_the_bug(task: Task, bug: Bug) -> int | None:
    files = [test.partition("::")[0] for test in bug.tests]
    with Workspace(task.project) as space:
        suspects = locate(Referee(space, bug.tests, guard=files))
    for rank, suspect in enumerate(suspects, start=1):
        if suspect.piece.path == bug.file and task.name.endswith(f"-{suspect.piece.name}"):
            return rank
    return None


def main() -> None:
    ranks = []
    for task in load_tasks(
        "fix", sys.argv[1] if sys.argv[1:] else material("tasks") / "reporting/packages"
    ):
        assert isinstance(task.goal, Bug)
        ranks.append(rank_of_the_bug(task, task.goal))
        print(f"{task.name}: {ranks[-1]}", flush=True)
    for most in (1, 5, 25):
        print(f"In the first {most}: {sum(0 < (r or 0) <= most for r in ranks)} of {len(ranks)}")


if __name__ == "__main__":
    main()
