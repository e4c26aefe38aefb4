"""Choose a model, download it, try it, and remember the choice."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import psutil
from rich.progress import Progress
from rich.prompt import IntPrompt

from lessonkit import settings
from lessonkit.course import offer
from lessonkit.errors import LessonkitError
from lessonkit.kind import Kind
from lessonkit.server import catalog

PRACTICE = Kind.PRACTICE.value
SCRIPTED = (
    "Practice mode: the lessons run on scripted replies, with no model. "
    "`lessonkit setup` at a terminal gets a real one."
)

Say = Callable[[str], None]


def first_start(say: Say = print) -> None:
    """Offer a model if none is chosen yet. Whatever happens, the lessons can still open."""
    if any(settings.choose()):
        return
    try:
        if _at_terminal():
            set_up(say=say)
            return
    except LessonkitError as error:
        say(str(error))
    say(SCRIPTED)  # Not saved, so that the next start offers a model again.


def set_up(name: str | None = None, base_url: str | None = None, say: Say = print) -> None:
    """Set up what the arguments or the environment name, or else ask."""
    if os.environ.get("LESSONKIT_MODEL") != PRACTICE:  # That user has come here for a real one.
        name = name or os.environ.get("LESSONKIT_MODEL")
    base_url = base_url or os.environ.get("LESSONKIT_BASE_URL") or None
    before = settings.load()
    if not (name or base_url):
        if not _at_terminal() and before.model not in (None, PRACTICE):
            say(f"There is no terminal to ask at, so the model stays {before.model}.")
            return
        name = _offer(say) if _at_terminal() else PRACTICE
    if name == PRACTICE:
        settings.save(replace(before, model=PRACTICE, base_url=None))
        say(SCRIPTED)
        return
    try:
        _adopt(name, base_url, say)
    except LessonkitError:
        settings.save(before)
        raise


def _adopt(name: str | None, base_url: str | None, say: Say) -> None:
    from lessonkit.course.probe import try_model
    from lessonkit.model.chat import Model
    from lessonkit.model.connection import tidy_address
    from lessonkit.model.launch import fetch, resolve

    if base_url:
        base_url = tidy_address(base_url)
    elif name:
        name = resolve(name)
        if Kind.of_spec(name) is Kind.GGUF:
            fetch(name, bar=sys.stderr.isatty())
        elif not Path(name).is_absolute():
            _download(name, say)
    # Saved first, or `Model` would fill the gaps from the previous choice.
    settings.save(replace(settings.load(), model=name, base_url=base_url))
    model = Model(name, base_url=base_url)
    if base_url:
        settings.save(replace(settings.load(), model=model.name))
    if model.kind.real:
        say(f"Trying {model.name} on a tool and a small edit. On a CPU this can take two minutes.")
        for check in try_model(model, own_server=model.kind is Kind.FOUNDRY):
            say(str(check))
    say(f"Saved: {model.label}.")


def _offer(say: Say) -> str:
    memory = psutil.virtual_memory().total / 2**30
    try:
        sizes = {alias: catalog.gigabytes(model) for alias, model in catalog.chat_models().items()}
    except LessonkitError as error:
        sizes = {}
        say(f"{error.cause} So only models for llama.cpp are offered.")
    choices = [*offer.fitting(memory, sizes), offer.Choice(PRACTICE, "scripted replies, no model")]
    say(f"Choose a model. These fit this machine's {memory:.0f} GB of memory.")
    for number, choice in enumerate(choices, 1):
        say(f"{number:3}. {choice.name}\n     {choice.about}")
    names = [choice.name for choice in choices]
    numbers = [str(number) for number in range(1, len(names) + 1)]
    default = names.index(offer.DEFAULT) + 1 if offer.DEFAULT in names else 1
    try:
        return names[IntPrompt.ask("Your choice", choices=numbers, default=default) - 1]
    except EOFError:
        return PRACTICE


def _download(alias: str, say: Say) -> None:
    model = catalog.find(alias)
    if model.is_cached:
        return
    size = catalog.gigabytes(model)
    say(f"Downloading {alias}: {size:.1f} GB, licence {model.info.license or 'not stated'}.")
    with Progress(transient=True) as progress:
        bar = progress.add_task("Downloading", total=100)
        catalog.download(model, lambda percent: progress.update(bar, completed=percent))


def use_gpu(say: Say = print) -> None:
    with Progress(transient=True) as progress:
        bar = progress.add_task("Downloading GPU and NPU runtimes", total=100)
        names = catalog.enable_gpu(lambda _, percent: progress.update(bar, completed=percent))
    say(f"Foundry Local can now use: {', '.join(names)}.")


def _at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())
