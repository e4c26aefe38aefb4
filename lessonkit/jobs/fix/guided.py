"""The `guided` strategy: code locates and tries simple edits, and then the model writes lines."""

import time
from collections.abc import Callable

from lessonkit.actions.locate.from_tests import Suspect, locate, source_of_test
from lessonkit.codemap.pieces import pieces
from lessonkit.jobs.fix.candidates import Candidate
from lessonkit.jobs.fix.job import Job
from lessonkit.jobs.fix.nearby import Nearby
from lessonkit.jobs.fix.replies import candidates_in
from lessonkit.jobs.fix.sampling import samples
from lessonkit.jobs.fix.screening import Screen
from lessonkit.jobs.fix.search import Search
from lessonkit.jobs.fix.simple_edits import simple_edits
from lessonkit.jobs.fix.source import POINTED_TO
from lessonkit.process import scratch_folder

SUSPECTS = 200
LIKELY = 25  # The other suspects get only the edits that something points to.
SHARE_FOR_EDITS = 1 / 3  # of the time that is left
PAIRS = 40  # edits of each kind that are tried beside a half fix
SAMPLES = 120
LOOK_PAST = 12  # samples that may still beat a doubtful patch
STUCK_AFTER = 8  # replies in a row that are all the same


def guided(job: Job) -> str:
    """Simple edits, and then the model's. Returns why it ended."""

    def both(search: Search) -> str:
        if not job.model.scripted:  # A lesson's script is there to be seen.
            try_edits(job, search, SHARE_FOR_EDITS)
        return "fixed" if search.leader and not search.leader.doubts else ask_model(job, search)

    return in_rounds(job, both)


def edits(job: Job) -> str:
    """Simple edits alone: the baseline that a model must beat."""
    return in_rounds(job, lambda search: try_edits(job, search, 1.0))


def in_rounds(job: Job, explore: Callable[[Search], str]) -> str:
    """Keep each round's best patch, and start again from there for the tests that still fail."""
    referee = job.referee
    while not referee.best.verdict.fixed:
        job.progress("Tracing the tests.")
        if not (suspects := locate(referee, job.task)[:SUSPECTS]):
            return "no_suspect"
        job.progress(f"Suspects: {', '.join(map(str, suspects[:5]))}.")
        sandbox, results = referee.workspace.sandbox, referee.best.verdict.results
        tests = [source_of_test(sandbox, n, results.tests[n]) for n in suspects[0].failing[:5]]
        with scratch_folder() as bytecode:
            search = Search(Screen(referee, bytecode), suspects, "\n\n".join(dict.fromkeys(tests)))
            try:
                stop = explore(search)
            finally:  # When the time is up, a doubtful patch is better than none.
                job.tried += search.tried
                if leader := search.leader:
                    referee.best = leader.patch
                    job.authors.append(leader.candidate.by)
                    job.doubts += leader.doubts
                    if not job.doubts and leader.makes_sense_alone:
                        job.partial = leader.patch
        if not search.leader:
            return stop
    return "fixed"


def try_edits(job: Job, search: Search, share: float) -> str:
    """The likeliest simple edits, for at most this share of the time that is left."""
    until = time.monotonic() + share * job.referee.suite.seconds_left()
    queue = _likeliest_edits(search, search.suspects)
    for number, candidate in enumerate(queue):
        if search.has_sure_fix or time.monotonic() > until:
            break
        leader, halves = search.leader, len(search.half_fixes)
        said = search.try_out(candidate)
        if search.leader is not leader:
            job.progress(f"A simple edit to {candidate.suspect}: {said}")
        if len(search.half_fixes) > halves:
            # Its other half may have been tried already, or be in code that has not run before.
            further = _likeliest_edits(search, _reached_with(candidate, job, search))
            pairs = (
                other.joined_with(candidate) for other in further[:PAIRS] + queue[:number][:PAIRS]
            )
            queue[number + 1 : number + 1] = filter(None, pairs)
    if not search.has_sure_fix:
        job.progress(f"Tried {search.tried} simple edits.")
    return "no_simple_edit"


def _likeliest_edits(search: Search, suspects: list[Suspect]) -> list[Candidate]:
    text_of, failed = search.screen.text, search.before.failed[:20]
    files = dict.fromkeys(suspect.piece.path for suspect in suspects)
    errors = "\n".join(search.before.tests[name].message for name in failed)
    nearby = Nearby(map(text_of, files), search.tests, errors)
    found = []
    for rank, suspect in enumerate(suspects):
        text, weight = text_of(suspect.piece.path), suspect.score**2 / (1 + rank / 4)
        for edit in simple_edits(suspect, text, nearby, 0 if rank < LIKELY else POINTED_TO):
            found.append(((edit.odds >= POINTED_TO, edit.odds * weight), edit))
    return [edit for _, edit in sorted(found, key=lambda pair: pair[0], reverse=True)]


def _reached_with(half_fix: Candidate, job: Job, search: Search) -> list[Suspect]:
    """The new suspects that the failing tests come to, once this candidate takes them further."""
    screen, known = search.screen, {suspect.piece for suspect in search.suspects}
    found = locate(job.referee, job.task, screen.changes(half_fix))
    job.referee.workspace.put(screen.base.changes)
    unmoved = (s for s in found if s.piece in pieces(s.piece.path, screen.text(s.piece.path)))
    return [suspect for suspect in unmoved if suspect.piece not in known][:5]


def ask_model(job: Job, search: Search) -> str:
    """Samples, until there is a patch to keep. Returns why it ended."""
    replies, patience = list[str](), LOOK_PAST
    if job.samples >= (job.max_steps or SAMPLES):
        return "step_limit"
    for sample in samples(job, search):
        job.samples += 1
        leader, said = search.leader, []
        for candidate in candidates_in(sample, search.screen.text(sample.suspect.piece.path)):
            said.append(search.try_out(candidate))
            if search.leader is not leader:
                said = said[-1:]
                break
        job.progress(
            f"Sample {job.samples}, {sample.suspect}: {said[0] if said else 'nothing new'}"
        )
        replies.append(sample.reply)
        patience -= 1 if search.leader else 0
        if search.leader and not (search.leader.doubts and patience):
            return "fixed"
        if job.samples >= (job.max_steps or SAMPLES):
            return "step_limit"
        if replies[-STUCK_AFTER:] == [sample.reply] * STUCK_AFTER:
            return "stuck"
    return "no_suspect"
