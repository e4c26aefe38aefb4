"""Lesson 14: what the model is told before any task. It is sent every time, so keep it short."""

from . import files

MAP_CHARACTERS = 1200
SKILL_FOLDERS = (".agents/skills", ".claude/skills")  # files.paths() skips these.


def instructions():
    """The text of the project's AGENTS.md, or "" if it has none."""
    return ""  # TODO


def repository_map():
    """A line for each Python file but the tests, with the names that it defines, while they fit."""
    return ""  # TODO: start from the lesson's outline. Use files.paths() and MAP_CHARACTERS.


def description_in(text):
    """The description at the top of a SKILL.md, as one line. It may be quoted, or span several."""
    # TODO: start from the lesson's description_in.
    return ""


def skills():
    """A line for each SKILL.md, with its description and its path, but not the rest of it."""
    return ""  # TODO: look in files.paths(), and in each of SKILL_FOLDERS. Ask files.may_open.


def notes():
    """The rules, the map and the skills, each under a title. One that is empty is left out."""
    return ""  # TODO
