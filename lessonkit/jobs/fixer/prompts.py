"""What the guided strategy says to the model.

Asked plainly to fix a function, a small model mostly copies it back. So the asks take turns: one
points at a line, one hides the body, one leaves a gap. Each draws different answers.
"""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import cycle

from lessonkit.jobs.fixer.edits import indent
from lessonkit.jobs.fixer.locating import Suspect, words_in
from lessonkit.jobs.fixer.pieces import Function, Piece
from lessonkit.model.reply import Message
from lessonkit.tools.editing import parse
from lessonkit.tools.results import Outcome

SYSTEM = "You are an expert Python programmer who fixes bugs."
MARK = "  # BUG: this line is wrong"
ONLY_CODE = "Reply with only the code."
NO_CHOICE = re.compile(r"\s*(try:|else:|finally:|[)\]}],?|\w+ = [(\[{]|#.*)?\s*")


def briefing(task: str, test: str, outcome: Outcome, objection: str = "") -> list[Message]:
    """What every sample shares. It is a turn of its own, so that a server reads it only once."""
    report = " ".join(task.partition("Traceback (most recent call last)")[0].split())
    parts = [
        report and f"Bug report: {report[:1200]}",
        f"This test fails:\n{_fence(test[:1500])}" if test else "The tests fail.",
        outcome.message.partition("\n  \n")[0][:400],
        objection and f"A reviewer rejected an earlier patch: {objection}",
        "I will show you the code next. For now, reply only OK.",
    ]
    content = "\n\n".join(filter(None, parts))
    return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": content}]


def asks(suspect: Suspect, outcome: Outcome, others: Sequence[Piece], told: str) -> Iterator[str]:
    """Ways to ask for a new version of the suspect, without end. `told` is the briefing's text."""
    piece = suspect.piece
    lines, body, purpose = _without_docstring(piece)
    uses = [_outline(other) for other in others if _uses(piece, other)][:3]
    call = outcome.calls.get((piece.path, piece.start))
    name = f"`{piece.name}`" if piece.kind in ("function", "constant") else "this code"
    known = f"It uses: {', '.join(uses)}\n" * bool(uses) + f"Purpose: {purpose}\n" * bool(purpose)
    seen = known + f"In the test, {call}.\n" * bool(call)

    def shown(lines: dict[int, str]) -> str:
        return _fence(textwrap.dedent("\n".join(lines.values())))

    for turn, at in enumerate(cycle(_lines_to_try(suspect, lines, told))):
        marked = lines | {at: f"{lines[at]}{MARK}"}
        yield f"{shown(marked)}\n{seen}Rewrite {name} with that line corrected. {ONLY_CODE}"
        if turn % 3 == 1 or piece.kind != "function" or len(lines) > 15:
            yield f"{shown(lines)}\n{seen}Fix the bug in {name}. {ONLY_CODE}"
        elif turn % 3 == 0 or at < body:
            stub = {n: line for n, line in lines.items() if n < body}
            stub[body] = f"{indent(piece.text)}    ..."
            yield f"{shown(stub)}\n{known}Implement {name} so that the test passes. {ONLY_CODE}"
        else:
            gap = lines | {at: f"{indent(lines[at])}# TODO: write the missing line"}
            yield f"{shown(gap)}\n{known}Complete {name} so that the test passes. {ONLY_CODE}"


def _without_docstring(piece: Piece) -> tuple[dict[int, str], int, str]:
    """The numbered lines, where the body starts, and the docstring, which it need not copy out."""
    lines = dict(enumerate(piece.text.split("\n"), piece.start))
    tree = parse(("if True:\n" if indent(piece.text) else "\n") + piece.text)
    node = (
        next((node for node in ast.walk(tree) if isinstance(node, Function)), None)
        if tree
        else None
    )
    if not node or node.body[0].lineno == node.lineno:
        return lines, piece.end + 1, ""
    first, purpose = node.body[0], ast.get_docstring(node) or ""
    start, end = first.lineno + piece.start - 2, (first.end_lineno or 0) + piece.start - 2
    kept = {n: line for n, line in lines.items() if not (purpose and start <= n <= end)}
    return kept, start, " ".join(purpose.split())[:400]


def _lines_to_try(suspect: Suspect, lines: dict[int, str], told: str) -> list[int]:
    """The lines that ran, the most suspicious first. A constant has none: go by its words."""
    words = words_in(told)
    by_words = sorted(lines, key=lambda n: -len(words_in(lines[n]) & words))
    defaults = [n for n, line in lines.items() if re.match(r"\s*(async )?def .*=", line)]
    ran = [n for n in suspect.lines if n in lines]
    order = [*ran, *defaults] if ran and suspect.piece.kind != "constant" else by_words
    return [n for n in order if not NO_CHOICE.fullmatch(lines[n])] or list(lines)


def _uses(piece: Piece, other: Piece) -> bool:
    wanted = other.kind in ("function", "constant") and other != piece
    return wanted and bool(piece.words.intersection(other.names))


def _outline(piece: Piece) -> str:
    text = " ".join(piece.text.split())
    signature = re.search(r"def (.*?\))( ->.*?)?:", text) if piece.kind == "function" else None
    return f"`{signature[1] if signature else text[:160]}`"


def _fence(code: str) -> str:
    return f"```python\n{code}\n```"
