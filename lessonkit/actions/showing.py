"""The code that a request is about, whole. It is a head start: the model can always read more."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from lessonkit.actions.locate.from_report import suspects
from lessonkit.codemap import clues
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece, whole_file
from lessonkit.codemap.roles import role_of
from lessonkit.codemap.words import word_scores
from lessonkit.patching.definitions import end_of, is_definition, pieces_of, top_of
from lessonkit.patching.indenting import indent
from lessonkit.patching.replies import fenced
from lessonkit.project.languages import language_of
from lessonkit.project.sandbox import Sandbox

SHORT = 1200  # Characters. A class or a file that is no longer is shown whole.
MOST_NAMED, MOST_MEMBERS = 4, 25
PLAIN = re.compile(r"(?<![\w.])(?:[A-Z]\w+|\w{5,})(?!\.?\w)")
FLAG = re.compile(r"(?<![\w-])--\w[\w-]+")
CONSTRUCTORS = ("__init__", "constructor", "new")


def named_in(request: str, code: CodeMap) -> list[Piece]:
    """The definitions that a request or its traceback names, and then its other files."""
    files = files_in(request, code)
    frames = [clue.place for clue in clues.frames(request, code, 1)]
    found = [p for p in frames if isinstance(p, Piece) and role_of(p.path) == "code"][:2]
    found += _defined(clues.code_names(request), request, code)
    # A plain word may be a name too. A short one, or a method's, is more often only English.
    plain = _defined(PLAIN.findall(request)[:60], request, code)
    plain = [piece for piece in plain if role_of(piece.path) == "code"]
    found += [piece for piece in plain if piece.kind == "class"]
    if not any(piece.kind == "function" for piece in found):
        owners = ["", *(piece.title for piece in found)]
        found += [piece for piece in plain if piece.kind == "function" and piece.owner in owners]
    parts = [part for piece in found for part in _parts_of(piece, found, request, code)]
    for path in (path for path in files if path not in [piece.path for piece in parts]):
        parts += _parts_of(whole_file(path, code.sandbox.shown(path)), found, request, code)
    parts = list(dict.fromkeys(parts))
    return [p for p in parts if not any(_is_inside(p, other) for other in parts)][:MOST_NAMED]


def best_matches(request: str, code: CodeMap, named: Sequence[Piece] = ()) -> list[Piece]:
    """The code that holds a request's flags and names, or else that fits its words best.

    None is needed if the request has `named` a function, or a whole file of code.
    """
    if any(p.kind == "function" or (language_of(p.path) and not p.names) for p in named):
        return []
    texts = [*FLAG.findall(request), *clues.code_names(request)][:10]
    holders = (code.containing(text, MOST_NAMED + 1) for text in texts)
    best = [p for pieces in holders if len(pieces) <= MOST_NAMED for p in pieces if p.names]
    best = best or [each.piece for each in suspects(request, code, by_meaning=False)[0][:3]]
    best = [p for p in dict.fromkeys(best) if is_definition(p) and p.kind != "prose"]
    best = [piece for piece in best if not any(piece.text in each.text for each in named)]
    totals = accumulate(len(piece.text) for piece in best)
    fitting = [piece for piece, total in zip(best, totals, strict=True) if total <= SHORT]
    return [code.shown(piece) for piece in fitting or best[:1]]


def _defined(names: list[str], request: str, code: CodeMap) -> list[Piece]:
    meant = (meanings(name, request, code) for name in dict.fromkeys(names))
    return [piece for pieces in meant if len(pieces) <= 2 for piece in pieces]


def files_in(request: str, code: CodeMap) -> list[str]:
    """The project's files that a request names, as `docs/use.md`, `use.md` or `README`."""
    found = [clue.place for clue in clues.paths(request, code, 1) if isinstance(clue.place, str)]
    words = set(re.findall(r"\b[A-Z]{4,}\b(?!\.\w)", request))
    found += [path for path in code.files() if path.partition(".")[0] in words]
    return list(dict.fromkeys(found))


