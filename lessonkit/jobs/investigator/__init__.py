"""The read-only bug investigator: code finds the leads, the model judges, code checks."""

from lessonkit.jobs.investigator.job import Investigation, investigate
from lessonkit.jobs.investigator.report import Report

__all__ = ["Investigation", "Report", "investigate"]
