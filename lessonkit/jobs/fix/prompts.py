"""What the guided strategy says to the model.

A small model reads and writes slowly, so it is shown the test and the code once, each in a turn
that the server keeps. After that, a sample is a short question and one line in reply.
"""

import ast
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from lessonkit.actions.locate.from_tests import Suspect
from lessonkit.codemap.pieces import Function, Piece
from lessonkit.codemap.words import stems
from lessonkit.model.reply import Message
from lessonkit.testing.results import Outcome

SYSTEM = "You are an expert Python programmer who fixes bugs."
WRONG = "This line is wrong: `{line}`\nWrite the right line."
BLANK = "Fill in ??? to fix the bug: `{blank}`\nWrite the whole line."
MISSING = "A check or a step is missing before `{line}`\nWrite only the missing code."
REWRITE = "Rewrite {name} in another way, so that the test passes. Reply with only the code."
# How a suspect is asked about, in turn. A large model does best with the whole function.
FOR_SMALL = (WRONG, WRONG, WRONG, REWRITE, WRONG, MISSING, BLANK)
FOR_LARGE = (REWRITE, WRONG, REWRITE, MISSING)
TEST_CHARACTERS = 500
NO_CHOICE = re.compile(r"\s*(try:|else:|finally:|[)\]}],?|\w+ = [(\[{][)\]}]?|#.*)?\s*")
# How a line starts, the part of it to blank out, and how it ends.
BLANKS = [
    r"((?:if|elif|while|except|for .* in) ).*(:)",
    r"((?:return|yield|raise) ).*()",
    r"([\w.]+\().*(\))",
    r"([\"'\w]+: )[^=]*(,)",
    r"([^=(]+ = ).*()",
    r"().*()",
]


class View(NamedTuple):
    """Code for the model to read, and the places in it that it can be asked about."""

    text: str
    lines: set[tuple[Piece, int]]


def briefing(task: str, test: Piece | None, outcome: Outcome, objection: str = "") -> list[Message]:
    """What every sample shares. A worked example keeps replies shorter than any instruction."""
    report = " ".join(task.partition("Traceback (most recent call last)")[0].split())
    parts = [
        report and f"Bug report: {report[:1200]}",
        f"This test fails:\n{_up_to_the_failure(test, outcome)}" if test else "The tests fail.",
        outcome.message.partition("\n  \n")[0][:250],
        objection and f"A reviewer rejected an earlier patch: {objection}",
    ]
    return [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": WRONG.format(line="mean = sum(xs) / 2")},
        {"role": "assistant", "content": "`mean = sum(xs) / len(xs)`"},
        {"role": "user", "content": "\n\n".join(filter(None, parts))},
        {"role": "assistant", "content": "OK"},
        {"role": "user", "content": "Are you ready? Reply only OK."},
    ]


def view(suspect: Suspect, line: int, others: Sequence[Piece], outcome: Outcome, room: int) -> View:
    """`room` lines around `line`, chiefly those that ran, and as many other pieces as also fit."""
    piece, own = suspect.piece, code_lines(suspect.piece)
    nearest = sorted(own, key=lambda n: abs(n - line) * (1 if n in suspect.lines else 4))
    shown = {piece: {n: own[n] for n in sorted(nearest[:room])}}
    for other in others:
        if other not in shown and sum(map(len, shown.values())) + len(code_lines(other)) <= room:
            shown[other] = code_lines(other)
    blocks, facts = list[str](), list[str]()
    for each in shown:
        blocks.insert(0, textwrap.dedent("\n".join(shown[each].values())))
        if purpose := _purpose(each):
            facts.append(f"`{each.name}`: {purpose}")
        call = outcome.calls.get((each.path, each.start), "")
        if call and (each == piece or len(call) <= 160):
            facts.append(f"In the test, {call[:160]}.")
    parts = ["The bug is here:", _fence("\n\n".join(blocks)), *facts[:4], "Reply only OK."]
    return View("\n".join(parts), {(each, n) for each in shown for n in shown[each]})


def question(form: str, piece: Piece, line: int) -> str:
    code = code_lines(piece)[line].strip()
    found = next(filter(None, (re.fullmatch(pattern, code) for pattern in BLANKS)))
    name = f"`{piece.name}`" if piece.kind in ("function", "constant") else f"the code at `{code}`"
    return form.format(line=code, blank=f"{found[1]}???{found[2]}", name=name)


def code_lines(piece: Piece) -> dict[int, str]:
    """The piece's lines by number, without its docstring and its blank lines."""
    docstring = piece.docstring if piece.kind == "function" else range(0)
    lines = enumerate(piece.text.split("\n"), piece.start)
    return {
        n: line for n, line in lines if line.strip() and (n not in docstring or n == piece.start)
    }


def lines_to_try(suspect: Suspect, told: str) -> list[int]:
    """The most suspicious first. Ties go to the words of `told`, then to more to get wrong."""
    words, scores, lines = stems(told), suspect.lines, code_lines(suspect.piece)

    def suspicion(n: int) -> float:
        shared, parts = len(stems(lines[n]) & words), len(re.findall(r"\w+|[<>+*/%-]", lines[n]))
        return scores.get(n, 0) + shared / 50 + min(parts, 12) / 200

    defaults = [n for n, line in lines.items() if re.match(r"\s*(async )?def .*=", line)]
    ran = [n for n in lines if n in scores or n in defaults]
    choices = ran if scores and suspect.piece.kind != "constant" else lines
    useful = [n for n in choices if not NO_CHOICE.fullmatch(lines[n])]
    return sorted(useful or lines, key=suspicion, reverse=True)


def _up_to_the_failure(test: Piece, outcome: Outcome) -> str:
    """The test's last lines before it stopped, and the values of its case."""
    stop = next((line for path, line in outcome.frames if path == test.path), test.end)
    simple = (n for n in ast.walk(test.tree) if isinstance(n, ast.stmt) and not hasattr(n, "body"))
    ends = (test.start - 2 + (statement.end_lineno or 0) for statement in simple)
    end = min((end for end in ends if end >= stop), default=test.end)
    lines = [line for n, line in code_lines(test).items() if n <= end and line.strip()[0] != "#"]
    first = next((n for n, line in enumerate(lines) if re.match(r"\s*(async )?def ", line)), 0)
    heading, *body = lines[first:]
    while len(body) > 1 and len("".join(body)) > TEST_CHARACTERS:
        del body[0]
    call = outcome.calls.get((test.path, test.start), "").partition(") met ")[0]
    case = f"\nIt runs as {call[:200]})." if re.search(r"=[^<]", call) else ""
    return _fence("\n".join([heading, *body])[: 2 * TEST_CHARACTERS]) + case


def _purpose(piece: Piece) -> str:
    node = next((node for node in ast.walk(piece.tree) if isinstance(node, Function)), None)
    docstring = node and ast.get_docstring(node) or ""
    return " ".join(docstring.partition("\n\n")[0].split())[:200]


def _fence(code: str) -> str:
    return f"```python\n{textwrap.dedent(code)}\n```"
