"""Test a turn's change, and ask for a test if none shows that it works."""

from collections.abc import Generator, Sequence
from textwrap import shorten

from lessonkit.actions.change import Change
from lessonkit.actions.new_tests import example_in, test_file_for
from lessonkit.actions.showing import as_blocks
from lessonkit.agent.run import Proof
from lessonkit.codemap.pieces import Piece, whole_file
from lessonkit.codemap.roles import role_of
from lessonkit.confine import Level
from lessonkit.jobs.chat.events import CONFINED, RIGHTS, Approval, Event, Note
from lessonkit.jobs.chat.runners import Tested
from lessonkit.jobs.chat.state import ChatState
from lessonkit.patching.definitions import changed_in
from lessonkit.patching.patch import Patch
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import plain_text
from lessonkit.project.syntax import what_runs
from lessonkit.testing.results import EVERYTHING, file_of

CORRECT = "{}\n\nSend only what is wrong: the code, or a test that goes against my request."
NEW_TEST = (
    "That is written, but no test shows that it works. Send one new test for {}, and nothing "
    'else. Keep it to a few lines with one assertion, about my request: "{}" If no test can '
    "tell, say so."
)
TOO_WEAK = "That test passes without your change too. Send one that needs the change, or say so."


class Proving:
    def __init__(self, chat: ChatState, change: Change) -> None:
        self.chat, self.change = chat, change
        self.tested, self.patch = Tested(""), Patch()  # the last run, and what it was a run of
        self.may_ask_for_a_test = chat.new_test
        self.awaited = ""  # the file that a test was asked for

    def objection(self) -> Generator[Event, None, str]:
        """What the tests hold against the change: a failure, or that none of them shows it."""
        yield from self.test()
        if self.tested.failures:
            return self._example_beside_a_new_test() + CORRECT.format(self.tested.failures)
        if self.tested.shown_by or not self.tested.counts:
            return ""
        if self.awaited in self.patch.paths:
            self.awaited = ""
            return TOO_WEAK
        if not self.may_ask_for_a_test:
            return ""
        subjects = [piece for piece in changed_in(self.patch) if self._can_be_tested(piece.path)]
        if not subjects or not (path := test_file_for(self.chat.codemap, subjects[0])):
            return ""
        self.may_ask_for_a_test, self.change.keeps_tests = False, True
        self.awaited = "" if path in self.patch.paths else path
        yield Note("No test shows this change, so the model is asked for one.")
        command = self.chat.runners.test_command
        where = f"{path}, which `{command}` runs" if command else path
        return self._example(path, subjects) + NEW_TEST.format(
            where, shorten(self.change.request, 200)
        )

    def _example_beside_a_new_test(self) -> str:
        """A test that was written blind has often guessed wrongly at how to set things up."""
        seen = {piece.path for piece in self.change.shown}
        failing = [file_of(name) for name in self.tested.failed]
        blind = [path for path in failing if path in self.patch.paths and path not in seen]
        return self._example(blind[0], changed_in(self.patch)) if blind else ""

    def _example(self, path: str, subjects: Sequence[Piece]) -> str:
        """One of the file's old tests, in words for the model. New tests then go to that file."""
        code = self.chat.codemap
        if not (example := example_in(path, code, subjects)):
            self.change.shown.insert(0, whole_file(path))
            return ""
        self.change.shown.insert(0, example := code.shown(example))
        like = as_blocks([example], self.chat.sandbox, self.chat.model.page)
        return f"One of the tests:\n{like}\n\n"

    def test(self) -> Generator[Event, None, None]:
        """Run the tests, if a file has changed since their last run and the user agrees."""
        chat, runners = self.chat, self.chat.runners
        if (patch := chat.changes.turn_patch()) == self.patch:
            return
        self.tested, self.patch = Tested(""), patch
        if not (patch and runners.has_tests()):
            return
        must_be_read = bool(runners.test_command) and runners.confinement.level == Level.GUARD
        rights = CONFINED if runners.wrote_unread and not must_be_read else RIGHTS
        question = f"Run {runners.test_command or 'pytest'}? {rights}"
        approval = Approval("tests", question, must_be_read=must_be_read)
        self.tested = Tested("", counts=False)
        if (yield from chat.ask(approval)):
            yield Note("Running the tests", "waiting")
            confined = (approval.unread or runners.wrote_unread) and not approval.must_be_read
            self.tested = chat.run_tests(confined, patch)
            self.patch = chat.changes.turn_patch()  # The tests may have written files too.
            yield Note(self.tested.summary, "result")

    def verdict(self) -> tuple[Proof, str]:
        """The proof of the turn's change, and the reason in words."""
        tested = self.tested if self.patch == self.chat.changes.turn_patch() else Tested("")
        if tested.broken:
            return Proof.BROKEN, f"{_some(tested.broken)} now fails. /undo takes the change back."
        if tested.shown_by:
            words = "fails without the change, and passes with it."
            return Proof.SHOWN, f"{_some(tested.shown_by)} {words}"
        ran = "No test broke, but none" if tested.summary and tested.counts else "No test"
        return Proof.NONE, f"{ran} shows that the change works."

    def _can_be_tested(self, path: str) -> bool:
        """Not so docs, tests, settings, or Python in which only comments and hints have changed."""
        if role_of(path) != "code" or not language_of(path):
            return False
        if language_of(path) is not PYTHON:
            return bool(self.chat.runners.test_command)
        old, new = (what_runs(plain_text(data or b"", path)) for data in self.patch.files[path])
        return old != new


def _some(tests: tuple[str, ...]) -> str:
    first = "The test run" if tests[0] == EVERYTHING else tests[0]
    return first + (f" (and {len(tests) - 1} more)" if tests[1:] else "")
