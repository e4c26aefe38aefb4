"""Lesson 16: let code find the evidence, so that the model has one step less to get right."""

import math
import re
from collections import Counter

from lessonkit.course.borrowed.pieces import as_block, excerpt, is_test, pieces_in, words_in
from lessonkit.course.borrowed.prompts import is_tiny

from . import files, model

SHORT_FILE = 2000  # In characters. A task that names a longer file gets only some of its pieces.
MOST_CHARACTERS = 4000
ROOM = (1000, 420, 420)  # The best piece gets the most.


def ranked(task, pieces):
    """The pieces that share words with a task, best first. A rare word counts for more."""
    wanted = set(words_in(task))
    counts = [Counter(words_in(f"{p.path} {p.text}") + 3 * words_in(p.name)) for p in pieces]
    holders = Counter(word for count in counts for word in wanted & count.keys())
    scores = {}
    for piece, count in zip(pieces, counts, strict=True):
        length = 0.6 + count.total() / 200  # As in BM25, a long piece needs more matches.
        score = sum(
            math.log(1 + len(pieces) / holders[word]) * count[word] / (count[word] + length)
            for word in wanted & count.keys()
        )
        if score:
            scores[piece] = score * (0.5 if is_test(piece.path) else 1 if piece.name else 0.8)
    return sorted(scores, key=scores.get, reverse=True)


def evidence(task):
    """The short files that a task names, or else the pieces that fit it best, each as a block.

    It is put in front of the task, so it stays within MOST_CHARACTERS. With nothing found, "".
    """
    words = set(re.findall(r"\w+", task)) | set(re.findall(r"\w[\w./-]*\w", task))
    named = {path: files.text_of(path) for path in files.paths() if path in words}
    found = [as_block(path, text) for path, text in named.items() if len(text) <= SHORT_FILE]
    if not found:
        is_order = not task.endswith("?")
        best = ranked(task, pieces_in(named or files.paths()))
        if is_order and is_tiny(model.chosen):
            best = best[:1]  # It copies out all that it is shown, and makes slips as it does.
        for piece, room in zip(best, ROOM, strict=False):
            must_be_whole = is_order and (piece.short_name in words or piece is best[0])
            found.append(excerpt(piece, task, MOST_CHARACTERS - 200 if must_be_whole else room))
    while len("\n\n".join(found)) > MOST_CHARACTERS:
        found.pop()
    return "\n\n".join(found)
