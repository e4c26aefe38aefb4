"""Results of real evaluations that come with the course, for lesson 12."""

from pathlib import Path

from lessonkit.jobs.evaluation import Scores

FOLDER = Path(__file__).parent / "results"


def saved_scores() -> dict[str, Scores]:
    """Each saved run by its name, such as "fix-guided". docs/evaluation.md has the commands."""
    runs = {file.stem: Scores.load(file) for file in sorted(FOLDER.glob("*.json"))}
    return {name: scores for name, scores in runs.items() if scores.total}
