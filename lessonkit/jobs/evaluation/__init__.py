"""Score a model and a strategy on tasks whose answers a program can check."""

from lessonkit.jobs.evaluation.job import evaluate
from lessonkit.jobs.evaluation.scores import Scores, wilson

__all__ = ["Scores", "evaluate", "wilson"]
