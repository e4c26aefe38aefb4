"""Delete a definition that nothing uses, with its imports and exports. No model is asked."""

import re
from pathlib import Path

from lessonkit.actions.renaming.mentions import Meaning, Place, project_texts, undecided
from lessonkit.actions.renaming.rename import Renamed, find_meanings
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import top_of
from lessonkit.patching.patch import Patch
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import Sandbox

# Each of these is a whole statement that has only the one name, written here as NAME.
ONLY_ENTRY = [
    r"from \S+ import (\(\s*)?NAME( as NAME)?(,?\s*\))?([ ]*#.*)?",
    r"__all__\.append\(.NAME.\)",
    r"(import|export) \{\s*NAME,?\s*\}( from \S+)?;?",
    r"(const|let|var) \{\s*NAME,?\s*\} = require\(\S+\);?",
    r"(pub(\(\w+\))? )?use [\w:]+::NAME;",
    r"import static [\w.]+\.NAME;",
]
# Each of these is one entry of a list, with its comma.
ONE_OF_SEVERAL = [
    r"^[ \t]*ENTRY,?([ ]*(#|//).*)?\n",  # on a line of its own
    r"(?<=[ ,(\[{])ENTRY,[ ]*",
    r",[ ]*ENTRY(?=[ ]*([)\]}#]|$))",  # the last
    r"(?<=\[)ENTRY(?=\])|(?<=\{)[ ]*ENTRY[ ]*(?=\})",  # the only one
]
ENTRY = r"""["']?NAME( as NAME)?["']?"""
TUPLE_OF_ONE = re.compile(r"""__all__.*= \(\s*["']\w+["'](?=\s*\))""")  # It needs a comma.


def delete(
    sandbox: Sandbox, piece: Piece, patch: Patch | None = None, python: Path | None = None
) -> Renamed:
    """`patch`, and then no `piece`, nor any import or export that is proved to be it.

    `python` is the project's interpreter. A `ToolError` names the code that still uses it.
    """
    patch = patch or Patch()
    texts = project_texts(sandbox, patch)
    piece = _current(piece, texts.get(piece.path, ""))
    name = piece.names[0]
    own_lines = range(top_of(piece), piece.end + 1)
    meanings = find_meanings(sandbox, texts, piece, name, "", python)
    outside = [p for p in meanings if p.path != piece.path or p.line not in own_lines]
    entries = [place for place in outside if meanings[place] is Meaning.ENTRY]
    users = [place for place in outside if _is_use(meanings[place], place, piece, texts)]
    if users:
        described = dict.fromkeys(_user_at(place, texts[place.path]) for place in users)
        raise ToolError(f"It is still used by {', '.join(list(described)[:5])}.")

    spans = {piece.path: {_span_of_lines(own_lines, texts[piece.path])}}
    for place in entries:
        spans.setdefault(place.path, set()).add(_span_of_entry(name, place, texts[place.path]))
    for path in spans:
        text = texts[path]
        for start, end in sorted(spans[path], reverse=True):
            text = text[:start] + text[end:]
        text = TUPLE_OF_ONE.sub(r"\g<0>,", text)
        patch = patch.with_text(sandbox, path, text.lstrip("\n"))
        texts[path] = patch.text(sandbox, path)
    unmoved = {place: meanings[place] for place in meanings if place.path not in spans}
    return Renamed(patch, undecided(name, texts, unmoved))


def _current(piece: Piece, text: str) -> Piece:
    """The piece as the text has it now, if it can be removed by whole lines."""
    pieces = outline(piece.path, text)
    same = [each for each in pieces if each.title == piece.title and each.kind != "import"]
    if not same:
        raise ToolError(f"There is no {piece} now.")
    piece = min(same, key=lambda each: abs(each.start - piece.start))
    sharing = [each for each in pieces if each.start <= piece.end and piece.start <= each.end]
    if piece.kind not in ("function", "constant") or piece.names[1:] or sharing[1:]:
        raise ToolError("Only a function or a constant with lines of its own can be deleted.")
    return piece


def _is_use(meaning: Meaning, place: Place, piece: Piece, texts: dict[str, str]) -> bool:
    """Whether a mention is code that needs the piece, or code that may well need it."""
    if meaning is not Meaning.UNKNOWN:
        return meaning in (Meaning.NAME, Meaning.SHORTHAND)
    if piece.owner:  # An object of unknown type may be of its class.
        return True
    # Outside Python, a plain call may reach it as a global, or by an import that we can't follow.
    line = texts[place.path].split("\n")[place.line - 1]
    before, rest = line[: place.column], line[place.column :]
    is_plain_call = rest.startswith(f"{piece.names[0]}(") and not before.endswith(".")
    return is_plain_call and language_of(piece.path) is not PYTHON


def _user_at(place: Place, text: str) -> str:
    """The function round a place, or else its line."""
    for piece in outline(place.path, text):
        if piece.kind == "function" and piece.start <= place.line <= piece.end:
            return str(piece)
    return f"{place.path}:{place.line}"


def _span_of_lines(numbers: range, text: str) -> tuple[int, int]:
    """Where these lines start and end in the text, with the blank lines that set them apart."""
    lines = text.split("\n")
    above = "\n".join(lines[: numbers.start - 1]).rstrip("\n")
    return len(above), len("\n".join(lines[: numbers.stop - 1]))


def _span_of_entry(name: str, place: Place, text: str) -> tuple[int, int]:
    """What to remove for an import or export: its whole statement, or its part of a list."""
    at = sum(len(line) + 1 for line in text.split("\n")[: place.line - 1]) + place.column
    statements = [rf"^[ \t]*{pattern}$\n?" for pattern in ONLY_ENTRY]
    parts = [pattern.replace("ENTRY", ENTRY) for pattern in ONE_OF_SEVERAL]
    for pattern in statements + parts:
        for found in re.finditer(pattern.replace("NAME", re.escape(name)), text, re.MULTILINE):
            if found.start() <= at < found.end():
                return found.span()
    raise ToolError(f"It is still used by {place.path}:{place.line}, which I can't remove exactly.")
