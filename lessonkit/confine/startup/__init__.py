"""What a Python runs as it starts, before any of the project's code.

`launching` copies these files to a command's scratch folder. They run in the project's own Python,
which may be an old one, so they import nothing of lessonkit's.
"""
