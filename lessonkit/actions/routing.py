"""Which file each block of a reply is for: the one that is named, or that has its definitions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lessonkit.actions.new_tests import test_file_for
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece, whole_file
from lessonkit.codemap.roles import is_test
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import Definition, code_in, is_definition, is_example, pieces_of
from lessonkit.patching.indenting import indented
from lessonkit.patching.naming import must_be_a_member
from lessonkit.patching.patch import Patch
from lessonkit.patching.replacing import flat
from lessonkit.patching.replies import Block, blocks_in, is_markdown, swaps_in
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import Sandbox

NO_PATH = "Put the file's path on the line above each block of code."


@dataclass
class Routing:
    code: CodeMap
    sandbox: Sandbox
    shown: Sequence[Piece]
    so_far: Patch  # what has been changed already
    is_a_summary: bool  # whether the reply follows changes that the model made with tools

    def by_file(self, reply: str) -> dict[str, str]:
        """The part of the reply that is for each file."""
        if path := self._rewritten_by(reply):
            return {path: reply}
        parts = defaultdict[str, str](str)
        for block in blocks_in(reply) if "```" in reply or swaps_in(reply) else []:
            for path, text in self._homes(block):
                if not self._is_old_news(path, text):
                    fence = "````" if "```" in text else "```"
                    parts[path] += f"{fence}{block.tag}\n{text}\n{fence}\n"
        return parts

    def _rewritten_by(self, reply: str) -> str:
        """The file of which all the reply is the new text. Markdown may hold blocks of its own."""
        if not self.shown or self.is_a_summary:
            return ""
        path, first_line = self.shown[0].path, self.shown[0].lines[0]
        if first_line and reply.startswith(f"{first_line}\n"):
            return path
        if "```" not in reply or any(piece.path != path for piece in self.shown):
            return ""
        try:
            names_another = any(b.path and not b.is_for(path) for b in blocks_in(reply))
        except ToolError:  # A block inside a block can look unfinished.
            names_another = False
        return path if is_markdown(path) and not names_another else ""

    def _homes(self, block: Block) -> Iterator[tuple[str, str]]:
        """The file for a block. With no path, its definitions may be for several."""
        named, swaps = block.path and self._file(block.path), swaps_in(block.text)
        paths = [named] if named else [p.path for p in self.shown if block.is_for(p.path)]
        paths.sort(key=lambda path: not language_of(path))
        for old, _ in swaps[:1]:
            paths.sort(key=lambda path: flat(old) not in flat(self._text(path)))
        like = next(iter(paths), f"a{block.suffix}")
        code = code_in([block], like) if language_of(like) and not swaps else None
        if self.is_a_summary and not (named or swaps or (code and not is_example(code))):
            return  # It shows how to use the change, or what a command printed.
        homes = defaultdict[str, list[Definition]](list)
        for new in code.definitions if code else []:
            homes[self._home(new, paths, is_named=bool(named))].append(new)
        if "" in homes or (swaps and not paths):
            raise ToolError(NO_PATH)
        if code and len(homes) > 1:
            yield from ((path, str(code.only(own))) for path, own in homes.items())
        elif homes or paths:
            yield next(iter(homes or paths)), block.text

    def _home(self, new: Definition, paths: list[str], is_named: bool) -> str:
        """The file that has a definition of this name, or else the first of `paths`."""
        for path in paths:
            old = filter(is_definition, pieces_of(path, self._text(path)))
            if any(new.name in piece.names for piece in old):
                return path
        if new.is_a_test and language_of(new.head.path) is PYTHON and paths:
            subject = next((p for p in self.shown if p.path == paths[0]), whole_file(paths[0]))
            return next(filter(is_test, paths), "") or test_file_for(self.code, subject)
        known = {piece.path for piece in self.code.definitions(new.name) if not piece.owner}
        if len(known) == 1 and not (is_named or must_be_a_member(new.head)):
            return known.pop()
        return next(iter(paths), "")

    def _file(self, written: str) -> str:
        """The project's file that a path means. A model may leave out the folders."""
        path = self.sandbox.relative(written)
        alike = [each for each in self.code.files() if each.endswith(f"/{path}")]
        alike = [each for each in alike if each in [p.path for p in self.shown]] or alike
        if not alike or self.sandbox.resolve(path).exists():
            return path
        if alike[1:]:
            raise ToolError(f"Give the whole path: {path} may be {' or '.join(alike[:3])}.")
        return alike[0]

    def _is_old_news(self, path: str, block: str) -> bool:
        """Whether a block quotes the file as it is or was, or has pairs that are applied."""
        now, before = self._text(path), self.so_far.reversed().text(self.sandbox, path)
        if not (swaps := swaps_in(block)):
            return _quotes(block, now, path) or _quotes(block, before, path)

        def gained(lines: str) -> int:
            return flat(now).count(flat(lines)) - flat(before).count(flat(lines))

        return all(gained(old) < 0 or (new.strip() and gained(new) > 0) for old, new in swaps)

    def _text(self, path: str) -> str:
        return Patch().text(self.sandbox, path)


def _quotes(block: str, file: str, path: str) -> bool:
    """A function that has only lost its first or last lines is no quote."""
    if flat(block) not in flat(file):
        return False
    olds = {flat(piece.text) for piece in pieces_of(path, file)}
    news = pieces_of(path, indented(block, path)) if language_of(path) else []
    return all(flat(piece.text) in olds for piece in news if piece.kind == "function")
