"""An agent that was started in an earlier edition of the course."""

from collections.abc import Iterator
from pathlib import Path

from lessonkit.course.grading.stages import STAGES
from lessonkit.course.lab import replace_keeping
from lessonkit.paths import material, write_whole

EDITION = b"EDITION = 3"  # in the starter's __init__.py
UPGRADED = b"UPGRADED_TO = 3"
# The stages whose older files don't fit today's agent.py.
REWRITTEN = ("testing", "change", "finish")


def began_earlier(agent: Path) -> bool:
    return EDITION not in _init_of(agent)


def needs_upgrade(agent: Path) -> bool:
    return began_earlier(agent) and UPGRADED not in _init_of(agent)


def _init_of(agent: Path) -> bytes:
    """With no such file, the next `lab` or `take` adds today's."""
    file = agent / "__init__.py"
    return file.read_bytes() if file.is_file() else EDITION


def upgrade(agent: Path) -> Iterator[str]:
    """Renew the files that are written for the learner, and the REWRITTEN stages. Keep the old."""
    own = {"__init__", *(stage.name for stage in STAGES)} - set(REWRITTEN)
    for file in sorted((material("agents") / "starter").iterdir()):
        is_renewed = file.suffix in (".py", ".md") and file.stem not in own
        if is_renewed and (kept := replace_keeping(agent / file.name, file.read_bytes())):
            yield f"{file.name} is now this edition's. Yours is kept as {kept.name}."
    remark = b"  # It began in an earlier edition of the course.\n"
    write_whole(agent / "__init__.py", _init_of(agent) + b"\n" + UPGRADED + remark)
