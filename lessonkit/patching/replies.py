"""Find the code in a model's reply, and sort it into imports, definitions and other statements."""

import re
import textwrap
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from markdown_it import MarkdownIt

from lessonkit.codemap.pieces import Piece, outline
from lessonkit.errors import ToolError
from lessonkit.patching.rows import Row, indented, rows_of, statements, text_from
from lessonkit.project.languages import language_of

LONGEST = 40_000  # Characters. No more of a reply is read.
WRAPPED = re.compile(r"(?ms)\A(?:[^\n#]*\n){0,3}?(`{3,})[^`\n]*\n(.*)^\1 *$")


class Statement(NamedTuple):
    head: Piece  # Its kind, name and owner. Its line numbers mean nothing.
    rows: list[Row]

    @property
    def name(self) -> str:
        return "" if self.head.kind in ("import", "lines") else "".join(self.head.names[:1])

    @property
    def members(self) -> list["Statement"]:
        body = [row for row in self.rows if len(row.margin) > len(self.rows[0].margin)]
        found = _sorted(body, self.head.path) if self.head.kind == "class" else []
        return [Statement(replace(s.head, owner=self.name), s.rows) for s in found if s.name]


@dataclass
class Code:
    imports: list[Piece] = field(default_factory=list)
    blocks: list[list[Statement]] = field(default_factory=list)  # without their imports

    @property
    def statements(self) -> list[Statement]:
        return [statement for block in self.blocks for statement in block]


def fenced(code: str, path: str) -> str:
    """The code as a block for a prompt."""
    language, fence = language_of(path), "````" if "```" in code else "```"
    return f"{fence}{language.fence if language else ''}\n{textwrap.dedent(code)}\n{fence}"


def blocks_in(reply: str) -> list[str]:
    """The text of each finished code block. Half a function may parse, so it is never taken."""
    reply = reply[:LONGEST].replace("\r\n", "\n") + "\n"
    fences = [token for token in MarkdownIt().parse(reply) if token.type == "fence" and token.map]
    return [f.content for f in fences if f.map and f.map[1] - f.map[0] > f.content.count("\n") + 1]


def code_in(reply: str, path: str) -> Code:
    code = Code()
    for block in blocks_in(reply) if "```" in reply else [reply[:LONGEST].strip("`")]:
        found = _sorted(rows_of(textwrap.dedent(block).strip("\n"), path), path)
        code.imports += [s.head for s in found if s.head.kind == "import"]
        code.blocks.append([s for s in found if s.head.kind != "import"])
    if not code.blocks:
        raise ToolError("That has no finished code block.")
    return code


def text_in(reply: str, old: str) -> str:
    """The reply as a file's text. Such a file may have code blocks of its own."""
    reply = reply[:LONGEST].replace("\r\n", "\n").strip("\n")
    wrapped = WRAPPED.match(reply)
    known = {line for line in old.split("\n") if re.search(r"\w", line) and "```" not in line}
    if wrapped and not known & {*WRAPPED.sub("", reply).split("\n"), reply.partition("\n")[0]}:
        return wrapped[2].rstrip("\n")
    if len(re.findall(r"(?m)^```", reply)) % 2 or not (known & {*reply.split("\n")} or not old):
        raise ToolError("That has no finished code block.")
    return reply


def _sorted(rows: list[Row], path: str) -> list[Statement]:
    """Each statement is parsed by itself, so a broken one spoils no other."""
    found = []
    for statement in statements(rows):
        text = text_from(indented(statement, "")).strip("\n")
        header = text_from(indented([r for r in statement if r.margin == statement[0].margin], ""))
        language = language_of(path)
        pieces = outline(path, text) or outline(path, f"{header}\n    pass")
        is_whole = pieces and not (
            pieces[0].text[:1].isspace() and language and not language.grammar
        )
        head = pieces[0] if is_whole else Piece(path, "lines", (), 1, 1, text)
        found.append(Statement(head, statement))
    if rows and not rows[-1].key and rows[-1].comments and found:
        found[-1].rows.append(rows[-1])  # A comment at the end may say that the rest stays.
    return found
