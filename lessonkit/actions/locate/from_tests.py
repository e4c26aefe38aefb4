"""Rank the pieces of a project by how likely each is to hold the bug. No model takes part.

What the tests ran is one more kind of clue for the code map's ranker.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lessonkit.codemap.pieces import Piece, around, pieces
from lessonkit.codemap.ranking import Clue, rank
from lessonkit.codemap.words import stems
from lessonkit.confine import Confinement
from lessonkit.patching.patch import Patch
from lessonkit.patching.referee import Referee
from lessonkit.patching.rules import is_protected
from lessonkit.patching.workspace import Workspace
from lessonkit.project.sandbox import Sandbox
from lessonkit.testing.environment import Python
from lessonkit.testing.failures import describe_failure, read
from lessonkit.testing.results import Outcome, Place, Results, file_of, function_of

TRACED_FAILURES = 20
LAST_FRAME, OTHER_FRAME, NAME_MATCH, WORD_MATCH = 0.3, 0.1, 0.2, 0.04
SHARE_OF_USER = {"constant": 0.85, "import": 0.3}  # of the points of a function that uses it
USED_BY_A_TEST, SETS_ATTRIBUTES, DOES_NOT_PARSE = 0.7, 0.5, 2.0
Found = Iterator[tuple[str, Clue]]  # each clue with the failing test that gave it


@dataclass
class Suspect:
    piece: Piece
    score: float
    failing: list[str]  # the failing tests that lead to it
    passing: list[str] = field(default_factory=list)  # passing ones that are known to run it
    lines: dict[int, float] = field(default_factory=dict)  # the score of each line that ran

    def __str__(self) -> str:
        return str(self.piece)


class Diagnosis(NamedTuple):
    summary: str  # of the run, for the user
    failure: str  # the test that fails, in words. Empty if none does.
    suspects: list[Suspect]


def diagnose(
    project: str | Path,
    python: Python = None,
    confinement: Confinement | None = None,
    test: str = "",
    question: str = "",
) -> Diagnosis:
    """Why the first failing test fails, from runs in a copy. `test` is a target or a name.

    The tests beside it run too: code that passing tests run is less likely to be wrong.
    """
    with Workspace(project, python, confinement) as space:
        is_target = (space.project / file_of(test)).exists()
        referee = Referee(space, file_of(test) if is_target else None)
        results = referee.before
        is_whole = is_target and "::" not in test
        failed = [name for name in results.failed if is_whole or _is_meant(name, test)]
        aside = [f"{function_of(name)} {why}." for name, why in referee.set_aside.items()]
        summary = " ".join([f"Tests: {results.summary()}.", *aside[:3]])
        if not failed:
            return Diagnosis(summary, "", [])
        suspects = locate(referee, question, failed=[*dict.fromkeys([failed[0], *results.failed])])
        suspects = [suspect for suspect in suspects if failed[0] in suspect.failing]
        failure = describe_failure(space.sandbox, failed[0], results.tests[failed[0]])
        return Diagnosis(summary, failure, suspects)


def _is_meant(name: str, test: str) -> bool:
    """Whether a failure belongs to this test or class, or is that of its file's import."""
    whole_names = (f"::{each}::" for each in (name, function_of(name)))
    return name == file_of(test) or any(f"::{test}::" in each for each in whole_names)


def ochiai(failing: int, passing: int, all_failing: int) -> float:
    """1 for a line that every failing test runs and no passing test does, down to 0."""
    return failing / math.sqrt(all_failing * (failing + passing)) if failing else 0.0


def locate(
    referee: Referee, task: str = "", patch: Patch | None = None, failed: Sequence[str] = ()
) -> list[Suspect]:
    """The suspects for the tests that still fail, or for those in `failed`, the likeliest first.

    They are traced with `patch` in the copy: by default, the best patch so far.
    """
    referee.workspace.use(patch or referee.best.patch)
    results, sandbox = referee.best.verdict.results, referee.workspace.sandbox
    failing, passing = _trace(referee, results, failed or results.failed)
    code = _code_in_reach(sandbox, failing, results)
    ran = list(_ran(code, failing, passing))
    tests = {test: source_of_test(sandbox, test, outcome) for test, outcome in failing.items()}
    found = [*_unparsed(sandbox, failing, results), *ran, *_used(code, ran, tests)]
    found = found or [(test, Clue(p, 0, "no clue")) for test in list(tests)[:1] for p in code]
    leads: dict[Piece | str, dict[str, None]] = defaultdict(dict)
    lines: dict[Piece | str, dict[int, float]] = defaultdict(dict)
    for test, clue in found:
        leads[clue.place][test] = None
    for _, clue in ran:
        lines[clue.place][clue.line] = max(clue.points, lines[clue.place].get(clue.line, 0))
    clues = [clue for _, clue in found]
    for piece, (test, *_) in leads.items():
        if isinstance(piece, Piece):
            name = test.partition("::")[2]
            clues += _shared_words(piece, f"{task} {name} {failing[test].message[:200]}")
            lacking = f"'{piece.owner}' object has no attribute" in failing[test].message
            if lacking and re.search(r"self\.\w+(: .*)? = ", piece.text):
                clues.append(Clue(piece, SETS_ATTRIBUTES, "its object lacks an attribute"))
    return [
        Suspect(piece, points, list(leads[piece]), _running(piece, passing), lines[piece])
        for piece, points, _ in rank(clues)
    ]


def source_of_test(sandbox: Sandbox, test: str, outcome: Outcome) -> str:
    piece = piece_of_test(sandbox, test, outcome)
    return piece.text if piece else ""


