"""The mentions of a name in a project, and what is known about each."""

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from lessonkit.errors import ToolError
from lessonkit.patching.patch import Patch
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.walking import walk


class Meaning(Enum):
    NAME = auto()  # It is proved to be the definition.
    ENTRY = auto()  # The same, in a list of imports or exports.
    SHORTHAND = auto()  # The same, but it is also a key, as in JavaScript's `{ userId }`.
    UNKNOWN = auto()  # It is code, and may be the definition.
    OTHER = auto()  # It is proved to be something else.


class Place(NamedTuple):
    path: str
    line: int  # from 1
    column: int  # from 0, in characters


PROVED = (Meaning.NAME, Meaning.ENTRY, Meaning.SHORTHAND)
Meanings = dict[Place, Meaning]  # A mention in a string, a comment or a document has no entry.


def project_texts(sandbox: Sandbox, patch: Patch) -> dict[str, str]:
    """The masked text of each file after `patch`, also in hidden folders such as `.github`."""
    sandbox.ignored.refresh()
    paths = [path for path in walk(sandbox.root) if path not in sandbox.ignored]
    texts = {}
    for path in sorted({*paths, *sandbox.named, *patch.paths}):
        with suppress(ToolError):  # It is a folder, or is secret, binary or too large.
            texts[sandbox.relative(path)] = patch.text(sandbox, path)
    return texts


def places_of(word: str, path: str, text: str) -> Iterator[Place]:
    """Each place where the text has the whole word."""
    if word in text:
        for number, line in enumerate(text.split("\n"), start=1):
            for found in re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", line):
                yield Place(path, number, found.start())


def undecided(word: str, texts: dict[str, str], meanings: Meanings) -> list[str]:
    """`path:line: text` for each line that may mean the definition. Code comes first."""
    code, others = [], []
    for path, text in texts.items():
        lines = text.split("\n")
        for place in places_of(word, path, text):
            entry = f"{path}:{place.line}: {lines[place.line - 1].strip()[:100]}"
            if place not in meanings:
                others.append(entry)
            elif meanings[place] is Meaning.UNKNOWN:
                code.append(entry)
    return list(dict.fromkeys(code + others))
