"""For one step of a plan: what a small model is shown, and what it is told to reply with."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from lessonkit.actions.places import has_word, label
from lessonkit.actions.steps import PlanStep, Verb
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.words import word_scores
from lessonkit.model.reply import Message, estimate
from lessonkit.patching.definitions import pieces_of, top_of
from lessonkit.patching.indenting import indent
from lessonkit.patching.patch import Patch
from lessonkit.patching.replies import SWAP_EXAMPLE, SWAPS, fenced
from lessonkit.project.languages import language_of

DEFINES = re.compile(r".*\b(def|class|func|fn|function) \w+|((self|this)\.\w+|[A-Z_]+)(?=\b.*=)")
EXPORT_LISTS = ("__all__", "module.exports", "export")
DEFINITIONS = "the new or changed definitions, each one whole"
SHORT, LONG = 30, 60  # lines


class Prompt(NamedTuple):
    shown: str
    wanted: str  # what to reply with
    seen: Sequence[int] = ()  # the numbers of the file's lines that are shown


def order_for(wanted: str) -> str:
    return f"Reply with only {wanted}, in one code block."


def examples_for(wanted: str) -> list[Message]:
    """An earlier turn that shows the model what such a reply looks like."""
    if wanted != SWAPS:
        return []
    asked, reply = SWAP_EXAMPLE
    return [
        {"role": "user", "content": f"{asked}\n{order_for(wanted)}"},
        {"role": "assistant", "content": reply},
    ]


def for_code(step: PlanStep, piece: Piece, text: str, request: str, room: int) -> Prompt:
    """`text` is the file that holds `piece`. A reply has `room` for that many tokens."""
    path, words = piece.path, f"{request} {step.what}"
    if not piece.text:
        return Prompt("", f"the whole of {path}")
    if step.verb is Verb.ADD and language_of(path):
        return _for_addition(step, piece, text, request)
    twins = [p for p in pieces_of(path, text) if p.title == piece.title and p.kind == "function"]
    size, tokens = len(piece.lines) - len(piece.docstring), estimate(piece.text)
    is_function = piece.kind == "function"
    is_shown_whole = size <= (3 * LONG if is_function else LONG) and tokens <= 2 * room
    seen = _all_of(piece) if is_shown_whole else best_lines(piece, words, 40)
    if is_function and is_shown_whole:  # A property's getter and setter belong together.
        seen = sorted({*seen, *(n for twin in twins[-3:] for n in _all_of(twin))})
    shown = f"This is {label(piece)}:\n{fenced(_text_of(text, seen), path)}"
    fits_a_reply = size <= (LONG if is_function else SHORT) and tokens <= room * 3 // 4
    if language_of(path) and piece.kind in ("class", "lines") and not fits_a_reply:
        return Prompt(shown, DEFINITIONS, seen)
    if not (is_shown_whole and fits_a_reply):
        return Prompt(shown, SWAPS, seen)
    may_be_new = step.verb is Verb.ANY and piece.names
    return Prompt(
        shown, DEFINITIONS if may_be_new else f"the whole new `{piece.title or path}`", seen
    )


def _for_addition(step: PlanStep, piece: Piece, text: str, request: str) -> Prompt:
    pieces = pieces_of(piece.path, text)
    functions = [p for p in pieces if p.kind == "function"]
    beside = [p for p in functions if p.owner == piece.title] or functions
    examples = _examples(beside, f"{request} {step.what}")
    seen = [number for each in examples for number in best_lines(each, step.what, 20)]
    if piece.kind == "class" and len(piece.lines) - len(piece.docstring) < SHORT:
        seen = _without_docstring(piece)
    called = [name for name in step.needs if f"{name}(" in request]
    names = "` and `".join(dict.fromkeys(filter(None, [step.new_name, *called])))
    wanted = f"the new `{names}`" if names else "the new definition"
    wanted += " with `@property`" * ("property" in step.needs)
    # Unless it is told the name, a small model copies the example, and makes a mistake in it.
    for each in [p for p in examples if has_word(request, p.names[0])][-1:]:
        wanted += f", which should call `{each.names[0]}` if it can"
    for each in [p for p in pieces if p.title in EXPORT_LISTS and not piece.names][:1]:
        seen, wanted = sorted([*seen, *_all_of(each)]), f"{wanted}, and the new `{each.title}`"
    code = fenced(_text_of(text, seen), piece.path)
    return Prompt(f"`{piece.title or piece.path}` has this:\n{code}", wanted, seen)


def new_names(patch: Patch, path: str) -> str:
    """The lines of earlier steps that define a name, so that the steps agree on their names."""
    removed, added = patch.changed_lines()
    old = "\n".join([*removed, "def __init__"])  # A constructor has no name to agree on.
    lines = [found for line in added if (found := DEFINES.match(line.strip()))]
    shown = "\n".join([found.string for found in lines if found[0] not in old][-12:])
    return shown and f"These lines were added already:\n{fenced(shown, path)}\n\n"


def for_test(subjects: Sequence[Piece], tests: Sequence[Piece], request: str, tries: int) -> Prompt:
    """The code to test, and one of the `tests` as an example. Each try is shown something else."""
    shown = [f"{label(p)}:\n{fenced(excerpt(p, request, SHORT), p.path)}" for p in subjects[-2:]]
    names = {name for piece in subjects for name in (piece.owner, *piece.names)}
    fits = dict(zip(tests, word_scores(request, [p.text for p in tests]), strict=True))
    # One that calls the same code shows how to set it up. A word in a comment shows nothing.
    ranked = sorted(tests, key=lambda p: len(p.lines) / 20 - len(names & {*p.uses}) - fits[p] / 2)
    # A small model copies an example even if that doesn't fit, so every third try has none.
    for best in ranked[tries * 2 // 3 :][:1] if tries % 3 != 1 else []:
        shown.append(f"A test in {best.path}:\n{fenced(best.text, best.path)}")
    wanted = "one short new test function, with one call of the code and one assertion"
    return Prompt("\n\n".join(shown), wanted)


def excerpt(piece: Piece, words: str, most: int) -> str:
    """The text of `best_lines`."""
    text = "\n" * (piece.start - 1) + piece.text
    return _text_of(text, best_lines(piece, words, most))


def best_lines(piece: Piece, words: str, most: int) -> list[int]:
    """The numbers of its lines or, of over `most`, the first and those that fit the words best."""
    numbers = _without_docstring(piece)
    lines = dict(enumerate(piece.lines, piece.start))
    if len(numbers) > most:
        scores, size = word_scores(words, [lines[number] for number in numbers]), most - 5
        start = max(range(len(scores) - size + 1), key=lambda n: sum(scores[n + 2 : n + size - 2]))
        numbers = sorted({*numbers[:5], *numbers[start : start + size]})
    sizes = accumulate(len(lines[number]) for number in numbers)
    return [number for number, size in zip(numbers, sizes, strict=True) if size <= 6000]


def _all_of(piece: Piece) -> list[int]:
    return list(range(top_of(piece), piece.end + 1))


def _without_docstring(piece: Piece) -> list[int]:
    docstring = piece.docstring if piece.names else ()
    return [number for number in range(piece.start, piece.end + 1) if number not in docstring]


def _text_of(text: str, numbers: Sequence[int]) -> str:
    """These lines of a file, with `...` where some are skipped."""
    lines, shown = text.split("\n"), []
    for previous, number in pairwise([*numbers[:1], *numbers]):
        skipped = "\n".join(lines[previous : number - 1]).strip()
        if skipped and not skipped.startswith(('"""', "'''")):
            shown.append(f"{indent(lines[number - 1])}...")
        shown.append(lines[number - 1])
    return "\n".join(shown)


def _examples(pieces: list[Piece], words: str) -> list[Piece]:
    """The one that is most like `words` and, in a class, the first, which sets the attributes."""
    scores = dict(zip(pieces, word_scores(words, [p.text for p in pieces]), strict=True))
    named = [piece for piece in pieces if has_word(words, piece.names[0])]
    best = max(named or pieces, key=scores.__getitem__, default=None)
    return [piece for piece in pieces if piece == best or (piece == pieces[0] and piece.owner)]
