"""Fill a script's blanks, such as `<<result: def (\\w+)>>`, from what the endpoint was sent."""

import re
from typing import Any

BLANK = re.compile(r"<<(results?|question|last|messages)(?: (all|count))?(?:: (.+?))?>>(?!>)")


class Unexpected(Exception):
    """The request lacks what a blank looks for. Often a tool is broken."""


def fill(value: Any, sources: dict[str, str]) -> Any:
    """Fill every string inside a value. One that is a single blank may become a number."""
    if isinstance(value, dict):
        return {key: fill(inner, sources) for key, inner in value.items()}
    if isinstance(value, list):
        return [fill(inner, sources) for inner in value]
    if not isinstance(value, str):
        return value
    text, blanks = BLANK.subn(lambda blank: look_up(blank, sources), value)
    is_number = blanks and re.fullmatch("0|[1-9][0-9]{0,8}", text)
    return int(text) if is_number else text


def look_up(blank: re.Match[str], sources: dict[str, str]) -> str:
    name, how, pattern = blank.groups()
    source = sources[name]
    if pattern is None:
        return source
    matches = re.finditer(pattern, source, re.MULTILINE)
    found = [match[1 if match.re.groups else 0] or "" for match in matches]
    if how == "count":
        return str(len(found))
    if not found:
        raise Unexpected(
            f"The practice script expected `{pattern}` in the {name}, "
            f"but it was sent: {source[:300]}"
        )
    return ", ".join(dict.fromkeys(found)) if how == "all" else found[0]
