"""Harmless stand-ins for what is kept from a test. With them, a run shows whether it matters."""

import os
import re
from dataclasses import dataclass, field

from lessonkit.confine import Runner
from lessonkit.confine.refusals import option_for_path
from lessonkit.project.credential_names import NAME
from lessonkit.project.masking import masked
from lessonkit.project.secrets import LARGEST_SCANNED, has_secret_name
from lessonkit.project.text import text_of


@dataclass
class StandIn:
    option: str  # the one that would give the test the real thing
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # each one's text, by its path


def variables_of(stand_ins: list[StandIn]) -> dict[str, str]:
    return {name: value for each in stand_ins for name, value in each.variables.items()}


def for_variable(name: str) -> StandIn:
    return StandIn(f"--pass-env {name}", variables={name: scrambled(name, os.environ[name])})


def for_secret_files(runner: Runner) -> list[StandIn]:
    """One for each secret file that the runner's copy lacks."""
    found = []
    for name in sorted(runner.secrets.files) if runner.folder != runner.project else []:
        file = runner.project / name
        if not (os.access(file, os.R_OK) and file.is_file()):
            continue
        if file.stat().st_size <= LARGEST_SCANNED and (option := option_for_path(name, runner)):
            text = text_of(file.read_bytes()) or ""
            text = _settings(text) if has_secret_name(name) else masked(text, name)
            found.append(StandIn(option, files={name: text}))
    return found


def scrambled(name: str, value: str) -> str:
    """A value of the same shape. A plain word or a small number, such as `test` or 8000, stays."""
    is_plain = re.fullmatch(r"\W*([A-Za-z]{0,12}|\d{1,5})\W*", value)
    if is_plain and not NAME.search(name.lower()):
        return value
    scheme = re.match(r"\W*[a-z+]+://|", value)
    kept = scheme[0] if scheme else ""
    return kept + re.sub(r"\d", "1", re.sub(r"[^\W\d]", "x", value.removeprefix(kept)))


def _settings(text: str) -> str:
    """Only the names of its settings, and of its sections, are sure to stay."""

    def line(found: re.Match[str]) -> str:
        name, value = found[1] or "", found[2]
        return name + scrambled(name or "secret", value)

    return re.sub(
        r"""(?m)^(\[.*\]|[ \t]*(?:export )?"?[\w.-]+"? *[=:](?=[^=\n]))?(.*)""", line, text
    )
