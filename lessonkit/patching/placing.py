"""Apply a model's reply to a file exactly, or refuse it with a reason that says what to send.

| The reply has | What happens |
|---|---|
| Whole definitions | Each replaces the one of its name, or is added |
| SEARCH and REPLACE pairs | Each old text that fits one place is replaced |
| The text of a file that has no definitions | It replaces the file |

No line is lost that the model has not seen.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import Code, code_in, is_definition, pieces_of
from lessonkit.patching.imports import FindImport, with_imports
from lessonkit.patching.indenting import indent, indented
from lessonkit.patching.matching import replace_lines
from lessonkit.patching.replacing import USE_SWAPS, Replacing
from lessonkit.patching.replies import blocks_in, swaps_in, text_in
from lessonkit.project.languages import language_of
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.project.syntax import syntax_fault

FEW = 5  # lines


class Unchanged(ToolError):
    """The reply leaves the code as it is."""


class Unseen(ToolError):
    """All that the reply changes is a definition that the model has not seen."""

    def __init__(self, piece: Piece) -> None:
        super().__init__(f"You have not seen `{piece.name}`, so leave it alone.")
        self.piece = piece


@dataclass
class Placing:
    text: str  # the file
    target: Piece  # what the model was asked to change
    seen: Collection[int]  # the numbers of the lines that it was shown
    request: str = ""
    find: FindImport | None = None
    left_out: list[Piece] = field(default_factory=list)  # unseen definitions that a reply rewrote

    def of_reply(self, reply: str) -> str:
        """The file's new text."""
        path = self.target.path
        if swaps := swaps_in(reply):
            return self._checked(self._swapped(swaps))
        if self._takes_definitions():
            code = code_in([block for block in blocks_in(reply) if block.is_for(path)], path)
            if not self._is_a_whole_script(code):
                return self.of_code(code)
        return self._checked(self._rewritten(text_in(reply, self.target.text, path)))

    def of_code(self, code: Code) -> str:
        """The file's new text, for a reply that has been read already."""
        replacing = Replacing(self.text, self.target, self.seen, self.request)
        new, self.left_out = replacing.result(code), replacing.left_out
        if new == self.text and self.left_out:
            raise Unseen(self.left_out[0])
        names = [piece.names[0] for piece in self.left_out]
        applied = code.only([each for each in code.definitions if each.name not in names])
        return self._checked(new, applied.imports)

    def _takes_definitions(self) -> bool:
        """Not so prose, data, a new file, code that doesn't parse, or a statement with no name."""
        text, target = self.text, self.target
        if target.kind not in ("lines", "import"):
            return bool(target.names)
        is_code = language_of(target.path) and text.strip() and not syntax_fault(text, target.path)
        return bool(is_code) and target.kind == "lines" and target.text.strip() == text.strip()

    def _is_a_whole_script(self, code: Code) -> bool:
        """Whether the reply has new statements, and every definition of a file that was shown."""
        if self.target.kind != "lines":
            return False
        defined = {p.names for p in pieces_of(self.target.path, self.text) if is_definition(p)}
        heads = [d.head for each in code.definitions for d in (each, *each.body.definitions)]
        is_new = any(run not in self.text for run in code.other)
        return is_new and defined <= {head.names for head in heads}

    def _swapped(self, swaps: Sequence[tuple[str, str]]) -> str:
        part = f"\n{self.target.text}\n"
        for old, new in swaps:
            if old.strip() and len(re.findall(f"(?=\n{re.escape(old)})", part)) == 1:
                part = part.replace(f"\n{old}", f"\n{new}")
                continue
            try:  # The model was shown the lines without their margin.
                part = replace_lines(part, old, new)
            except ToolError:
                first = old.strip().partition("\n")[0]
                raise ToolError(
                    f"The SEARCH lines from `{first}` on must fit exactly one place. "
                    "Copy whole lines, with a neighbour if they occur twice."
                ) from None
        return self._in_place_of_the_target(part[1:-1])

    def _rewritten(self, new: str) -> str:
        target = self.target
        if language_of(target.path):
            new = indented(new, target.path, indent(target.text))
        written = {line.strip() for line in new.split("\n")} | {""}
        numbered = enumerate(target.lines, target.start)
        loses_unseen = any(n not in self.seen and x.strip() not in written for n, x in numbered)
        if loses_unseen or _drops_most(target.text, new):
            raise ToolError(f"That would delete much of {target.path}. {USE_SWAPS}")
        return self._in_place_of_the_target(new)

    def _in_place_of_the_target(self, new: str) -> str:
        lines = (self.text or "\n").split("\n")
        lines[self.target.start - 1 : self.target.end] = [new] if new else []
        return "\n".join(lines)

    def _checked(self, new: str, offered: Sequence[Piece] = ()) -> str:
        old, path = self.text, self.target.path
        if (fault := syntax_fault(new, path)) and not syntax_fault(old, path):
            raise ToolError(f"That doesn't parse: {fault.partition(': ')[2]}.")
        if (new := with_imports(old, new, path, offered, self.find)) == old:
            raise Unchanged("That is the same as before.")
        return new


def _drops_most(old: str, new: str) -> bool:
    """Whether over half of the old lines are gone, and not merely edited or moved."""
    was, now = ([x.strip() for x in text.split("\n") if x.strip()] for text in (old, new))
    gone = Counter(was) - Counter(now)
    for kind, i, i_end, j, j_end in LineMatcher(was, now).get_opcodes():
        for before, after in zip(was[i:i_end], now[j:j_end], strict=False):
            if kind == "replace" and SequenceMatcher(None, before, after).ratio() > 0.6:
                gone -= Counter([before])
    if len(was) <= FEW:  # Refused only if it is an addition that was sent alone.
        return gone.total() == len(was) > len(now)
    return gone.total() > len(was) / 2