def piece_of_test(sandbox: Sandbox, test: str, outcome: Outcome) -> Piece | None:
    """The test's function or, for a file that didn't import, the line where it stopped."""
    path, *names = function_of(test).split("::")
    lines = [line for file, line in outcome.frames if file == path]
    found = pieces(path, read(sandbox, path))
    named = [piece for piece in found if piece.name == ".".join(names[-2:])]
    hit = [piece for piece in found if lines and piece.start <= lines[0] <= piece.end]
    return next(iter(named + hit), None)


def _trace(
    referee: Referee, results: Results, failed: Sequence[str]
) -> tuple[dict[str, Outcome], dict[str, set[Place]]]:
    """The failing tests with their lines, and the lines of as many passing ones as time allows."""
    failing = {name: results.tests[name] for name in failed[:TRACED_FAILURES]}
    runnable = [name for name in failing if "::" in name]
    if not runnable:
        return failing, {}
    functions = dict.fromkeys(map(function_of, runnable))
    files = set(map(file_of, runnable))
    passed = sorted(
        results.passed, key=lambda n: (function_of(n) not in functions, file_of(n) not in files)
    )

    def traced(before: list[str], after: list[str], seconds: float) -> dict[str, Outcome]:
        order = [*before, *runnable, *functions, *after]  # A function stands in for random ids.
        at_least = len(before) + len(runnable)
        return referee.suite.run(order, (at_least, seconds)).with_ids_of(results).tests

    fresh = traced([], [], 0)
    later = traced(passed[:1], passed, max(results.seconds, 2.0) / 2) if passed else {}
    only_at_first = set[Place]()
    for name, outcome in failing.items():
        again = fresh.get(name, outcome)
        outcome.lines, outcome.calls = again.lines, again.calls
        only_at_first |= again.lines - later.get(name, again).lines
    # Code that fills a cache runs for whichever test comes first, but they all depend on it.
    lines = {name: later[name].lines for name in passed if name in later}
    shared = only_at_first & next(iter(lines.values()), set())
    return failing, {name: own | shared for name, own in lines.items()}


def _code_in_reach(sandbox: Sandbox, failing: dict[str, Outcome], results: Results) -> list[Piece]:
    """The pieces of the files that ran, and of those that they name: constants run no line."""
    ran = {path for outcome in failing.values() for path, _ in [*outcome.lines, *outcome.frames]}
    texts = (read(sandbox, path) for path in ran | set(map(file_of, failing)))
    named = {word for text in texts for word in re.findall(r"\w+", text)}
    others = [path for path in sandbox.files() if path.endswith(".py") and path not in ran]
    if any(not is_protected(path, results) for path in ran):
        others = [path for path in others if path.removesuffix(".py").rpartition("/")[2] in named]
    paths = [path for path in [*sorted(ran), *others[:500]] if not is_protected(path, results)]
    return [piece for path in paths for piece in pieces(path, read(sandbox, path))]


def _ran(code: list[Piece], failing: dict[str, Outcome], passing: dict[str, set[Place]]) -> Found:
    """A clue for each line that a failing test ran, with more points if it is in the traceback."""
    owner = {(p.path, line): p for p in code for line in range(p.start, p.end + 1)}
    reached = {test: {*outcome.lines, *outcome.frames} for test, outcome in failing.items()}
    against = Counter(place for places in reached.values() for place in places)
    in_favour = Counter(place for places in passing.values() for place in places)
    for test, places in reached.items():
        frames = [place for place in failing[test].frames if place in owner]
        extra = dict.fromkeys(frames, OTHER_FRAME) | dict.fromkeys(frames[-1:], LAST_FRAME)
        for place in places & owner.keys():
            points = ochiai(against[place], in_favour[place], len(failing)) + extra.get(place, 0)
            yield test, Clue(owner[place], points, "the failing tests lead here", place[1])


def _used(code: list[Piece], ran: list[tuple[str, Clue]], tests: dict[str, str]) -> Found:
    """Constants and imports run before any test does. Suspect them through what uses them."""
    users = [(set(re.findall(r"\w+", text)), USED_BY_A_TEST, "", [t]) for t, text in tests.items()]
    through = defaultdict(set)
    for test, clue in ran:
        through[clue.place].add(test)
    for piece, points, _ in rank(clue for _, clue in ran):
        users.append((piece.words, points, piece.path, [t for t in tests if t in through[piece]]))
    for piece in code:
        for words, points, path, failing in users if piece.kind in SHARE_OF_USER else []:
            if words.intersection(piece.names) and (piece.kind == "constant" or piece.path == path):
                clue = Clue(
                    piece, points * SHARE_OF_USER[piece.kind], "the failing tests lead here"
                )
                yield from ((test, clue) for test in failing)


def _unparsed(sandbox: Sandbox, failing: dict[str, Outcome], results: Results) -> Found:
    for test, outcome in failing.items():
        for path, line in outcome.frames[-1:]:
            text = read(sandbox, path)
            if text and not is_protected(path, results) and not pieces(path, text):
                yield test, Clue(around(path, text, line), DOES_NOT_PARSE, "it does not parse")


def _shared_words(piece: Piece, told: str) -> list[Clue]:
    wanted, name = stems(told), stems(piece.title)
    in_text = len((stems(piece.text) - name) & wanted)
    return [
        Clue(piece, NAME_MATCH * len(name & wanted) / max(len(name), 1), "its name is mentioned"),
        Clue(piece, WORD_MATCH * min(in_text, 3), "it shares words with the failure"),
    ]


def _running(piece: Piece, passing: dict[str, set[Place]]) -> list[str]:
    places = {(piece.path, line) for line in range(piece.start, piece.end + 1)}
    return [test for test, lines in passing.items() if not places.isdisjoint(lines)]
