"""What code can see in a diff that passes the tests, and that makes it unlikely to be right."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from lessonkit.project.syntax import parse

LITERAL = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|(?<![\w.])\d+(?:\.\d+)?""")
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
WORD = re.compile(r"\w+|\S")
IMPORT = re.compile(r"import \w|from [\w.]+ import ")
COMMON = (0, 1, "", " ", "\n")  # True, False and 1.0 are equal to these
MATCHES = ast.Eq | ast.NotEq | ast.In | ast.NotIn


def special_case(diff: str, tests: str) -> str | None:
    """In words, how the patch singles out a value that it has copied from `tests`."""
    in_tests, known = _values([tests]), {*COMMON, *_values([*side(diff, "-"), *side(diff, " ")])}

    def is_copied(value: object) -> bool:
        texts = (each for each in in_tests if isinstance(each, str))
        quoted = isinstance(value, str) and len(value) > 5 and any(value in text for text in texts)
        return value not in known and (value in in_tests or quoted)

    for line in side(diff, "+"):
        for node in _nodes(line):
            match node:
                case ast.Compare(ops=[op]) if isinstance(op, MATCHES):
                    parts, verb = [node.left, *node.comparators], "looks for"
                case ast.Return(value=ast.expr() as value):
                    parts, verb = [value], "returns"
                case _:
                    continue
            for copied in filter(is_copied, (v for part in parts for v in _spelled_out(part))):
                return f"`{line}` {verb} {copied!r}, a value that is copied from the test."
    return None


def doubts(diff: str, tests: str) -> list[str]:
    """Each reason to distrust the patch, in words. None of them proves it wrong."""
    # An import is there for no special case, so it neither counts as lost nor makes up for a loss.
    added, removed = ([row for row in side(diff, s) if not IMPORT.match(row)] for s in "+-")
    new, old = "\n".join(added), "\n".join(removed)
    found = [special_case(diff, tests)]
    if new != old and NUMBER.sub("0", new) == NUMBER.sub("0", old):
        found.append("It only changes a number, which may suit these tests and no others.")
    kept, had = (len(re.findall(r"\b(and|or)\b", code)) for code in (new, old))
    drops_a_condition = kept < had and Counter(WORD.findall(new)) < Counter(WORD.findall(old))
    if drops_a_condition or len([line for line in added if line != "pass"]) < len(removed):
        found.append("It takes out code, which may be there for a case that no test tries.")
    if _count("or", new) > _count("or", old) and _count("and", new) < _count("and", old):
        found.append("It turns an `and` into an `or`, which lets more cases through.")
    for pattern, why in {
        r"(?m)^(el)?if (not )?(True|False)\b|\b(or True|and False)\b": "It switches a check off.",
        r"(?m)^except( (Base)?Exception)?( as \w+)?:": "It hides every kind of error.",
    }.items():
        if len(re.findall(pattern, new)) > len(re.findall(pattern, old)):
            found.append(why)
    return [why for why in found if why]


def _count(word: str, code: str) -> int:
    return WORD.findall(LITERAL.sub("", code)).count(word)


def side(diff: str, mark: str) -> list[str]:
    """The code on the diff's lines that start with `mark`: "+", "-" or " "."""
    lines = re.sub(r"(?m)^(--- .*\n\+\+\+ .*$|# (?=[-+ ]))", "", diff).split("\n")
    code = (line[1:].strip() for line in lines if line.startswith(mark))
    return [line for line in code if line and not line.startswith("#")]


def _values(lines: Iterable[str]) -> set[object]:
    trees = (parse(literal) for line in lines for literal in LITERAL.findall(line))
    return {n.value for t in trees if t for n in ast.walk(t) if isinstance(n, ast.Constant)}


def _nodes(line: str) -> Iterator[ast.AST]:
    """The syntax of one line, which may open a block or be part of a longer condition."""
    line = re.sub(r"^(el(?=if )|and |or )", "", line)
    tree = parse(line) or parse(f"{line}\n pass")
    return ast.walk(tree) if tree else iter(())


def _spelled_out(node: ast.AST) -> Iterator[object]:
    """The values in a literal such as `(650, 10)`. A key, as in `order["sku"]`, is not one."""
    if isinstance(node, ast.Constant):
        yield node.value
    elif isinstance(node, ast.Tuple | ast.List | ast.Set | ast.UnaryOp):
        for part in ast.iter_child_nodes(node):
            yield from _spelled_out(part)
    elif isinstance(node, ast.Dict):
        for part in node.values:
            yield from _spelled_out(part)
