"""What a text points to in a project. Each kind of clue is worth up to the points at its top."""

import re
from collections.abc import Collection, Iterator

from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.ranking import Clue
from lessonkit.codemap.roles import Role, role_of
from lessonkit.codemap.words import UNSPACED, stems
from lessonkit.project.languages import LANGUAGES

AT_LINE = "at a line in the report"
MOST = 60  # Mentions of one kind. A log may have thousands.
FRAMES = {re.compile(frame): language for language in LANGUAGES for frame in language.frames}
PATH = re.compile(r"(?<![\w./\\-])([\w./\\-]+\.[A-Za-z0-9]+)(?:(?::|,? line |#L)(\d{1,9}))?")
DOTTED = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
QUOTE = re.compile(r"""(?<!\w)["'`“‘]([^"'`“”‘’\n]{8,200})["'`”’]|\w(?:Error|Exception): (.{8,})""")


def frames(text: str, code: CodeMap, points: float) -> Iterator[Clue]:
    """The frames of a stack trace. The one nearest to the failure counts most."""
    found = [frame for pattern in FRAMES for frame in pattern.finditer(text)]
    found.sort(key=lambda frame: frame.start() * (1 if FRAMES[frame.re].innermost_first else -1))
    mentions = [(f["path"], f["line"], f["name"], FRAMES[f.re]) for f in found]
    for written, number, name, language in list(dict.fromkeys(mentions))[:MOST]:
        written += "" if "." in written else language.suffixes[0]  # It may name only a class.
        line, name = int(number or 0), (name or "").rpartition(".")[2]
        for path in same_file(written, code):
            # The report may be of another version, in which only the function's name still holds.
            named = [piece for piece in code.pieces(path) if name in piece.names]
            at_line = code.at(path, line)
            if at_line and (at_line in named or not named):
                yield Clue(at_line, points, AT_LINE, line)
            elif named:
                nearest = min(named, key=lambda piece: abs(piece.start - line))
                yield Clue(nearest, points, "in the traceback")
            points *= 0.7


def paths(text: str, code: CodeMap, points: float) -> Iterator[Clue]:
    """Files that are mentioned outside a traceback."""
    for pattern in FRAMES:
        text = pattern.sub("", text)
    mentions = PATH.findall(f"{text} {re.sub(UNSPACED, ' ', text)}")
    for written, line in list(dict.fromkeys(mentions))[: 5 * MOST]:
        same = same_file(written, code)
        for path in same:
            yield Clue(path, points / len(same), "its file is mentioned")
            if piece := line and code.at(path, int(line)):
                yield Clue(piece, points / len(same), AT_LINE, int(line))
            yield from (Clue(piece, 0, "its file is mentioned") for piece in code.pieces(path))


def same_file(written: str, code: CodeMap) -> list[str]:
    """The files that a path may mean. It may be another machine's, so only the ends must agree."""
    written = "/" + written.replace("\\", "/")
    alike = code.called(written.rpartition("/")[2])
    if whole := [path for path in alike if written.endswith(f"/{path}")]:
        return [max(whole, key=len)]
    installed = "/" + written.rpartition("-packages/")[2].lstrip("./")
    ending = [path for path in alike if f"/{path}".endswith(installed)]
    return ending if len(ending) <= 4 else []


def modules(text: str, code: CodeMap, points: float) -> Iterator[Clue]:
    """Files that are mentioned as modules, like `shop.cart.Cart`. An import says too little."""
    text = re.sub(r"(?m)^[> \t]*(from|import) .*", "", text)
    for name in [name for name in dict.fromkeys(DOTTED.findall(text)) if "." in name][:MOST]:
        parts = name.split(".")[:8]
        for length in range(2, len(parts) + 1):
            same = same_file("/".join(parts[:length]) + ".py", code)
            yield from (Clue(path, points / len(same), "its module is mentioned") for path in same)


