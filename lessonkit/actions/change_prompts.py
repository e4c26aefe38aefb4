"""For one step of a plan: what a small model is shown, and what it is told to reply with."""

import re
from collections.abc import Sequence

from lessonkit.actions.places import has_word, label
from lessonkit.actions.steps import PlanStep, Verb
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.codemap.words import word_scores
from lessonkit.model.reply import Message
from lessonkit.patching.merging import LONG
from lessonkit.patching.patch import Patch
from lessonkit.patching.replies import fenced
from lessonkit.patching.rows import rows_of
from lessonkit.project.languages import language_of

Prompt = tuple[str, str]  # the code to show, and what to reply with
DEFINES = re.compile(r".*\b(def|class|func|fn|function) \w+|((self|this)\.\w+|[A-Z_]+)(?=\b.*=)")
ONLY_LINES = "the new or changed lines"
PRICE = """def price(items, code):
    total = sum(item.cost for item in items)
    if code == "HALF":
        total /= 2
    elif code:
        raise KeyError(code)
    return round(total, 2)"""
READ = """def read(self, path):
    text = self.cache.get(path)
    if text is None:
        text = open(path).read()
    return text.strip()"""
# Without these, a small model copies all that it is shown. That is slow, and it makes slips.
SHORT_REPLIES = [
    (PRICE, "The code FREE should make it cost nothing", 'elif code == "FREE":\n    total = 0'),
    (
        READ,
        "Let me choose the encoding, with UTF-8 as the default",
        'def read(self, path, encoding="utf-8"):\n'
        "    ...\n        text = open(path, encoding=encoding).read()",
    ),
    (
        READ,
        "It crashes if path is None. Give an empty string then",
        'if path is None:\n    return ""\ntext = self.cache.get(path)',
    ),
]


def order_for(wanted: str) -> str:
    return f"Reply with only {wanted}, in one code block."


def examples_for(wanted: str) -> list[Message]:
    """Earlier turns that show the model what such a reply looks like."""
    turns = []
    for code, request, reply in SHORT_REPLIES if wanted == ONLY_LINES else []:
        asked = f"{fenced(code, 'a.py')}\n\nRequest: {request}\n{order_for(wanted)}"
        turns.append({"role": "user", "content": asked})
        turns.append({"role": "assistant", "content": fenced(reply, "a.py")})
    return turns


def for_code(step: PlanStep, piece: Piece, text: str, request: str, tries: int) -> Prompt:
    """`text` is the file that holds `piece`. Every second try asks for a long function whole."""
    path, name = piece.path, piece.title or piece.path
    if not piece.text:
        return "", f"the whole of {path}"
    if step.verb is Verb.ADD and language_of(path):
        functions = [p for p in outline(path, text) if p.kind == "function"]
        beside = [p for p in functions if p.owner == piece.title] or functions
        examples = _examples(beside, f"{request} {step.what}")
        code = "\n\n".join(excerpt(piece, step.what, 20) for piece in examples)
        if piece.kind == "class" and (whole := excerpt(piece, "", 999)).count("\n") < LONG:
            code = whole
        called = [name for name in step.needs if f"{name}(" in request]
        names = "` and `".join(dict.fromkeys(filter(None, [step.new_name, *called])))
        wanted = f"the new `{names}`" if names else "the new definition"
        wanted += " with `@property`" * ("property" in step.needs)
        # Unless it is told the name, a small model copies the example, and makes a mistake in it.
        for each in [p for p in examples if has_word(request, p.names[0])][-1:]:
            wanted += f", which should call `{each.names[0]}` if it can"
        return f"`{name}` has this:\n{fenced(code, path)}", wanted
    is_documenting = step.verb is Verb.DOCUMENT and bool(language_of(path))
    code = excerpt(piece, f"{request} {step.what}", 2 * LONG, is_documenting)
    shown = f"This is {label(piece)}:\n{fenced(code, path)}"
    if is_documenting:
        return shown, "its first line and its documentation"
    if code.count("\n") > LONG and language_of(path):
        is_whole = piece.kind == "function" and code == excerpt(piece, "", len(piece.lines))
        return shown, f"the changed `{name}`" if is_whole and tries % 2 else ONLY_LINES
    if code.count("\n") > LONG or (step.verb is Verb.ANY and not step.what):
        return shown, "what is new or changed"
    return shown, f"the changed `{name}`"


