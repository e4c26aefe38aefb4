"""The edits that an older agent needs, in the parts of its files that were written for it."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from lessonkit.course.checks.exercise import VERBATIM
from lessonkit.course.lab import replace_keeping
from lessonkit.paths import material

Edits = list[list[str]]  # Each is an old text and a new one.
OLDER = "Your {} is older than this stage, and needs a change."


def needed(agent: Path, stages: list[str]) -> dict[str, Edits]:
    """From each file's name to the edits that it lacks for these stages."""
    found: dict[str, Edits] = {}
    for each in tomllib.loads((material("agents") / "upgrades.toml").read_text("utf-8"))["upgrade"]:
        file = agent / each["file"]
        is_wanted = file.is_file() and any(stage in each["stages"] for stage in stages)
        if is_wanted and each["sign"].encode() not in file.read_bytes():
            found.setdefault(file.name, []).extend(each["edits"])
    return found


def advice(agent: Path, stage: str) -> str:
    """Lines to add to a stage's objection. For an agent that lacks nothing, ""."""
    return "".join(
        f"\n  {OLDER.format(name)} Make it yourself, or `take` the stage:{in_words(edits)}"
        for name, edits in needed(agent, [stage]).items()
    )


def upgrade(agent: Path, stages: list[str]) -> Iterator[str]:
    """Make the edits for these stages, and say what became of each file."""
    for name, edits in needed(agent, stages).items():
        yield edit_file(agent / name, edits)


def edit_file(file: Path, edits: Edits) -> str:
    """Make the edits if they all fit, keeping the learner's own lines and a copy of the file."""
    code = file.read_bytes()
    end = "\r\n" if b"\r\n" in code else "\n"
    for edit in edits:
        old, new = (text.replace("\n", end).encode() for text in edit)
        if code.count(old) != 1:
            cure = f"You have rearranged it, so make the change yourself:{in_words(edits)}"
            return f"{OLDER.format(file.name)} {cure}"
        code = code.replace(old, new)
    kept = replace_keeping(file, code) or file
    return f"{file.name} has a few new lines for this. As it was, it is kept as {kept.name}."


def in_words(edits: Edits) -> str:
    return "".join(f"\n  Replace{_lines(old)}\n  with{_lines(new)}" for old, new in edits)


def _lines(code: str) -> str:
    return "".join(f"\n{VERBATIM}{line}" for line in code.splitlines())
