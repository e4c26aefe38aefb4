"""Find the tests that fail only because they are confined, or because they run in a copy.

No test is run with more rights to find out. There are two signs: it looked for a path or a server
that is out of its reach, or it does better with stand-ins for the variables and the secret files.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from lessonkit.confine import Runner
from lessonkit.confine.refusals import (
    option_for_address,
    option_for_listing,
    option_for_path,
    options_for_errors,
    options_for_pattern,
)
from lessonkit.testing.results import Outcome, Results
from lessonkit.testing.stand_ins import StandIn, for_secret_files, for_variable

# A program looks for its settings in such places, and mostly does as well without them.
OPTIONAL = re.compile(r"[\\/](\.\w|__pycache__|AppData|Library)")
MOST_TRIED_APART = 8  # Each costs a run.
Rerun = Callable[[list[StandIn]], Results]


def blocked_tests(watched: Results, runner: Runner, rerun: Rerun) -> dict[str, str]:
    """For each such test of a `watched` run, the options that would let it through.

    `rerun(stand_ins)` runs the same tests again, watched too. A skipped test may be blocked too.
    """
    tests = {name: watched.tests[name] for name in watched.failed + watched.named("skipped")}
    options = {name: {*_out_of_reach(outcome, runner)} for name, outcome in tests.items()}
    unexplained = {name: outcome for name, outcome in tests.items() if not options[name]}
    stand_ins, helped = list[StandIn](), set[str]()
    wanted = [*_for_variables(unexplained.values(), runner), *for_secret_files(runner)]
    while unexplained and (new := [each for each in wanted if each not in stand_ins]):
        stand_ins += new
        again = rerun(stand_ins).with_ids_of(watched)
        helped = {name for name in unexplained if _does_better(name, watched, again)}
        wanted = _for_variables(again.only(unexplained).tests.values(), runner)  # It got further.
    for one in stand_ins[:MOST_TRIED_APART] if helped and stand_ins[1:] else []:
        without = rerun([each for each in stand_ins if each is not one]).with_ids_of(watched)
        for name in (name for name in helped if without.ending(name) != again.ending(name)):
            options[name].add(one.option)
    for name in helped:
        options[name] = options[name] or {each.option for each in stand_ins}
    for name, outcome in unexplained.items():  # A stand-in can't be the very value it expects.
        for each in _for_variables([outcome], runner):
            if any(repr(os.environ[variable]) in outcome.message for variable in each.variables):
                options[name].add(each.option)
    return {name: " ".join(sorted(found)[:8]) for name, found in options.items() if found}


def _out_of_reach(outcome: Outcome, runner: Runner) -> Iterator[str]:
    said = f"{outcome.message}\n{outcome.causes}"
    yield from options_for_errors(said, runner)
    secrets = {Path(name).name for name in runner.secrets.files}
    for kind, what in outcome.wanted:
        if kind == "address" and (option := option_for_address(what, runner)):
            yield option
        elif kind == "pattern":
            yield from options_for_pattern(what, runner)
        elif kind == "listing" and (option := option_for_listing(what, runner)):
            yield option
        elif kind == "path" and (option := option_for_path(what, runner)):
            name, inside = Path(what).name, what.removeprefix(str(runner.folder))
            if name in said or not (name in secrets or OPTIONAL.search(inside)):
                yield option


def _for_variables(outcomes: Collection[Outcome], runner: Runner) -> list[StandIn]:
    """For the variables of the user's shell that these tests asked for, and didn't get."""
    asked = {what for outcome in outcomes for kind, what in outcome.wanted if kind == "variable"}
    # A library may read all the variables at once, and then name the one that it misses.
    errors = " ".join(outcome.message.upper() for outcome in outcomes)
    asked.update(re.findall(r"[A-Z0-9]+_\w+", errors))
    withheld = asked.intersection(os.environ).difference(runner.variables())
    return [for_variable(name) for name in sorted(withheld) if not name.startswith("PYTEST_")]


def _does_better(name: str, before: Results, after: Results) -> bool:
    """Whether the test now passes, or gets past what stopped it. A stand-in may also break it."""
    was, now = before.tests[name], after.tests.get(name, Outcome())
    if was.status != now.status:
        return "::" not in name or now.status != "not run"
    if was.message.startswith("AssertionError"):
        return now.frames[:1] > was.frames[:1]
    return before.ending(name) != after.ending(name)
