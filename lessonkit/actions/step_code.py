"""Put the model's reply for one step into a patch, or say why it is no use."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

from lessonkit.actions.new_tests import import_for, module_of, test_file_for, with_tests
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
        find = partial(self._import, into=path)
        placing = Placing(text, piece, self.seen, self.request, find, step.verb is Verb.ADD)
        try:
            new = placing.of_reply(reply)
            _check_names(step, text, new, self.request)
            patch = patch.with_text(sandbox, path, new)
            self.written = [*self.written, *outline(path, new)]
        except Unchanged:
            if not self._has_its_own_test(step, piece, reply):
                raise
        self.left_out = placing.left_out
        if self._has_its_own_test(step, piece, reply):
            return self._test(piece, reply, patch)
        return patch

    def _has_its_own_test(self, step: PlanStep, piece: Piece, reply: str) -> bool:
        """With no plan, a test has no step of its own, and comes with the code."""
        if (
            step.verb is not Verb.ANY
            or language_of(piece.path) is not PYTHON
            or is_test(piece.path)
        ):
            return False
        known = {name for each in self.code.pieces(piece.path) for name in each.names}
        found = code_in([b for b in blocks_in(reply) if not swaps_in(b.text)], piece.path)
        return any(each.is_a_test and each.name not in known for each in found.definitions)

    def _test(self, piece: Piece, reply: str, patch: Patch) -> Patch:
        sandbox, path = self.code.sandbox, test_file_for(self.code, piece, self.request)
        new = with_tests(patch.text(sandbox, path), path, reply, self._import)
        return patch.with_text(sandbox, path, new)

    def _import(self, name: str, into: str = "") -> str | None:
        """How the file `into` can import a name. A file never imports from itself."""
        found = import_for(self.code, self.written, name)
        return None if found and found.split()[1] == module_of(self.code, into) else found


def _check_names(step: PlanStep, old: str, new: str, request: str) -> None:
    """The new code must have the step's new names. One that is only a parameter does nothing."""
    missing = [name for name in step.needs if _count(name, new) == _count(name, old)]
    if step.optional and missing and missing == list(step.needs):
        raise Unchanged(f"It must use `{missing[0]}`.")
    if missing and not step.optional:
        raise ToolError(f"It must use `{missing[0]}`.")
    for name in step.needs:
        is_a_value = re.search(rf"(?m)^\s*{re.escape(name)} = ", new)
        if is_a_value and name == step.new_name and f"{name}(" in request:
            raise ToolError(f"`{name}` must be a function.")
        if _count(name, new) == 1 and re.search(rf"\bdef \w+\([^)]*\b{re.escape(name)}\b", new):
            raise ToolError(f"The body must use `{name}` too.")


def _count(name: str, text: str) -> int:
    return len(re.findall(rf"\b{re.escape(name)}\b", text))
