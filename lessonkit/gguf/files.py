"""A model in GGUF files, llama.cpp's format: its parts, and the window that fits this machine."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from lessonkit import settings
from lessonkit.errors import LessonkitError

ENDING = re.compile(r"(?i)(?:-\d{5}-of-(\d{5}))?\.gguf$")  # A large model comes in numbered parts.
LEAST, MOST = 4096, 32_768  # Tokens.
# The types of a header's values, by their number in the format. All others are plain numbers.
TEXT, LIST = 8, 9
NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
LONGEST = 2**26  # Only a damaged header has a longer text or list.


@dataclass(frozen=True)
class Window:
    tokens: int
    longest: int  # The model's own.
    size: int  # Bytes of cache, when it is full.

    def __str__(self) -> str:
        window = f"a window of {self.tokens:,} tokens (the model has {self.longest:,})"
        return f"{window}, in up to {self.size / 2**30:.1f} GB"


def name_of(file: str) -> str:
    """A file's name without its ending, which is the same for all parts of one model."""
    return ENDING.sub("", file)


def parts_of(path: Path) -> list[Path]:
    """All files of the model that `path` belongs to, in order."""
    ending = ENDING.search(path.name)
    if not (ending and ending[1]):
        return [path]
    numbers = range(1, int(ending[1]) + 1)
    parts = [path.with_name(f"{name_of(path.name)}-{n:05}-of-{ending[1]}.gguf") for n in numbers]
    if missing := [part.name for part in parts if not part.is_file()]:
        cure = f"Put all {len(parts)} parts in {path.parent}."
        raise LessonkitError(f"A part of the model is missing: {missing[0]}.", cure)
    return parts or [path]


def plan(path: Path) -> Window:
    """The window that fits in an eighth of the memory, and a quarter of what the weights leave.

    LESSONKIT_CONTEXT asks for more.
    """
    parts = parts_of(path)
    try:
        about = _header(parts[0])
        longest, per_token = int(about["context_length"]), _bytes_per_token(about)
    except (OSError, ValueError, KeyError, TypeError, struct.error, RecursionError) as error:
        reason = error.strerror if isinstance(error, OSError) else "its header is not a model's"
        raise LessonkitError(
            f"{parts[0]} can't be read as a GGUF chat model: {reason}.",
            "Name the model's own .gguf file, or download it again.",
        ) from error
    memory = psutil.virtual_memory().total
    left = memory - sum(part.stat().st_size for part in parts)
    fitting = min(memory // 8, left // 4) // per_token // 1024 * 1024
    tokens = min(longest, max(min(fitting, MOST), LEAST, settings.chosen_context() or 0))
    return Window(tokens, longest, tokens * per_token)


def _bytes_per_token(about: dict[str, Any]) -> int:
    """A key and a value for each head of each layer that has a cache, as 16-bit numbers."""
    heads = about.get("attention.head_count", 0)
    cached = about.get("attention.head_count_kv", heads)  # One number, or one for each layer.
    layers = about["block_count"] // max(1, about.get("full_attention_interval", 1))
    all_cached = sum(cached) if isinstance(cached, list) else cached * layers
    usual = about["embedding_length"] // max(1, max(heads) if isinstance(heads, list) else heads)
    width = about.get("attention.key_length", usual) + about.get("attention.value_length", usual)
    return int(max(1, all_cached * width * 2))


def _header(path: Path) -> dict[str, Any]:
    """The file's settings. `llama.block_count` is given as `block_count`, and so on."""
    with path.open("rb") as file:
        magic, _version, _tensors, count = _unpack(file, "4sIQQ")
        if magic != b"GGUF":
            raise ValueError(magic)
        about = {}
        for _ in range(count):
            name = _value(file, TEXT)
            about[name] = _value(file, *_unpack(file, "I"))
    family = about["general.architecture"]
    return {name.removeprefix(f"{family}."): value for name, value in about.items()}


def _value(file: BinaryIO, kind: int) -> Any:
    if kind == TEXT:
        [length] = _unpack(file, "Q")
        if length > LONGEST:
            raise ValueError(length)
        return file.read(length).decode(errors="replace")
    if kind == LIST:
        inner, count = _unpack(file, "IQ")
        if count > LONGEST:
            raise ValueError(count)
        return [_value(file, inner) for _ in range(count)]
    return _unpack(file, NUMBERS[kind])[0]


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))
