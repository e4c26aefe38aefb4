"""Lesson 00: a whole agent on one page. It stands alone, and no other stage uses it.

python -m my_agent.one_page "What is wrong" --project FOLDER --tests FILE
"""

import ast
import re

from lessonkit.course.borrowed.folder import start
from lessonkit.course.borrowed.terminal import say

RULES = """You fix a bug in a Python project. In each reply, do one of these two things.
To read a file, reply with only its path.
To change a function that you have read, reply with the whole new function in a code block.
Explain nothing."""
PASSED = "The tests pass."


def named_files(reply, paths):
    """The paths that a reply names, in full or by the file's name alone."""
    # TODO: exercise 00.1.
    raise NotImplementedError


def first_few(failures):
    """The first three failures, and a line that counts the others."""
    # TODO: exercise 00.2.
    raise NotImplementedError


def read(project, path):
    """A file's text, as the model will see it: with any passwords hidden."""
    return f"Here is {path}:\n```python\n{project.load(path)}```"


def functions(code):
    """A dictionary from each function's name to its text."""
    # TODO: as on the lesson's page.
    raise NotImplementedError


def edit(project, path, code):
    """Replace the file's functions with those of the same name in `code`. True if it changed."""
    # TODO: as on the page, but get the text with project.load(path), and write it with
    # project.save(path, after). That shows the change and asks first. A no ends the program.
    raise NotImplementedError


def test(project):
    """PASSED, or else what went wrong."""
    # TODO: as on the page, with results = project.run_tests(). Send only first_few(failures).
    raise NotImplementedError


def act(project, reply, seen):
    """Do what a reply asks for, and return the result. `seen` holds the files that were read."""
    # TODO: as on the page, but give `project` to read, edit and test. FILES is now project.files,
    # and {TESTS} is project.tests. Use named_files to find the files to read.
    raise NotImplementedError


def agent(project, model, task, max_steps=6):
    """Ask the model and act on its reply, until the tests pass. Returns whether they do."""
    # TODO: as on the page, but give `project` to test and act, and use project.files.
    # Use `say` in place of `print`, so that no character in a reply can wipe your terminal.
    raise NotImplementedError


if __name__ == "__main__":
    start(agent)
