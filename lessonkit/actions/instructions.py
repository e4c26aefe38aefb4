"""A project's rules for a model: each AGENTS.md from the repository's top down to a file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from lessonkit.errors import ToolError
from lessonkit.model.chat import Model
from lessonkit.project.masking import masked
from lessonkit.project.sandbox import Sandbox

NAMES = ("AGENTS.md", "CLAUDE.md")  # The second stands in where a folder lacks the first.


def instructions(
    sandbox: Sandbox, model: Model, paths: Iterable[str] = (), seen: str = ""
) -> tuple[str, list[str]]:
    """The rules for the project and for these files, less those in `seen`, and any warnings.

    Together they get an eighth of the model's window.
    """
    texts, warnings = {}, []
    for reader, file in _files(sandbox, paths):
        name = Path(os.path.relpath(file, sandbox.root)).as_posix()
        try:
            # It is written for a model, so it opens even where git ignores it.
            reader.named.add(file.relative_to(reader.root).as_posix())
            texts[name] = masked(reader.read(file), name).strip()
        except ToolError as error:
            warnings.append(f"The model was not given the rules in {name}. {error}")
    room, blocks = model.context_tokens // 2, dict.fromkeys(texts, "")
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        text = texts[name][: room // (len(texts) - done)]
        room -= len(text)
        if text and (block := f"The project's {name} says:\n{text}") not in seen:
            blocks[name] = block
            if text != texts[name]:
                blocks[name] += f"\n[The rest of {name} doesn't fit.]"
                warnings.append(f"The model got only the first {len(text):,} characters of {name}.")
    return "\n\n".join(filter(None, blocks.values())), warnings


def _files(sandbox: Sandbox, paths: Iterable[str]) -> Iterator[tuple[Sandbox, Path]]:
    """Each file of rules, the outermost first, with the sandbox that may read it."""
    root = sandbox.root
    top = next((up for up in [root, *root.parents] if (up / ".git").exists()), root)
    folders = {root, *root.parents, *(up for path in paths for up in (root / path).parents)}
    for folder in sorted(folder for folder in folders if folder.is_relative_to(top)):
        if name := next((name for name in NAMES if os.path.isfile(folder / name)), None):  # noqa: PTH113
            yield sandbox if folder.is_relative_to(root) else Sandbox(top), folder / name