def unseen(reply: str, piece: Piece, text: str, shown: str) -> Piece | None:
    """The function in a long class or file that a reply rewrites, although it wasn't shown."""
    inside = [p for p in outline(piece.path, text) if piece.start < p.start <= piece.end]
    for each in inside if piece.kind in ("class", "lines") else []:
        is_written = each.kind == "function" and any(
            found[0].endswith(f" {each.names[0]}") for found in DEFINES.finditer(reply)
        )
        if is_written and not all(each.lines[n].strip() in shown for n in (0, -1)):
            return each
    return None


def new_names(patch: Patch, path: str) -> str:
    """The lines of earlier steps that define a name, so that the steps agree on their names."""
    removed, added = patch.changed_lines()
    old = "\n".join([*removed, "def __init__"])  # A constructor has no name to agree on.
    lines = [found for line in added if (found := DEFINES.match(line.strip()))]
    shown = "\n".join([found.string for found in lines if found[0] not in old][-12:])
    return shown and f"These lines were added already:\n{fenced(shown, path)}\n\n"


def for_test(subjects: Sequence[Piece], tests: Sequence[Piece], request: str, tries: int) -> Prompt:
    """The code to test, and one of the `tests` as an example. Each try is shown something else."""
    shown = [f"{label(p)}:\n{fenced(excerpt(p, request, LONG), p.path)}" for p in subjects[-2:]]
    names = {name for piece in subjects for name in (piece.owner, *piece.names)}
    fits = dict(zip(tests, word_scores(request, [p.text for p in tests]), strict=True))
    # One that calls the same code shows how to set it up. A word in a comment shows nothing.
    ranked = sorted(tests, key=lambda p: len(p.lines) / 20 - len(names & {*p.uses}) - fits[p] / 2)
    # A small model copies an example even if that doesn't fit, so every third try has none.
    for best in ranked[tries * 2 // 3 :][:1] if tries % 3 != 1 else []:
        shown.append(f"A test in {best.path}:\n{fenced(best.text, best.path)}")
    return "\n\n".join(shown), "one short new test, with one call of the code and one assertion"


def excerpt(piece: Piece, words: str, most: int, with_comments: bool = False) -> str:
    """The piece or, if it has over `most` lines, its first and those that fit the words best."""
    hidden = range(0) if with_comments else piece.docstring
    numbered = enumerate(piece.text.split("\n"), piece.start)
    lines = [line for number, line in numbered if number not in hidden]
    if not with_comments and piece.names and (language := language_of(piece.path)):
        # A model would spend its time on copying them, and the merge keeps them anyway.
        lines = [line for line in lines if not line.lstrip().startswith(f"{language.comment} ")]
    if len(lines) > most:
        scores, size = word_scores(words, lines), most * 2 // 3
        start = max(range(len(lines) - size + 1), key=lambda n: sum(scores[n + 2 : n + size - 2]))
        rows = rows_of(piece.text, piece.path)  # A signature may take several lines.
        header = sum(r.code.count("\n") + 1 for r in rows[: 1 + rows[0].is_decorator])
        before = [*lines[:header], "    ..."] if start > header else lines[:start]
        after = ["    ..."] if lines[start + size :] else []
        lines = [*before, *lines[start : start + size], *after]
    return "\n".join(lines)[:6000]


def _examples(pieces: list[Piece], words: str) -> list[Piece]:
    """The one that is most like `words` and, in a class, the first, which sets the attributes."""
    scores = dict(zip(pieces, word_scores(words, [p.text for p in pieces]), strict=True))
    named = [piece for piece in pieces if has_word(words, piece.names[0])]
    best = max(named or pieces, key=scores.__getitem__, default=None)
    return [piece for piece in pieces if piece == best or (piece == pieces[0] and piece.owner)]
