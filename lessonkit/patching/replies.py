"""Find the edit in a model's reply: blocks of code, pairs of old and new lines, or a whole text."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from lessonkit.errors import ToolError
from lessonkit.patching.indenting import indented
from lessonkit.project.languages import language_of

LONGEST = 100_000  # characters
SWAP_FORMAT = "<<<<<<< SEARCH\nold lines\n=======\nnew lines\n>>>>>>> REPLACE"
SWAPS = "SEARCH and REPLACE pairs"
SWAP_EXAMPLE = (  # a request, and its reply
    "```\nsize = 3\nshow(size)\nclose()\n```\n\nRequest: Double the size before it is shown",
    "```\n<<<<<<< SEARCH\nshow(size)\n=======\nsize *= 2\nshow(size)\n>>>>>>> REPLACE\n```",
)
SWAP = re.compile(r"(?ms)^ *<{7} SEARCH *\n(.*?)^ *>{7} REPLACE")
WRAPPED = re.compile(r"(?ms)\A(?:[^\n#]*\n){0,3}?(`{3,})[^`\n]*\n(.*)^\1 *$")
FILE_NAME = re.compile(r"[#/*`\s]*(?:(?i:in|file):? )?[*`]*([\w./-]+\.[a-z]{1,5})[*`:\s]*")
NOT_CODE = {"bash", "sh", "shell", "console", "text", "plaintext", "output", "pycon"}


class Block(NamedTuple):
    text: str
    path: str = ""  # the file that the line above it, or its first comment, names
    is_code: bool = True  # and not a command or its output

    def is_for(self, path: str) -> bool:
        return not self.path or f"/{path}".endswith(f"/{self.path}")


def fenced(code: str, path: str) -> str:
    """The code as a block for a prompt."""
    language, fence = language_of(path), "````" if "```" in code else "```"
    if not language:
        return f"{fence}\n{code}\n{fence}"
    return f"{fence}{language.fence}\n{indented(code, path)}\n{fence}"


def blocks_in(reply: str) -> list[Block]:
    """Each code block, or else the whole reply. Half a function may parse, so it is refused."""
    reply = re.sub(r"\n[ \t]+```\s*\Z", "\n```", _checked(reply))  # Markdown allows no margin here.
    lines, blocks = reply.split("\n"), []
    for token in MarkdownIt().parse(reply + "\n"):
        if token.type == "fence" and token.map:
            start, end = token.map
            if end - start <= token.content.count("\n") + 1:
                raise ToolError("That has a code block that is not finished.")
            above = "\n".join(lines[:start]).rstrip().rpartition("\n")[2]
            blocks.append(_block(token.content, above, token.info))
    return blocks or [Block(reply.strip("`"))]


def _block(text: str, above: str, language: str) -> Block:
    first, _, rest = text.partition("\n")
    if first.startswith(("#", "//")) and (named := _file_in(first)) and language_of(named):
        return Block(rest.strip("\n"), named)
    return Block(text.strip("\n"), _file_in(above), language.strip() not in NOT_CODE)


def _file_in(line: str) -> str:
    found = FILE_NAME.fullmatch(line[:300])
    return found[1].removeprefix("./") if found else ""


def swaps_in(reply: str) -> list[tuple[str, str]]:
    """The old and the new lines of each SEARCH and REPLACE pair."""
    reply = _checked(reply)
    pairs = [re.split(r"(?m)^ *={7} *\n", body) for body in SWAP.findall(reply)]
    if len(pairs) != reply.count("<<<<<<< SEARCH") or any(len(pair) != 2 for pair in pairs):
        raise ToolError(f"Write each change in just this form:\n{SWAP_FORMAT}")
    return [(old, new) for old, new in pairs]


def text_in(reply: str, old: str, path: str) -> str:
    """The reply as the new version of the text `old`."""
    if not path.lower().endswith((".md", ".mdx", ".markdown")):
        blocks = [block for block in blocks_in(reply) if block.is_for(path)]
        blocks = [block for block in blocks if block.is_code] or blocks
        if len(blocks) != 1 or not ("```" in reply or _starts_like(reply, old)):
            raise ToolError(f"Send the new text of {path} in one code block.")
        return blocks[0].text
    reply = _checked(reply)  # Markdown may have code blocks of its own.
    wrapped = WRAPPED.match(reply)
    if wrapped and not _starts_like(reply, old):
        return wrapped[2].rstrip("\n")
    is_finished = len(re.findall(r"(?m)^```", reply)) % 2 == 0
    if not (is_finished and (_starts_like(reply, old) or reply.startswith("# "))):
        raise ToolError(f"Send the new text of {path} in one code block.")
    return reply


def _starts_like(reply: str, old: str) -> bool:
    """Whether a reply begins with a line of the old text, and so not with talk."""
    first = reply.lstrip("\n").partition("\n")[0].rstrip("\r")
    return bool(re.search(r"\w", first)) and "```" not in first and first in old.split("\n")


def _checked(reply: str) -> str:
    if len(reply) > LONGEST:
        raise ToolError("That is too long. Send only what changes.")
    return reply.replace("\r\n", "\n").strip("\n")
