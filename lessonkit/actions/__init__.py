"""The steps that jobs are made of: answer, locate, show, change, rename and review."""
