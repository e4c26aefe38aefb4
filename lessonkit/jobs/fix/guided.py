"""The `guided` strategy: try simple edits, and then show the model one suspect at a time."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice

from lessonkit.actions.locate.from_tests import Suspect, locate
from lessonkit.agent.run import Stop
from lessonkit.errors import ToolError
from lessonkit.jobs.fix.job import Job
from lessonkit.jobs.fix.loop import Fixing, loop
from lessonkit.jobs.fix.search import Candidate, Search
from lessonkit.jobs.fix.simple_edits import simple_edits
from lessonkit.patching.patch import Patch
from lessonkit.process import scratch_folder

SUSPECTS = 200
EDITS_BEFORE_THE_MODEL, SHARE_OF_THE_TIME = 80, 1 / 3
HALF_FIXES, EDITS_AFTER_A_HALF_FIX = 2, 40
SHOWN, TRIES, REPLIES = 6, 2, 120  # suspects; replies in one conversation, and in all
LOOK_PAST = 4  # replies that may still beat a doubtful patch
STUCK_AFTER = 8  # replies in a row with nothing new
LUCK = "It turns a decision round, which may pass these tests by luck."


def guided(job: Job) -> Stop:
    """If a suspect at a time leads nowhere, the model goes on with tools."""
    stop = _in_rounds(job, with_model=True)
    if stop not in (Stop.STUCK, Stop.NO_SUSPECT) or job.replies == job.max_steps:
        return stop
    job.referee.workspace.use(job.referee.best.patch)
    job.authors.append("model")
    return loop(job)


def _in_rounds(job: Job, with_model: bool) -> Stop:
    """Keep each round's best patch, and start again from there for the tests that still fail."""
    referee = job.referee
    while not referee.best.verdict.fixed:
        job.progress("Tracing the tests.")
        if not (suspects := locate(referee, job.task)[:SUSPECTS]):
            return Stop.NO_SUSPECT
        job.progress(f"Suspects: {', '.join(map(str, suspects[:5]))}.")
        with scratch_folder() as bytecode:
            search, stop = Search(job, bytecode), Stop.NO_SIMPLE_EDIT
            try:
                if not with_model:
                    try_edits(search, suspects, None, 1)
                elif not job.model.scripted:  # A lesson's script is there to be seen.
                    try_edits(search, suspects, EDITS_BEFORE_THE_MODEL, SHARE_OF_THE_TIME)
                if with_model and (not search.leader or search.leader.doubts):
                    stop = ask_the_model(search, suspects)
            finally:  # When the time is up, a doubtful patch is better than none.
                _keep_the_leader(job, search)
        if not search.leader or stop in (Stop.ERROR, Stop.CONTEXT_FULL):
            return stop
    return Stop.FIXED


def edits(job: Job) -> Stop:
    """Simple edits alone: the baseline that a model must beat."""
    return _in_rounds(job, with_model=False)


def ask_the_model(search: Search, suspects: list[Suspect]) -> Stop:
    """A short conversation for each suspect, since a small model soon copies its own mistakes."""
    job, most = search.job, search.job.max_steps or REPLIES
    last_news = job.replies
    for suspect in cycle(suspects[:SHOWN]):
        most = min(most, job.replies + LOOK_PAST) if search.leader else most
        if job.replies >= most or job.replies - last_news >= STUCK_AFTER:
            break
        tried = job.tried
        stop = Fixing(job, [suspect], search).play(min(TRIES, most - job.replies))
        if stop in (Stop.ERROR, Stop.CONTEXT_FULL, Stop.TIME_LIMIT):
            return stop
        if search.leader and not search.leader.doubts:
            break
        last_news = last_news if job.tried == tried else job.replies
    return Stop.FIXED if search.leader else Stop.STEP_LIMIT if job.replies >= most else Stop.STUCK


def try_edits(search: Search, suspects: list[Suspect], most: int | None, share: float) -> None:
    """The likeliest simple edits, for at most this share of the time that is left."""
    job, tried, half_fixes = search.job, search.job.tried, 0
    until = time.monotonic() + share * job.referee.suite.seconds_left()
    queue = [islice(_candidates(search, suspects, search.base.patch), most)]
    while queue and not search.has_sure_fix and time.monotonic() < until:
        if not (candidate := next(queue[-1], None)):
            queue.pop()
            continue
        leader, results = search.leader, search.try_out(candidate)
        if search.leader is not leader:
            job.progress(f"A simple edit to {candidate.suspect}: {search.leader}")
        elif len(queue) == 1 and half_fixes < HALF_FIXES and search.is_half_fix(candidate, results):
            half_fixes += 1  # The other half may be in code that has not run before.
            further = locate(job.referee, job.task, candidate.patch)[:5]
            job.referee.workspace.use(search.base.patch)
            second_edits = _candidates(search, further, candidate.patch)
            queue.append(islice(second_edits, EDITS_AFTER_A_HALF_FIX))
    if not search.has_sure_fix:
        job.progress(f"Tried {job.tried - tried} simple edits.")


def _candidates(search: Search, suspects: list[Suspect], start: Patch) -> Iterator[Candidate]:
    """The simple edits that can follow the patch `start`, and have not been tried."""
    sandbox, before = search.job.referee.workspace.sandbox, search.before
    files = {path: start.text(sandbox, path) for path in {s.piece.path: 0 for s in suspects}}
    errors = "\n".join(before.tests[name].message for name in before.failed[:20])
    for edit in simple_edits(suspects, files, errors):
        path = edit.suspect.piece.path
        with suppress(ToolError):
            patch = start.with_text(sandbox, path, edit.applied_to(files[path]))
            if patch not in search.seen:
                yield Candidate(edit.suspect, patch, "edits", LUCK if edit.is_lucky else "")


def _keep_the_leader(job: Job, search: Search) -> None:
    if not search.leader:
        return
    attempt, candidate, doubts = search.leader
    job.referee.best = attempt
    job.authors.append(candidate.by)
    job.doubts += doubts
    # Only tests speak for a simple edit. So none that runs its function may still fail.
    unexplained = set(attempt.verdict.remaining) & set(candidate.suspect.failing)
    if not job.doubts and (candidate.by == "model" or not unexplained):
        job.partial = attempt
