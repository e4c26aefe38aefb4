"""Lesson 18: run the tests with a change and without it, and say what that proves."""

from lessonkit.course.borrowed import prompts
from lessonkit.course.borrowed.pieces import is_for_pytest, is_test
from lessonkit.course.borrowed.snapshots import file_for_a_test, snapshot, taken_back
from lessonkit.course.safety import without_secrets

from . import files, model, testing

CORRECT = (
    "Tests fail:\n{}\n\nSend only what is wrong: the code, or a test that goes against my request."
)


def broken(before, after):
    """The sorted names of the tests that don't pass now, but passed before or are new."""
    names = testing.not_passing(before, after)
    return [name for name in names if before.get(name, "passed") == "passed"]


def witnesses(without, after):
    """The names of the tests that pass with the change, and don't without it."""
    passing = [name for name in after if after[name] == "passed"]
    return [name for name in passing if without.get(name) != "passed"]


class Proving:
    def __init__(self, agent, task, before):
        self.agent, self.task, self.before = agent, task, before
        self.tested = before  # The snapshot that the results below are about.
        self.start = None  # The outcomes from before the task, once they are known.
        self.now, self.broken, self.witnesses, self.not_run = {}, [], [], ""
        self.has_asked = False  # Whether the model has been asked for a test.

    def compare(self, changed):
        """Run the tests with and without the changed files. Set `now`, `broken` and `witnesses`."""
        self.now = testing.outcomes()
        if self.start is None:
            with taken_back(self.before, changed):
                self.start = testing.outcomes()
        self.broken = broken(self.start, self.now)
        code = [path for path in changed if not is_test(path)]
        if code == changed:
            self.witnesses = witnesses(self.start, self.now)
        elif code and not self.broken:
            with taken_back(self.before, code):  # The new tests stay, and meet the old code.
                self.witnesses = witnesses(testing.outcomes(), self.now)

    def test(self, changed):
        """Call `compare`, if a file has changed since the last time and the user agrees."""
        if snapshot() == self.tested:
            return
        self.now, self.broken, self.witnesses, self.not_run = {}, [], [], ""
        try:
            if not (testing.command or any(map(is_for_pytest, files.paths()))):
                raise OSError("There are none for pytest. For others, use --test-command.")
            if self.agent.refusal(model.Call("run_tests", {}), "> Testing the change\n"):
                raise OSError("You did not approve them.")
            self.compare(changed)
        except OSError as why:
            self.not_run = f"The tests did not run. {why}"
        self.tested = snapshot()

    def objection(self, changed):
        """What the tests hold against a change: a failure, or that none of them shows it. Or ""."""
        if not changed:
            return ""
        self.test(changed)
        # A test that failed before is not this change's fault, unless the task is about that test.
        named = [n for n in testing.not_passing({}, self.now) if n.split("::")[-1] in self.task]
        if failing := self.broken or named:
            failures = testing.describe(failing, self.now)
            return CORRECT.format(without_secrets(files.project, failures))
        if self.witnesses or self.has_asked or "passed" not in self.now.values():
            return ""
        self.has_asked = True
        path = file_for_a_test(self.before, changed)
        return prompts.new_test(path, self.task) if path else ""

    def verdict(self, changed):
        """The proof, which is "broken", "shown" or "none", and a sentence that says why."""
        self.test(changed)
        if self.broken:
            return "broken", f"This does not pass now: {', '.join(self.broken[:5])}."
        if self.witnesses:
            return "shown", f"{self.witnesses[0]} fails without the change, and passes with it."
        if "pytest" in self.now:
            return "none", f"The tests did not run. {testing.describe(['pytest'], self.now)}"
        if "passed" not in self.now.values():
            return "none", self.not_run or "No test passes, with the change or without it."
        return "none", "No test broke, but none shows that the change works."
