"""One turn of a chat: a reply's code is applied and tested, and what is wrong goes back.

`playing.py` runs the loop, and comes here at each of the model's answers.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from lessonkit.actions.change import WHOLE_REPLY, Change
from lessonkit.actions.showing import as_blocks
from lessonkit.agent.run import Run, Step
from lessonkit.codemap.pieces import Piece
from lessonkit.errors import ToolError
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.jobs.chat.intent import has_a_question_mark, model_says_edit
from lessonkit.jobs.chat.proving import Proving
from lessonkit.jobs.chat.state import EDITING, ChatState
from lessonkit.patching.patch import Patch
from lessonkit.patching.placing import is_close
from lessonkit.patching.replacing import USE_SWAPS
from lessonkit.patching.replies import has_a_block

MOST_OBJECTIONS = {"loop": 5, "guided": 3}  # A tiny model seldom does better on a later try.
NOTHING_CHANGED = f"No file has changed yet. Send the new code. {USE_SWAPS}"
SAVED = "Your code is saved."
NOT_SAVED = "Code beside a rename is not saved. If it changes more than the name, send it again."
UNSEEN = "You had not seen this, so it is unchanged. If it must change, start from it:\n{}"
NEXT = "{}\n\nIf the request needs a change here too, send that. Otherwise say so."
Asking = Generator[Event, None, bool]  # It ends with whether the user agreed.
Objecting = Generator[Event, None, str]  # It ends with what the model must be told, if anything.


class Turn:
    """`is_change` is whether the message asks for a change. It is None until that is known."""

    def __init__(self, chat: ChatState, run: Run, is_change: bool | None = None) -> None:
        self.chat, self.run, self.is_change = chat, run, is_change
        self.agent = replace(chat.agent)
        self.change = Change(run.task, chat.codemap, chat.sandbox)
        self.proving = Proving(chat, self.change)
        self.later: list[Piece] = []  # what a guided model has yet to be shown
        self.later_is_a_guess = False  # Then it is shown only while nothing has changed.
        self.is_a_review = False  # It starts from Git's diff, so words alone may be the answer.
        self.refused: dict[str, str] = {}  # why the last code for a file was not applied, by path
        self.left_out: list[str] = []  # other parts of replies that were not applied
        self.asked = Approval("call", "")  # the last thing that the user was asked
        self.objections: list[tuple[str, Patch]] = []  # each with the turn's patch at the time

    def after_answer(self, step: Step) -> Iterator[Event]:
        """Apply the reply's code, and test the change. What is still wrong goes back."""
        if self.is_change is False:
            return
        refusal = yield from self.apply(step)
        step.feedback = self.unless_repeated(refusal) or self.what_is_left(step)
        if not step.feedback:
            step.feedback = self.unless_repeated((yield from self.proving.objection()))

    def before_calls(self, step: Step) -> Iterator[Event]:
        """A model may write code and run the tests at once. Beside an edit, code is only talk."""
        if not any(use.name in EDITING for use in step.calls):
            before = self.chat.changes.turn_patch()
            refusal = yield from self.apply(step)
            is_saved = before != self.chat.changes.turn_patch()
            step.feedback = refusal or (SAVED if is_saved else None)
        elif has_a_block(step.text) and any(use.name == "rename" for use in step.calls):
            step.feedback = NOT_SAVED

    def apply(self, step: Step) -> Objecting:
        """Write the code that is in a reply, if the message asked for a change."""
        edit = self.change.of(self.run, self.chat.changes.turn_patch())
        if not (edit.patch or edit.refused or edit.unseen) or not self.asks_for_a_change():
            return ""
        try:
            if edit.patch and not (yield from self.write(edit.patch)):
                return self.asked.refusal if self.asked.reason else ""
        except ToolError as error:  # The user has saved the file meanwhile.
            edit.refused |= dict.fromkeys(edit.patch.paths, str(error))
        if not self.change.keeps_tests:  # A test that only we asked for is no part of the request.
            self.refused |= edit.refused
        self.left_out += [*map(str, edit.unseen), *edit.examples]
        told = edit.refusals()
        yield from (Note(each.removesuffix(USE_SWAPS)) for each in told)
        if edit.unseen:
            told.append(self.show_unseen(edit.unseen))
        return "\n\n".join(told)

    def show_unseen(self, pieces: Sequence[Piece]) -> str:
        """A close guess at a piece that was to be shown anyway may be sent again as it is."""
        for piece in pieces:
            if same := [each for each in self.later if str(each) == str(piece)]:
                self.later.remove(same[0])
                if is_close(piece.text, self.change.guesses[str(piece)]):
                    del self.change.guesses[str(piece)]
        return UNSEEN.format(self.show(pieces))

    def what_is_left(self, step: Step) -> str:
        """The next definition for a guided model, or else that nothing has changed."""
        has_changed = bool(self.chat.changes.turn_patch())
        may_have_tried = not self.is_a_review and (self.agent.guided or has_a_block(step.text))
        may_be_stuck = may_have_tried and not (has_changed or has_a_question_mark(self.run))
        if self.asked.shown and not self.asked.approved:
            return ""
        if not (self.asks_for_a_change() if may_be_stuck else self.is_change):
            return ""
        if self.later and not (has_changed and self.later_is_a_guess):
            return NEXT.format(self.show([self.later.pop(0)]))
        return "" if has_changed or self.refused else self.unless_repeated(NOTHING_CHANGED)

    def unless_repeated(self, objection: str) -> str:
        """The objection, unless it was made in vain before. A guided model then gets the tools."""
        made = objection, self.chat.changes.turn_patch()
        if not objection or len(self.objections) >= MOST_OBJECTIONS[self.chat.strategy]:
            return ""
        if made in self.objections:
            return (tools := self.agent.offer_tools(self.run)) and f"{objection}\n\n{tools}"
        self.objections.append(made)
        return objection

    def asks_for_a_change(self) -> bool:
        if self.is_change is None:
            otherwise = not has_a_question_mark(self.run)
            self.is_change = model_says_edit(self.agent, self.run, otherwise)
        return self.is_change

    def show(self, pieces: Sequence[Piece]) -> str:
        self.change.shown += pieces
        return as_blocks(pieces, self.chat.sandbox, self.chat.model.page)

    def write(self, patch: Patch, doubts: Sequence[str] = ()) -> Asking:
        """Show the diff. If the user approves it, write all of it, with a checkpoint for /undo."""
        names = ", ".join(patch.paths)
        approval = Approval("change", " ".join([*doubts, f"Write {names}?"]), patch.diff())
        approval.must_be_read = bool(doubts)
        if not (yield from self.ask(approval)):
            return False
        self.chat.changes.apply(patch)
        self.chat.codemap.update()
        for path in [*patch.paths, WHOLE_REPLY]:
            self.refused.pop(path, None)
        yield Note(f"Wrote {names}.")
        return True

    def ask(self, approval: Approval) -> Asking:
        self.asked = approval
        return (yield from self.chat.ask(approval))
