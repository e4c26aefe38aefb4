"""The project as pieces (functions, methods, constants, paragraphs), and a search by words."""

import ast
import math
import re
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from . import files

# How a definition starts in JavaScript, TypeScript, Go, Rust or Java.
DEFINITION = re.compile(
    r"\s*(?:\w+ |pub\(\w+\) )*(?:function\*?|fn|func(?: \(.*?\))?) (\w+) ?[(<\[]"
    r"|(?:export |pub )?(?:const|var|let|type|struct|interface) (\w+)\b(?!.*require\()"
    r"|\s+(?:[\w<>\[\],]+ )*(?!(?:if|for|while|switch|catch)\b)(\w+)\([^()]*\)[^()]*\{\s*$"
)
OTHER_CODE = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java")
# These are rare in code, so they would look like good clues.
STOP_WORDS = re.compile(
    r"(?i)\b(what|which|who|why|how|when|where|while|do|does|is|are|be|been|can|may|should|has|have"
    r"|an?|the|this|that|it|its|I|my|we|you|of|to|in|on|at|by|as|for|from|with|and|or|if)\b"
)
LARGEST_FILE = 300_000  # A larger one is data, or a program wrote it.


@dataclass(frozen=True)
class Piece:
    path: str
    name: str  # Such as "with_tax" or "Cart.add". Text that defines nothing has "".
    start: int  # It is lines[start:end] of its file.
    end: int
    text: str

    @property
    def short_name(self):
        return self.name.rpartition(".")[2]

    @property
    def in_tests(self):
        return bool(re.search(r"(^|[/_.])(tests?|spec)[/_.]", self.path))

    def __str__(self):
        return f"{self.name} in {self.path}" if self.name else self.path


def python_spans(statements, owner=""):
    """A name, a start and an end for each statement. A class ends where its methods begin."""
    for node in statements:
        start = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
        if any("overload" in ast.unparse(each) for each in getattr(node, "decorator_list", [])):
            continue  # It is only a signature.
        if isinstance(node, ast.ClassDef):
            methods = [each for each in node.body if hasattr(each, "decorator_list")]
            inside = list(python_spans(methods, f"{owner}{node.name}."))
            head = [each for each in node.body if not methods or each.lineno < methods[0].lineno]
            yield owner + node.name, start, head[-1].end_lineno if head else inside[0][1]
            yield from inside
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield owner + node.name, start, node.end_lineno
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            constant = re.match(r"([A-Z_][A-Z_\d]+)(?::| =)", ast.unparse(node))
            yield constant[1] if constant else "", start, node.end_lineno


def other_spans(lines):
    """The same for a language with braces: a definition lasts until its brackets are closed."""
    end = 0
    for start, line in enumerate(lines):
        if start >= end and (found := DEFINITION.match(line)):
            depth = 0
            for end in range(start + 1, len(lines) + 1):
                code = re.sub(r"""(["'`])(\\.|(?!\1).)*\1|\\.|//.*""", "", lines[end - 1])
                depth += sum(map(code.count, "({[")) - sum(map(code.count, ")}]"))
                if depth <= 0:
                    break
            yield found[found.lastindex], start, end


def text_spans(lines):
    """The same for prose: a piece ends before a heading, or at a blank line once it is long."""
    start = 0
    for end, line in enumerate([*lines, "#"]):
        if end > start and (line.startswith("#") or (not line.strip() and end - start > 8)):
            yield "", start, end
            start = end


def pieces_of(path, text):
    """The pieces of one file. Python that can't be parsed is a SyntaxError."""
    lines = text.split("\n")
    if path.endswith(".py"):
        spans = python_spans(ast.parse(text).body)
    else:
        spans = other_spans(lines) if path.endswith(OTHER_CODE) else text_spans(lines)
    return [Piece(path, name, a, b, "\n".join(lines[a:b])) for name, a, b in spans]


def all_pieces():
    found = []
    for path in files.paths():
        if (files.project / path).stat().st_size < LARGEST_FILE and not path.endswith(".d.ts"):
            with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
                found += pieces_of(path, files.text_of(path))
    return found


def words_in(text):
    """The stems of a text's words, and its long names whole: add_items is add, item, add_items."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", STOP_WORDS.sub("", text))
    stems = [re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", part.lower())[:6] for part in parts]
    return stems + re.findall(r"\w+_\w+", text)


def ranked(task, pieces):
    """The pieces that share words with a task, best first. A rare word counts for more (BM25)."""
    wanted = set(words_in(task))
    counts = [Counter(words_in(f"{p.path} {p.text}") + 3 * words_in(p.name)) for p in pieces]
    holders = Counter(word for count in counts for word in wanted & count.keys())
    scores = {}
    for piece, count in zip(pieces, counts, strict=True):
        length = 0.6 + count.total() / 200
        score = sum(
            math.log(1 + len(pieces) / holders[word]) * count[word] / (count[word] + length)
            for word in wanted & count.keys()
        )
        if score:
            weight = 0.5 if piece.in_tests else 1 if piece.name else 0.8
            scores[piece] = score * weight
    return sorted(scores, key=scores.get, reverse=True)


def excerpt(piece, task, room):
    """A piece under its name and path. Of a long one, the lines that share most with the task."""
    lines, wanted = [line.strip() for line in piece.text.splitlines()], set(words_in(task))
    if len(piece.text) <= room:
        return f"{piece}:\n{piece.text.strip()}"
    shared = [sum(map(len, wanted.intersection(words_in(line)))) for line in lines]

    def worth(n):  # A line is read with its neighbours.
        return 2 * shared[n] + sum(shared[max(n - 2, 0) : n + 2])

    kept = []
    for n in sorted(range(len(lines)), key=worth, reverse=True):
        if lines[n] and sum(len(lines[each]) + 1 for each in [*kept, n]) <= room:
            kept.append(n)
    return f"{piece}:\n" + "\n".join(lines[n] for n in sorted(kept))
