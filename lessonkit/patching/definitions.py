"""The code of a reply, sorted into imports, whole definitions and other lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lessonkit.codemap.pieces import Piece, outline, whole_file
from lessonkit.errors import ToolError
from lessonkit.patching.indenting import indent, indented
from lessonkit.patching.patch import Patch
from lessonkit.patching.replies import FILE_COMMENT, Block
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.sandbox import plain_text
from lessonkit.project.syntax import parse, syntax_fault

RUNS_THE_TESTS = re.compile(r"(?m)^if __name__ == .*:\n +(unittest|pytest)\.main\(.*\)\s*\Z")
EXPORT = re.compile(r"(module\.)?exports(\.\w+)?(?= *=)|export(?= \{)")


@dataclass
class Definition:
    head: Piece  # Of a class, only its opening lines.
    text: str  # all of it, with the comment above
    body: "Code"  # a class's members

    @property
    def name(self) -> str:
        return self.head.names[0]

    @property
    def is_a_test(self) -> bool:
        """Whether it is a test of pytest's or of Go's, or a fixture."""
        is_named_so = re.match(r"test(_|$)|Test[A-Z]", self.name)
        checks = re.search(r"assert|raises|warns|\*testing\.", self.text)
        return bool(is_named_so and checks) or "@pytest.fixture" in self.head.text


@dataclass
class Code:
    imports: list[Piece] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    other: list[str] = field(default_factory=list)  # each run of lines that defines nothing
    examples: list[str] = field(default_factory=list)  # blocks that only seem to use the others

    def __str__(self) -> str:
        imports = "\n".join(each.text for each in self.imports)
        return "\n\n".join(
            filter(None, [imports, *(d.text for d in self.definitions), *self.other])
        )

    def only(self, definitions: Sequence[Definition]) -> "Code":
        """These definitions, without the imports that only the others use."""
        others = [each for each in self.definitions if each not in definitions]
        theirs = _words(others) - _words(definitions)
        imports = [each for each in self.imports if not theirs & {*each.names}]
        return replace(self, imports=imports, definitions=list(definitions))


def code_in(blocks: Sequence[Block], path: str) -> Code:
    """The code of these blocks. One that defines nothing counts only if the others don't either."""
    found, code = [(block, _parsed(block.text, path)) for block in blocks], Code()
    has_an_edit = not all(is_example(each) for _, each in found)
    for block, each in found:
        if has_an_edit and is_example(each):
            code.examples.append(block.text)
        else:
            code.imports += each.imports
            code.definitions += each.definitions
            code.other += each.other
    return code


def pieces_of(path: str, text: str) -> list[Piece]:
    """The file's outline, in which a list of exports is a definition too."""
    found = outline(path, text)
    for number, piece in enumerate(found):
        if piece.kind == "lines" and (export := EXPORT.match(piece.text)):
            found[number] = replace(piece, kind="constant", names=(export[0],))
    return found


def changed_in(patch: Patch) -> list[Piece]:
    """Each definition that is new or changed. A file that has none stands for itself."""
    found = []
    for path, sides in patch.files.items():
        texts = [plain_text(data or b"", path) if language_of(path) else "" for data in sides]
        old, new = (outline(path, text) for text in texts)
        known = {piece.text for piece in old}
        found += [p for p in new if is_definition(p) and p.text not in known] or [whole_file(path)]
    return found


def is_definition(piece: Piece) -> bool:
    return bool(piece.names) and piece.kind not in ("import", "lines")


def top_of(piece: Piece) -> int:
    """The number of its first line, or of the first line of the comment above it."""
    return piece.start - len(piece.remark.splitlines())


def end_of(piece: Piece, pieces: Sequence[Piece], lines: Sequence[str]) -> int:
    """The number of its last line. A class ends after its members, and its closing bracket."""
    end, margin = piece.end, indent(piece.text)
    if piece.kind != "class":
        return end
    ends = {each.start: each.end for each in pieces}
    for number, line in enumerate(lines[end:], end + 1):
        if number <= end or not line.strip():
            continue
        if len(indent(line)) > len(margin):
            end = ends.get(number, number)  # A string in a member may have lines with no margin.
        elif line.startswith(f"{margin}}}"):
            return number
        elif not line.lstrip().startswith(("#", "//", ")")):
            break
    return end


def _parsed(block: str, path: str) -> Code:
    text = indented(FILE_COMMENT.sub("", block, 1) if FILE_COMMENT.match(block) else block, path)
    is_broken = language_of(path) is PYTHON and not parse(text)
    if is_broken and re.search(r"(?m)^\s*(async def|def|class) ", text):
        raise ToolError(f"That doesn't parse: {syntax_fault(text, path)}.")
    lines = (text := RUNS_THE_TESTS.sub("", text)).split("\n")
    return _scope(pieces_of(path, text), lines, 0, len(lines), path)


def _scope(pieces: list[Piece], lines: list[str], start: int, end: int, path: str) -> Code:
    """The code of `lines[start:end]`: a whole block, or the body of a class."""
    margin = next((indent(line) for line in lines[start:end] if line.strip()), "")
    code, at, between = Code(), start, []
    for piece in pieces:
        is_here = at < piece.start and piece.end <= end and indent(piece.text) == margin
        if not (is_here and (is_definition(piece) or piece.kind == "import")):
            continue
        top, last = max(top_of(piece) - 1, at), end_of(piece, pieces, lines)
        between.append(lines[at:top])
        if piece.kind == "import":
            code.imports.append(piece)
        else:
            body = _scope(pieces, lines, piece.end, last, path) if last > piece.end else Code()
            code.definitions.append(Definition(piece, "\n".join(lines[top:last]), body))
        at = last
    runs = [*between, lines[at:end]]
    code.other = ["\n".join(run).strip("\n") for run in runs if any(map(_is_a_statement, run))]
    return code


def _is_a_statement(line: str) -> bool:
    """Not so a comment, a closing bracket, `...` or `pass`."""
    return bool(re.search(r"\w", line)) and not re.match(r"\s*(# |//|/\*|\* |pass$)", line)


def is_example(code: Code) -> bool:
    """Whether it has only statements, or sets only variables, as in `total = price(3)`."""
    if any(each.head.kind != "constant" for each in code.definitions):
        return False
    names = [each.name for each in code.definitions if not EXPORT.match(each.text)]
    return bool(code.other) or any(name.islower() and name != "__all__" for name in names)


def _words(definitions: Sequence[Definition]) -> set[str]:
    return {word for each in definitions for word in re.findall(r"\w+", each.text)}
