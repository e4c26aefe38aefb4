"""Decide by program whether an answer or a report is right."""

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
