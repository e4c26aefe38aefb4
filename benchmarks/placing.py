"""Where code puts a reply that has only one statement of a long function. No model takes part.

    python benchmarks/placing.py sqlparse==0.5.3 npm:cookie==0.7.2 [--show]

`added`: a statement is taken out of the function, and given as the reply.
`anchored`: the same, and the reply also has the next statement.
`changed`: a statement gets one further word at its end, and the real one is given as the reply.
A miss `loses` code if another statement is overwritten.
"""

import argparse
import difflib
import re
import textwrap
from collections import Counter
from collections.abc import Iterator

from lessonkit import Sandbox, ToolError
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.codemap.roles import role_of
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.patching.placing import place
from lessonkit.patching.rows import GOES_ON, rows_of, statement_end, text_from
from lessonkit.project.languages import language_of
from lessonkit.project.syntax import syntax_fault

LAST_WORD = re.compile(r"(?s).*[^\n]\b(?<=\w)")


def trials(function: Piece) -> Iterator[tuple[str, str, str]]:
    """The kind of trial, the function as it was before, and the reply."""
    rows = rows_of(function.text, function.path)
    for n, row in enumerate(rows[1:], 1):
        starts = row.key and rows[n - 1].key[-1:] not in [("(",), (",",), ("[",)]
        if starts and row.key[0].isidentifier() and row.key[0] not in (*GOES_ON, "def"):
            end = statement_end(rows, n)
            above, reply, below = (text_from(part) for part in (rows[:n], rows[n:end], rows[end:]))
            is_unique = [each.key for each in rows].count(row.key) == 1 or row.key[-1] == "("
            if end - n < 9 and len(row.key) > 2 and is_unique:
                yield "added", f"{above}\n{below}", reply
                if rows[end].key and rows[end].margin == row.margin:
                    following = text_from(rows[n : statement_end(rows, end)])
                    yield "anchored", f"{above}\n{below}", following
                changed = LAST_WORD.sub(r"\g<0>_x", reply, count=1)
                yield "changed", f"{above}\n{changed}\n{below}", reply


def outcome(path: str, before: str, reply: str, wanted: str) -> tuple[str, str]:
    try:
        got = place(before, outline(path, before)[0], f"```\n{reply}\n```", find="import {}".format)
    except ToolError as error:
        return "refused", str(error)
    got = re.sub(r"(?m)^import .*\n", "", got)  # The function stands alone, without its names.
    got = got.lstrip("\n")
    was, now = ([row.key for row in rows_of(text, path) if row.key] for text in (wanted, got))
    diff = "\n".join(difflib.unified_diff(wanted.split("\n"), got.split("\n"), n=1, lineterm=""))
    return "right" if was == now else "loses" if Counter(was) - Counter(now) else "misplaced", diff


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="+")
    parser.add_argument("--show", help="print the trials with this outcome, such as loses")
    options, counts = parser.parse_args(), Counter[tuple[str, str]]()
    for sandbox in (Sandbox(source_of(release)) for release in options.releases):
        for path in (p for p in sandbox.files() if language_of(p) and role_of(p) == "code"):
            for function in outline(path, sandbox.shown(path)):
                if (
                    function.kind != "function"
                    or len(function.lines) - len(function.docstring) < 30
                ):
                    continue
                for kind, before, reply in trials(function):
                    before, wanted = (textwrap.dedent(text) for text in (before, function.text))
                    if not syntax_fault(before, path) and outline(path, before):
                        result, diff = outcome(path, before, reply, wanted)
                        counts[kind, result] += 1
                        if result == options.show:
                            print(f"== {kind}, {function}\n{reply}\n{diff}")
    for (kind, result), count in sorted(counts.items()):
        print(f"{kind:8} {result:10} {count}")


if __name__ == "__main__":
    main()
