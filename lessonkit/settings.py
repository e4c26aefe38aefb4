"""What `lessonkit setup` saved, and how flags and the environment overrule it."""

import json
import os
from dataclasses import asdict, dataclass, field

from lessonkit import stored
from lessonkit.errors import LessonkitError
from lessonkit.kind import REPOSITORY, download_folder
from lessonkit.paths import home, write_whole

VERSION = 1


@dataclass
class Settings:
    model: str | None = None
    base_url: str | None = None
    # Both are keyed by `Model.key`: what suits one model says nothing about another.
    tool_modes: dict[str, str] = field(default_factory=dict)
    contexts: dict[str, int] = field(default_factory=dict)
    version: int = VERSION


def load() -> Settings:
    path = home() / "settings.json"
    if not path.exists():
        return Settings()
    cure = "Repair that file, or delete it and run `lessonkit setup`."
    return stored.load(path, Settings, "a settings file", cure, VERSION)


def save(settings: Settings) -> None:
    write_whole(home() / "settings.json", json.dumps(asdict(settings), indent=2).encode())


def chosen_context() -> int | None:
    """The window in tokens that LESSONKIT_CONTEXT gives, if it is set."""
    chosen = os.environ.get("LESSONKIT_CONTEXT")
    if chosen and (not chosen.isdecimal() or int(chosen) < 512):
        cure = "Set it to the context window in tokens: a whole number, 512 or more."
        raise LessonkitError(f"LESSONKIT_CONTEXT is {chosen!r}.", cure)
    return int(chosen) if chosen else None


def choose(model: str | None = None, base_url: str | None = None) -> tuple[str | None, str | None]:
    """The model and the server to use: arguments beat the environment, which beats `setup`."""
    from_environment = os.environ.get("LESSONKIT_MODEL")
    if base_url and from_environment == "practice":  # A server was asked for, and that is none.
        from_environment = None
    model = model or from_environment or None
    base_url = base_url or os.environ.get("LESSONKIT_BASE_URL") or None
    if model == "practice":
        return model, None
    if model and base_url:
        return model, base_url
    saved = load()
    if base_url:  # The saved model's name means nothing to another server.
        return (saved.model if base_url == saved.base_url else None), base_url
    if model and model != saved.model and _is_on_disk(model):  # So it is no name on that server.
        return model, None
    return model or saved.model, saved.base_url


def _is_on_disk(model: str) -> bool:
    """Whether this is a path, or a downloaded GGUF model. A server's names can look like both."""
    if REPOSITORY.fullmatch(model):
        return download_folder(model).is_dir()
    path = os.path.expanduser(model)  # noqa: PTH111 (pathlib's raise for some names)
    is_path = os.path.isabs(path) or path.lower().endswith(".gguf")  # noqa: PTH117
    return is_path and os.path.exists(path)  # noqa: PTH110
