"""Turn a model's reply into candidates. One reply may hold several, and most are cheap to try."""

import re
import sys
from collections.abc import Iterator

from lessonkit.jobs.fix.candidates import Candidate, Change, applied
from lessonkit.jobs.fix.sampling import Sample
from lessonkit.patching.edits import Edit, apply_edits, find_edits
from lessonkit.patching.splicing import splice, splice_lines, with_imports

CONDITION = re.compile(r"(\s*(?:if|elif|while) )(.*):")


def candidates_in(sample: Sample, text: str) -> Iterator[Candidate]:
    """The smallest first. `text` is the file that holds the sample's suspect."""
    suspect, piece = sample.suspect, sample.suspect.piece
    if (piece.kind != "function" or "def " in sample.reply) and (
        whole := splice(text, piece, sample.reply)
    ):
        for edits in _parts(find_edits(text, whole)):
            change = Change.between(piece, text, apply_edits(text, edits))
            yield Candidate(suspect, (change,), "model")
    for version in splice_lines(piece, sample.line, sample.reply):
        change = Change.between(piece, piece.text, version, piece.start)
        for each in [change, *_with_old_condition(change)]:
            yield Candidate(suspect, (each, *_imports(text, each)), "model")


def _parts(edits: list[Edit]) -> list[list[Edit]]:
    """Each edit alone, all but one, and all: a right edit may come with needless or wrong ones."""
    if len(edits) > 6:
        return [edits]
    all_but_one = [[other for other in edits if other is not edit] for edit in edits]
    return [*([edit] for edit in edits), *(all_but_one if len(edits) > 2 else []), edits]


def _with_old_condition(change: Change) -> list[Change]:
    """Asked for a better condition, a model often writes only the case that the old one missed."""
    piece = change.piece
    if len(change.lines) != 1 or change.stop != change.start + 1:
        return []
    lines = piece.text.split("\n")[change.start - piece.start], change.lines[0]
    old, new = (CONDITION.fullmatch(line) for line in lines)
    if not (old and new):
        return []
    both = (f"({part[2]})" if " or " in part[2] else part[2] for part in (old, new))
    joined = [f"{old[2]} or {new[2]}", " and ".join(both)]
    return [change._replace(lines=(f"{old[1]}{condition}:",)) for condition in joined]


def _imports(text: str, change: Change) -> list[Change]:
    """The imports that the new lines need."""
    new = "\n".join(change.lines)
    if not sys.stdlib_module_names.intersection(re.findall(r"(?<![\w.])(\w+)\.\w", new)):
        return []
    changed = applied(text, [change])
    imports = Change.between(change.piece, changed, with_imports(changed, "", new))
    return [imports] if imports.lines else []
