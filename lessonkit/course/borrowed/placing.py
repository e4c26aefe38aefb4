"""The details round "replace by name": classes, docstrings, imports and encodings.

Each refusal is a ValueError, whose message tells the model what to send.
"""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from lessonkit.actions.new_tests import import_for
from lessonkit.codemap import pieces as parsed
from lessonkit.codemap.map import CodeMap
from lessonkit.course.borrowed.pieces import OVERLOAD, Piece, is_test, pieces_in, pieces_of
from lessonkit.errors import ToolError
from lessonkit.patching import imports, replies
from lessonkit.patching.checks import checked_bytes
from lessonkit.patching.definitions import end_of, is_definition
from lessonkit.patching.indenting import indent, indented
from lessonkit.patching.keeping import with_what_was_left_out
from lessonkit.patching.replacing import USE_SWAPS as USE_SWAPS
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.masks import Masks
from lessonkit.project.sandbox import Sandbox, plain_text
from lessonkit.project.syntax import syntax_fault

# A block's groups: the line above it, its fence, and its code. The last block may lack its end.
BLOCK = re.compile(r"(?m)^(?:(?! *```)(.+)\n+)? *(```+).*\n((?s:.*?))(?:^ *\2 *$|\Z)")
# A line that is only a path, as in `a/b.py`, `**File: a/b.py**` or `# a/b.py`.
PATH = re.compile(r"[^\w./]*(?:\w+: [^\w./]*)?(?:\./)?([\w./-]+\.[a-z]\w*)[^\w(]*")
NAME = re.compile(r"(?m)^[ \t]*(?:\w+ )*(?:def|class|function|fn|func) (\w+)|^([A-Z][A-Z_\d]+) =")


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise ValueError(str(error)) from None


def require_whole(code: str) -> None:
    if code.endswith("[cut off]") or code.count("```") % 2:
        raise ValueError("That block is not whole. Send less, or put it in a longer fence.")


def names_in(code: str) -> set[str]:
    """The functions, classes and CONSTANTS that a block seems to define, in whatever language."""
    return {name or constant for name, constant in NAME.findall(code)}


def defined_already(code: str, paths: Iterable[str], methods: bool = True) -> list[Piece]:
    """The pieces of these files that have the name of a definition in `code`."""
    names = names_in(code)
    return [p for p in pieces_in(paths) if (p.short_name if methods else p.name) in names]


@_refusing()
def text_in(path: str, may_open: Callable[[str], bool] = bool) -> str:
    """A file's text, in whatever encoding it is saved. With no such file, ""."""
    if not may_open(path):
        raise ValueError("That path is outside the project, or private.")
    return plain_text(Path(path).read_bytes(), path) if Path(path).exists() else ""


@_refusing()
def swaps_in(code: str) -> list[tuple[str, str]]:
    """The old and the new text of each SEARCH and REPLACE pair in a block."""
    return replies.swaps_in(code)


@_refusing()
def definitions_in(code: str, path: str, text: str) -> list[Piece]:
    """The definitions of a block that differ from those in a file's text.

    A class that the file has comes member by member. A docstring or decorator that was left out is
    put back. In a file of tests, JavaScript's `test(...)` counts too, and has no name.
    """
    if not (language := language_of(path)):
        if code.strip() in text:
            return []
        raise ValueError(f"{path} has no definitions to replace. {USE_SWAPS}")
    code = indented(replies.FILE_COMMENT.sub("", code), path)
    if language is PYTHON and (fault := syntax_fault(code)):
        raise ValueError(f"SyntaxError in {fault}. Send whole definitions. {USE_SWAPS}")
    found, written = [], parsed.outline(path, code)
    old = {each.title: each for each in parsed.outline(path, text) if is_definition(each)}
    after = 0  # The last line of a new class, which is taken whole.
    for new in written:
        if new.start <= after or new.kind == "import" or OVERLOAD.match(new.text):
            continue
        if not is_definition(new):
            if new.text.strip() in ("pass", "...") or new.text.strip() in text:
                continue
            if language is PYTHON or not is_test(path):
                raise ValueError(f"`{new.lines[0].strip()}` is no definition. {USE_SWAPS}")
        elif [each.title for each in written if is_definition(each)].count(new.title) > 1:
            raise ValueError(f"That defines {new.title} twice. {USE_SWAPS}")
        name, new_text = _full_name(new, old), new.text
        if name in old:
            new_text = _completed(new, old[name], text)
        elif name.startswith("test_") and "assert" in new_text and not is_test(path):
            raise ValueError(f"Send {name} in a block of its own, under a test file's path.")
        elif new.kind == "class":
            after = end_of(new, written, code.split("\n"))
            new_text = "\n".join(code.split("\n")[new.start - 1 : after])
        if new_text:
            found.append(Piece(path, name, 0, 0, new_text))
    return found


