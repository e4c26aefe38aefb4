"""The model says what a message means, and splits a request into steps. Code checks the names."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from lessonkit.actions.places import Places, label, whole_file
from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import is_test
from lessonkit.errors import LessonkitError
from lessonkit.kind import Kind
from lessonkit.model.chat import Model


class Intent(StrEnum):
    ANSWER = auto()
    EDIT = auto()
    DIAGNOSE = auto()  # Say why a test fails.
    REPAIR = auto()  # Make it pass.


class Verb(StrEnum):
    """What a step does. Steps are taken in this order."""

    RENAME = auto()
    ADD = auto()
    CHANGE = auto()
    DELETE = auto()
    DOCUMENT = auto()
    TEST = auto()
    ANY = auto()  # No plan was made, so the reply shows which it is.


@dataclass
class PlanStep:
    verb: Verb
    place: Piece
    what: str = ""  # For a rename, the new name.
    done: bool = False
    why_not: str = ""

    def __str__(self) -> str:
        verb = (
            "change" if self.verb is Verb.ANY else "add to" if self.verb is Verb.ADD else self.verb
        )
        return f"{verb.capitalize()} {label(self.place)}" + f": {self.what}" * bool(self.what)


SYSTEM = "You read the messages that a programmer sends to a coding assistant. Never carry one out."
SORT = 'Message: "{}"\nOne word: answer, edit, diagnose or repair?'
PLAN = 'Request: "{}"\nPlaces: {}\nList only the edits that it asks for.'
EXAMPLES = [
    (SORT.format("How would I add a cache to fetch?"), "answer"),
    (SORT.format("load() swallows errors, I'd prefer an exception"), "edit"),
    (SORT.format("What's wrong with test_login?"), "diagnose"),
    (SORT.format("Could you get the suite green?"), "repair"),
    (SORT.format("Fix the off-by-one in paginate"), "edit"),
    (SORT.format("Write me a usage snippet for save"), "answer"),
    (PLAN.format("Suggest a better name for get", "get, Cache.get"), "none"),
    (PLAN.format("send needs a timeout", "send, Client.post"), "change send: take a timeout"),
    (
        PLAN.format(
            "Count the hits in Cache, give it a hit_rate method, with a test",
            "Cache, Cache.__init__, Cache.get, Cache.clear",
        ),
        "change Cache.__init__: set self.hits to 0\nchange Cache.get: add 1 to self.hits\n"
        "add Cache: the method hit_rate\ntest Cache: hit_rate",
    ),
    (
        PLAN.format("call load read_rows, give save a docstring, drop dump", "load, save, dump"),
        "rename load: read_rows\ndocument save: a docstring\ndelete dump: all of it",
    ),
]
OPENING = SORT.format("Peux-tu ajouter un test pour merge ?")
STEP = re.compile(rf"(?im)^\W*(?:\d\W*)?({'|'.join(Verb)}) +`?([\w./-]+)[`()]*(?::| |$) *(.*)")
NAME = r"`?([A-Za-z_][\w.]*?)(?:\(\))?`?"
RENAME = re.compile(rf"(?i)rename (?:the |\w+ )??(?:\w+ )??{NAME} to {NAME}(?: everywhere)?\.?")
MOST_STEPS = 8


def intent_of(message: str, agent: Agent) -> Intent:
    """A reply that can't be read counts as a question, which changes nothing."""
    word = re.match(r"\W*(\w*)", _ask(SORT.format(message[:1000]), agent, 20).lower())
    return next((intent for intent in Intent if word and word[1] == intent), Intent.ANSWER)


def wants_change(message: str, model: Model) -> bool:
    return intent_of(message, Agent(model)) in (Intent.EDIT, Intent.REPAIR)


def without_model(places: Places) -> list[PlanStep]:
    """The plan for a request that is no more than "rename X to Y"."""
    if found := RENAME.fullmatch(places.request):
        return [_step(Verb.RENAME, found[1], found[2], places.one(found[1]), places)]
    return []


