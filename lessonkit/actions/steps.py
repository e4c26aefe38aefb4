"""One step of a plan, and how code finds the real place for an edit that a model has listed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel

from lessonkit.actions.places import BUILTINS, FLAG, Places, has_word, label, whole_file
from lessonkit.actions.rename_steps import new_name, to_rename
from lessonkit.codemap.pieces import Piece

# These read the model's description of an edit.
TEST = re.compile(r"(?i)(\b|_)tests?(\b|_)")
CREATES = re.compile(r"(?i)(add|create|define|implement|new)\b")
MEMBER, DEFINITION = "method|property", "method|property|function|class|exception"
KIND = re.compile(rf"{DEFINITION}|argument|attribute|constant|flag|keyword|option|parameter")
SPECIAL = ("bool", "hash", "iter", "len", "repr", "str")  # `len` of a class is its `__len__`.


class Verb(StrEnum):
    """What a step does. Steps are taken in this order."""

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
    needs: Sequence[str] = ()  # new names of the request that its code must have
    wary: bool = False  # whether to keep the old lines that the request doesn't speak of
    done: bool = False
    why_not: str = ""

    @property
    def only_adds(self) -> bool:
        return bool(self.needs or CREATES.match(self.what))

    def __str__(self) -> str:
        verb = {Verb.ANY: "change", Verb.ADD: "add to"}.get(self.verb, self.verb)
        parts = [f"{verb.capitalize()} {label(self.place)}", self.new_name or self.what]
        return ": ".join(filter(None, parts))


class Edit(BaseModel):
    verb: Literal["change", "add", "document", "rename", "delete"]
    name: str
    what: str


def step_for(edit: Edit, places: Places, earlier: list[PlanStep]) -> PlanStep | None:
    """The step for an edit. None for a test, and for one that has no ground in the request.

    A small model describes an edit better than it fills in the verb and the name. So the
    request's own names decide, and the description says what happens to them.
    """
    name, what = _plain(edit.name, earlier), edit.what
    is_rename = what.startswith("rename ") or (edit.verb == "change" and places.new == [what])
    verb = Verb.RENAME if is_rename else Verb(edit.verb)
    place = _place(name, places, [step.place for step in earlier if step.verb is verb])
    is_named = bool(place and any(map(places.has_word, place.names)))
    last = name.rpartition(".")[2]
    if TEST.search(name) and not is_named:
        return None
    if verb is Verb.ADD and TEST.search(what) and last not in places.new:
        return None
    if verb is Verb.RENAME:
        if not (old := to_rename(name, place, places)):
            return None
        chosen = re.findall(r"\w+", what)[-1:] if edit.verb == "rename" and not places.new else []
        new = new_name(what, old, places) or "".join(chosen)  # The model's, if the user gave none.
        is_added = any(step.verb is Verb.ADD and step.new_name == new for step in earlier)
        return PlanStep(verb, old, new_name=new) if new and not is_added else None
    if verb is Verb.DELETE:
        return PlanStep(verb, place) if place and is_named else None
    if places.options and FLAG.search(f"{edit.name} {what}") and not is_named:
        return PlanStep(Verb.CHANGE, places.options[0], what)
    place = place and places.class_of(place)
    is_new = verb is Verb.ADD or CREATES.match(what)
    if is_new and (addition := _addition(name, what, place, places, earlier)):
        return addition
    for step in earlier if not place and last in places.new else []:  # That step will make it.
        if has_word(f"{step.new_name} {step.what}", last):
            return PlanStep(Verb.CHANGE, step.place, f"{last}: {what}")
    if place and verb is Verb.ADD:
        return PlanStep(Verb.CHANGE if place.kind == "function" else verb, place, what)
    return PlanStep(verb, place, what) if place else None


def _addition(
    name: str, what: str, place: Piece | None, places: Places, earlier: list[PlanStep]
) -> PlanStep | None:
    """The step for something new that the request has a name for."""
    owner, _, new = name.rpartition(".")
    kind = "".join(KIND.findall(what)[:1])
    is_definition = bool(re.fullmatch(DEFINITION, kind))
    told = [word for word in places.new if has_word(what, word)]
    if place:
        owner = place.title
        is_called_so = told and re.search(rf"{told[0]}\W* {kind}|{kind} \W?{told[0]}", what)
        if not told or (place.kind == "function" and not (is_definition and is_called_so)):
            return None
        new = told[0]
    elif told and is_definition and new not in places.new:
        new = told[0]
    elif new not in places.new and not _may_be_a_name(new, kind, places):
        return None
    owners = [owner, *(each.removesuffix(f".{new}") for each in places.unknown)]
    homes = [places.class_of(piece) for each in owners for piece in places.defined(each)]
    classes = [piece for piece in homes if piece.kind in ("class", "type")]
    if re.fullmatch(f"{MEMBER}|attribute|flag", kind):
        classes += places.classes()
    functions = [p for p in places.likely()[:1] if p.kind == "function"]
    if kind and not is_definition and (classes or functions):  # It is a part of a function.
        users = [s.place for s in earlier if s.place.kind == "function" and new in s.what]
        makers = [p for each in classes[:1] for p in places.constructors(each) or [each]]
        return PlanStep(Verb.CHANGE, [*makers, *users, *functions][0], f"{new}: {what}")
    if classes:
        return PlanStep(Verb.ADD, classes[0], what, new)
    if re.fullmatch(MEMBER, kind) and functions and not places.files:  # It makes the objects.
        return PlanStep(Verb.ANY, functions[0], what, new)
    if not (near := place or next(iter(places.files + places.likely()), None)):
        raise places.missing(name)
    return PlanStep(Verb.ADD, whole_file(near.path), what, new)


def _may_be_a_name(word: str, kind: str, places: Places) -> bool:
    """For a word that doesn't look like code. Beside one that does, it is more likely English."""
    is_said = places.has_word(word.strip("_")) and word not in BUILTINS
    return is_said and bool(kind or not places.new)


def _plain(name: str, earlier: list[PlanStep]) -> str:
    """A model's name for a place, as the project has it now."""
    name = "".join(re.sub(r"\(.*?\)|`", "", name).replace("::", ".").split()[-1:])
    owner, _, last = name.rpartition(".")
    for step in earlier:
        if step.verb is Verb.RENAME and step.new_name == last:
            return step.place.title
    return f"{owner}.__{last}__" if owner and last in SPECIAL else name


def _place(name: str, places: Places, taken: list[Piece]) -> Piece | None:
    """What the model means by a name. Where the user's word has two meanings, it doesn't choose."""
    last = name.rpartition(".")[2]
    meant = places.one(last) if last in places.meanings else None
    if meant and name == last and meant not in taken:
        return meant
    exact = [piece for piece in places.code.definitions(name) if piece.title == name]
    place = exact[0] if len(exact) == 1 and meant else places.one(name)
    is_made_up = place and not place.names and place not in places.files
    return None if is_made_up and name not in places.code.files() else place
