"""Find the edit in a model's reply: blocks of code, pairs of old and new lines, or a whole text."""

import re
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from lessonkit.errors import ToolError
from lessonkit.patching.indenting import indented
from lessonkit.project.languages import LANGUAGES, language_of, suffix_of

LONGEST = 100_000  # characters
SWAP_FORMAT = "<<<<<<< SEARCH\nold lines\n=======\nnew lines\n>>>>>>> REPLACE"
SWAP = re.compile(r"(?ms)^ *<{7} SEARCH *\n(.*?)^ *>{7} REPLACE")
FILE = r"(?<![\w./-])(?:[\w./-]*\.[a-z]\w{0,11}|(?:[\w./-]*/)?[A-Z][a-z]+file)(?![\w(/]|\.\w)"
NOT_A_NAME = r"(?i:[^\w./]|\d+\.|(?:new|updated|in|file|path|name)+(?![\w./-]))*+"
LABEL = re.compile(rf"{NOT_A_NAME}({FILE}){NOT_A_NAME}")  # such as **New file: shop.py**
FILE_COMMENT = re.compile(rf"(?m)^(?:#|//) (?:(?i:in|file|filepath|path):? )?({FILE})$")
FENCED_LABEL = re.compile(rf"(?m)^```\w+\n({FILE})\n(?:```\s+)?(?=```\w)")
FENCE = re.compile(r"(?m)^```+([^`\n]*)$")
SHELLS = ("bash", "sh", "shell", "console")


class Block(NamedTuple):
    text: str
    path: str = ""  # the file that the line above it, or its first comment, names
    tag: str = ""  # the word after its three backticks
    mention: str = ""  # the file that a sentence above it speaks of, which may be another one

    @property
    def suffix(self) -> str:
        """That of a file in the block's language, if its tag names one."""
        named = (each.suffixes[0] for each in LANGUAGES if self.tag.startswith(each.fence))
        return next(named, f".{self.tag}")

    def is_for(self, path: str) -> bool:
        """Not so if it names another file, or is in another language."""
        if self.path:
            return f"/{path}".endswith(f"/{self.path}")
        if language := language_of(path):
            named = language_of(f"a{self.suffix}")
            return not self.tag or bool(named and named.comment == language.comment)
        if self.tag in SHELLS:
            return suffix_of(path) in ("", ".sh", ".bash", ".zsh")
        return self.tag != "diff" and not language_of(f"a{self.suffix}")


def fenced(code: str, path: str) -> str:
    """The code as a block for a prompt."""
    language, fence = language_of(path), "````" if "```" in code else "```"
    if not language:
        return f"{fence}\n{code}\n{fence}"
    return f"{fence}{language.fence}\n{indented(code, path)}\n{fence}"


def blocks_in(reply: str) -> list[Block]:
    """Each code block, or else the whole reply. Half a function may parse, so it is refused."""
    reply = FENCED_LABEL.sub(r"\1\n", _checked(reply))
    for pair in list(SWAP.finditer(reply))[::-1]:  # A pair is an edit with or without a fence.
        if len(re.findall(r"(?m)^\s*(```|~~~)", reply[: pair.start()])) % 2 == 0:
            reply = f"{reply[: pair.start()]}`````\n{pair[0]}\n`````{reply[pair.end() :]}"
    if not re.search(r"(?m)^[ \t]+```\w", reply):  # Markdown allows no margin at the end alone.
        reply = re.sub(r"\n[ \t]+```\s*\Z", "\n```", reply)
    lines, blocks = reply.split("\n"), list[Block]()
    for token in MarkdownIt().parse(reply + "\n"):
        if token.type == "fence" and token.map and token.content.strip():
            start, end = token.map
            if end - start <= token.content.count("\n") + 1:
                raise ToolError("That has a code block that is not finished.")
            above = "\n".join(lines[:start]).rstrip().rpartition("\n")[2][:300]
            blocks += _by_file(_labelled(token.content, token.info.strip(), above))
    return blocks or [Block(reply.strip("`"))]


def has_a_block(reply: str) -> bool:
    return "```" in reply or "\n~~~" in f"\n{reply}"


