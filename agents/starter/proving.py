"""Lesson 18: run the tests with a change and without it, and say what that proves."""

from lessonkit.course.borrowed import prompts
from lessonkit.course.borrowed.pieces import is_for_pytest, is_test
from lessonkit.course.borrowed.snapshots import file_for_a_test, snapshot, taken_back
from lessonkit.course.safety import without_secrets

from . import files, model, testing


def broken(before, after):
    """The sorted names of the tests that don't pass now, but passed before or are new."""
    # TODO: keep those of testing.not_passing(before, after) that passed before, or were not there.
    return []


def witnesses(without, after):
    """The names of the tests that pass with the change, and don't without it."""
    # TODO: this is in the lesson's proof_of. A test that is missing from `without` did not pass.
    return []


class Proving:
    def __init__(self, agent, task, before):
        self.agent, self.task, self.before = agent, task, before
        self.tested = before  # The snapshot that the results below are about.
        self.start = None  # The outcomes from before the task, once they are known.
        self.now, self.broken, self.witnesses, self.not_run = {}, [], [], ""
        self.has_asked = False  # Whether the model has been asked for a test.

    def compare(self, changed):
        """Run the tests with and without the changed files. Set `now`, `broken` and `witnesses`."""
        # TODO: testing.outcomes() runs the tests. Inside `with taken_back(self.before, paths)`,
        # those files are as they were before the task. Take back all of `changed` to get
        # self.start, which `broken` needs. For `witnesses`, take back only the paths that are not
        # is_test(path), so that the new tests meet the old code. Test runs are slow, so get
        # self.start only once. If no test has changed, use it for `witnesses` too.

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
        # TODO: if files have changed, call self.test(changed). If tests are broken, fill in the
        # lesson's CORRECT with testing.describe(self.broken, self.now), after
        # without_secrets(files.project, text). If tests pass but there are no witnesses, return
        # prompts.new_test(path, self.task), which is a fuller NEW_TEST. The path comes from
        # file_for_a_test(self.before, changed). Don't ask if that is "", or twice: see has_asked.
        return ""

    def verdict(self, changed):
        """The proof, which is "broken", "shown" or "none", and a sentence that says why."""
        # TODO: call self.test(changed). Name a broken test or a witness in the sentence. If the
        # tests did not run, self.not_run is the sentence.
        return "none", "proving.py is not written yet."