def code_names(text: str) -> list[str]:
    """The words that look like code: page_count, pageCount, Cart.total, total() or `total`."""
    text = text.replace("::", ".")
    if re.search(UNSPACED, text):  # In such a text, any word in Latin letters may be a name.
        return list(dict.fromkeys(DOTTED.findall(re.sub(UNSPACED, " ", text))))[:MOST]
    found, called = dict.fromkeys(DOTTED.findall(text)), {*re.findall(r"\b(\w+)\(", text)}
    return [
        name
        for name in list(found)[: 20 * MOST]
        if re.search(r"_|\w\w\.|\.\w\w|[a-z][A-Z]|[A-Z]{2}[a-z]{2}", name)  # "e.g." is English.
        or name in called
        or f"`{name}`" in text
    ][:MOST]


def names(text: str, code: CodeMap, points: float) -> Iterator[Clue]:
    """The definitions of names in the text. They share the points, so `get` counts for little."""
    for name in code_names(text):
        *qualifiers, last = name.split(".")
        for found in [
            code.definitions(name) or code.definitions(last),
            *map(code.definitions, qualifiers[-1:]),
        ]:
            own = [piece for piece in found if role_of(piece.path) == "code"] or found
            homes = len({piece.path for piece in own})
            yield from (Clue(piece, points / homes, "it is named") for piece in own if homes <= 8)


def quotes(text: str, code: CodeMap, points: float) -> Iterator[Clue]:
    """Messages that the text quotes, where the code writes them."""
    quoted = [a or b.strip()[:200] for a, b in QUOTE.findall(text)]
    yield from _written(
        [quote for quote in quoted if " " in quote], code, points, "quoted in the report"
    )


def literals(text: str, code: CodeMap, points: float) -> Iterator[Clue]:
    """Short texts in quotation marks or square brackets, where the code has them."""
    found = re.findall(r"""(?<!\w)(?:["'“‘]([^"'“”‘’\n]{4,80})["'”’]|(\[\w{3,40}\]))""", text)
    yield from _written([a or b for a, b in found], code, points, "it is quoted")


def copied_lines(text: str, code: CodeMap, points: float) -> Iterator[Clue]:
    """Lines of the project's code that were pasted into the text."""
    lines = [re.sub(r"^[-+>\s]*(\d+ )?", "", line).strip() for line in text.split("\n")]
    long = [line for line in lines if 20 <= len(line) <= 200 and re.search(r"[=(]", line)]
    yield from _written(long, code, points, "its code is in the report")


def _written(texts: list[str], code: CodeMap, points: float, why: str) -> Iterator[Clue]:
    for text in list(dict.fromkeys(texts))[:MOST]:
        holders = code.containing(text, 5)
        for piece in holders if len(holders) < 5 else []:
            line = piece.start + piece.text.partition(text)[0].count("\n")
            yield Clue(piece, points / len(holders), why, line)


def piece_words(
    text: str, code: CodeMap, points: float, why: str, roles: Collection[Role]
) -> Iterator[Clue]:
    """The pieces that share the most telling words with the text, by BM25."""
    scores = code.matching(text, roles, 200)
    best = max(scores.values(), default=1)
    return (Clue(piece, points * score / best, why) for piece, score in scores.items())


def file_words(
    text: str, code: CodeMap, points: float, why: str, roles: Collection[Role]
) -> Iterator[Clue]:
    """The same for whole files."""
    scores = code.matching_files(text, roles, 200)
    best = max(scores.values(), default=1)
    return (Clue(path, points * score / best, why) for path, score in scores.items())


def path_words(text: str, files: Collection[str], points: float) -> Iterator[Clue]:
    """Files whose name, and whose folder's name, are made of the text's words."""
    said = stems(text[:20_000])
    for path in files:
        *folders, name = (path.rpartition(".")[0] or path).removesuffix("/__init__").split("/")
        for part, why in [
            (name, "its file's name fits"),
            (" ".join(folders[1:]), "its folder's name fits"),
        ]:
            if roots := stems(part):
                yield Clue(path, points * len(roots & said) / len(roots), why)
