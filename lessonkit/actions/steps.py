"""One step of a plan, and how code finds the real place for an edit that a model has listed."""

import builtins
import re
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel

from lessonkit.actions.places import Places, label, whole_file
from lessonkit.codemap.pieces import Piece

TEST = re.compile(r"(?i)(\b|_)tests?(\b|_)")
# These read the model's description of an edit, and never the user's words.
DEFINES = r"(?:add|create|define|implement) (?:an? )?(?:new )?\W?{}\W* (function|method|property)"
PART = re.compile(r"^(?!.*(function|method)).*(argument|attribute|flag|keyword|option|parameter)")
USES = re.compile(r"^(update|replace|fix) .*(usage|caller|reference|occurrence)")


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
    done: bool = False
    why_not: str = ""

    def adds(self, name: str) -> bool:
        return self.place.kind != "function" and name in f"{self.new_name} {self.what}"

    def __str__(self) -> str:
        verb = {Verb.ANY: "change", Verb.ADD: "add to"}.get(self.verb, self.verb)
        parts = [f"{verb.capitalize()} {label(self.place)}", self.new_name or self.what]
        return ": ".join(filter(None, parts))


class Edit(BaseModel):
    verb: Literal["change", "add", "document", "rename", "delete"]
    name: str
    what: str


def as_described(edit: Edit, places: Places, earlier: list[PlanStep]) -> Edit:
    """A model describes an edit better than it fills in the verb and the name."""
    for new in (name.rpartition(".")[2] for name in places.unknown):
        if edit.verb in ("change", "add") and (kind := re.match(DEFINES.format(new), edit.what)):
            classes = sorted(places.classes(), key=lambda each: each.name not in edit.name)
            owner = f"{classes[0].name}." if classes and kind[1] != "function" else ""
            return Edit(verb="add", name=owner + new, what=edit.what)
    for step in earlier:
        if step.verb is Verb.RENAME and step.new_name == edit.name.rpartition(".")[2]:
            return edit.model_copy(update={"name": step.place.title})
    is_part = edit.verb == "add" and PART.search(edit.what)  # such as a parameter
    if edit.name in places.unknown:
        homes = [s.place for s in earlier if s.place.kind == "function" and edit.name in s.what]
        homes += [p for p in places.likely()[:1] if p.kind == "function" and edit.name in p.words]
        for home in (homes or (places.likely() if is_part else []))[:1]:
            what = f"{edit.name}: {edit.what}"
            return Edit(verb="change", name=home.name or home.path, what=what)
    elif is_part and places.defined(edit.name):
        return edit.model_copy(update={"verb": "change"})
    elif re.fullmatch(r"rename to \W?([\w.]+)\W?", edit.what):
        return edit.model_copy(update={"verb": "rename"})
    return edit


def step_for(edit: Edit, places: Places, earlier: list[PlanStep]) -> PlanStep | None:
    """The step for an edit. None for one that nobody asked for, or that is a new test."""
    verb, name = Verb(edit.verb), re.sub(r"\(.*?\)|`", "", edit.name).strip()
    owner, _, last = name.rpartition(".")
    taken = [step.place for step in earlier if step.verb is verb]
    place = _place(name, places, taken)
    is_existing = place and place.names and places.has_word(last)
    is_addition = verb is Verb.ADD and (place or not places.has_word(last))
    if not is_existing and TEST.search(f"{name} {edit.what}" if is_addition else name):
        return None
    if not place and earlier and name in vars(builtins):  # "Raise ValueError" needs no new class.
        return None
    if verb is Verb.ADD and not (place or places.has_word(last)):
        # The name is the model's own. The reply will show whether it meant a new function.
        likely, new_name = [] if earlier else places.likely(), "" if places.file(name) else last
        return PlanStep(Verb.ANY, likely[0], edit.what, new_name) if likely else None
    if verb is Verb.ADD and not (place and place.kind == "function"):
        return PlanStep(verb, place or _home(name, places), edit.what, "" if place else last)
    if not place and name in places.unknown:
        if not any(step.adds(last) for step in earlier):
            raise places.missing(name)
        place = replace(_home(name, places), names=(last,), owner=owner)  # An earlier step adds it.
    if not place and (verb is Verb.RENAME or not taken):  # The model made the name up.
        place = next((piece for piece in places.likely() if piece not in taken), None)
    if place and verb in (Verb.RENAME, Verb.DELETE):
        words = [word for word in places.unknown if word in edit.what] or edit.what.split()
        new_name = "".join(words[-1:]).strip("`'.()") if verb is Verb.RENAME else ""
        new_name = new_name.rpartition(".")[2]
        is_named = any(map(places.has_word, place.names))
        return PlanStep(verb, place, new_name=new_name) if is_named else None
    return PlanStep(Verb.CHANGE if verb is Verb.ADD else verb, place, edit.what) if place else None


def _home(name: str, places: Places) -> Piece:
    """Where a new definition goes: into its class, or else into the likeliest file."""
    near = places.one(name.rpartition(".")[0]) or next(iter(places.files + places.likely()), None)
    if not near:
        raise places.missing(name)
    return near if near.kind in ("class", "type") else whole_file(near.path)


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
