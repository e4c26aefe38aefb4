"""How long a conversation may be on this machine, and how many of them the server keeps.

Foundry reserves a kept conversation's cache at once, for the whole window. A model's own window
would take gigabytes that a laptop lacks, for more text than its CPU could read in ten minutes.
"""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from lessonkit import settings
from lessonkit.errors import LessonkitError
from lessonkit.paths import write_whole

GB = 2**30
CONFIG = "genai_config.json"
MOST_KEPT = 2
ENOUGH, LEAST = 8192, 4096  # Tokens.


@dataclass(frozen=True)
class Window:
    tokens: int
    longest: int  # The model's own.
    kept: int  # Conversations.
    size: int  # Bytes that each of them reserves.

    def __str__(self) -> str:
        window = f"a window of {self.tokens:,} tokens (the model has {self.longest:,})"
        if not self.kept:
            return f"{window}; keeping a conversation would take {self.size / GB:.1f} GB"
        return f"{window}; conversations kept: {self.kept}, at {self.size / GB:.1f} GB each"


def plan(config: dict[str, Any], may_cap: bool = True) -> Window:
    """The window at which two conversations fit in a sixth of the memory, and in 2 GB.

    Sooner than go below `ENOUGH`, two may take the whole sixth, or else only one is kept.
    LESSONKIT_CONTEXT asks for more.
    """
    longest = config.get("search", {}).get("max_length") or config["model"]["context_length"]
    per_token = _bytes_per_token(config)
    memory = psutil.virtual_memory().total
    fitting = min(2 * GB, memory // 6) // per_token
    tokens = max(fitting // MOST_KEPT, min(fitting, ENOUGH), LEAST) // 1024 * 1024
    tokens = min(longest, max(tokens, settings.chosen_context() or 0))
    if "pipeline" in config["model"]["decoder"] or not may_cap:  # An NPU build has a fixed window.
        tokens = longest
    size = tokens * per_token
    kept = 0 if size > memory // 3 else min(MOST_KEPT, max(1, memory // 6 // size))
    return Window(tokens, longest, kept, size)


def _bytes_per_token(config: dict[str, Any]) -> int:
    """A key and a value for each cached layer and head, as the 32-bit numbers of a CPU build."""
    decoder = config["model"]["decoder"]
    width = decoder.get("num_key_value_heads", 0) * decoder.get("head_size", 0)
    return int(max(1, 2 * _cached_layers(config["model"]) * width * 4))


def _cached_layers(model: dict[str, Any]) -> int:
    """The layers with a key-value cache. The others have a state of a small, fixed size."""
    if kinds := model["decoder"].get("layer_types"):
        return sum(kind not in ("conv", "linear_attention") for kind in kinds)
    layers: int = model["decoder"].get("num_hidden_layers", 0)
    # The settings of Qwen3.5 don't list its layers. Every fourth has a cache.
    return layers // 4 if model.get("type", "").startswith("qwen3_5") else layers


def config_in(folder: str) -> Path:
    return next(Path(folder).rglob(CONFIG), Path(folder, CONFIG))


def read_config(path: Path) -> Any:
    """The model's own settings, even if a load was killed while they were capped."""
    return json.loads(_uncapped(path))


@contextlib.contextmanager
def capped(path: Path) -> Iterator[Window]:
    """Put the planned window in a model's settings while it loads. Foundry has no option for it."""
    config = read_config(path)
    window = plan(config)
    try:
        _restore(path)
        if window.tokens != config["model"].get("context_length"):
            write_whole(_backup(path, window.tokens), path.read_bytes())
            write_whole(path, _with_window(config, window.tokens, window.tokens))
    except (LessonkitError, OSError):  # A folder that may only be read.
        window = plan(config, may_cap=False)
    try:
        yield window
    finally:
        with contextlib.suppress(LessonkitError, OSError):
            _restore(path)


def _restore(path: Path) -> None:
    if (own := _uncapped(path)) != path.read_bytes():
        write_whole(path, own)
    for backup in path.parent.glob(_backup(path, "*").name):
        backup.unlink()


def _uncapped(path: Path) -> bytes:
    """The file without our cap. Whatever someone else has changed in it since then stays."""
    written = path.read_bytes()
    now = json.loads(written)
    cap = now["model"].get("context_length")
    if not _backup(path, cap).exists():
        return written
    before = _backup(path, cap).read_bytes()
    own = json.loads(before)
    if written == _with_window(own, cap, cap):
        return before
    if _bytes_per_token(now) != _bytes_per_token(own) or plan(now).longest != cap:
        return written  # It is another model's file, or the user has chosen a window.
    return _with_window(now, own["model"]["context_length"], plan(own).longest)


def _with_window(config: dict[str, Any], context_length: int, max_length: int) -> bytes:
    model = config["model"] | {"context_length": context_length}
    search = config.get("search", {}) | {"max_length": max_length}
    return json.dumps(config | {"model": model, "search": search}, indent=4).encode()


def _backup(path: Path, cap: object) -> Path:
    return path.with_suffix(f".capped-to-{cap}")
