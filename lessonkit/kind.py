"""What kind of thing answers: a script, a recording or a model, and whether that model is small."""

import contextlib
import re
from enum import StrEnum
from pathlib import Path
from typing import Any

from lessonkit.paths import home

SMALL = 10e9  # Parameters. Such a model runs on a laptop, where every token is waited for.
TINY = 3e9  # Below this, a model does better without a list of tools.
SIZE_IN_NAME = re.compile(r"(?i)(?:^|[-_:/ ])(?:(\d+)x|e)?(\d+(?:\.\d+)?)([bm])(?![a-z0-9])")
REPOSITORY = re.compile(r"(?a)\w[\w.-]{0,95}/\w[\w.-]{0,95}:\w[\w.-]{0,95}")  # OWNER/REPO:QUANT


class Kind(StrEnum):
    PRACTICE = "practice"  # Scripted replies.
    RECORDED = "recorded"  # A real model's replies, played back.
    FOUNDRY = "foundry"  # A model in the course's own server, on Foundry Local.
    GGUF = "gguf"  # The same, on llama.cpp. A client sees any llama.cpp as a SERVER.
    SERVER = "server"  # A model in any other server.

    @property
    def real(self) -> bool:
        """Whether a model writes the replies as they are asked for."""
        return self not in (Kind.PRACTICE, Kind.RECORDED)

    @classmethod
    def of_spec(cls, spec: str) -> "Kind":
        """The kind that the course's server runs for `practice`, an absolute path or a name."""
        if spec == cls.PRACTICE:
            return cls.PRACTICE
        if Path(spec).is_absolute() and Path(spec).is_file():
            return cls.GGUF if _is_gguf(Path(spec)) else cls.RECORDED
        return cls.GGUF if REPOSITORY.fullmatch(spec) else cls.FOUNDRY

    @classmethod
    def of_listing(cls, about: dict[str, Any]) -> "Kind":
        """The kind of a model that a server lists. The course's server gives it as the owner."""
        return cls(about["owned_by"]) if about.get("owned_by") in list(cls) else cls.SERVER


def _is_gguf(file: Path) -> bool:
    """By its ending, or else by its first bytes: Ollama's files have no ending."""
    if file.suffix.lower() == ".gguf":
        return True
    with contextlib.suppress(OSError), file.open("rb") as opened:
        return opened.read(4) == b"GGUF"
    return False


def download_folder(spec: str) -> Path:
    """Where `OWNER/REPO:QUANT` is kept. The folder appears when the download is complete."""
    return home() / "models" / "gguf" / spec.lower().replace(":", "/")


def size_of(about: dict[str, Any]) -> float | None:
    """A listed model's parameters, by llama.cpp's count or else by its name. None if unknown."""
    if counted := (about.get("meta") or {}).get("n_params"):
        return float(counted)
    if named := SIZE_IN_NAME.search(about["id"]):
        experts, number, unit = named.groups()
        return int(experts or 1) * float(number) * (1e9 if unit in "bB" else 1e6)
    return None


def is_small(about: dict[str, Any]) -> bool:
    """Whether a listed model is under `SMALL`.

    One of unknown size is taken for small in the course's server and in Ollama, which suit laptops.
    """
    if size := size_of(about):
        return size < SMALL
    return Kind.of_listing(about) is not Kind.SERVER or about.get("owned_by") == "library"
