"""Lesson 18: one task, from start to end. The files say what was done, and the model doesn't."""

from lessonkit.course.borrowed.pieces import is_test
from lessonkit.course.borrowed.snapshots import snapshot

from . import change, hooks
from .proving import Proving

NOTHING_CHANGED = "No file has changed yet. Send the new code, under its file's path."


def changed_files(before, after):
    """The sorted paths that are new, gone or different, between two snapshots."""
    return sorted(path for path in before | after if before.get(path) != after.get(path))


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
        if call.name not in hooks.WRITERS:
            return None
        if self.is_change is None and not self.has_a_question_mark:
            self.is_change = True
        self.tried = self.wants_a_change(otherwise=True)
        return None if self.tried else "Error: this is only a question, so change nothing."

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
        if not self.has_a_question_mark and (self.agent.guided or "```" in answer):
            self.tried = self.wants_a_change(otherwise=True)
        if not self.tried or self.agent.declined or self.changed():
            return ""
        return f"{NOTHING_CHANGED}\n\n{self.agent.offer_tools()}".strip()

    def after_answer(self, answer, messages):
        """The first objection to an answer: refused code, no change, or what the tests say.

        It is None if there is none, or if the same one was made before and no file has changed.
        """
        objection = self.apply(answer, messages) or self.nothing_changed(answer)
        objection = objection or self.proving.objection(self.changed())
        if not objection or (made := (objection, snapshot())) in self.objections:
            return None
        self.objections.append(made)
        return objection

    def ending(self, stop):
        """The name for how the task ended, and the lines of a report for the user."""
        if not (changed := self.changed()):
            report = [] if self.has_a_question_mark and not self.tried else ["Files changed: none"]
            return "unfinished" if self.tried and stop == "answered" else stop, report
        proof, why = self.proving.verdict(changed)
        report = [f"Files changed: {', '.join(changed)}", f"Proof: {proof}. {why}"]
        if left_out := self.left_out():
            report.append(f"Not applied: what the model wrote for {', '.join(left_out)}")
        if stop == "answered" and (proof == "broken" or left_out):
            stop = "broken" if proof == "broken" else "unfinished"
        return stop, report

    def left_out(self):
        """The project's files, apart from tests, whose code was refused and never sent again."""
        unchanged = self.before.keys() - set(self.changed())
        return sorted(path for path in self.refused & unchanged if not is_test(path))


def work(agent, task):
    """The answer and the stop, as from `agent.work`, and the lines of a report."""
    turn = Turn(agent, task)
    answer, stop = agent.work(task, [turn.after_answer], [turn.before_call])
    return answer, *turn.ending(stop)
