"""A project as pieces (functions, methods, constants, paragraphs), in any language we can parse."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lessonkit.codemap import pieces as parsed
from lessonkit.codemap.roles import is_test as is_test
from lessonkit.patching.definitions import is_definition
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.text import text_of

# These are rare in code, so they would look like good clues.
STOP_WORDS = re.compile(
    r"(?i)\b(what|which|who|why|how|when|where|while|do|does|is|are|be|been|can|may|should|has|have"
    r"|an?|the|this|that|it|its|I|my|we|you|of|to|in|on|at|by|as|for|from|with|and|or|if)\b"
)
OVERLOAD = re.compile(r"\s*@(\w+\.)?overload\b")  # Such a definition is only a signature.
LARGEST_FILE = 300_000  # A larger one is data, or a program wrote it.


@dataclass(frozen=True)
class Piece:
    path: str
    name: str  # Such as "with_tax" or "Cart.add". Text that defines nothing has "".
    start: int  # It is lines[start:end] of its file. A class ends where its members begin.
    end: int
    text: str

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


def is_for_pytest(path: str) -> bool:
    return is_test(path) and path.endswith(".py")


def pieces_of(path: str, text: str) -> list[Piece]:
    """The pieces of one file, without its imports."""
    if not language_of(path):
        return list(_paragraphs(path, text.split("\n")))
    return [
        Piece(path, each.title if is_definition(each) else "", each.start - 1, each.end, each.text)
        for each in parsed.outline(path, text)
        if each.kind != "import" and not OVERLOAD.match(each.text)
    ]


def pieces_in(paths: Iterable[str]) -> list[Piece]:
    """The pieces of all these files."""
    small = [path for path in paths if Path(path).stat().st_size < LARGEST_FILE]
    texts = {path: text_of(Path(path).read_bytes()) for path in small if not path.endswith(".d.ts")}
    return [piece for path, text in texts.items() if text for piece in pieces_of(path, text)]


def _paragraphs(path: str, lines: list[str]) -> Iterator[Piece]:
    """One ends before a heading, or at a blank line once it is long."""
    start = 0
    for end, line in enumerate([*lines, "#"]):
        if end > start and (line.startswith("#") or (not line.strip() and end - start > 8)):
            yield Piece(path, "", start, end, "\n".join(lines[start:end]))
            start = end


def words_in(text: str) -> list[str]:
    """The stems of a text's words, and its long names whole: add_items is add, item, add_items."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", STOP_WORDS.sub("", text))
    stems = [re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", part.lower())[:6] for part in parts]
    return stems + re.findall(r"\w+_\w+", text)


def as_block(path: str, text: str) -> str:
    """A text in the form that a reply should have: a path, and below it a code block."""
    fence, language = "````" if "```" in text else "```", language_of(path)
    return f"{path}:\n{fence}{language.fence if language else ''}\n{text.rstrip()}\n{fence}"


def shown(piece: Piece) -> str:
    """A whole piece as a block. A Python method comes under the name of its class."""
    owner = piece.name.rpartition(".")[0]
    opening = f"class {owner}:\n" if owner and language_of(piece.path) is PYTHON else ""
    return as_block(piece.path, opening + piece.text)


def excerpt(piece: Piece, task: str, room: int) -> str:
    """A piece as a block. Of one that is over `room` characters, the lines that suit the task."""
    if len(piece.text) <= room:
        return shown(piece)
    lines, wanted = [line.strip() for line in piece.text.splitlines()], set(words_in(task))
    shared = [sum(map(len, wanted.intersection(words_in(line)))) for line in lines]

    def worth(n: int) -> int:  # A line is read with its neighbours.
        return 2 * shared[n] + sum(shared[max(n - 2, 0) : n + 2])

    kept: list[int] = []
    for n in sorted(range(len(lines)), key=worth, reverse=True):
        if lines[n] and sum(len(lines[each]) + 1 for each in [*kept, n]) <= room:
            kept.append(n)
    title = f"Some lines of {piece.name} in {piece.path}" if piece.name else piece.path
    return "\n".join([f"{title}:", *(lines[n] for n in sorted(kept))])