def plan(places: Places, agent: Agent, run: Run) -> list[PlanStep]:
    """The steps of a request, each at one place. Where a name is in doubt, the user is asked."""
    likely = places.likely()
    names = ", ".join(dict.fromkeys(piece.title or piece.path for piece in likely))
    reply = _ask(PLAN.format(places.request, names), agent, 200, run)
    if reply.strip().lower() == "none":
        return []
    steps: list[PlanStep] = []
    for verb, name, what in STEP.findall(reply)[:MOST_STEPS]:
        taken = [step.place for step in steps if step.verb == verb.lower()]
        place = _place(name := name.rstrip("."), places, likely, taken)
        step = _step(Verb(verb.lower()), name, what.strip(), place, places)
        same = [each for each in steps if (each.verb, each.place) == (step.verb, step.place)]
        if same and step.verb is not Verb.RENAME:
            same[0].what += f"; {step.what}" * (step.what not in same[0].what)
        else:
            steps.append(step)
    # For a name that doesn't exist, a model takes whatever else it was offered.
    named = {str(piece) for pieces in places.meanings.values() for piece in pieces}
    is_named = places.files or places.sure or any(str(step.place) in named for step in steps)
    if not is_named and (lost := [name for name in places.unknown if name not in reply]):
        raise places.missing(lost[0])
    return sorted(steps, key=lambda step: list(Verb).index(step.verb))


def _place(name: str, places: Places, offered: list[Piece], taken: list[Piece]) -> Piece | None:
    """What the model means by a name. Where the user's word has two meanings, it doesn't choose."""
    last = name.rpartition(".")[2]
    meant = places.one(last) if last in places.meanings else None
    if meant and name == last and meant not in taken:
        return meant
    fitting = [piece for piece in offered if piece.title == name]
    return fitting[0] if len(fitting) == 1 else places.one(name)


def _step(verb: Verb, name: str, what: str, place: Piece | None, places: Places) -> PlanStep:
    if place and verb is Verb.RENAME:
        return PlanStep(verb, place, "".join(re.findall(r"\w+", what)[-1:]))
    if place and verb is Verb.ADD and place.kind == "function":
        return PlanStep(Verb.CHANGE, place, what)
    if place:
        return PlanStep(
            Verb.TEST if verb is Verb.ADD and is_test(place.path) else verb, place, what
        )
    # The name is new, so the step goes to its class, or else to the likeliest file.
    owner, _, last = name.rpartition(".")
    home = places.one(owner) or next((whole_file(p.path) for p in places.likely()), None)
    must_exist = verb in (Verb.RENAME, Verb.DELETE) or (
        verb is Verb.CHANGE and last in places.words
    )
    if must_exist or not home:
        raise places.missing(name)
    if verb is Verb.DOCUMENT:  # An earlier step adds it.
        return PlanStep(verb, replace(home, names=(last,), owner=home.title), what)
    is_a_test = verb is Verb.TEST or last.lower().startswith("test")
    return PlanStep(Verb.TEST if is_a_test else Verb.ADD, home, f"{name}: {what}")


def _ask(prompt: str, agent: Agent, tokens: int, run: Run | None = None) -> str:
    """The reply to one prompt, after the examples."""
    history = [
        {"role": role, "content": text}
        for pair in EXAMPLES
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    reader = Agent(agent.model, (), SYSTEM, 1, agent.time_limit, max_tokens=tokens)
    if agent.model.kind is Kind.FOUNDRY:  # It keeps only what it has replied to.
        history = reader.run(OPENING, history).messages()[1:]
    asked = reader.start(prompt, history)
    list(reader.play(asked))
    if run:
        run.steps += asked.steps
    if not asked.steps:
        raise LessonkitError(asked.error or "The time ran out.", "Try again.")
    return asked.steps[-1].text
