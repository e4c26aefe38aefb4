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
from lessonkit.patching.replies import (
    Block,
    blocks_in,
    has_a_block,
    is_markdown,
    labels_in,
    swaps_in,
)
from lessonkit.project.languages import language_of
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
        for block in blocks_in(reply) if has_a_block(reply) or swaps_in(reply) else []:
            for path, text in self._homes(block):
                if not self._changes_nothing(path, text, reply):
                    fence = "````" if "```" in text else "```"
                    parts[path] += f"{fence}{block.tag}\n{text}\n{fence}\n"
        return parts

    def _rewritten_by(self, reply: str) -> str:
        """The file of which all the reply is the new text. Markdown may hold blocks of its own."""
        if not self.shown or self.is_a_summary:
            return ""
        path, first_line = self.shown[0].path, self.shown[0].lines[0]
        starts_like_it = bool(first_line) and reply.startswith(f"{first_line}\n")
        if not has_a_block(reply):
            return path if starts_like_it else ""
        own = [*labels_in(self._text(path)), path, path.rpartition("/")[2]]
        labels = [label for label in labels_in(reply) if label not in own]
        if starts_like_it and labels:
            raise ToolError(NO_PATH)
        is_alone = starts_like_it or all(piece.path == path for piece in self.shown)
        return path if is_markdown(path) and is_alone and not labels else ""

    def _homes(self, block: Block) -> Iterator[tuple[str, str]]:
        """The file for a block. With no path, its definitions may be for several."""
        swaps, paths = swaps_in(block.text), self._candidates(block)
        for old, _ in swaps[:1]:
            paths += [] if block.path else self.so_far.paths
            paths.sort(key=lambda path: flat(old) not in flat(self._text(path)))
        like = next(iter(paths), f"a{block.suffix}")
        code = code_in([block], like) if language_of(like) and not swaps else None
        if not (block.path or swaps or (code and not is_example(code))):
            if self.is_a_summary:
                return  # It shows how to use the change, or what a command printed.
            if code:  # "Call it from main.py like this" is no order to make that file.
                paths = self._candidates(block._replace(mention=""))
        homes = defaultdict[str, list[Definition]](list)
        for new in code.definitions if code else []:
            homes[self._home(new, paths, is_named=bool(block.path))].append(new)
        if ("" in homes and code and not is_example(code)) or (swaps and not paths):
            raise ToolError(NO_PATH)
        if code and len(homes) > 1 and not is_example(code):
            yield from ((path, str(code.only(own))) for path, own in homes.items())
        elif path := next(iter(homes or paths), ""):
            yield path, block.text

    def _candidates(self, block: Block) -> list[str]:
        """The files that a block may be for, the likeliest first."""
        if block.path:
            return [self._file(block.path, block)]
        shown = sorted((p.path for p in self.shown), key=lambda path: not language_of(path))
        fits = block.mention and block.tag and block.is_for(block.mention)
        mentioned = [self._file(block.mention, block)] if fits else []
        if any(is_test(path) and not self._text(path) for path in mentioned):
            mentioned = []  # "Such as test_shop.py" is a guess at where the tests are.
        return [*mentioned, *filter(block.is_for, shown)]

    def _home(self, new: Definition, paths: list[str], is_named: bool) -> str:
        """The file that has a definition of this name, or else the first of `paths`."""
        for path in paths:
            old = filter(is_definition, pieces_of(path, self._text(path)))
            if any(new.name in piece.names for piece in old):
                return path
        if new.is_a_test and new.head.path.endswith((".py", ".go")) and paths:
            subject = next((p for p in self.shown if p.path == paths[0]), whole_file(paths[0]))
            return next(filter(is_test, paths), "") or test_file_for(self.code, subject)
        known = {piece.path for piece in self.code.definitions(new.name) if not piece.owner}
        known = {path for path in known if language_of(path) is language_of(new.head.path)}
        is_public = new.head.kind != "constant" or new.name.isupper()
        if len(known) == 1 and is_public and not (is_named or must_be_a_member(new.head)):
            return known.pop()
        return next(iter(paths), "")

    def _file(self, written: str, block: Block) -> str:
        """The project's file that a path means. A model may leave out the first folders."""
        path, root = self.sandbox.relative(written), self.sandbox.root
        if (root / path).exists():
            return path
        alike = [each for each in self.code.files() if each.endswith(f"/{path}")]
        names = {name for p in pieces_of(path, block.text) if is_definition(p) for name in p.names}
        homes = {piece.path for name in names for piece in self.code.definitions(name)}
        shown = [each for each in alike if each in [piece.path for piece in self.shown]]
        alike = shown or [each for each in alike if each in homes or is_test(each) or not names]
        if alike[1:]:
            raise ToolError(f"Give the whole path: {path} may be {' or '.join(alike[:3])}.")
        top = path.partition("/")[0]
        is_in_src = (root / "src" / top).is_dir() and not (root / top).exists()
        return alike[0] if alike else f"src/{path}" if is_in_src else path

    def _changes_nothing(self, path: str, block: str, reply: str) -> bool:
        """Whether a block only quotes the file, or has pairs that are applied already."""
        now, before = self._text(path), self.so_far.reversed().text(self.sandbox, path)
        if swaps := swaps_in(block):

            def gained(lines: str) -> int:
                return flat(now).count(flat(lines)) - flat(before).count(flat(lines))

            return all(gained(old) < 0 or (new.strip() and gained(new) > 0) for old, new in swaps)
        # The old code takes a change back, unless it only stands beside the new code.
        names = [piece.names for piece in pieces_of(path, indented(block, path))]
        has_the_new = any(
            flat(piece.text) in flat(reply) and flat(piece.text) not in flat(before)
            for piece in pieces_of(path, now)
            if piece.names in names
        )
        is_a_comparison = self.is_a_summary or has_the_new
        return _quotes(block, now, path) or (is_a_comparison and _quotes(block, before, path))

    def _text(self, path: str) -> str:
        return Patch().text(self.sandbox, path)


def _quotes(block: str, file: str, path: str) -> bool:
    """A function that has only lost its first or last lines is no quote."""
    if flat(block) not in flat(file):
        return False
    olds = {flat(piece.text) for piece in pieces_of(path, file)}
    news = pieces_of(path, indented(block, path)) if language_of(path) else []
    return all(flat(piece.text) in olds for piece in news if piece.kind == "function")
