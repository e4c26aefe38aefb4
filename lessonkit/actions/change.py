"""Code in a reply is an edit. Each part is applied exactly to its file, or refused."""

import re
from dataclasses import dataclass, field
from functools import partial

from lessonkit.actions.new_tests import import_for
from lessonkit.actions.renaming.copies import half_a_rename
from lessonkit.actions.routing import Routing
from lessonkit.agent.run import Run
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece, whole_file
from lessonkit.codemap.roles import is_test
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import is_definition, pieces_of
from lessonkit.patching.indenting import indented
from lessonkit.patching.patch import Patch
from lessonkit.patching.placing import Placing, Unchanged
from lessonkit.patching.replacing import flat
from lessonkit.patching.replies import blocks_in
from lessonkit.project.languages import language_of
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.syntax import syntax_fault

WHOLE_REPLY = "the reply"  # stands for a path, when no part of a reply can be read


@dataclass
class Edit:
    """What comes of one reply. Nothing is written yet."""

    patch: Patch = field(default_factory=Patch)
    refused: dict[str, str] = field(default_factory=dict)  # why, by path
    unseen: list[Piece] = field(default_factory=list)  # what it rewrote without having seen it
    examples: list[str] = field(default_factory=list)  # blocks that only use the new code

    def refusals(self) -> list[str]:
        return [f"Not applied to {path}: {why}" for path, why in self.refused.items()]


@dataclass
class Change:
    """The work on one request. The first piece that is `shown` says where new code goes."""

    request: str
    code: CodeMap
    sandbox: Sandbox  # the project, or a copy of it
    shown: list[Piece] = field(default_factory=list)
    guesses: dict[str, str] = field(default_factory=dict)  # what was written for unseen pieces
    copies: set[str] = field(default_factory=set)  # Each is refused only once.
    keeps_tests: bool = False  # Then a reply may only add to the tests.

    def of(self, run: Run, so_far: Patch) -> Edit:
        """The edit in the run's last reply. `so_far` is what has been changed already."""
        edit, step = Edit(), run.steps[-1]
        is_a_summary = bool(so_far) and any(earlier.calls for earlier in run.steps[-2:-1])
        routing = Routing(self.code, self.sandbox, self.shown, so_far, is_a_summary)
        try:
            parts = routing.by_file(step.text)
        except ToolError as error:
            return Edit(refused={WHOLE_REPLY: str(error)})
        if not parts:
            return edit
        seen = lines_seen(run)
        insists = any(earlier.text == step.text for earlier in run.steps[:-1])
        for path in sorted(parts, key=is_test):  # A test may need to import what is new.
            try:
                if step.finish == "length" and not language_of(path):  # Half a text looks whole.
                    raise ToolError("The reply was cut off. Send only the lines that change.")
                new = self._placed(path, parts[path], seen, insists, edit)
                if self.keeps_tests and is_test(path):
                    _refuse_a_lost_test(path, so_far.reversed().text(self.sandbox, path), new)
                self._refuse_half_a_rename(path, new)
                edit.patch = edit.patch.with_text(self.sandbox, path, new)
            except Unchanged:
                continue
            except ToolError as error:
                edit.refused[path] = self._also_lost(path, parts[path], str(error)) + str(error)
        return edit

    def _refuse_half_a_rename(self, path: str, new: str) -> None:
        why = half_a_rename(Patch().text(self.sandbox, path), new, path, self.request)
        if why and why not in self.copies:
            self.copies.add(why)
            raise ToolError(why)

    def _also_lost(self, path: str, reply: str, why: str) -> str:
        """Words for the reply's other functions. A model sends again only those that are named."""
        functions = _functions_in(reply, path)
        if not any(piece.names[0] in why for piece in functions):
            return ""
        old = flat(Patch().text(self.sandbox, path))
        others = [p for p in functions if p.names[0] not in why and flat(p.text) not in old]
        names = ", ".join(f"`{piece.name}`" for piece in others)
        return f"Nothing in it is saved, so send {names} again too. " if others else ""

    def _placed(self, path: str, reply: str, seen: set[str], insists: bool, edit: Edit) -> str:
        """The file's new text. What had to be left out of it is noted in `edit`."""
        text = edit.patch.text(self.sandbox, path)
        numbers = {n for n, line in enumerate(text.split("\n"), 1) if line.strip() in seen}
        for piece in pieces_of(path, text):  # A guess that is sent again is still a guess.
            if (guess := self.guesses.get(str(piece))) and flat(guess) in flat(reply):
                numbers -= set(range(piece.start, piece.end + 1))
        texts = {each: edit.patch.text(self.sandbox, each) for each in edit.patch.paths}
        written = [piece for each in texts for piece in pieces_of(each, texts[each])]
        find = partial(import_for, self.code, written, path)
        target = self._target(path, text, reply)
        placing = Placing(text, target, numbers, self.request, find, insists)
        try:
            return placing.of_reply(reply)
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


def _functions_in(reply: str, path: str) -> list[Piece]:
    blocks = blocks_in(reply) if language_of(path) else []
    found = [piece for block in blocks for piece in pieces_of(path, indented(block.text, path))]
    return [piece for piece in found if piece.kind == "function"]


def _refuse_a_lost_test(path: str, old: str, new: str) -> None:
    for piece in pieces_of(path, old):
        if piece.kind == "function" and piece.text not in new:
            raise ToolError(f"There is already a `{piece.names[0]}`. Choose another name.")


def lines_seen(run: Run) -> set[str]:
    """Each line that was in the conversation before its last reply, without its margin."""
    earlier = run.model_copy(update={"steps": run.steps[:-1]})
    texts = [message["content"] or "" for message in earlier.messages()]
    texts += [str(value) for use in earlier.calls if use.ok for value in use.arguments.values()]
    return {"", *(line.strip() for text in texts for line in text.split("\n"))}
