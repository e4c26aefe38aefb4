"""Score the chosen model again for lesson 12, and replace the results that come with the course.

    python scripts/save_scores.py

Run it again to go on after an interruption. Nothing is replaced until every run is whole. Then
run `python scripts/refresh_notebooks.py notebooks/12_evaluate.ipynb` to redraw the plots.
"""

import sys
from typing import Any

from lessonkit import Model, evaluate
from lessonkit.course.saved import FOLDER
from lessonkit.paths import home

RUNS: dict[str, dict[str, Any]] = {  # All on the course's default tasks.
    "fix-guided": {"suite": "fix", "strategy": "guided", "time_limit": 90},
    "fix-loop": {"suite": "fix", "strategy": "loop", "time_limit": 90, "limit": 8},
    "ask-guided": {"suite": "ask", "strategy": "guided", "time_limit": 120, "limit": 10},
    "ask-loop": {"suite": "ask", "strategy": "loop", "time_limit": 120, "limit": 10},
    "investigate": {"suite": "investigate", "time_limit": 120, "limit": 10},
}


def main() -> int:
    model, drafts, runs = Model(), home() / "saved-scores", {}
    for name, options in RUNS.items():
        scores = evaluate(model=model, results=drafts / f"{name}.json", progress=print, **options)
        print(scores)
        if scores.total < scores.planned or any(r.stop == "error" for r in scores.results):
            print(f"{name} is not whole. Run this again to go on.", file=sys.stderr)
            return 1
        runs[name] = scores
    for file in FOLDER.glob("*.json"):
        file.unlink()
    for name, scores in runs.items():
        scores.save(FOLDER / f"{name}.json")
        (drafts / f"{name}.json").unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
