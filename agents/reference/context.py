"""Lesson 14: what the model is told before any task. It is sent every time, so keep it short."""

import re

from . import files

MAP_CHARACTERS = 1200
SKILL_FOLDERS = (".agents/skills", ".claude/skills")  # files.paths() skips these.


def instructions():
    """The text of the project's AGENTS.md, or "" if it has none."""
    return files.read_file("AGENTS.md") if "AGENTS.md" in files.paths() else ""


def repository_map():
    """A line for each Python file but the tests, with the names that it defines, while they fit."""
    lines = []
    for path in files.paths():
        if path.endswith(".py") and not re.search(r"(^|/)tests?[/_]", path):
            names = re.findall(r"^(?:def|class) ([a-zA-Z]\w*)", files.text_of(path), re.MULTILINE)
            line = f"{path}: {', '.join(names[:8])}"
            if names and len("\n".join([*lines, line])) <= MAP_CHARACTERS:
                lines.append(line)
    return "\n".join(lines)


def description_in(text):
    """The description at the top of a SKILL.md, as one line. It may be quoted, or span several."""
    found = re.search(r"^description:(?: *[>|][-+]?)?(.*(?:\n+[ \t].*)*)", text, re.MULTILINE)
    return " ".join(found[1].split()).strip("\"'") if found else ""


def skills():
    """A line for each SKILL.md, with its description and its path, but not the rest of it."""
    paths = [path for path in files.paths() if path.endswith("/SKILL.md")]
    for folder in SKILL_FOLDERS:
        paths += sorted(file.as_posix() for file in files.project.glob(f"{folder}/*/SKILL.md"))
    readable = filter(files.may_open, paths)
    return "\n".join(f"{description_in(files.text_of(p))} First read {p}." for p in readable)


def notes():
    """The rules, the map and the skills, each under a title. One that is empty is left out."""
    parts = {"The project's rules": instructions(), "Its code": repository_map()}
    parts["Skills"] = skills()
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)
