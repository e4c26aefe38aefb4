"""Apply a model's reply to a file exactly, or refuse it with a reason that says what to send.

| The reply has | What happens |
|---|---|
| Whole definitions | Each replaces the one of its name, or is added |
| SEARCH and REPLACE pairs | Each old text that fits one place is replaced |
| The text of a file that has no definitions | It replaces the file |

No line is lost that the model has not seen.
"""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import is_test
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import (
    Code,
    code_in,
    end_of,
    is_definition,
    pieces_of,
    top_of,
)
from lessonkit.patching.imports import FindImport, with_imports
from lessonkit.patching.indenting import indent, indented
from lessonkit.patching.matching import replace_lines
from lessonkit.patching.replacing import USE_SWAPS, Replacing, bare_lines, flat
from lessonkit.patching.replies import Block, blocks_in, is_markdown, swaps_in, text_in
from lessonkit.project.languages import PYTHON, language_of, suffix_of
from lessonkit.project.matching_lines import LineMatcher
from lessonkit.project.syntax import syntax_fault

FEW = 5  # lines


class Unchanged(ToolError):
    """The reply leaves the code as it is."""


@dataclass
class Placing:
    text: str  # the file
    target: Piece  # what the model was asked to change
    seen: Collection[int]  # the numbers of the lines that it was shown
    request: str = ""
    find: FindImport | None = None
    insists: bool = False  # whether the model has sent this reply before
    unseen: dict[Piece, str] = field(default_factory=dict)  # what it wrote for those, in vain
    examples: list[str] = field(default_factory=list)  # the start of each block that only uses code

    def of_reply(self, reply: str) -> str:
        """The file's new text."""
        path = self.target.path
        blocks = [Block(reply)] if is_markdown(path) else blocks_in(reply)
        if swaps_in(reply):
            return self._checked(self._swapped(blocks))
        if not self._takes_definitions():
            return self._checked(self._rewritten(text_in(reply, self.target.text, path)))
        blocks = [block for block in blocks if not self._is_a_quote(block)] or blocks
        code, replacing = code_in(blocks, path), self._by_name()
        has_calls = code.other and is_test(path) and language_of(path) is not PYTHON
        if has_calls and flat(self.text.strip().rpartition("\n\n")[2]) not in flat(reply):
            return self._checked(self._with_calls(code), code.imports)
        if len(blocks) == 1 and self._is_the_whole_file(blocks[0], code):
            whole = replacing.completed(blocks[0].text, code, None)
            return self._checked(self._rewritten(whole, may_shrink=not code.other))
        new, self.unseen = replacing.result(code), replacing.unseen
        uses = [each for each in code.examples if "(" in each or "=" in each]  # and no output
        self.examples = [f"`{each.splitlines()[0][:60]}`" for each in uses]
        names = [piece.names[0] for piece in self.unseen]
        applied = code.only([each for each in code.definitions if each.name not in names])
        return self._checked(new, applied.imports)

    def _with_calls(self, code: Code) -> str:
        """In JavaScript a test is a call, and no definition. A new one ends the file."""
        parts = [*(each.text for each in code.definitions), *code.other]
        new = [part for part in parts if flat(part) not in flat(self.text)]
        if any(flat(part.partition("\n")[0]) in flat(self.text) for part in new):
            raise ToolError(f"Send only new tests. {USE_SWAPS}")
        return "\n\n".join([self.text.rstrip("\n"), *new]) + "\n" if new else self.text

    def _by_name(self) -> Replacing:
        return Replacing(self.text, self.target, self.seen, self.request)

    def _is_a_quote(self, block: Block) -> bool:
        return flat(block.text) in (flat(self.text), flat(self.target.text))

    def _takes_definitions(self) -> bool:
        """Not so prose, data, a new file, code that doesn't parse, or a statement with no name."""
        text, target = self.text, self.target
        if target.kind not in ("lines", "import"):
            return bool(target.names)
        is_code = language_of(target.path) and text.strip() and not syntax_fault(text, target.path)
        return bool(is_code) and target.kind == "lines" and target.text.strip() == text.strip()

    def _is_the_whole_file(self, block: Block, code: Code) -> bool:
        """Whether it has every definition, and the lines between them or new statements."""
        path = self.target.path
        if self.target.kind != "lines" or not self._by_name().has_all(code, None):
            return False
        if any(p.start not in self.seen for p in pieces_of(path, self.text) if is_definition(p)):
            return False  # It is placed by name then, which leaves the unseen ones alone.
        if any(run not in self.text for run in code.other):
            return True
        lines, words = self.text.split("\n"), set(re.findall(r"\w+", block.text))
        pieces, may_differ = pieces_of(path, self.text), set[int]()
        for piece in pieces:
            is_unused = piece.kind == "import" and piece.names and not words & {*piece.names}
            if is_definition(piece) or (is_unused and code.imports):
                may_differ.update(range(top_of(piece), end_of(piece, pieces, lines) + 1))
        between = [line for number, line in enumerate(lines, 1) if number not in may_differ]
        return {*between} <= {"", *block.text.split("\n")}

    def _swapped(self, blocks: Sequence[Block]) -> str:
        """An old text that occurs twice is the one in the target, which the model was shown."""
        text, own = self.text, f"{self.target.text}\n"
        for block in blocks:
            if not (swaps := swaps_in(block.text)) and not self._is_a_quote(block):
                raise ToolError("Send all of the change as SEARCH and REPLACE pairs.")
            for old, new in swaps:
                if not (text or old.strip()):  # a new file
                    text = new
                elif flat(old) in flat(own) and text.count(own) == 1:
                    text = text.replace(own, own := _with_swap(own, old, new))
                else:
                    text = _with_swap(text, old, new)
        return text

    def _rewritten(self, new: str, may_shrink: bool = False) -> str:
        target = self.target
        if language_of(target.path):
            new = indented(new, target.path, indent(target.text))
        written = {line.strip() for line in new.split("\n")} | {""}
        numbered = enumerate(target.lines, target.start)
        loses_unseen = any(n not in self.seen and x.strip() not in written for n, x in numbered)
        drops_most = not may_shrink and _drops_most(target.text, new)
        was, now = len(bare_lines(target.text)), len(bare_lines(new))
        # With fewer lines than before, it looks like an addition that was sent alone.
        if loses_unseen or (drops_most and not was <= min(FEW, now)):
            raise ToolError(f"That would delete much of {target.path}. {USE_SWAPS}")
        for key in _keys(target.text, target.path) - _keys(new, target.path):
            if key not in self.request:
                raise ToolError(f"That would delete `{key}`. {USE_SWAPS}")
        if drops_most and not self.insists:
            raise ToolError(
                f"That would delete much of {target.path}. Send the whole file, with the lines "
                "that should stay. If none should, send the same again."
            )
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


