"""Put the model's reply for one step into a patch, or say why it is no use."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from lessonkit.actions.new_tests import import_for, is_a_test, test_file_for, with_tests
from lessonkit.actions.steps import PlanStep, Verb
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.codemap.roles import is_test
from lessonkit.errors import ToolError
from lessonkit.patching.definitions import code_in
from lessonkit.patching.patch import Patch
from lessonkit.patching.placing import Placing, Unchanged
from lessonkit.patching.replies import blocks_in, swaps_in
from lessonkit.project.languages import PYTHON, language_of


@dataclass
class StepCode:
    request: str
    code: CodeMap
    written: Sequence[Piece]  # by earlier steps, so the code map doesn't have them yet
    seen: Collection[int]  # the numbers of the lines that the model was shown
    left_out: list[str] = field(default_factory=list)  # what the reply has for other places

    def put(self, step: PlanStep, piece: Piece, reply: str, patch: Patch) -> Patch:
        """The patch, with the reply's code in it."""
        if step.verb is Verb.TEST:
            return self._test(piece, reply, patch)
        sandbox, path = self.code.sandbox, piece.path
        text = patch.text(sandbox, path)
        placing = Placing(text, piece, self.seen, self.request, self._import)
        if has_tests := self._has_tests(reply, piece):
            code = code_in([block for block in blocks_in(reply) if block.is_for(path)], path)
            code = code.only([each for each in code.definitions if not is_a_test(each)])
            try:
                new = placing.of_code(code) if code.definitions else text
            except Unchanged:  # It only quotes the code that it tests.
                new = text
        else:
            new = placing.of_reply(reply)
        self.left_out = [str(each) for each in placing.left_out]
        self.left_out += self._other_files_in(reply, piece)
        if has_tests and step.verb is Verb.ANY:  # With no plan, the test has no step of its own.
            patch = patch if new == text else patch.with_text(sandbox, path, new)
            self.written = [*self.written, *outline(path, new)]
            return self._test(piece, reply, patch)
        if new == text:
            raise Unchanged(f"That has no new version of `{piece.title or path}`.")
        _check_names(step, text, new, self.request)
        return patch.with_text(sandbox, path, new)

    def _has_tests(self, reply: str, piece: Piece) -> bool:
        """Whether a reply for Python code has tests, which belong in another file."""
        if language_of(piece.path) is not PYTHON or is_test(piece.path) or swaps_in(reply):
            return False
        own = [each.names[0] for each in self.code.pieces(piece.path) if each.names]
        found = code_in(blocks_in(reply), piece.path).definitions
        return any(is_a_test(each) and each.name not in own for each in found)

    def _other_files_in(self, reply: str, piece: Piece) -> list[str]:
        blocks = blocks_in(reply) if language_of(piece.path) else []
        return [b.path for b in blocks if not (b.is_for(piece.path) or is_test(b.path))]

    def _test(self, piece: Piece, reply: str, patch: Patch) -> Patch:
        sandbox, path = self.code.sandbox, test_file_for(self.code, piece, self.request)
        new = with_tests(patch.text(sandbox, path), path, reply, self._import)
        return patch.with_text(sandbox, path, new)

    def _import(self, name: str) -> str | None:
        return import_for(self.code, self.written, name)


def _check_names(step: PlanStep, old: str, new: str, request: str) -> None:
    """The new code must have the step's new names. One that is only a parameter does nothing."""
    missing = [name for name in step.needs if _count(name, new) == _count(name, old)]
    if step.optional and missing and missing == list(step.needs):
        raise Unchanged(f"It must use `{missing[0]}`.")
    if missing and not step.optional:
        raise ToolError(f"It must use `{missing[0]}`.")
    for name in step.needs:
        if (
            name == step.new_name
            and f"{name}(" in request
            and re.search(rf"(?m)^\s*{name} = ", new)
        ):
            raise ToolError(f"`{name}` must be a function.")
        if _count(name, new) == 1 and re.search(rf"\bdef \w+\([^)]*\b{re.escape(name)}\b", new):
            raise ToolError(f"The body must use `{name}` too.")


def _count(name: str, text: str) -> int:
    return len(re.findall(rf"\b{re.escape(name)}\b", text))