def meanings(name: str, request: str, code: CodeMap) -> list[Piece]:
    """What a name may mean, once the rest of the request has been taken into account."""
    found = [p for p in code.definitions(name) if is_definition(p) and p.kind != "prose"]
    # An overload has the name of its function. The longest is the one that does the work.
    found = [*{str(p): p for p in sorted(found, key=lambda p: len(p.text))}.values()]
    words, files = set(re.findall(r"\w+", request)), files_in(request, code) if found[1:] else []
    preferences: list[Callable[[Piece], bool]] = [
        lambda piece: piece.path in files,
        lambda piece: piece.owner in words - {name},
        lambda piece: role_of(piece.path) == "code",
        lambda piece: piece.path.startswith("src/"),  # The others may be built from it.
        lambda piece: piece.kind not in ("type", "constant"),  # It may only stand for a function.
        lambda piece: piece.kind == "class",  # Its constructor may have its name.
    ]
    for fits in preferences:
        found = [piece for piece in found if fits(piece)] or found
    return sorted(found, key=lambda piece: (piece.path, piece.start))


def _parts_of(piece: Piece, named: Sequence[Piece], request: str, code: CodeMap) -> list[Piece]:
    """The piece itself. Of a long class or file, the part that fits the request best."""
    if piece.names and piece.kind != "class":
        return [code.shown(piece)]
    text = code.sandbox.shown(piece.path)
    if piece.names:
        lines = text.split("\n")
        end = end_of(piece, pieces_of(piece.path, text), lines)
        piece = replace(piece, end=end, text="\n".join(lines[piece.start - 1 : end]))
    has_a_named_part = any(p.kind == "function" and p.owner in piece.names for p in named)
    if len(piece.text) <= SHORT and not has_a_named_part:
        return [piece]
    inside = [p for p in code.pieces(piece.path) if piece.start < p.start <= piece.end]
    makers = [p for p in inside if piece.names and {*p.names} & {*CONSTRUCTORS}][:1]
    others = [p for p in inside if p.kind not in ("import", "class") and p not in makers]
    if not others or (piece.names and any(each.kind == "function" for each in named)):
        return [*map(code.shown, makers)]
    scores = word_scores(request, [f"{p.title}\n{p.text}" for p in others])
    return [*map(code.shown, [*makers, others[scores.index(max(scores))]])]


def _is_inside(piece: Piece, other: Piece) -> bool:
    return piece.path == other.path and other.start < piece.start <= other.end


def as_blocks(pieces: Sequence[Piece], sandbox: Sandbox, page: int) -> str:
    """The pieces in the form that a reply should have: a path, and below it a block of code."""
    blocks, paths = [], [piece.path for piece in pieces]
    in_order = sorted(pieces, key=lambda piece: (paths.index(piece.path), piece.start))
    for (path, owner), group in groupby(in_order, lambda piece: (piece.path, piece.owner)):
        members, lines = list(group), sandbox.shown(path).split("\n")
        opening, at = _opening(owner, members[0], lines)
        parts = [opening] if opening else []
        for piece in members:  # Pieces that are apart must not look like neighbours.
            if parts and "".join(lines[at : top_of(piece) - 1]).strip():
                parts.append(f"{indent(piece.text)}...")
            parts.append("\n".join(filter(None, [piece.remark, piece.text])))
            at = piece.end
        text = "\n\n".join(parts)
        cut = f"\n[It goes on, to line {members[-1].end}.]" if len(text) > page else ""
        text = text[:page].rpartition("\n")[0] if cut else text
        blocks.append(f"{path}\n{fenced(text, path)}{cut}")
    return "\n\n".join(blocks)


def other_members(pieces: Sequence[Piece], code: CodeMap) -> str:
    """A line with the rest of the first method's class, by name. A model would invent those."""
    for method in [piece for piece in pieces if piece.owner and piece.kind == "function"][:1]:
        members = [p for p in code.pieces(method.path) if p.owner == method.owner and p.names]
        fields = [name for p in members for name in re.findall(r"\bself\.(\w+)(?::.+)? = ", p.text)]
        own = [f"{p.names[0]}()" if p.kind == "function" else p.names[0] for p in members]
        seen = {word for piece in pieces for word in piece.words}
        names = [n for n in fields + own if n.strip("()") not in seen and not n.startswith("__")]
        if names := list(dict.fromkeys(names)):
            more = " and more" if names[MOST_MEMBERS:] else ""
            return f"\n{method.owner} also has {', '.join(names[:MOST_MEMBERS])}{more}."
    return ""


def _opening(owner: str, member: Piece, lines: list[str]) -> tuple[str, int]:
    """In Python, the line that opens a method's class, and its number. A reply will copy it."""
    opens = re.compile(rf"\s*class {re.escape(owner)}\b.*:$").match
    for number in range(member.start, 0, -1) if owner and member.path.endswith(".py") else []:
        if opens(line := "".join(lines[number - 1 : number])):
            return line, number
    return "", 0
