"""What a search pattern may mean. `a[0]` is plain text, and `load|save` a regular expression."""

import math
import time
from dataclasses import dataclass

import regex  # Unlike `re`, it can be stopped.

from lessonkit.errors import ToolError

SECONDS = 3.0  # of matching, for one pass over the project
LONGEST, MOST_REPEATS = 1000, 100_000  # No time limit covers compiling, which unrolls repeats.
# These are rare in code. A dot, brackets, `a || b` and `str | None` are not.
SIGNS_OF_A_REGEX = regex.compile(r"\\|\.[*+]|[^\s|]\|[^\s|]|^\^|\$$|\][*+]|^\(\?")
OTHER_CASE = "\n[Nothing has those very capitals, so they were ignored.]"
AS_A_REGEX = "\n[Nothing has that exact text, so it was read as a regex.]"
ONE_WORD = "Try one word, spelled exactly."


@dataclass
class Reading:
    pattern: str  # as it was given
    compiled: list[regex.Pattern[str]]  # A text matches if one of these does.
    note: str = ""
    seconds_used: float = 0.0

    def search(self, text: str) -> regex.Match[str] | None:
        started, left = time.monotonic(), max(SECONDS - self.seconds_used, 0)
        try:
            return next(filter(None, (c.search(text, timeout=left) for c in self.compiled)), None)
        except (TimeoutError, MemoryError):
            raise ToolError(f"That pattern took over {SECONDS:g} s. Use a simpler one.") from None
        finally:
            self.seconds_used += time.monotonic() - started


def readings_of(pattern: str) -> tuple[list[Reading], str]:
    """The readings to try, in order, and advice for when none of them finds anything."""
    is_regex, fault = bool(SIGNS_OF_A_REGEX.search(pattern)), _fault_as_a_regex(pattern)
    exact = regex.escape(pattern, literal_spaces=True)
    both = [exact] if fault or exact == pattern else [exact, pattern]

    def reading(sources: list[str], note: str = "", flags: int = 0) -> Reading:
        return Reading(pattern, [regex.compile(s, flags | regex.MULTILINE) for s in sources], note)

    if is_regex or both == [exact]:
        readings = [reading(both), reading(both, OTHER_CASE, regex.IGNORECASE)]
    else:
        readings = [reading([exact]), reading([exact], OTHER_CASE, regex.IGNORECASE)]
        readings.append(reading([pattern], AS_A_REGEX))
    return readings, f"It can't be used as a regex: {fault}." if fault and is_regex else ONE_WORD


def _fault_as_a_regex(pattern: str) -> str:
    if len(pattern) > LONGEST:
        return "it is too long"
    repeats = [int(count) + 1 for count in regex.findall(r"\{\s*([0-9]+)", pattern)]
    if math.prod(repeats) * 2 ** pattern.count(")+") > MOST_REPEATS:
        return "it has too many repeats"
    if regex.search(r"\(\?[a-zA-Z0-9]*x", pattern):  # Spaces could then hide a repeat.
        return "the flag x is not supported"
    try:
        matches_nothing = regex.search(pattern, "", timeout=SECONDS)
    except (regex.error, ValueError, RecursionError, TimeoutError, MemoryError) as error:
        return str(error) or "it never ends"
    return "it matches an empty text" if matches_nothing else ""