def _full_name(new: parsed.Piece, old: dict[str, parsed.Piece]) -> str:
    """`Cart.add`, also for a method that came without its class."""
    if not is_definition(new):
        return ""
    same = [title for title, each in old.items() if each.names[0] == new.title]
    is_a_method = re.search(rf"def {re.escape(new.title)}\(\s*(self|cls)\b", new.text)
    if new.owner or not (is_a_method or (same and new.title not in old)):
        return new.title
    classes = [f"{title}.{new.title}" for title, each in old.items() if each.kind == "class"]
    meant = [title for title in same if "." in title] or classes
    if len(meant) != 1:
        raise ValueError(f"Put `{new.title}` under the line that opens its class.")
    return meant[0]


def _completed(new: parsed.Piece, old: parsed.Piece, text: str) -> str:
    """The text to put in the place of `old`, or "" if that would change nothing."""
    if new.kind == "class" and re.fullmatch(r"class \w+:", new.text.strip()):
        return ""  # It only says which class the methods below it are in.
    new = replace(new, remark="" if new.remark.strip() in text else new.remark)
    whole = with_what_was_left_out(replace(old, remark=""), new, request="")
    if indented(whole, old.path) == indented(old.text, old.path):
        return ""
    if any(line.strip() and not line.startswith(indent(whole)) for line in whole.split("\n")):
        raise ValueError(f"A string in {old.title} would be indented. {USE_SWAPS}")
    return whole


def added(text: str, new: Piece) -> str:
    """A file's text with a new definition: in its class, with the constants, or after the rest."""
    lines, old = text.rstrip("\n").split("\n"), parsed.outline(new.path, text)
    owner, gap, margin = new.name.rpartition(".")[0], ["", ""], ""
    if members := [each for each in old if owner and owner in (each.owner, each.title)]:
        last, gap = members[-1], [""] if "\n" in new.text else []
        at, margin = last.end, indent(last.text) + ("    " if last.kind == "class" else "")
    elif new.name.isupper() and not any(each.title in new.text for each in _functions(old)):
        top = _functions(old)[0].start if _functions(old) else len(lines) + 1
        at, gap = max([0, *(each.end for each in old if each.end < top)]), []
        at = at or top - 1 - len(old[0].remark.splitlines() if old else [])
    else:
        main = [n for n, line in enumerate(lines) if line.startswith("if __name__")]
        at = len("\n".join(lines[: main[0]]).rstrip().split("\n")) if main else len(lines)
    return "\n".join([*lines[:at], *gap, indented(new.text, new.path, margin), *lines[at:], ""])


def _functions(pieces: list[parsed.Piece]) -> list[parsed.Piece]:
    return [each for each in pieces if each.kind in ("function", "class") and not each.owner]


@_refusing()
def with_imports(path: str, before: str, after: str, code: str) -> str:
    """The text `after`, with the imports of a block's `code`, and those that it has forgotten."""
    if "<<<<<<< SEARCH" in after and not before:
        raise ValueError(f"There is no text in {path} to replace. Check the path.")
    offered = [each for each in parsed.outline(path, code) if each.kind == "import"]
    project = CodeMap(Sandbox(Path.cwd()))
    return imports.with_imports(
        before, after, path, offered, lambda name: import_for(project, [], path, name)
    )


def checked_diff(path: str, before: str, after: str) -> str:
    """The diff of a change that `as_saved` accepts."""
    as_saved(path, before, after)
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm="")
    return "\n".join(lines) + "\n"


@_refusing()
def as_saved(path: str, before: str, after: str) -> str:
    """A file's new text for `edits.save`, with the file's own encoding and line ends.

    It must parse, and no comment such as "the rest is unchanged" may stand for real lines.
    """
    if text_in(path) != before:
        raise ValueError("The user has just changed that file. Read it again.")
    old = Path(path).read_bytes() if Path(path).exists() else None
    return checked_bytes(path, old, after, Masks()).decode(errors="surrogateescape")


def namesakes(name: str, path: str, text: str) -> list[Piece]:
    """The definitions with this name in a file's text. A property and its setter make two."""
    return [each for each in pieces_of(path, text) if name and each.name == name]
