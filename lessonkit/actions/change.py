"""Code in a reply is an edit. Each block is applied exactly to its file, or refused."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from lessonkit.actions.new_tests import import_for, test_file_for
from lessonkit.agent.run import Run
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece, whole_file
from lessonkit.codemap.roles import is_test
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import Definition, code_in, is_definition, is_example, pieces_of
from lessonkit.patching.indenting import indented
from lessonkit.patching.patch import Patch
from lessonkit.patching.placing import Placing, Unchanged
from lessonkit.patching.replacing import flat
from lessonkit.patching.replies import Block, blocks_in, is_markdown, swaps_in
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.syntax import syntax_fault

NO_PATH = "Put the file's path on the line above each block of code."


@dataclass
class Edit:
    """What comes of one reply. Nothing is written yet."""

    patch: Patch = field(default_factory=Patch)
    refused: dict[str, str] = field(default_factory=dict)  # why, by path
    unseen: list[Piece] = field(default_factory=list)  # what it rewrote without having seen it
    examples: list[str] = field(default_factory=list)  # blocks that only use the new code


@dataclass
class Change:
    """The work on one request. The first piece that is `shown` says where new code goes."""

    request: str
    code: CodeMap
    sandbox: Sandbox  # the project, or a copy of it
    shown: list[Piece] = field(default_factory=list)
    guesses: dict[str, str] = field(default_factory=dict)  # what was written for unseen pieces

    def of(self, run: Run, so_far: Patch) -> Edit:
        """The edit in the run's last reply. `so_far` is what has been changed already."""
        edit, step = Edit(), run.steps[-1]
        is_a_summary = bool(so_far) and any(earlier.calls for earlier in run.steps[-2:-1])
        try:
            parts = self._by_file(step.text, so_far, is_a_summary)
        except ToolError as error:
            return Edit(refused={"the reply": str(error)})
        seen = lines_seen(run)
        for path in sorted(parts, key=is_test):  # A test may need to import what is new.
            try:
                if step.finish == "length" and not language_of(path):  # Half a text looks whole.
                    raise ToolError("The reply was cut off. Send only the lines that change.")
                self._place(path, parts[path], seen, edit)
            except Unchanged:
                continue
            except ToolError as error:
                edit.refused[path] = str(error)
        return edit

    def _place(self, path: str, reply: str, seen: set[str], edit: Edit) -> None:
        text = edit.patch.text(self.sandbox, path)
        numbers = {n for n, line in enumerate(text.split("\n"), 1) if line.strip() in seen}
        for piece in pieces_of(path, text):  # A guess that is sent again is still a guess.
            if (guess := self.guesses.get(str(piece))) and flat(guess) in flat(reply):
                numbers -= set(range(piece.start, piece.end + 1))
        written = [p for f in edit.patch.paths for p in pieces_of(f, self._text(f, edit.patch))]
        find = partial(import_for, self.code, written, path)
        placing = Placing(text, self._target(path, text, reply), numbers, self.request, find)
        try:
            edit.patch = edit.patch.with_text(self.sandbox, path, placing.of_reply(reply))
        finally:
            edit.unseen += placing.unseen
            edit.examples += placing.examples
            self.guesses |= {str(piece): guess for piece, guess in placing.unseen.items()}

    def _target(self, path: str, text: str, reply: str) -> Piece:
        """The part of a file that a reply is for. It settles which class a lone method is in."""
        shown, words = [p for p in self.shown if p.path == path], set(re.findall(r"\w+", reply))
        for piece in shown[:1]:
            if piece.text in text and (piece.kind == "import" or syntax_fault(text, path)):
                return piece
        defined = [p for p in pieces_of(path, text) if is_definition(p) and language_of(path)]
        if all(piece.names[0] in words for piece in defined):
            return whole_file(path, text)
        meant = [piece for each in shown for piece in defined if piece.title == each.title]
        meant.sort(key=lambda piece: piece.names[0] not in words)
        suites = [p for p in defined if p.kind == "class" and is_test(path) and "Test" in p.name]
        return [*meant, *suites[-1:], whole_file(path, text)][0]

    def _by_file(self, reply: str, so_far: Patch, is_a_summary: bool) -> dict[str, str]:
        """The part of the reply that is for each file. A quote of old or new code is not."""
        paths = [piece.path for piece in self.shown]
        if "```" not in reply and not swaps_in(reply):
            is_the_text = paths and reply.partition("\n")[0] == self.shown[0].lines[0]
            return {paths[0]: reply} if is_the_text and "\n" in reply else {}
        is_one_page = len({*paths}) == 1 and is_markdown(paths[0]) and not is_a_summary
        if is_one_page and not _names_another(reply, paths[0]):
            return {paths[0]: reply}  # It may hold blocks of its own.
        parts = defaultdict[str, str](str)
        for block in blocks_in(reply):
            for path, text in self._homes(block, is_a_summary):
                versions = self._text(path), self._text(path, so_far.reversed())
                if not any(_is_quoted_from(each, text, path) for each in versions):
                    fence = "````" if "```" in text else "```"
                    parts[path] += f"{fence}{block.tag}\n{text.strip(chr(10))}\n{fence}\n"
        return parts

    def _homes(self, block: Block, is_a_summary: bool) -> Iterator[tuple[str, str]]:
        """The file for a block. With no path, its definitions may be for several."""
        named = self._file(block.path) if block.path else ""
        paths = [named] if named else [p.path for p in self.shown if block.is_for(p.path)]
        paths.sort(key=lambda path: not language_of(path))
        if swaps := swaps_in(block.text):
            paths.sort(key=lambda path: flat(swaps[0][0]) not in flat(self._text(path)))
        like = next(iter(paths), f"a{block.suffix}")
        code = code_in([block], like) if language_of(like) and not swaps else None
        if is_a_summary and not (named or swaps or (code and not is_example(code))):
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
        """The file that has a definition of this name, or else the first that was shown."""
        holders = [path for path in paths if new.name in _names_in(path, self._text(path))]
        if new.is_a_test and not holders and language_of(new.head.path) is PYTHON:
            subjects = [whole_file(path) for path in paths if is_named] or self.shown
            tests = [path for path in paths if is_test(path)]
            return next(iter(tests), subjects and test_file_for(self.code, subjects[0]) or "")
        if not (holders or is_named or new.head.text.startswith(" ") or "(self" in new.head.text):
            known = {p.path for p in self.code.definitions(new.name) if not p.owner}
            holders = [*known] if len(known) == 1 else []
        return next(iter(holders + paths), "")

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

    def _text(self, path: str, patch: Patch | None = None) -> str:
        return (patch or Patch()).text(self.sandbox, path)


def lines_seen(run: Run) -> set[str]:
    """Each line that was in the conversation before its last reply, without its margin."""
    earlier = run.model_copy(update={"steps": run.steps[:-1]})
    texts = [message["content"] or "" for message in earlier.messages()]
    texts += [str(value) for use in earlier.calls if use.ok for value in use.arguments.values()]
    return {"", *(line.strip() for text in texts for line in text.split("\n"))}


def _is_quoted_from(file: str, block: str, path: str) -> bool:
    """A function that has only lost its first or last lines is no quote."""
    if flat(block) not in flat(file):
        return False
    olds = {flat(piece.text) for piece in pieces_of(path, file)}
    news = pieces_of(path, indented(block, path)) if language_of(path) else []
    return all(flat(piece.text) in olds for piece in news if piece.kind == "function")


def _names_in(path: str, text: str) -> set[str]:
    return {name for piece in pieces_of(path, text) if is_definition(piece) for name in piece.names}


def _names_another(reply: str, path: str) -> bool:
    try:
        return any(block.path and not block.is_for(path) for block in blocks_in(reply))
    except ToolError:  # Blocks inside a block can look unfinished.
        return False
