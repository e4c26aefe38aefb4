"""Put a mask in the place of each credential that a model would see, and take it off to save."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import count

from lessonkit.errors import ToolError
from lessonkit.project.credentials import credential_spans, is_distinctive

MASK = re.compile(r"<masked(?:-\d+)?>")
KEEP_THE_MASK = "{} stands for a credential that you can't see. Leave it just where it is."


def masked(text: str, path: str) -> str:
    """A file's text, with `<masked-1>` for its first credential, and so on. No line moves."""
    return _masked(text, path)[0]


def unmasked(new: str, old: str, path: str) -> str:
    """`new`, an edit of the masked `old`, with the true values back in it."""
    shown, values = _masked(old, path)
    if added := Counter(MASK.findall(new)) - Counter(MASK.findall(shown)):
        raise ToolError(KEEP_THE_MASK.format(min(added)))
    restored = MASK.sub(lambda found: values.get(found[0], found[0]), new)
    shown_next = masked(restored, path) if values else ""
    for mask, value in values.items():
        if shown_next.count(value) > new.count(value):  # It has moved to where it would be seen.
            raise ToolError(KEEP_THE_MASK.format(mask))
    return restored


def masked_output(output: str, known: Iterable[str] = ()) -> str:
    """What a program printed, without credentials, the `known` ones and the environment's."""
    variables = "\n".join(f"{name}={value}" for name, value in os.environ.items())
    output = _covered(output, "", lambda value: "<masked>")
    for value in sorted({*known, *_credentials_of(variables)}, key=len, reverse=True):
        if value[:4] in output or value[-4:] in output:
            output = _without(value, output)
    return output


def _without(value: str, output: str) -> str:
    if not is_distinctive(value):
        after_its_name = rf"((?i:pass|pwd|secret)\w*\W{{1,4}}){re.escape(value)}"
        return re.sub(after_its_name, r"\1<masked>", output)
    output = output.replace(value, "<masked>")
    for size in range(len(value), 3, -1) if "..." in output else []:  # pytest cuts out the middle.
        output = output.replace(f"{value[:size]}...", "<masked>...")
        output = output.replace(f"...{value[-size:]}", "...<masked>")
    return output


def refuse_masks(text: str) -> None:
    """For text that another program gets, which might write a mask over the true value."""
    if found := MASK.search(text):
        raise ToolError(KEEP_THE_MASK.format(found[0]) + " edit_file can change what is near it.")


def credentials_in(text: str, path: str) -> set[str]:
    return {text[start:end] for start, end in credential_spans(text, path)}


@lru_cache(maxsize=1)
def _credentials_of(variables: str) -> set[str]:
    return credentials_in(variables, ".env")


def _masked(text: str, path: str) -> tuple[str, dict[str, str]]:
    """The masked text, and the value behind each mask."""
    unused = (mask for n in count(1) if (mask := f"<masked-{n}>") not in text)
    masks: dict[str, str] = {}

    def mask_for(value: str) -> str:
        masks[value] = masks.get(value) or next(unused)
        return masks[value]

    shown = _covered(text, path, mask_for)
    if masks:  # The same value may also stand in quotes, where no name gives it away.
        again = {value: mask for value, mask in masks.items() if is_distinctive(value)}
        shown = re.sub(r"""(?<=["'])[^"'\n]+(?=["'])""", lambda s: again.get(s[0], s[0]), shown)
    return shown, {mask: value for value, mask in masks.items()}


def _covered(text: str, path: str, mask_for: Callable[[str], str]) -> str:
    """The text, with `mask_for(value)` in the place of each credential."""
    parts, at = [], 0
    for start, end in credential_spans(text, path):
        parts += [text[at:start], mask_for(text[start:end])]
        at = end
    return "".join([*parts, text[at:]])