def labels_in(reply: str) -> list[str]:
    """Each path that stands above a block. That needs no telling where the blocks end."""
    lines = [line for line in reply.split("\n") if line.strip()]
    above = [line for line, following in pairwise(lines) if FENCE.match(following)]
    return list(filter(None, map(_label, above)))


def _labelled(text: str, info: str, above: str) -> Block:
    """A path may stand above the block, after its backticks, or alone on its first line."""
    tag, _, in_info = info.partition(":")
    first, _, rest = text.partition("\n")
    if re.fullmatch(FILE, first) and language_of(first) and rest:
        text, in_info = rest, first
    path = _label(in_info) or _label(tag) or _label(above)
    mentions = set(re.findall(FILE, above))
    return Block(text, path, tag.lower(), mentions.pop() if len(mentions) == 1 else "")


def _label(line: str) -> str:
    found = LABEL.fullmatch(line[:300])
    return found[1].removeprefix("./") if found else ""


def _by_file(block: Block) -> list[Block]:
    """A block may hold several files, each below a comment with its name."""
    comments = FILE_COMMENT.finditer(block.text)
    paths = {0: block.path} | {
        found.start(): found[1]
        for found in comments
        if language_of(found[1]) and block._replace(path="").is_for(found[1])
    }
    spans = pairwise([*paths, len(block.text)])
    return [block._replace(text=block.text[i:j].strip("\n"), path=paths[i]) for i, j in spans]


def swaps_in(text: str) -> list[tuple[str, str]]:
    """The old and the new lines of each SEARCH and REPLACE pair."""
    text = _checked(text)
    pairs = [re.split(r"(?m)^ *={7} *\n", body) for body in SWAP.findall(text)]
    if len(pairs) != text.count("<<<<<<< SEARCH") or any(len(pair) != 2 for pair in pairs):
        raise ToolError(f"Write each change in just this form:\n{SWAP_FORMAT}")
    return [(old, new) for old, new in pairs]


def is_markdown(path: str) -> bool:
    """Such a file may have code blocks of its own, so a reply for it can't be split at them."""
    return suffix_of(path) in (".md", ".mdx", ".markdown")


def text_in(reply: str, old: str, path: str) -> str:
    """The reply as the new version of the text `old`."""
    if is_markdown(path):
        found = _markdown_in(_checked(reply), old)
        found = "" if "```" in old and "```" not in found else found  # It ended at an inner block.
    else:
        first, *others = [block for block in blocks_in(reply) if block.is_for(path)] or [Block("")]
        is_clear = first.tag not in [block.tag for block in others]
        found = first.text if is_clear and ("```" in reply or _starts_like(reply, old)) else ""
    if not found:
        raise ToolError(f"Send the new text of {path} in one block, between four backticks.")
    return found


def _markdown_in(reply: str, old: str) -> str:
    first = reply.partition("\n")[0]
    if _starts_like(reply, old) or (first.startswith("# ") and not _label(first)):
        return reply if _has_whole_blocks(reply) else ""
    fences = list(FENCE.finditer(reply))
    if fences and not Block("", tag=fences[0][1].strip()).is_for("a.md"):
        return ""
    for closing in [fence for fence in fences[1:200] if not fence[1]][::-1]:
        if _has_whole_blocks(text := reply[fences[0].end() : closing.start()]):
            inner = FENCE.findall(text)  # A first one with no tag may as well be the end.
            return "" if inner[:1] == [""] and inner != FENCE.findall(old) else text.strip("\n")
    return ""


def _has_whole_blocks(markdown: str) -> bool:
    """Whether each code block is closed. A closing fence has no word after it."""
    tags = FENCE.findall(markdown)
    return len(tags) % 2 == 0 and not any(tags[1::2])


def _starts_like(reply: str, old: str) -> bool:
    """Whether a reply begins with a line of the old text, and so not with talk."""
    first = reply.lstrip("\n").partition("\n")[0].rstrip("\r")
    return bool(re.search(r"\w", first)) and "```" not in first and first in old.split("\n")


def _checked(reply: str) -> str:
    if len(reply) > LONGEST:
        raise ToolError("That is too long. Send only what changes.")
    return reply.replace("\r\n", "\n").strip("\n")
