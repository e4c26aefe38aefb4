"""Your own coding agent. README.md, beside this file, says how it fits together."""

EDITION = 3  # Of the course. It tells the grader which of its checks this agent was written for.
