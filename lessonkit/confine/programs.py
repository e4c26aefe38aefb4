"""At the guard's level: which programs the user's own code starts, and which were refused."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lessonkit.confine.options import allow_option

# The guard follows Python, and nothing runs prose. Any other file may be a script or a Makefile.
GUARDED_FILES = (".py", ".pyi", ".md", ".rst")


@dataclass
class Programs:
    """What `startup/programs.py` wrote down in one run or more."""

    started: dict[str, bool] = field(default_factory=dict)  # by fingerprint: whether it is plain
    refused: dict[str, str] = field(default_factory=dict)  # by command: its program

    def add(self, other: "Programs") -> None:
        self.started |= other.started
        self.refused |= other.refused

    def safe_after(self, changed: Iterable[str]) -> list[str]:
        """The starts that still do the same, now that these files have changed."""
        only_guarded = all(path.endswith(GUARDED_FILES) for path in changed)
        return [mark for mark, is_plain in self.started.items() if is_plain or only_guarded]

    def refusal(self) -> str:
        """For the user: what was refused, and what they can do. Empty if nothing was."""
        if not self.refused:
            return ""
        command = next(iter(self.refused))
        programs = sorted(set(self.refused.values()))[:3]
        options = " ".join(allow_option(Path(program)) for program in programs)
        return (
            f"Code that nobody has read was kept from starting `{command}`: the guard can't "
            f"confine other programs. To let it start that one with your rights, add {options}. "
            "Or get the system's sandbox: `lessonkit doctor` says how."
        )


def read_programs(log: Path) -> Programs:
    found = Programs()
    for line in log.read_bytes().splitlines() if log.is_file() else []:
        with suppress(ValueError):  # A kill may cut the last line short.
            match json.loads(line):
                case {"started": str(mark), "is_plain": bool(is_plain)}:
                    found.started[mark] = is_plain
                case {"refused": str(command), "program": str(program)}:
                    found.refused[command] = program
    return found
