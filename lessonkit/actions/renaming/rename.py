"""Rename what is proved to be one definition, and list the other mentions. No model is asked."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lessonkit.actions.renaming.mentions import PROVED, Meaning, Meanings, project_texts, undecided
from lessonkit.actions.renaming.rename_python import python_meanings
from lessonkit.actions.renaming.rename_tokens import token_meanings
from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.patching.patch import Patch
from lessonkit.project.languages import JAVA, PYTHON, language_of
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.environment import find_environment


class Renamed(NamedTuple):
    patch: Patch
    undecided: list[str]  # `path:line: text` for each mention that was left, and may mean it


def rename(
    sandbox: Sandbox,
    piece: Piece,
    old: str,
    new: str,
    patch: Patch | None = None,
    python: Path | None = None,
) -> Renamed:
    """`patch`, and then `new` for each `old` that is proved to mean the definition `piece`.

    `python` is the project's interpreter. A `ToolError` says why, if the rename isn't safe.
    """
    if new == old or not new.isidentifier():
        raise ToolError(f"`{new}` can't be its new name.")
    patch = patch or Patch()
    texts = project_texts(sandbox, patch)
    meanings = find_meanings(sandbox, texts, piece, old, new, python)
    proved = [place for place, meaning in meanings.items() if meaning in PROVED]
    lines = {path: texts[path].split("\n") for path in {place.path for place in proved}}
    for place in sorted(proved, reverse=True):  # From the end, so that no column moves.
        path, number, column = place
        name = f"{old}: {new}" if meanings[place] is Meaning.SHORTHAND else new
        line = lines[path][number - 1]
        lines[path][number - 1] = line[:column] + name + line[column + len(old) :]
    for path in sorted(lines):
        patch = patch.with_text(sandbox, path, "\n".join(lines[path]))

    left, file = undecided(old, texts, meanings), PurePosixPath(piece.path)
    if file.stem == old and language_of(piece.path) is JAVA and not piece.owner:
        patch = _moved(sandbox, patch, piece.path, str(file.with_stem(new)))  # Java requires it.
    elif file.stem == old:
        left.append(f"{piece.path}:1: the file's own name")
    return Renamed(patch, left)


def find_meanings(
    sandbox: Sandbox, texts: dict[str, str], piece: Piece, old: str, new: str, python: Path | None
) -> Meanings:
    """What each `old` in code means. Unless `new` is empty, it is checked to be a free name."""
    language = language_of(piece.path)
    if not (language and old in piece.names and piece.path in texts):
        raise ToolError(f"{piece.path} defines no `{old}` in a language that I can read.")
    if language is PYTHON:
        python = python or find_environment(sandbox.root).python
        return python_meanings(sandbox.root, python, texts, piece, old, new)
    return token_meanings(texts, piece, old, new)


def _moved(sandbox: Sandbox, patch: Patch, path: str, new_path: str) -> Patch:
    if sandbox.resolve(new_path).exists() or new_path in patch.files:
        raise ToolError(f"There is already a {new_path}.")
    _, data = patch.files[path]
    return patch.then(Patch({path: (data, None), new_path: (None, data)}))
