"""Challenge a patch that passes the tests: what else does it change, and what does it leave?"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lessonkit.patching.patch import Patch
from lessonkit.patching.referee import Referee
from lessonkit.testing.results import Repeat, file_of

PASSING_TESTS, FAILING_TESTS, MOST_SHOWN = 100, 5, 3
ERROR = "the error "  # how the plugin words a call that raises
YES_OR_NO = ("True", "False")
NAME, VALUE = re.compile(r"[\w.]+"), re.compile(r"'[^']*'|\[\]|[-\w.]+")
MISSING_NAME = re.compile(r"(?:(?<!NoneType' object )has no attribute|NameError: name) '(\w+)'")


class Findings(NamedTuple):
    doubts: list[str]
    notes: list[str]  # worth reading, but no reason to hold the patch back


UNCHALLENGED = Findings(["It stopped before the patch could be tried on other inputs."], [])


class Difference(NamedTuple):
    old: Repeat
    now_gives: str
    is_near_failure: bool  # It comes from a test that failed before the patch.
    is_constant: bool  # Its neighbours gave several results, and now all give the same.

    def __str__(self) -> str:
        call = self.old.call if len(self.old.call) < 150 else f"{self.old.call[:150]}..."
        return f"`{call}` gave {self.old.gave[:100]}, and now gives {self.now_gives[:100]}."


def challenge(referee: Referee, patch: Patch, witnesses: Sequence[str] = ()) -> Findings:
    """`witnesses` are passing tests that are known to run the changed code."""
    try:
        changed, failing_calls = _differences(referee, patch, witnesses)
    except TimeoutError:
        return UNCHALLENGED
    found, masked = _left_elsewhere(referee, patch), referee.workspace.runner.masked
    worst = [each for each in changed if _looks_broken(each, failing_calls)][:1]
    found.doubts.extend(masked(f"It changes what no test asks for: {each}") for each in worst)
    others = [each for each in changed if each not in worst and each.old.call not in failing_calls]
    found.notes.extend(masked(str(each)) for each in others[:MOST_SHOWN])
    if not failing_calls:
        found.notes.append("It could not be tried on inputs near those of the failing tests.")
    return found


def _differences(
    referee: Referee, patch: Patch, witnesses: Sequence[str]
) -> tuple[list[Difference], dict[str, str]]:
    """The calls that give something else with the patch, and what the failing tests' now give."""
    before, files = referee.before, set(map(file_of, referee.before.failed))
    failed = [name for name in before.failed if "::" in name][:FAILING_TESTS]
    passed = sorted(before.passed, key=lambda n: (n not in witnesses, file_of(n) not in files))
    tests = [*passed[:PASSING_TESTS], *failed]  # A failing test may hang, so those come last.

    def repeats(version: Patch) -> dict[tuple[str, str, bool], Repeat]:
        referee.workspace.use(version)
        ran = referee.suite.run(tests, neighbours=True).tests if tests else {}
        return {(r.call, r.tested, name in failed): r for name in ran for r in ran[name].repeats}

    old, new = repeats(Patch()), repeats(patch)
    keys = [key for key in old if key in new and old[key] != new[key]]
    again = repeats(Patch()) if keys else {}  # A result may hold the time, or a random number.
    was, now = _results_near(old.values()), _results_near(new.values())
    changed = [
        Difference(old[k], new[k].gave, k[2], len(was[k[1]]) > 1 and now[k[1]] == {new[k].gave})
        for k in keys
        if again.get(k) == old[k]
    ]
    return changed, {k[0]: each.gave for k, each in new.items() if k[2] and k[0] == each.tested}


def _results_near(repeats: Iterable[Repeat]) -> dict[str, set[str]]:
    """For each call of a test, what it and its neighbours return."""
    found = defaultdict(set)
    for each in (each for each in repeats if not each.gave.startswith(ERROR)):
        found[each.tested].add(each.gave)
    return found


def _looks_broken(change: Difference, failing_calls: dict[str, str]) -> bool:
    """Whether a call that worked now goes wrong, in a way that the failing tests don't explain."""
    old, gives = change.old, change.now_gives
    if old.gave.startswith(ERROR):
        return False
    if gives.startswith(ERROR):
        return gives not in failing_calls.values()
    if old.gave in YES_OR_NO and gives not in YES_OR_NO:  # `assert` takes even "False" for a yes.
        return True
    if change.is_constant and old.call != old.tested:
        return True
    new_values = set(VALUE.findall(old.call)) - set(VALUE.findall(old.tested))
    like_a_failure = new_values and new_values <= set(VALUE.findall(" ".join(failing_calls)))
    is_drastic = gives in (*YES_OR_NO, "None") or new_values & {"[]", "''"}
    return bool(is_drastic and not like_a_failure and not change.is_near_failure)


def _left_elsewhere(referee: Referee, patch: Patch) -> Findings:
    """Each place that still has a name that the patch corrects, or a line that it changes."""
    errors = "\n".join(referee.before.tests[name].message for name in referee.before.failed)
    removed, added = ([line.strip() for line in side] for side in patch.changed_lines())
    was, now = (set(NAME.findall(" ".join(side))) for side in (removed, added))
    names = {name for name in was - now if name.split(".")[-1] in MISSING_NAME.findall(errors)}
    lines, found = {line for line in removed if len(line) > 20} - set(added), Findings([], [])
    for path in patch.paths:
        for number, line in enumerate(patch.text(referee.workspace.sandbox, path).split("\n"), 1):
            if misspelt := names.intersection(NAME.findall(line.partition("#")[0])):
                found.doubts.append(f"It corrects `{min(misspelt)}`, but not at {path}:{number}.")
            elif line.strip() in lines:
                found.notes.append(f"A line that it changes is also at {path}:{number}.")
    return found