def _with_swap(text: str, old: str, new: str) -> str:
    if old.strip() and len(re.findall(f"(?m)^(?={re.escape(old)})", text)) == 1:
        return f"\n{text}".replace(f"\n{old}", f"\n{new}")[1:]
    try:  # The model was shown the lines without their margin.
        return replace_lines(text, old, new)
    except ToolError:
        first = old.strip().partition("\n")[0]
        raise ToolError(
            f"The SEARCH lines from `{first}` on must fit exactly one place. "
            "Copy whole lines, with a neighbour if they occur twice."
        ) from None


def _keys(text: str, path: str) -> set[str]:
    """The outermost keys of a JSON or TOML file. Models often send only the one that changes."""
    with suppress(ValueError, KeyError, RecursionError):
        value = {".json": json.loads, ".toml": tomllib.loads}[suffix_of(path)](text)
        return set(value) if isinstance(value, dict) else set()
    return set()


def is_close(old: str, new: str) -> bool:
    """Whether `new` looks like an edit of `old`."""
    return SequenceMatcher(None, flat(old).strip(), flat(new).strip()).ratio() > 0.7


def _drops_most(old: str, new: str) -> bool:
    """Whether over half of the old lines, or their whole end, are gone and not merely edited."""
    was, now = bare_lines(old), bare_lines(new)
    gone = Counter(was) - Counter(now)
    for kind, i, i_end, j, j_end in LineMatcher(was, now).get_opcodes():
        for before, after in zip(was[i:i_end], now[j:j_end], strict=False):
            if kind == "replace" and is_close(before, after):
                gone -= Counter([before])
    adds_lines = bool(Counter(now) - Counter(was))
    if len(was) <= FEW:
        return adds_lines and 0 < len(was) <= 2 * gone.total()
    stops_early = adds_lines and len(now) + FEW < len(was) and all(gone[x] for x in was[-FEW:])
    return gone.total() > len(was) / 2 or stops_early
