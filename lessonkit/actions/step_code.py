"""Put the model's reply for one step into a patch, or say why it is no use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from lessonkit.actions.new_tests import import_for, test_file_for, with_tests, without_own_module
from lessonkit.actions.steps import PlanStep, Verb
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import is_test
from lessonkit.errors import ToolError
from lessonkit.patching.exports import exported, with_package_exports
from lessonkit.patching.merging import Merge, Part
from lessonkit.patching.patch import Patch
from lessonkit.patching.placing import Unchanged, add, new_in, place
from lessonkit.patching.replies import code_in
from lessonkit.patching.slips import check_names, with_old_parameters, without_slips
from lessonkit.project.languages import language_of

HAS_TESTS = re.compile(r"(?m)^def test_|\A(```\w*\n)?assert ")


@dataclass
class StepCode:
    request: str
    code: CodeMap
    written: Sequence[Piece]  # by earlier steps, so the code map doesn't have them yet

    def put(self, step: PlanStep, piece: Piece, reply: str, patch: Patch) -> Patch:
        """The patch, with the reply's code in it."""
        path, has_text = piece.path, patch.text(self.code.sandbox, piece.path)
        if step.verb is Verb.TEST:
            return self._test(piece, reply, patch)
        if step.verb is Verb.ANY and piece.names and HAS_TESTS.search(reply) and not is_test(path):
            with suppress(ToolError):  # With no plan, the reply may change the code too.
                if "def test_" in reply:
                    patch = self._change(step, piece, reply, patch, Part.CODE)
            return self._test(piece, reply, patch)
        if step.verb is Verb.ADD and has_text and language_of(path):
            return self._add(step, piece, reply, patch)
        part = {Verb.DOCUMENT: Part.COMMENTS, Verb.CHANGE: Part.CODE}.get(step.verb, Part.ANY)
        return self._change(step, piece, reply, patch, part)

    def _test(self, piece: Piece, reply: str, patch: Patch) -> Patch:
        sandbox, path = self.code.sandbox, test_file_for(self.code, piece, self.request)
        new = with_tests(patch.text(sandbox, path), path, reply, self._import)
        return patch.with_text(sandbox, path, new)

    def _add(self, step: PlanStep, piece: Piece, reply: str, patch: Patch) -> Patch:
        sandbox, path = self.code.sandbox, piece.path
        text = patch.text(sandbox, path)
        code = code_in(without_own_module(self.code, path, reply), path)
        fresh = new_in(text, path, code, piece.title)
        fresh = [s for s in fresh if is_test(path) or not s.name.lower().startswith("test")]
        for each in (s for s in fresh if s.head.kind == "constant" and s.name in step.needs):
            if f"{each.name}(" in self.request:
                raise ToolError(f"`{each.name}` must be a function.")
        new = exported(add(text, path, fresh, code, self._import), fresh)
        check_names(text, new, step.needs)
        return with_package_exports(patch, sandbox, path, fresh).with_text(sandbox, path, new)

    def _change(self, step: PlanStep, piece: Piece, reply: str, patch: Patch, part: Part) -> Patch:
        text = patch.text(self.code.sandbox, piece.path)
        reply = without_own_module(self.code, piece.path, reply)
        if part is Part.CODE and piece.kind == "function":
            reply = with_old_parameters(reply, piece, self.request)
        merge = Merge(f"{self.request} {step.new_name}", part, bool(step.needs) or step.wary)
        new = place(text, piece, reply, merge, self._import)
        new = without_slips(text, new, self.request) if step.wary else new
        if step.optional and step.needs and all(new.count(n) == text.count(n) for n in step.needs):
            raise Unchanged(f"It must use `{step.needs[0]}`.")
        if part is Part.CODE and not step.optional:
            check_names(text, new, step.needs)
        return patch.with_text(self.code.sandbox, piece.path, new)

    def _import(self, name: str) -> str | None:
        return import_for(self.code, self.written, name)
