"""Take the steps of a plan. For each, code shows the place, and the model writes only the code."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from lessonkit.actions.change_prompts import (
    Prompt,
    examples_for,
    for_code,
    for_test,
    new_names,
    order_for,
)
from lessonkit.actions.intent import last_step
from lessonkit.actions.new_tests import test_file_for, tests_like
from lessonkit.actions.places import whole_file
from lessonkit.actions.rename_steps import alias, exported_too
from lessonkit.actions.renaming.delete import delete
from lessonkit.actions.renaming.rename import Renamed, rename
from lessonkit.actions.step_code import StepCode
from lessonkit.actions.steps import PlanStep, Verb
from lessonkit.agent.loop import Agent, Event
from lessonkit.agent.run import Run, Source
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.codemap.roles import is_test
from lessonkit.errors import ToolError
from lessonkit.model.reply import estimate
from lessonkit.patching.definitions import end_of
from lessonkit.patching.patch import Patch
from lessonkit.patching.placing import Unchanged, Unseen
from lessonkit.project.languages import PYTHON, language_of

SYSTEM = "You are a careful programmer. Reply with code only, and change only what is asked for."
TRIES = 3


class Taken(NamedTuple):
    """A step that is done, and what it began with."""

    step: PlanStep
    reply: str
    patch: Patch
    written: list[Piece]


@dataclass
class Change:
    """The work on one request. Its `patch` grows in memory, and nothing is written."""

    request: str
    code: CodeMap
    agent: Agent
    run: Run  # It gets the record of each reply.
    python: Path | None = None  # the project's
    patch: Patch = field(default_factory=Patch)
    written: list[Piece] = field(default_factory=list)  # the definitions that are new or changed
    renamed: dict[str, str] = field(default_factory=dict)
    taken: list[Taken] = field(default_factory=list)
    saved: Patch = field(default_factory=Patch)  # what is in the files already. `patch` follows it.
    left_out: list[str] = field(default_factory=list)  # what replies had for places not shown
    tries: int = 0  # how often it has been redone

    def take(self, step: PlanStep, reply: str = "", advice: str = "") -> Iterator[Event]:
        """Try one step, with the model's `reply` or a new one. It is `done`, or says `why_not`."""
        step.done, step.why_not = False, ""
        patch, written = self.whole, self.written
        try:
            if step.verb is Verb.RENAME:
                self._rename(step)
            elif step.verb is Verb.DELETE:
                self._delete(self._current(step.place))
            elif not any(step.new_name in piece.names for piece in self.written):
                reply = yield from self._write(step, reply, advice)
            step.done = True
            self.taken.append(Taken(step, reply, patch, written))
        except ToolError as error:
            step.done = step.optional and isinstance(error, Unchanged)
            step.why_not = str(error)

    @property
    def whole(self) -> Patch:
        """All of the change, whether it is saved or not."""
        return self.saved.then(self.patch)

    def mark_saved(self) -> None:
        self.saved, self.patch = self.whole, Patch()

    def redo(self, number: int, advice: str) -> Generator[Event, None, "Change | None"]:
        """This change with another reply for one of the `taken` steps, if all steps still fit."""
        first, *later = self.taken[number:]
        self.tries += 1
        patch, agent = self.saved.reversed().then(first.patch), replace(self.agent, temperature=0.7)
        again = replace(self, agent=agent, patch=patch, written=first.written)
        again.taken = self.taken[:number]
        steps = [replace(each.step) for each in self.taken[number:]]
        yield from again.take(steps[0], advice=advice)
        for step, each in zip(steps[1:], later, strict=True):
            yield from again.take(step, each.reply)
        return again if all(step.done for step in steps) else None

    def _rename(self, step: PlanStep) -> None:
        old = "".join(step.place.names[:1])
        sandbox = self.code.sandbox
        self._adopt(rename(sandbox, step.place, old, step.new_name, self.patch, self.python))
        self.renamed[step.place.name] = step.new_name

    def _delete(self, piece: Piece) -> None:
        self._adopt(delete(self.code.sandbox, piece, self.patch, self.python))

    def _adopt(self, found: Renamed) -> None:
        self.patch = found.patch
        if left := found.undecided:
            listed = "".join(f"\n  {each}" for each in left[:100]) + "\n  ..." * bool(left[100:])
            warning = f"Check these {len(left)}, which keep the old name:{listed}"
            self.run.warnings += [] if warning in self.run.warnings else [warning]

    def _alias(self, step: PlanStep) -> str:
        """For a step that keeps an old name, the code. Empty if the model has to write it."""
        for each in (taken.step for taken in self.taken if taken.step.verb is Verb.RENAME):
            if step.new_name in each.place.names and language_of(each.place.path) is PYTHON:
                return alias(self._current(each.place), step.new_name, self.request)
        return ""

    def _write(self, step: PlanStep, reply: str, advice: str) -> Generator[Event, None, str]:
        """Place this reply, or else the model's. If one is no use, the next try is told why."""
        piece = self._current(step.place)
        if piece.kind == "constant" and piece.owner:  # A field makes sense only in its class.
            piece = self._current(replace(piece, names=(piece.owner,), owner=""))
        path = (
            test_file_for(self.code, piece, self.request) if step.verb is Verb.TEST else piece.path
        )
        start, agent = self._with_snapshot(path), self.agent
        keeps_old_name = self._alias(step)
        given = reply or keeps_old_name
        for number in range(TRIES):
            prompt = self._prompt(step, piece, path, number)
            reply = given or (yield from self._ask(agent, prompt, step, piece, advice))
            code = StepCode(self.request, self.code, self.written, prompt.seen)
            try:
                patch = code.put(step, piece, reply, start)
                break
            except ToolError as error:
                if isinstance(error, Unseen) and not given and _is_part_of(error.piece, piece):
                    step.place = error.piece  # The reply is a guess, but it shows where to look.
                    return (yield from self._write(step, "", advice))
                may_stay = step.optional and not step.needs and isinstance(error, Unchanged)
                if given or may_stay or number == TRIES - 1:
                    raise
                agent = replace(agent, temperature=0.7)
                advice = f"An earlier try was wrong. {error}"
        if keeps_old_name and not piece.names:
            old_name = step.new_name
            patch = exported_too(patch, self.code.sandbox, self.renamed[old_name], old_name)
        self._keep(patch)
        self.left_out = [*self.left_out, *code.left_out]
        return reply

    def _ask(
        self, agent: Agent, prompt: Prompt, step: PlanStep, piece: Piece, advice: str
    ) -> Generator[Event, None, str]:
        """Each try starts afresh. A small model that is shown its wrong code only copies it."""
        shown, wanted, _ = prompt
        tokens = min(estimate(shown) * 3 // 2 + 400, agent.model.reply_tokens)
        agent = replace(agent, tools=(), system=SYSTEM, max_steps=1, max_tokens=tokens, check=None)
        part = f"Do only this part now: {step.what}" if step.what else ""
        is_met = step.verb is Verb.TEST and self.written  # Or the model would write the code again.
        request = f"{'This is done, but for its test' if is_met else 'Request'}: {self.request}"
        task = "\n".join(filter(None, [advice, request, part, order_for(wanted)]))
        asked = agent.start(f"{shown}\n\n{task}".strip(), examples_for(wanted))
        asked.sources = [Source(path=piece.path, start_line=piece.start, end_line=piece.end)]
        try:
            yield from agent.play(asked)
        finally:
            self.run.steps += asked.steps
            self.run.warnings += [each for each in asked.warnings if each not in self.run.warnings]
        reply = last_step(asked)
        # After a block of code comes only talk. In a README, the text itself may go on.
        has_its_code = language_of(piece.path) and reply.text.count("```") >= 2
        if reply.finish == "length" and not has_its_code:
            raise ToolError("The reply was cut off.")
        return reply.text

    def _prompt(self, step: PlanStep, piece: Piece, path: str, tries: int) -> Prompt:
        if step.verb is Verb.TEST:
            subjects = [each for each in self.written if not is_test(each.path)] or [piece]
            return for_test(
                subjects, tests_like(self.code, path, subjects), self.request, self.tries + tries
            )
        prompt = for_code(
            step, piece, self._text(path), self.request, self.agent.model.reply_tokens
        )
        return prompt._replace(shown=new_names(self.whole, path) + prompt.shown)

    def _with_snapshot(self, path: str) -> Patch:
        """The patch, holding the file as it is now. The user may save it while the model writes."""
        if path in self.patch.files or not self.code.sandbox.resolve(path).exists():
            return self.patch
        data = self.code.sandbox.read_bytes(path)
        return Patch({**self.patch.files, path: (data, data)})

    def _keep(self, patch: Patch) -> None:
        patch = Patch().then(patch)
        for path in sorted({*patch.paths, *self.patch.paths}):
            old = {piece.text for piece in outline(path, self._text(path))}
            new = outline(path, patch.text(self.code.sandbox, path)) if language_of(path) else []
            new = [p for p in new if p.text not in old and p.kind != "import"]
            self.written = [p for p in self.written if str(p) not in map(str, new)] + new
        self.patch = patch

    def _current(self, piece: Piece) -> Piece:
        """The piece as the earlier steps have left it. A class comes with its members."""
        text = self._text(piece.path)
        if not piece.names:
            return whole_file(piece.path, text)
        defined = [p for p in outline(piece.path, text) if p.kind != "import"]
        name = self.renamed.get(piece.name, piece.names[0])
        owner = self.renamed.get(piece.owner, piece.owner)
        same = [p for p in defined if (p.owner, *p.names[:1]) == (owner, name)]
        if not (found := max(same, key=lambda each: len(each.text), default=None)):
            raise ToolError(f"There is no {piece} now.")
        end = end_of(found, defined, lines := text.split("\n"))
        return replace(found, end=end, text="\n".join(lines[found.start - 1 : end]))

    def _text(self, path: str) -> str:
        return self.patch.text(self.code.sandbox, path)


def _is_part_of(piece: Piece, whole: Piece) -> bool:
    return whole.kind in ("class", "lines") and whole.start < piece.start <= whole.end
