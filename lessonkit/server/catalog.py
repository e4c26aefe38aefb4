"""Foundry Local's models: look one up, download it, load it."""

from __future__ import annotations

import functools
import hashlib
import os
import platform
import re
import shutil
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from lessonkit.errors import LessonkitError
from lessonkit.paths import home, write_whole
from lessonkit.server.machine import NO_TELEMETRY, TOO_NEW, accent_advice, ascii_path, import_advice
from lessonkit.server.window import CONFIG, Window, capped, config_in, read_config

if TYPE_CHECKING:
    from foundry_local_sdk import FoundryLocalManager, IModel

CHAT_TASKS = ("chat-completion", "coding", "vision-language-chat")
USE_GGUF = "Choose a GGUF model with `lessonkit setup`. Those run on llama.cpp."


def installed() -> bool:
    return find_spec("foundry_local_sdk") is not None


def why_missing() -> str:
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        return "has no build for Intel Macs"
    return "needs Python 3.14 or older" if TOO_NEW else "is not installed"


@functools.cache
def manager() -> FoundryLocalManager:
    """The SDK's one manager in this process. Import nothing from the SDK before calling this."""
    os.environ.update(NO_TELEMETRY)
    url = os.environ.get("LESSONKIT_CATALOG_URL")
    try:
        from foundry_local_sdk import Configuration, FoundryLocalManager, LogLevel

        configuration = Configuration(
            app_name="lessonkit",
            app_data_dir=ascii_path(home() / "foundry"),
            catalog_urls=[(url, None)] if url else None,
            disable_nonessential_telemetry=True,
            log_level=LogLevel.FATAL,  # it logs to the terminal what we explain anyway
        )
        FoundryLocalManager.initialize(configuration)
    except (ImportError, OSError) as error:
        if not installed():
            raise LessonkitError(f"Foundry Local {why_missing()}.", USE_GGUF) from error
        cause = f"Foundry Local does not run on this machine: {error}."
        raise LessonkitError(cause, import_advice(str(error)) or USE_GGUF) from error
    except Exception as error:
        advice = "Check LESSONKIT_CATALOG_URL, and that you may write to LESSONKIT_HOME."
        advice += accent_advice(home())
        raise LessonkitError(f"Foundry Local did not start: {message_of(error)}", advice) from error
    instance: FoundryLocalManager | None = FoundryLocalManager.instance
    assert instance
    if (home() / "foundry" / "use-gpu").exists():
        instance.download_and_register_eps()
    return instance


def message_of(error: Exception) -> str:
    """The runtime's message, without the place in its C++ source that it starts with."""
    return re.sub(r"\S*\w\.(?:cc|cpp|h):\d+ (?:.*?\w\(.*?\)(?: const)? )?", "", str(error)).strip()


def enable_gpu(progress: Callable[[str, float], None]) -> list[str]:
    """Download the GPU and NPU runtimes that suit this machine, and use them from now on."""
    manager().download_and_register_eps(progress_callback=progress)
    names = [provider.name for provider in manager().discover_eps() if provider.is_registered]
    if not names:
        cause = "Foundry Local has no GPU or NPU runtime for this machine, or could not fetch it."
        raise LessonkitError(cause, "Check your connection, or leave out --gpu.")
    write_whole(home() / "foundry" / "use-gpu", b"")
    return names


def chat_models() -> dict[str, IModel]:
    """The catalog by alias. Offline, that is the listing saved the last time, if any."""
    models = {model.alias: model for model in manager().catalog.list_models()}
    if not models:
        raise LessonkitError(
            "Foundry Local's catalog cannot be reached.",
            "Check your connection and proxy, then run `lessonkit setup` again. "
            "Or use a GGUF model, a model folder, another server, or `--model practice`.",
        )
    return {a: m for a, m in models.items() if m.info.task in CHAT_TASKS}


def find(alias: str) -> IModel:
    models = chat_models()
    if alias not in models:
        raise LessonkitError(
            f"Foundry Local has no chat model called {alias!r}.",
            f"Choose one of: {', '.join(sorted(models))}. "
            "For a model on another server, give --base-url too.",
        )
    model = models[alias]
    return next((variant for variant in model.variants if variant.is_cached), model)


