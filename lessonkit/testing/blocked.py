"""Find the tests that fail only because they are confined, or because they run in a copy.

No test is run with more rights to find out. What it looked for, and didn't get, tells us.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from lessonkit.confine import Runner
from lessonkit.confine.refusals import option_for_address, option_for_path, options_for_errors
from lessonkit.project.text import text_of
from lessonkit.testing.results import Outcome, Results

# A program looks for its settings in such places, and does as well without them.
OPTIONAL = re.compile(r"[\\/](\.\w|__pycache__|AppData|Library)")
NOT_IMPORTED = re.compile(r"(?:No module named|cannot import name) '(?:\w+\.)*(\w+)'")
MOST_VARIABLES = 8  # Each costs a run.
Rerun = Callable[[Mapping[str, str]], Results]


def blocked_tests(watched: Results, runner: Runner, rerun: Rerun) -> dict[str, str]:
    """For each such failure of a `watched` run, the options that would let it through.

    `rerun(variables)` runs the same tests again, with some more environment variables.
    """
    options = {name: list(_for_wants(watched.tests[name], runner)) for name in watched.failed}
    unexplained = {name: watched.tests[name] for name in options if not options[name]}
    withheld = sorted(_withheld(runner).items()) if unexplained else []
    asked = [(v, o) for v, o in withheld if any(_asks(t, v) for t in unexplained.values())]
    for variable, option in asked[:MOST_VARIABLES]:
        # A made-up value shows whether it matters, and gives nothing away.
        again, value = rerun({variable: "1"}).with_ids_of(watched), os.environ.get(variable)
        for name, outcome in unexplained.items():
            expects_it = value and _asks(outcome, variable) and repr(value) in outcome.message
            if expects_it or again.ending(name) != watched.ending(name):
                options[name].append(option)
    return {name: " ".join(sorted(set(found))[:4]) for name, found in options.items() if found}


def _for_wants(outcome: Outcome, runner: Runner) -> Iterator[str]:
    said = f"{outcome.message}\n{outcome.causes}"
    yield from options_for_errors(said, runner)
    for kind, what in outcome.wanted:
        if kind == "address" and (option := option_for_address(what, runner)):
            yield option
        elif kind == "path" and (option := option_for_path(what, runner)):
            is_secret = Path(what).name in (Path(name).name for name in runner.secrets.files)
            is_optional = is_secret or OPTIONAL.search(what.removeprefix(str(runner.folder)))
            yield from [option] if Path(what).name in said or not is_optional else []
    for module in NOT_IMPORTED.findall(said):  # Such as a local_settings.py that git ignores.
        for name in (name for name in runner.secrets.files if Path(name).stem == module):
            yield from filter(None, [option_for_path(name, runner)])


def _asks(outcome: Outcome, variable: str) -> bool:
    """A library may read all the variables at once, and then name the one that it misses."""
    is_named = "_" in variable.strip("_") and variable.lower() in outcome.message.lower()
    return is_named or ("variable", variable) in outcome.wanted


def _withheld(runner: Runner) -> dict[str, str]:
    """The variables that the user's shell or a secret file sets, each with the option for it."""
    found: dict[str, str] = {}
    for name in (name for name in runner.secrets.files if ".env" in name):
        file = runner.project / name
        if file.is_file() and (option := option_for_path(name, runner)):
            text = text_of(file.read_bytes()) or ""
            found |= dict.fromkeys(re.findall(r"(?m)^(?:export +)?(\w+) *=", text), option)
    shell = {*os.environ} - {*runner.variables()}
    return found | {name: f"--pass-env {name}" for name in shell if not name.startswith("PYTEST_")}
