"""The bug fixer: code locates, the model rewrites, and the tests decide."""

from lessonkit.jobs.fix.fixer import Fix, fix

__all__ = ["Fix", "fix"]
