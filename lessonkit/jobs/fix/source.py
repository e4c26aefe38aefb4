"""Change a part of a function's text, and leave every other byte as it is."""

import ast
import re
from typing import NamedTuple

Node = ast.expr | ast.stmt
POINTED_TO = 1.5  # the odds of an edit that an error, or a name that nothing uses, asks for


class Edit(NamedTuple):
    node: Node
    code: str
    odds: float


class Source:
    """A function's text. Its nodes are numbered as `tree_of` does it, from line 2."""

    def __init__(self, text: str) -> None:
        self.data = text.encode()  # `ast` counts columns in bytes.
        self.starts = [0, 0, 0, *(found.end() for found in re.finditer(b"\n", self.data))]

    def span(self, node: Node) -> tuple[int, int]:
        end = self.starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        return self.starts[node.lineno] + node.col_offset, end

    def source(self, node: Node) -> str:
        return self.data[slice(*self.span(node))].decode(errors="replace")

    def rewritten(self, edits: tuple[Edit, ...]) -> str:
        data = bytearray(self.data)
        for edit in sorted(edits, key=lambda edit: self.span(edit.node), reverse=True):
            data[slice(*self.span(edit.node))] = edit.code.encode()
        return data.decode(errors="replace")

    def replaced(self, whole: Node, *edits: tuple[Node, str]) -> str:
        """The source of `whole`, with new code for some of its parts."""
        start, end = self.span(whole)
        text = self.rewritten(tuple(Edit(node, code, 0) for node, code in edits)).encode()
        return text[start : len(text) - len(self.data) + end].decode(errors="replace")

    def margin(self, node: Node) -> str:
        return self.data[self.starts[node.lineno] : self.span(node)[0]].decode(errors="replace")
