"""One step of a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from lessonkit.actions.places import label
from lessonkit.codemap.pieces import Piece


class Verb(StrEnum):
    """What a step does."""

    RENAME = auto()
    ADD = auto()
    CHANGE = auto()
    DELETE = auto()
    ANY = auto()  # The reply shows what it is.
    DOCUMENT = auto()
    TEST = auto()


@dataclass
class PlanStep:
    verb: Verb
    place: Piece
    what: str = ""
    new_name: str = ""  # of what it adds or renames
    needs: Sequence[str] = ()  # new names that its code must have. An optional step needs one.
    optional: bool = False  # whether the place may turn out to need no change
    done: bool = False
    why_not: str = ""

    def __str__(self) -> str:
        verb = {Verb.ANY: "change", Verb.ADD: "add to"}.get(self.verb, self.verb)
        parts = [f"{verb.capitalize()} {label(self.place)}", self.new_name or self.what]
        return ": ".join(filter(None, parts))
