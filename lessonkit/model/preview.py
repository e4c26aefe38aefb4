"""What can be shown of a reply that is still coming: its text, but no thinking and no call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lessonkit.model.marks import CALL_START
from lessonkit.model.recover import Reading
from lessonkit.model.shapes import Tools
from lessonkit.model.stream import PartialReply

# The start of a tag, a marker, a fence or some JSON. The next characters will say what it is.
UNFINISHED = re.compile(r"(?:<[^\s<>]{0,40}|◁[\w/]*|\[[A-Z_/]{0,20}|`+\w*|[{\s]+)\Z")


@dataclass(frozen=True)
class Delta:
    """One advance of a reply. Print `new`, or draw `text` again."""

    text: str  # All that can be shown so far.
    new: str  # The end of `text` that has not been given before.
    thinking: bool = False
    restarted: bool = False  # What was given before is taken back: `new` is the whole of `text`.


class Preview:
    """Turns a growing reply into deltas."""

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.last = Delta("", "")
        self.size = 0

    def advance(self, reply: PartialReply) -> Iterator[Delta]:
        """A delta, if anything is new. A long reply is read again only once it has grown by 1%."""
        if self.size <= reply.size <= self.size * 1.01:
            return
        self.size = reply.size
        reading = Reading(_settled(reply.text), {})
        text = self._before_any_call(reading.said.strip())
        yield from self.show(text, thinking=not text and bool(reading.thought or reply.reasoning))

    def show(self, text: str, thinking: bool = False) -> Iterator[Delta]:
        """The delta that leads to this text, unless it is shown already."""
        if (text, thinking) != (self.last.text, self.last.thinking):
            restarted = not text.startswith(self.last.text)
            self.last = Delta(text, text.removeprefix(self.last.text), thinking, restarted)
            yield self.last

    def _before_any_call(self, text: str) -> str:
        if not self.tools:
            return text
        names = "|".join(map(re.escape, self.tools))
        call = rf"""{CALL_START}|<(?:function|invoke|{names})\b|\{{\s*["']|^Action:"""
        call += rf"|(?<![\w`])(?:{names})(?:[(\[]|\s*[{{<])"
        if found := re.search(call, text, re.MULTILINE):
            return _settled(text[: found.start()])
        word = re.split(r"[^\w.-]", text[-80:])[-1]
        if word and any(name.startswith(word) for name in (*self.tools, "functools", "Action")):
            return _settled(text.removesuffix(word))
        return text


def _settled(text: str) -> str:
    """The text without an ending that may turn out to be markup."""
    while found := UNFINISHED.search(text, max(0, len(text) - 60)):
        text = text[: found.start()]
    return text
