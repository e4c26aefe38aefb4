"""The `guided` strategy: code plans, the model rewrites one piece, and the tests choose."""

from collections import Counter
from collections.abc import Iterator

from lessonkit.jobs.fixer.edits import apply_edits, find_edits
from lessonkit.jobs.fixer.job import Job
from lessonkit.jobs.fixer.locating import Suspect, locate, read, source_of_test
from lessonkit.jobs.fixer.prompts import MARK, asks, briefing
from lessonkit.jobs.fixer.referee import SLOW_SUITE, Referee
from lessonkit.jobs.fixer.splicing import splice
from lessonkit.jobs.fixer.workspace import Changes
from lessonkit.model.reply import Message, Reply
from lessonkit.tools.editing import saved_like, syntax_fault
from lessonkit.tools.sandbox import Sandbox
from lessonkit.tools.text import decode
from lessonkit.tools.tool import ToolError

SAMPLES = 60
SUSPECTS = 10
TEMPERATURE = 0.8
STUCK_AFTER = 6  # replies in a row that are all the same


def guided(job: Job) -> str:
    """Go round the suspects until the tests pass or the samples run out. Returns why it ended."""
    referee, replies = job.referee, list[str]()
    while not referee.best[1].fixed:
        job.progress("Tracing the tests.")
        room = job.model.context_tokens  # in characters, a quarter of the window
        suspects = [s for s in locate(referee, job.task) if len(s.piece.text) <= room][:SUSPECTS]
        if not suspects:
            return "no_suspect"
        job.progress(f"Suspects: {', '.join(map(str, suspects[:5]))}.")
        for suspect, reply in samples(job, suspects):
            replies.append(reply)
            best = referee.best
            job.progress(f"Sample {len(replies)}, {suspect}: {try_reply(referee, suspect, reply)}")
            if referee.best is not best:
                shrink(referee)
                break  # The code has changed, and so have the suspects.
            if len(replies) >= (job.max_steps or SAMPLES):
                return "step_limit"
            if replies[-STUCK_AFTER:] == [reply] * STUCK_AFTER:
                return "stuck"
        if len(replies) >= (job.max_steps or SAMPLES) and not referee.best[1].fixed:
            return "step_limit"
    return "fixed"


def samples(job: Job, suspects: list[Suspect]) -> Iterator[tuple[Suspect, str]]:
    """Replies without end. Every suspect gets turns, and the likelier ones get more."""
    sandbox, outcomes = Sandbox(job.referee.workspace.root), job.referee.best[1].results.tests
    briefings = {
        test: briefing(
            job.task, source_of_test(sandbox, test, outcomes[test]), outcomes[test], job.objection
        )
        for test in {suspect.test for suspect in suspects}
    }
    code = [suspect.piece for suspect in suspects]
    ways = [asks(s, outcomes[s.test], code, briefings[s.test][-1]["content"]) for s in suspects]
    turns, read_in = Counter[int](), dict[str, list[Message]]()

    def claim(rank: int) -> float:
        return (suspects[rank].score + 0.01) / (1 + rank / 4) / (1 + turns[rank] // 2)

    while True:
        rank = max(range(len(suspects)), key=claim)
        turns[rank] += 1
        suspect = suspects[rank]
        if suspect.test not in read_in:
            first = _chat(job, briefings[suspect.test], 40)
            read_in[suspect.test] = [*briefings[suspect.test], first.message]
            if "```" in first.text:
                yield suspect, first.text
        question = {"role": "user", "content": next(ways[rank])}
        reply = _chat(job, [*read_in[suspect.test], question], 200 + len(suspect.piece.text) // 2)
        if reply.finish == "length":
            del read_in[suspect.test]  # A reply that is cut off costs the server its cache.
        yield suspect, reply.text


def _chat(job: Job, messages: list[Message], tokens: int) -> Reply:
    """`tokens` keeps a rambling model short. One that thinks before it writes needs more room."""
    job.referee.seconds_left()
    limit = job.model.reply_tokens if job.thinks else min(tokens, job.model.reply_tokens)
    deadline = job.referee.deadline
    reply = job.model.chat(messages, temperature=TEMPERATURE, max_tokens=limit, deadline=deadline)
    job.count(reply)
    job.thinks |= reply.finish == "length" and not reply.text
    return reply


def try_reply(referee: Referee, suspect: Suspect, reply: str) -> str:
    """Test the reply's edits together and then, as one right edit may come with a wrong one, alone."""
    path, (changes, _) = suspect.piece.path, referee.best
    referee.workspace.put(changes)
    text = read(Sandbox(referee.workspace.root), path)
    rewritten = splice(text, suspect.piece, reply.replace(MARK, ""))
    if rewritten is None or syntax_fault(rewritten):
        return "no code that parses"
    edits, said = find_edits(text, rewritten), "a repeat"
    alone = [
        [edit] for edit in edits if 1 < len(edits) <= 4 and referee.before.seconds < SLOW_SUITE
    ]
    for chosen in [edits, *alone] if edits else []:
        if patch := _patch(referee, path, apply_edits(text, chosen)):
            attempts, best = referee.attempts, referee.best
            verdict = referee.offer(patch, hurry=True)
            if referee.best is not best:
                return str(verdict)
            if chosen is edits and (referee.attempts > attempts or verdict.objection):
                said = str(verdict)
    return said if edits else "no change"


def shrink(referee: Referee) -> None:
    """Take back each edit that the tests can do without."""
    for path in list(referee.best[0]):
        versions = (referee.workspace.original(path) or b"", referee.best[0][path])
        old, new = ((decode(data) or ("", ""))[0].replace("\r\n", "\n") for data in versions)
        edits = find_edits(old, new)
        for edit in edits[:8] if len(edits) > 1 or len(referee.best[0]) > 1 else []:
            fewer = [other for other in edits if other is not edit]
            if patch := _patch(referee, path, apply_edits(old, fewer)):
                verdict = referee.judge(patch)
                if verdict.harmless and set(verdict.mended) >= set(referee.best[1].mended):
                    edits, referee.best = fewer, (patch, verdict)


def _patch(referee: Referee, path: str, text: str) -> Changes | None:
    try:
        data = saved_like(referee.workspace.original(path) or b"", text)
    except ToolError:
        return None
    return None if syntax_fault(text) else {**referee.best[0], path: data}
