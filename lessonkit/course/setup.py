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
from lessonkit.errors import LessonkitError
from lessonkit.kind import Kind
from lessonkit.server import catalog

# What `setup` offers, the most able first. A row gives the first of its aliases that the catalog
# has and that fits the machine.
MODELS = {
    "the most able; slow without a GPU": ("qwen3.5-9b", "qwen3-8b", "qwen2.5-7b"),
    "trained for code; slow without a GPU": ("qwen2.5-coder-7b",),
    "a balance of skill and speed": ("qwen3.5-4b", "qwen3-4b", "smollm3-3b", "phi-4-mini"),
    "fast; makes more mistakes": ("qwen3.5-2b-text", "qwen3.5-2b", "qwen3-1.7b", "qwen2.5-1.5b"),
    "fast, and trained for code": ("qwen2.5-coder-1.5b",),
    "the fastest; often wrong": ("qwen3.5-0.8b", "qwen3-0.6b", "qwen2.5-0.5b"),
}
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
    choices = _fitting_models(memory) | {PRACTICE: "no download; scripted replies"}
    say(f"Choose a model. These fit this machine's {memory:.0f} GB of memory.")
    for number, (alias, about) in enumerate(choices.items(), 1):
        say(f"  {number}. {alias:19} {about}")
    numbers = [str(number) for number in range(1, len(choices) + 1)]
    try:
        return list(choices)[IntPrompt.ask("Your choice", choices=numbers, default=1) - 1]
    except EOFError:
        return PRACTICE


def _fitting_models(memory: float) -> dict[str, str]:
    """The aliases to offer on a machine with `memory` GB, each with a few words about it."""
    listed = catalog.chat_models()
    sizes = {alias: catalog.gigabytes(model) for alias, model in listed.items()}
    # As much again for the conversation's cache, and some for the system and the browser.
    fitting = [alias for alias in sizes if sizes[alias] * 2 + 2 <= memory]
    offered = {
        found[0]: about
        for about, aliases in MODELS.items()
        if (found := [alias for alias in aliases if alias in fitting])
    }
    if not offered:  # The catalog has newer names than the table.
        fitting.sort(key=lambda alias: (bool(listed[alias].supports_tool_calling), sizes[alias]))
        offered = dict.fromkeys(reversed(fitting[-3:]), "not known to this course")
    return {alias: f"{sizes[alias]:.1f} GB download; {about}" for alias, about in offered.items()}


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
