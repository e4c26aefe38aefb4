"""Decide by program whether an answer or a report is right, and say why there was none."""

import re

from lessonkit.agent.run import Source
from lessonkit.jobs.evaluation.formats import Bug, Question
from lessonkit.jobs.evaluation.scores import Mark

LONGEST_ANSWER, LONGEST_EXPLANATION = 300, 700  # The second is for a real package.
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)*")
FILE_NAME = re.compile(r"[\w-]+\.(?:py|md|txt|toml|ini|cfg|json|ya?ml)\b")
# These numbers point at something, and claim nothing: "line 3", "stock.py:3-9", "2." in a list.
POINTER = re.compile(r"(?:\blines? |(?<=[a-z]):)\d+(?:(?:-|–| to )\d+)?|^ *\d+[.)] (?=\S)", re.M)
NUMBER_WORDS = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
DIGITS = {word: str(number) for number, word in enumerate(NUMBER_WORDS.split(), start=2)}
# What each stop means for a task that has nothing to mark, and what to try.
ENDINGS = {
    "answered": "it ended with no change that works. Read its `answer` and `log` in the results",
    "time_limit": "it ran out of time. Raise --time-limit, or send the model fewer tokens",
    "step_limit": "it used up its steps. Its `log` in the results shows where they went",
    "reply_limit": "its reply was cut off at the limit of tokens. Ask for a shorter one",
    "context_full": "the conversation outgrew the context window. Send less, or use a larger one",
    "stuck": "the model kept repeating itself. Its `log` in the results shows the repeat",
    "no_leads": "nothing in the report led to any code",
    "not_found": "it named no line as the cause",
    "no_suspect": "the failing tests led to no code that may be changed. Try --strategy loop",
    "no_simple_edit": "no simple edit fixes it. Leave out --strategy, and a model will try too",
}


def why_unmarked(stop: str, detail: str) -> str:
    """Why a task has no answer, report or change. `detail` is an error, or what it printed."""
    if stop in ENDINGS:
        return ENDINGS[stop]
    return detail or f"it stopped with `{stop}`, before it had a result. Read its `log`"


def mark_answer(answer: str, question: Question) -> Mark:
    """Right means short, holding all that is expected, and offering no rival to it."""
    longest = LONGEST_EXPLANATION if question.package else LONGEST_ANSWER
    if len(answer.strip()) > longest:
        return "failed", f"the answer is longer than {longest} characters"
    said = " ".join(POINTER.sub(" ", _plain(answer)).split())
    choices = [[terms] if isinstance(terms, str) else terms for terms in question.expect]
    for terms in choices:
        if not any(_says(said, _plain(term)) for term in terms):
            return "failed", f"the answer lacks {terms[0]}"
    expected = _plain(" ".join(term for terms in choices for term in terms))
    for pattern in (NUMBER, FILE_NAME):
        allowed = pattern.findall(f"{expected} {_plain(question.ask)}")
        rivals = [found for found in pattern.findall(said) if found not in allowed]
        if rivals and pattern.search(expected):
            return "failed", f"the answer also offers {rivals[0]}"
    return "passed", ""


def cites(sources: list[Source], question: Question) -> bool:
    """Whether a source overlaps a place where the answer stands."""
    for place in question.places:
        path, _, span = place.rpartition(":")
        start, end = map(int, span.split("-"))
        if any(s.path == path and s.start_line <= end and start <= s.end_line for s in sources):
            return True
    return False


def _says(said: str, term: str) -> bool:
    """`click.Abort` says Abort, but 1.5 doesn't say 5."""
    before = r"[\w.]" if term[:1].isdigit() else r"\w"
    return bool(re.search(rf"(?<!{before}){re.escape(term)}(?!\w|[.,]\d)", said))


def _plain(text: str) -> str:
    text = re.sub(r"[*`]|\\(?=_)", "", text.casefold())
    return re.sub(r"[\w-]+", lambda word: DIGITS.get(word[0], word[0]), text)


def mark_report(file: str, line: int, bug: Bug) -> Mark:
    if file != bug.file:
        return "failed", f"it blames {file}, and the cause is in {bug.file}"
    if line not in bug.lines:
        return "file_only", f"it blames line {line}, and the cause is at line {bug.lines[0]}"
    return "passed", ""
