"""Results of real evaluations that come with the course, for lessons 12, 16 and 20."""

from pathlib import Path

from lessonkit.jobs.evaluation import Scores

FOLDER = Path(__file__).parent / "results"


def saved_scores(group: str = "") -> dict[str, Scores]:
    """Each saved run by its name, such as "fix-guided". The group "my_agent" has the reference's.

    CONTRIBUTING.md has the commands that replace them.
    """
    runs = {file.stem: Scores.load(file) for file in sorted((FOLDER / group).glob("*.json"))}
    return {name: scores for name, scores in runs.items() if scores.total}
