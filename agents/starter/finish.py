"""Lesson 18: one task, from start to end. The files say what was done, and the model doesn't."""

from lessonkit.course.borrowed.pieces import is_test
from lessonkit.course.borrowed.snapshots import snapshot

from . import change, hooks
from .proving import Proving

NOTHING_CHANGED = "No file has changed yet. Send the new code, under its file's path."


def changed_files(before, after):
    """The sorted paths that are new, gone or different, between two snapshots."""
    return []  # TODO: exercise 18.1


class Turn:
    def __init__(self, agent, task):
        self.agent, self.task, self.before = agent, task, snapshot()
        self.proving = Proving(agent, task, self.before)
        self.has_a_question_mark = "?" in task or "？" in task
        self.is_change = None  # Whether the task wants an edit. It is None until that matters.
        self.tried = False  # Whether the model has tried to edit, or should have.
        self.refused = set()  # The paths of the blocks that were not applied.
        self.objections = []  # Each with a snapshot from that moment.

    def changed(self):
        return changed_files(self.before, snapshot())

    def wants_a_change(self, otherwise):
        if self.is_change is None:
            self.is_change = change.asks_for_a_change(self.agent, self.task, otherwise)
        return self.is_change

    def before_call(self, call):
        """A veto for a call that would write, if the task is only a question."""
        # TODO: let a call through unless call.name is in hooks.WRITERS. If the task has no question
        # mark, such a call is answer enough: set self.is_change to True if it is still None. Then
        # set self.tried to self.wants_a_change(otherwise=True). If that is false, return text that
        # starts with "Error".
        return None

    def apply(self, answer, messages):
        """Apply the answer's code, unless the task is a question. Returns what was refused."""
        blocks, refusals = change.blocks_in(answer), []
        if not blocks or not self.wants_a_change(otherwise=not self.has_a_question_mark):
            return ""
        said = "\n".join(each["content"] for each in messages[:-1])
        for path, code in sorted(blocks, key=lambda block: is_test(block[0])):  # tests last
            try:
                change.apply(self.agent, path, code, said)
            except (ValueError, OSError) as why:
                refusals.append(f"Not applied: {path or 'a block'}. {why}")
                self.refused.add(path)
                self.tried = True
        return "" if self.agent.declined else "\n\n".join(refusals)

    def nothing_changed(self, answer):
        """An objection if no file has changed, although the model has tried, or should have."""
        # TODO: object if self.tried and self.changed() is empty, unless self.agent.declined. Use
        # NOTHING_CHANGED, with self.agent.offer_tools() below it. An answer with "```" in it may be
        # a try too, and so may any answer if self.agent.guided. In those cases, if the task has no
        # question mark, first set self.tried to self.wants_a_change(otherwise=True).
        return ""

    def after_answer(self, answer, messages):
        """The first objection to an answer: refused code, no change, or what the tests say.

        It is None if there is none, or if the same one was made before and no file has changed.
        """
        # TODO: if self.apply has no objection, try self.nothing_changed(answer), and then
        # self.proving.objection(self.changed()). Keep each objection in self.objections, as a pair
        # with snapshot(), to know a repeat.
        return self.apply(answer, messages)

    def ending(self, stop):
        """The name for how the task ended, and the lines of a report for the user."""
        # TODO: the first line is "Files changed: a.py, b.py", or "Files changed: none". Leave that
        # one out if self.has_a_question_mark and not self.tried. If files changed,
        # self.proving.verdict(changed) gives a proof and a sentence for the line
        # "Proof: PROOF. SENTENCE". Name the files of self.left_out() in one more line. A stop of
        # "answered" becomes "broken" if the proof is. It becomes "unfinished" if a file was left
        # out, or if self.tried and nothing changed.
        return stop, []

    def left_out(self):
        """The project's files, apart from tests, whose code was refused and never sent again."""
        # TODO: they are in self.refused and in self.before, and not in self.changed().
        return []


def work(agent, task):
    """The answer and the stop, as from `agent.work`, and the lines of a report."""
    turn = Turn(agent, task)
    answer, stop = agent.work(task, [turn.after_answer], [turn.before_call])
    return answer, *turn.ending(stop)
