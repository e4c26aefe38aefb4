"""Replace by name: a reply's definition takes the place of the one of its name, or is added."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import dropwhile

from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import (
    Code,
    Definition,
    end_of,
    is_definition,
    pieces_of,
    top_of,
)
from lessonkit.patching.indenting import indent, indented, step_of
from lessonkit.patching.keeping import with_what_was_left_out
from lessonkit.patching.naming import old_version, owner_of
from lessonkit.patching.placeholders import placeholder_in
from lessonkit.patching.replies import SWAP_FORMAT
from lessonkit.project.languages import PYTHON, language_of

USE_SWAPS = f"To change, add or delete a few lines, send them in this form:\n{SWAP_FORMAT}"


class Replacing:
    """One reply, for one file. `seen` has the numbers of the lines that the model was shown."""

    def __init__(self, text: str, target: Piece, seen: Collection[int], request: str) -> None:
        self.text, self.target, self.seen, self.request = text, target, seen, request
        self.path, self.lines = target.path, text.removesuffix("\n").split("\n")
        self.pieces, self.step = pieces_of(self.path, text), step_of(text)
        self.edits: list[tuple[int, int, str]] = []  # new text for `lines[start:end]`
        self.unseen: dict[Piece, str] = {}  # what the reply has for definitions that it guesses at

    def has_all(self, code: Code, home: Piece | None) -> bool:
        """Whether the reply has every definition of the class `home`, or else of the file."""
        olds = [self._old(new, home) for new in code.definitions]
        for new, old in zip(code.definitions, olds, strict=True):
            if old and old.kind == "class" and not self.has_all(new.body, old):
                return False
        return all(piece in olds for piece in self._members(home))

    def completed(self, text: str, code: Code, home: Piece | None) -> str:
        """A whole class or file, with the docstrings and decorators that its members leave out."""
        for new in code.definitions:
            if (old := self._old(new, home)) and old.kind == new.head.kind:
                text = text.replace(new.text, self._completed(new, old), 1)
        return text

    def _completed(self, new: Definition, old: Piece) -> str:
        if old.kind == "function" and old.start in self.seen:
            if line := placeholder_in(old.text, new.text, self.path):
                raise ToolError(f"`{line}` would replace real lines. Send all of `{old.name}`.")
            if old.text.startswith("export ") and "export" not in new.text + self.request.lower():
                raise ToolError(f"That drops `export` from `{old.name}`. Keep it.")
        head = "\n".join(filter(None, [new.head.remark, new.head.text]))
        body = self.completed(new.text.removeprefix(head), new.body, old)
        return with_what_was_left_out(old, new.head, self.request) + body

    def result(self, code: Code) -> str:
        """The file's new text."""
        if self._has_only_statements(code):
            raise self._not_whole()
        self._put(code, None)
        lines = list(self.lines)
        for start, end, new in sorted(self.edits, key=lambda edit: edit[:2])[::-1]:
            lines[start:end] = [new]
        new = "\n".join(lines) if self.text else "\n".join(lines).lstrip("\n")
        return f"{new}\n" if self.edits else self.text

    def _has_only_statements(self, code: Code) -> bool:
        """A lone `total = 0` is a line of the function, and no new constant."""
        if not code.definitions:
            return not code.imports
        heads, known = [each.head for each in code.definitions], [p.names for p in self.pieces]
        are_new = all(head.kind == "constant" and head.names not in known for head in heads)
        return are_new and self.target.kind in ("function", "class")

    def _put(self, code: Code, home: Piece | None) -> None:
        """Place the reply's top level, or the members that it has for the class `home`."""
        if any(flat(run) not in flat(self.text) for run in code.other):
            raise self._not_whole()
        homes = [home or self._class_of(each) for each in code.definitions]
        olds = [self._old(*pair) for pair in zip(code.definitions, homes, strict=True)]
        self._refuse_what_is_unclear(code, olds, home)
        for number, (new, old) in enumerate(zip(code.definitions, olds, strict=True)):
            if not old:  # It keeps its place among the reply's other definitions.
                beside = [old if homes[n] == homes[number] else None for n, old in enumerate(olds)]
                self._add(new, homes[number], beside[:number], beside[number:])
            elif old.kind != new.head.kind:
                self._replace(old, self._end(old), new.text, new.text)
            elif old.kind != "class" or (self._is_seen(old) and self.has_all(new.body, old)):
                self._replace(old, self._end(old), self._completed(new, old), new.text)
            else:
                if new.head.text.strip() != f"class {new.name}:":  # That only says which class.
                    head = with_what_was_left_out(old, new.head, self.request)
                    self._replace(old, old.end, head, new.text)
                self._put(new.body, old)

    def _class_of(self, new: Definition) -> Piece | None:
        """The opening lines of the class for a definition that the reply gives without one."""
        owner = owner_of(new.head, self.target, self.pieces)
        classes = [p for p in self.pieces if p.kind == "class" and p.names[:1] == (owner,)]
        holders = [p for p in classes if p.start <= self.target.start <= self._end(p)]
        return next(iter(holders or classes), None)

    def _old(self, new: Definition, home: Piece | None) -> Piece | None:
        if home:
            scope = [piece for piece in self._inside(home) if piece.owner == home.names[0]]
        else:
            owner = owner_of(new.head, self.target, self.pieces)
            scope = [piece for piece in self.pieces if piece.owner == owner]
        return old_version(new.head, scope, self.seen)

    def _replace(self, old: Piece, end: int, text: str, guess: str) -> None:
        step = "" if step_of(text) == step_of(old.text) else self.step
        start, new = top_of(old) - 1, indented(text, self.path, indent(old.text), step)
        if new == "\n".join(self.lines[start:end]):
            return
        written = {line.strip() for line in new.split("\n")} | {""}
        lost = [n + 1 for n in range(start, end) if self.lines[n].strip() not in written]
        if not all(number in self.seen for number in [old.start, *lost]):
            if old.kind == "class" and old.start in self.seen:
                raise ToolError(f"You have seen only a part of `{old.name}`. {USE_SWAPS}")
            if old.kind != "class" and flat(new) != flat("\n".join(self.lines[start:end])):
                self.unseen[old] = guess
        elif any(start < other_end and other < end for other, other_end, _ in self.edits):
            raise ToolError(f"That has `{old.name}` twice. Send only the new version.")
        else:
            self.edits.append((start, end, new))

    def _add(
        self,
        new: Definition,
        home: Piece | None,
        before: Sequence[Piece | None],
        after: Sequence[Piece | None],
    ) -> None:
        previous = next(filter(None, before[::-1]), None)
        following = next(filter(None, after), None)
        if not (previous or following):
            previous, following = self._usual_neighbours(new, home)
        neighbour = previous or following
        margin = indent(neighbour.text) if neighbour else ""
        if home and neighbour == home:  # The class has no member to follow.
            margin += self.step or "    "
        text = indented(new.text, self.path, margin, self.step)
        gap = "\n" * (2 if language_of(self.path) is PYTHON and not margin else 1)
        if neighbour and neighbour.kind == new.head.kind == "constant":
            gap = ""
        if previous or not following:
            at = self._line_after(previous, home) if previous else len(self.lines)
            self.edits.append((at, at, gap + text))
        else:
            self.edits.append((top_of(following) - 1, top_of(following) - 1, text + gap))

    def _line_after(self, previous: Piece, home: Piece | None) -> int:
        """The end of `previous`. A class's last field may have a docstring below it."""
        if home and previous == [home, *self._inside(home)][-1]:
            end = self._end(home)
            return end - 1 if self.lines[end - 1].startswith(f"{indent(home.text)}}}") else end
        return home.end if home and previous == home else self._end(previous)

    def _usual_neighbours(
        self, new: Definition, home: Piece | None
    ) -> tuple[Piece | None, Piece | None]:
        """What a new definition comes after, or else before. With neither, it ends the file."""
        from_first_function = dropwhile(lambda p: p.kind not in ("function", "class"), self.pieces)
        later_names = {name for piece in from_first_function for name in piece.names}
        goes_first = new.head.kind == "constant" and not later_names & {*new.head.uses}
        if home:
            inside = self._inside(home)
            margin = min((indent(p.text) for p in inside), default="")
            members = [p for p in inside if indent(p.text) == margin]
            return [home, *(p for p in members if p.kind == "constant" or not goes_first)][-1], None
        outer = [p for p in self.pieces if p.kind in ("function", "class") and not indent(p.text)]
        if goes_first and outer:
            return None, outer[0]
        for number, line in enumerate(self.lines, 1):
            if line.startswith("if __name__"):  # A script's last lines may call it.
                return None, replace(self.target, kind="lines", start=number, text=line, remark="")
        return None, None

    def _refuse_what_is_unclear(
        self, code: Code, olds: Sequence[Piece | None], home: Piece | None
    ) -> None:
        pairs = list(zip(code.definitions, olds, strict=True))
        places = [old or new.head.lines[0] for new, old in pairs]
        for (new, old), place in zip(pairs, places, strict=True):
            is_in_parts = old and old.kind == "class" and not self.has_all(new.body, old)
            if places.count(place) > 1 and not is_in_parts:
                raise ToolError(f"That has `{new.name}` twice. Send only the new version.")
            is_inner = re.search(rf"\n\s+(def|function) {re.escape(new.name)}\(", self.target.text)
            if is_inner and not old and self.target.kind == "function":
                raise self._not_whole()
        # A copy of a class or file that lacks a few definitions may mean to delete them, or not.
        is_a_copy = any(old and flat(old.text) == flat(new.text) for new, old in pairs)
        lacking = [piece for piece in self._members(home) if piece not in olds]
        for piece in lacking if is_a_copy and len(lacking) < len(pairs) else []:
            if self._is_seen(piece) and piece.names != self.target.names:
                raise ToolError(f"That leaves out `{piece.name}`. Is it to go? {USE_SWAPS}")

    def _is_seen(self, piece: Piece) -> bool:
        return all(number in self.seen for number in range(piece.start, self._end(piece) + 1))

    def _members(self, home: Piece | None) -> list[Piece]:
        """The definitions of a class, or else those of the file that are in no class."""
        if home:
            return [p for p in self._inside(home) if p.owner == home.names[0] and is_definition(p)]
        return [p for p in self.pieces if is_definition(p) and not indent(p.text)]

    def _inside(self, home: Piece) -> list[Piece]:
        end = self._end(home)
        return [piece for piece in self.pieces if home.end < piece.start <= end]

    def _end(self, piece: Piece) -> int:
        return end_of(piece, self.pieces, self.lines)

    def _not_whole(self) -> ToolError:
        what = f"the whole new `{self.target.name}`" if self.target.names else "whole definitions"
        return ToolError(f"Send {what}, with no other lines round it. {USE_SWAPS}")


def bare_lines(code: str) -> list[str]:
    """The code's lines without their margins, and without blank ones."""
    return [line.strip() for line in code.split("\n") if line.strip()]


def flat(code: str) -> str:
    """Its bare lines as one text, in which only whole lines can be found."""
    return "".join(f"\n{line}" for line in bare_lines(code)) + "\n"
