"""Search and replace, for a model that copies the old lines almost right."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

from lessonkit.errors import ToolError
from lessonkit.patching.indenting import indent, step_of

LINE_NUMBER = re.compile(r"^ *\d+(?:[:|→] ?|\t)", re.MULTILINE)
MOST_SHOWN = 12  # lines of the file in an error


def replace_once(text: str, old: str, new: str) -> str:
    """`text` with `new` in the one place that `old` means. Otherwise the error shows the lines."""
    if not old:
        raise ToolError("`old` is empty. Give the lines to replace, or use write_file.")
    first = text.find(old)
    if first < 0:
        return replace_lines(text, old, new)
    if (second := text.find(old, first + 1)) >= 0:
        raise _several(text.count("\n", 0, start) for start in (first, second, text.rfind(old)))
    return text.replace(old, new)


def replace_lines(text: str, old: str, new: str) -> str:
    """The same for whole lines, forgiving their indentation, trailing spaces and line numbers."""
    lines, wanted = text.split("\n"), _trimmed(old)
    places = _places(lines, wanted)
    if not places and all(LINE_NUMBER.match(line) for line in wanted if line.strip()):
        wanted, new = _trimmed(LINE_NUMBER.sub("", old)), LINE_NUMBER.sub("", new)
        places = _places(lines, wanted)
    if len(places) > 1:
        raise _several(places)
    if places:
        start, end = places[0], places[0] + len(wanted)
        written = _reindented(_trimmed(new), wanted, lines[start:end], text)
        if written is not None:
            return "\n".join([*lines[:start], *written, *lines[end:]])
    raise _nearest(lines, wanted)


def _trimmed(text: str) -> list[str]:
    """The lines, without blank ones at either end."""
    return re.sub(r"\A\s*\n", "", text.rstrip()).split("\n") if text.strip() else []


def _places(lines: list[str], wanted: list[str]) -> list[int]:
    """Where the wanted lines start, if white space at their ends doesn't count."""
    have, want = [line.strip() for line in lines], [line.strip() for line in wanted]
    return [
        n for n, line in enumerate(have) if [line] == want[:1] and have[n : n + len(want)] == want
    ]


def _reindented(new: list[str], old: list[str], true: list[str], text: str) -> list[str] | None:
    """`new`, indented as the file is. None if no one rule turns `old` into the true lines."""
    tabs = any(line.startswith("\t") for line in true) or not re.search(r"(?m)^ +\S", text)
    tabs = tabs and bool(re.search(r"(?m)^\t", text))
    theirs = _step([*old, *new])
    ours = 1 if tabs else _step(true, otherwise=_step(text.split("\n")))
    first, true_first = _depth(old[0], theirs), _depth(true[0], ours)

    def moved(line: str, scale: float) -> str:
        depth = true_first + (_depth(line, theirs) - first) * scale
        if not line.strip() or depth < 0:
            return line.strip()
        if tabs:
            return "\t" * int(depth) + " " * round(depth % 1 * theirs) + line.lstrip()
        return " " * round(depth) + line.lstrip()

    for scale in (ours / theirs, 1):  # Other steps of indentation, or the same steps shifted.
        if [moved(line, scale).rstrip() for line in old] == [line.rstrip() for line in true]:
            return [moved(line, scale) for line in new]
    return None


def _depth(line: str, tab: int) -> int:
    return len(indent(line).expandtabs(tab))


def _step(lines: list[str], otherwise: int = 4) -> int:
    """The columns in one level of indentation."""
    return len(step_of("\n".join(lines)).expandtabs(4)) or otherwise


def _several(places: Iterable[int]) -> ToolError:
    numbers = ", ".join(str(place + 1) for place in sorted(set(places))[:MOST_SHOWN])
    return ToolError(
        f"`old` fits several places, such as lines {numbers}. Add a neighbouring line to it, "
        "or change them all with replace_all=true."
    )


def _nearest(lines: list[str], wanted: list[str]) -> ToolError:
    """An error with the file's own text at the place that is most like `wanted`."""
    advice = "`old` is not in the file. Copy it exactly, without line numbers."
    longest = max(wanted, key=lambda line: len(line.strip()), default="")
    stripped = [line.strip()[:200] for line in lines[:20_000]]
    close = get_close_matches(longest.strip()[:200], stripped, n=1, cutoff=0.5)
    if not (wanted and close):
        return ToolError(f"{advice} Nothing is like it, so read the file again.")
    offset, sought = wanted.index(longest), "\n".join(wanted)[:1000]
    starts = [max(n - offset, 0) for n, line in enumerate(stripped) if line == close[0]][:50]
    shown = {n: "\n".join(lines[n : n + min(len(wanted), MOST_SHOWN)])[:2000] for n in starts}
    start = max(starts, key=lambda n: SequenceMatcher(None, sought, shown[n]).ratio())
    return ToolError(f"{advice} The nearest line is {start + 1}, where it reads:\n{shown[start]}")