def gigabytes(model: IModel) -> float:
    return (model.info.file_size_mb or 0) / 1024


def download(model: IModel, progress: Callable[[float], None]) -> None:
    """Fetch a model, going on from an earlier try. Ctrl-C stops it."""
    needed = gigabytes(model) - _on_disk(model) / 2**30
    free = shutil.disk_usage(home()).free / 2**30
    if needed > free:
        raise LessonkitError(
            f"{model.alias} needs {needed:.1f} GB of disk, and {home()} has {free:.1f} GB free.",
            "Free some room, choose a smaller model, or set LESSONKIT_HOME to another disk.",
        )
    try:
        _stoppable(lambda cancel: model.download(progress, cancel))
    except Exception as error:
        raise LessonkitError(
            f"The download of {model.alias} broke off: {message_of(error)}",
            "Check your connection and free disk space, then run `lessonkit setup` again."
            + accent_advice(home()),
        ) from error


def _on_disk(model: IModel) -> int:
    """The bytes of an earlier try, which gave each file its full size at the start."""
    cache = home() / "foundry" / "cache" / "models"
    return sum(f.stat().st_size for f in cache.glob(f"*/{model.info.name}-*/**/*") if f.is_file())


def _stoppable(work: Callable[[threading.Event], object]) -> None:
    """Run a call of the SDK on a thread, since Python hears no Ctrl-C while it is inside one."""
    cancel, outcome = threading.Event(), Future[object]()

    def run() -> None:
        try:
            outcome.set_result(work(cancel))
        except Exception as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, daemon=True).start()
        while not outcome.done():
            wait([outcome], 0.1)  # On Windows, an endless wait hears none either.
    except KeyboardInterrupt:
        cancel.set()
        wait([outcome], 3)  # Time for it to note how far it got.
        raise
    outcome.result()


def require(spec: str) -> None:
    """Refuse what is neither a model folder (an absolute path) nor a downloaded alias."""
    if Path(spec).is_absolute():
        require_config(Path(spec))
    manager()
    if not (Path(spec).is_absolute() or find(spec).is_cached):
        advice = f"Run `lessonkit setup --model {spec}`."
        raise LessonkitError(f"The model {spec} is not downloaded yet.", advice)


def require_config(folder: Path) -> None:
    if not (folder / CONFIG).is_file():
        raise LessonkitError(
            f"{folder} is not an ONNX Runtime GenAI folder: it has no {CONFIG}.",
            "Name the folder that holds that file. scripts/convert_model.py makes one. "
            "For a GGUF model, name its .gguf file.",
        )


def config_of(spec: str) -> Path:
    """The settings file of a model folder, or of an alias that is downloaded."""
    return config_in(spec if Path(spec).is_absolute() else find(spec).get_path())


def load(spec: str) -> tuple[IModel, Window]:
    """The model, loaded with a window that fits this machine."""
    require(spec)
    is_folder = Path(spec).is_absolute()
    try:
        with capped(config_of(spec)) as window:
            model = _register(spec) if is_folder else find(spec)
            model.load()
    except Exception as error:
        repair = "convert or copy it again"
        if not is_folder:
            repair = f"delete {find(spec).get_path()} and run `lessonkit setup --model {spec}`"
        raise LessonkitError(
            f"Foundry Local could not load {spec}: {message_of(error)}",
            f"If memory is short, choose a smaller model. If its files are damaged, {repair}."
            + accent_advice(config_of(spec)),
        ) from error
    return model, window


def _register(folder: str) -> IModel:
    from foundry_local_sdk import CatalogType, ModelInfoBuilder

    local = manager().get_catalog(CatalogType.LOCAL)
    model_id = f"folder-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]}:1"
    if local.get_model_variant(model_id):  # Foundry remembers it, but the folder may have changed
        local.unregister_model(model_id)
    with ModelInfoBuilder() as metadata:
        metadata.set_string_property("task", "chat-completion")
        if "bor_token_id" in read_config(config_in(folder))["model"]:  # It marks its thinking.
            metadata.set_int_property("supports_reasoning", 1)
        return local.register_model(ascii_path(Path(folder)), model_id, metadata)
