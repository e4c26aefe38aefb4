"""`Masks`: the numbered masks of one chat, which come off again when a file is saved."""

from collections import Counter, defaultdict
from itertools import count

from lessonkit.errors import ToolError
from lessonkit.project.credential_names import Span
from lessonkit.project.credentials import credential_spans
from lessonkit.project.masking import KEEP_THE_MASK, MASK, Values, covered, values_at

UNKNOWN = (
    "{} stands for a credential that you can't see, and it can't be put in {}. "
    "Read that file, and keep the masks that it shows. Only the user can copy a credential."
)


class Masks:
    """A mask stands for one value in one file, and its number is never used again.

    The numbers only count up, so they say nothing about the values. Nothing here goes to disk.
    """

    def __init__(self) -> None:
        self._numbers = count(1)
        self._reserved: set[str] = set()  # masks that a file has as plain text
        self._values: dict[str, str] = {}  # by mask
        self._first: dict[tuple[str, str], str] = {}  # the first mask for a path and a value
        self._shown: dict[tuple[str, Values], list[str]] = {}  # the masks of a version of a file
        self._allowed: dict[str, Counter[str]] = defaultdict(Counter)  # each file's, and how often

    def put_on(self, text: str, path: str) -> str:
        """A file's text, with `<masked-1>` for the chat's first credential, and so on."""
        self._reserved.update(MASK.findall(text))
        return covered(text, path, lambda values: self.for_values(values, path))

    def for_values(self, values: Values, path: str) -> list[str]:
        """The mask for each of a file's credentials."""
        if (path, values) not in self._shown:
            masks = [self._first.get((path, value)) or self._new(value, path) for value in values]
            self._remember(masks, values, path)
        return self._shown[path, values]

    def take_off(self, new: str, old: str, path: str) -> str:
        """`new`, an edit of the file whose true text is `old`, with the true values back in it."""
        self._check(new, old, path)
        restored, places = self._restored(new, path)
        spans = credential_spans(restored, path)
        if exposed := places.keys() - set(spans):  # The next read would show that value.
            raise ToolError(KEEP_THE_MASK.format(places[min(exposed)]))
        values = values_at(spans, restored)
        if (path, values) not in self._shown:
            # What the model wrote itself gets a new mask, even if it equals a hidden value.
            # With the same mask, it could write many guesses and see which one is right.
            pairs = zip(spans, values, strict=True)
            masks = [places.get(span) or self._new(value, path) for span, value in pairs]
            self._remember(masks, values, path)
        return restored

    def _check(self, new: str, old: str, path: str) -> None:
        """Refuse a mask that is not this file's, or that is used more often than it was shown."""
        allowed, plain_text = self._allowed[path], Counter(MASK.findall(old))
        for mask, times in Counter(MASK.findall(new)).items():
            # If it is also plain text in the file, nothing says which of the two is meant.
            if (mask in allowed) == (mask in plain_text):
                raise ToolError(UNKNOWN.format(mask, path))
            if times > allowed[mask] + plain_text[mask]:
                raise ToolError(KEEP_THE_MASK.format(mask))

    def _restored(self, text: str, path: str) -> tuple[str, dict[Span, str]]:
        """The text with the file's true values, and the mask that was in each one's place."""
        parts, places, at, length = [], {}, 0, 0
        for found in MASK.finditer(text):
            if found[0] in self._allowed[path]:
                before, value = text[at : found.start()], self._values[found[0]]
                parts += [before, value]
                at, length = found.end(), length + len(before) + len(value)
                places[length - len(value), length] = found[0]
        return "".join([*parts, text[at:]]), places

    def _new(self, value: str, path: str) -> str:
        masks = (f"<masked-{number}>" for number in self._numbers)
        mask = next(each for each in masks if each not in self._reserved)
        self._values[mask] = value
        self._first.setdefault((path, value), mask)
        return mask

    def _remember(self, masks: list[str], values: Values, path: str) -> None:
        self._shown[path, values] = masks
        self._allowed[path] |= Counter(masks)
