"""What works on this machine, and what to do about the rest."""

import os
import platform
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import psutil

from lessonkit import settings
from lessonkit.codemap import embeddings, vectors
from lessonkit.confine.levels import Level, how_to_get_system, level_in_force
from lessonkit.course import probe
from lessonkit.course.probe import Check
from lessonkit.errors import LessonkitError
from lessonkit.gguf import files, hub
from lessonkit.kind import REPOSITORY, Kind
from lessonkit.model.chat import Model
from lessonkit.model.connection import PRACTICE, describe
from lessonkit.model.launch import resolve
from lessonkit.paths import home
from lessonkit.server import catalog, machine, window

PACKAGES = ["mcp", "jupyterlab", "ipywidgets", "nbval", "tokenizers"]
COMPILED = ["tokenizers", "zmq"]
if not machine.TOO_NEW:
    PACKAGES += ["chromadb", "onnxruntime"]
    COMPILED += ["chromadb_rust_bindings", "onnxruntime"]


def examine(name: str | None, base_url: str | None, live: bool = False) -> Iterator[Check]:
    """Every check, as it is made. Only `live` sends chat requests."""
    memory = psutil.virtual_memory().total / 2**30
    about = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    yield Check("machine", True, f"{about}, {os.cpu_count()} cores, {memory:.0f} GB")
    yield _packages()
    yield _home()
    yield from _guarded("confinement", _confinement)
    yield _foundry()
    yield from _guarded("SQLite", _sqlite)
    yield from _guarded("embeddings", _embeddings)
    yield from _guarded("model", lambda: _model(*settings.choose(name, base_url), live))


def _guarded(name: str, checks: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    try:
        yield from checks()
    except LessonkitError as error:
        yield Check(name, False, error.cause, error.cure)


def _packages() -> Check:
    advice = "Delete the .venv folder and run `python start.py`, or reinstall lessonkit."
    if missing := [package for package in PACKAGES if not find_spec(package)]:
        return Check("packages", False, f"missing: {', '.join(missing)}", advice)
    if error := machine.import_error(*COMPILED):
        return Check("packages", False, error, machine.import_advice(error) or advice)
    return Check("packages", True, "all installed, and the compiled ones load")


def _home() -> Check:
    advice = "Free some room, or set LESSONKIT_HOME to a folder that you may write to."
    try:
        home().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=home(), buffering=0) as file:
            file.write(b"x")
    except OSError as error:
        return Check("home", False, f"cannot write to {home()}: {error.strerror}", advice)
    free = shutil.disk_usage(home()).free / 2**30
    detail = f"{home()}, {free:.1f} GB free"
    return Check("home", True, detail) if free >= 1 else Check("home", None, detail, advice)


def _confinement() -> Iterator[Check]:
    level = level_in_force()
    if level == Level.SYSTEM:
        yield Check("confinement", True, f"{level}: {level.meaning}")
    else:
        yield Check("confinement", None, f"{level}: {level.meaning}", how_to_get_system())


def _foundry() -> Check:
    if catalog.installed():
        if error := machine.import_error("foundry_local_sdk._native.api"):
            advice = machine.import_advice(error) or catalog.USE_GGUF
            return Check("Foundry Local", None, f"does not load: {error}", advice)
        if advice := machine.accent_advice(home()).strip():
            return Check("Foundry Local", None, f"may be unable to open {home()}", advice)
        return Check("Foundry Local", True, "installed, and it loads")
    return Check("Foundry Local", None, catalog.why_missing(), catalog.USE_GGUF)


def _sqlite() -> Iterator[Check]:
    vectors.require_sqlite()
    yield Check("SQLite", True, sqlite3.sqlite_version)


def _embeddings() -> Iterator[Check]:
    if machine.TOO_NEW:
        advice = "Install Python 3.14 beside this one, and run `python start.py` again."
        yield Check("embeddings", None, "search by meaning needs Python 3.14 or older", advice)
    elif embeddings.is_fetched() or os.environ.get("LESSONKIT_EMBEDDINGS"):
        yield Check("embeddings", True, f"in {embeddings.model_folder()}")
    else:
        advice = "The first search downloads them (24 MB). To do it now: lessonkit search hello"
        yield Check("embeddings", None, "not downloaded yet", advice)


def _memory(spec: str) -> Check:
    path = catalog.config_of(spec)
    try:
        planned = window.plan(window.read_config(path))
    except (OSError, ValueError, KeyError, TypeError) as error:
        return Check("memory", False, f"{path} is damaged: {error}", "Get the model again.")
    if planned.kept:
        return Check("memory", True, str(planned))
    advice = (
        "So each step reads everything again. Lower LESSONKIT_CONTEXT, or take a smaller model."
    )
    return Check("memory", None, str(planned), advice)


def _gguf_memory(spec: str) -> Check:
    file = hub.model_file(spec) if REPOSITORY.fullmatch(spec) else Path(spec)
    if not file:
        advice = f"Run `lessonkit setup --model {spec}`."
        raise LessonkitError(f"The model {spec} is not downloaded yet.", advice)
    return Check("memory", True, str(files.plan(file)))


def _model(name: str | None, base_url: str | None, live: bool) -> Iterator[Check]:
    if not base_url:
        spec = resolve(name or PRACTICE)
        if spec == PRACTICE:
            advice = "The lessons run. For real answers, run `lessonkit setup` at a terminal."
            if os.environ.get("LESSONKIT_MODEL") == PRACTICE:
                advice += " Also unset LESSONKIT_MODEL, which asks for practice mode."
            detail = "practice: scripted replies" + live * ", so there is no model to try"
            yield Check("model", False if live else None, detail, advice)
            return
        if Kind.of_spec(spec) is Kind.FOUNDRY:
            catalog.require(spec)
            yield _memory(spec)
        elif Kind.of_spec(spec) is Kind.GGUF:
            yield _gguf_memory(spec)
        if Kind.of_spec(spec).real and not live:  # Loading takes a while, and gigabytes.
            yield Check("model", True, f"{spec} is on disk; --live loads and tries it")
            return
    model = Model(name, base_url=base_url)
    about = describe(model.client, model.name)
    if base_url and not live and list(about) == ["id"]:
        detail = f"{model.client.base_url} answers, but says nothing of {model.name}"
        yield Check("model", None, detail, "Check the name; --live tries it.")
        return
    yield Check("model", True, model.label + (f" at {model.client.base_url}" if base_url else ""))
    if live and model.kind.real:
        yield from probe.try_model(model, own_server=model.kind is Kind.FOUNDRY)
        yield Check("context", True, f"lessonkit uses {model.context_tokens:,} tokens")
        yield probe.device(model, about.get("device"))
        yield probe.speed(model)
