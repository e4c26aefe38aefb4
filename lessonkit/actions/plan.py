"""The model splits a request into steps, and code checks that each is at a real place."""

import re

from pydantic import BaseModel, Field, ValidationError

from lessonkit.actions.intent import last_reply
from lessonkit.actions.places import Places, Unclear, has_word, whole_file
from lessonkit.actions.rename_steps import OLD_NAME, attribute, keeps_old_name
from lessonkit.actions.steps import TEST, Edit, PlanStep, Verb, step_for
from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run
from lessonkit.project.languages import PYTHON, language_of


class Plan(BaseModel):
    """A test is a question of its own: in a list of steps, a model adds tests unasked."""

    mentions_tests: bool
    edits: list[Edit] = Field(max_length=6)


SYSTEM = """Say whether a request mentions tests, and list the fewest other edits that it needs.
Each edit is at one function or file. "add" is only for a new function or file.

send hangs on a slow network. It should give up
{"mentions_tests": false, "edits": [{"verb": "change", "name": "send", "what": "time out"}]}

Count the hits in Cache.get, give Cache a hit_rate method, with a test
{"mentions_tests": true, "edits": [\
{"verb": "change", "name": "Cache.__init__", "what": "set self.hits to 0"}, \
{"verb": "change", "name": "Cache.get", "what": "add 1 to self.hits"}, \
{"verb": "add", "name": "Cache.hit_rate", "what": "new method"}]}

merge([]) has no coverage
{"mentions_tests": true, "edits": []}

Cache.get -> Cache.look_up
{"mentions_tests": false, "edits": [{"verb": "rename", "name": "Cache.get", "what": "look_up"}]}

MAX is vague, it should be MAX_ROWS. Fix all the callers too
{"mentions_tests": false, "edits": [{"verb": "rename", "name": "MAX", "what": "MAX_ROWS"}]}"""
# A small model often says that a request mentions tests, when it doesn't.
TEST_WORD = re.compile(r"(?i)test|cover|prueba|тест|测试|測試|テスト|테스트|اختبار")
USES = re.compile(r"^(update|replace|fix) .*(usage|call|reference|occurrence|import|doc)")
NAME = r"`?([A-Za-z_][\w.]*?)(?:\(\))?`?"
RENAME = re.compile(rf"(?i)rename (?:the )?(?:\w+ )??{NAME} to {NAME}(?: everywhere)?\.?")


def without_model(places: Places) -> list[PlanStep]:
    """The plan for a request that is no more than "rename X to Y"."""
    if not (found := RENAME.fullmatch(places.request)):
        return []
    if not (place := places.one(found[1]) or attribute(found[1], places)):
        raise places.missing(found[1])
    return [PlanStep(Verb.RENAME, place, new_name=found[2])]


def plan(places: Places, agent: Agent, run: Run) -> list[PlanStep]:
    """The steps of a request, each at one place. Where a name is in doubt, the user is asked."""
    found = _ask(places, agent, run)
    steps, left_out = _steps(found.edits if found else [], places)
    _check_names(places, steps)
    if not found:
        raise Unclear("The model made no plan that could be read.")
    for step in steps:
        step.needs = _needs(step, places)
    only_renames = {step.verb for step in steps} == {Verb.RENAME}  # Tests are renamed too.
    wants_test = any(map(_is_test, left_out)) or (found.mentions_tests and not only_renames)
    subjects = [step.place for step in steps] or places.likely()
    if wants_test and subjects and (not steps or TEST_WORD.search(places.request)):
        steps.append(PlanStep(Verb.TEST, subjects[0]))
        left_out = [edit for edit in left_out if not _is_test(edit)]
    if listed := "".join(f"\n  {edit.verb} {edit.name}: {edit.what}" for edit in left_out):
        run.warnings.append(f"The model also thought of these, which were left out:{listed}")
    return sorted(steps, key=lambda step: list(Verb).index(step.verb))


def _steps(edits: list[Edit], places: Places) -> tuple[list[PlanStep], list[Edit]]:
    """The steps for the model's edits, and the edits that have none."""
    steps, left_out = list[PlanStep](), list[Edit]()
    # Beside `Cache.clear`, a plain `clear` is another definition. So it is looked up last.
    for edit in sorted(edits, key=lambda e: any(o.name.endswith(f".{e.name}") for o in edits)):
        if _renames(steps) and OLD_NAME.search(f"{edit.name} {edit.what}"):
            continue  # The request says whether the old name stays.
        if not (step := step_for(edit, places, steps)):
            left_out.append(edit)
        elif not _is_part_of_a_rename(step, steps, places):
            _join(step, steps)
    made_up = [edit for edit in left_out if edit.verb != "delete" and not _is_test(edit)]
    if made_up and not steps and (likely := places.likely()):  # Its name is the model's own.
        left_out.remove(edit := made_up[0])
        verb = Verb.ANY if edit.verb in ("add", "rename") else Verb(edit.verb)
        steps.append(PlanStep(verb, likely[0], edit.what))
    for step in _renames(steps) if keeps_old_name(places.request) else []:
        home = places.one(step.place.owner) or whole_file(step.place.path)
        what = f"keep the old name working, by calling {step.new_name}"
        steps.append(PlanStep(Verb.ADD, home, what, step.place.names[0]))
    return steps, left_out


def _renames(steps: list[PlanStep]) -> list[PlanStep]:
    return [step for step in steps if step.verb is Verb.RENAME]


def _is_test(edit: Edit) -> bool:
    return bool(TEST.search(f"{edit.name} {edit.what}"))


def _needs(step: PlanStep, places: Places) -> list[str]:
    """The words that a step's code must have."""
    name, is_python = step.new_name, language_of(step.place.path) is PYTHON
    is_property = name and re.search(rf"{name}\W* property|property \W?{name}", places.request)
    if step.verb is Verb.ADD and is_python and is_property:
        return ["property"]
    absent = (each.rpartition(".")[2] for each in places.absent)
    return [each for each in absent if has_word(f"{name} {step.what}", each)]


def _is_part_of_a_rename(step: PlanStep, earlier: list[PlanStep], places: Places) -> bool:
    """Whether it only brings other code, or the docs, up to date with a new name."""
    renames = _renames(earlier)
    names = {name for each in renames for name in (each.new_name, *each.place.names)}
    others = {name.rpartition(".")[2] for name in [*places.sure, *places.new]} - names
    is_about_more = any(has_word(step.what, name) for name in others)
    return bool(renames and USES.search(step.what)) and not is_about_more


def _join(step: PlanStep, steps: list[PlanStep]) -> None:
    """A place gets one step, and one more for each further definition that is added to it."""
    verbs = (Verb.ADD, Verb.CHANGE, Verb.ANY)
    for each in steps:
        is_alike = each.verb is step.verb or (each.verb in verbs and step.verb in verbs)
        if is_alike and each.place == step.place and len({each.new_name, step.new_name} - {""}) < 2:
            if step.new_name and not each.new_name:
                each.verb, each.what, each.new_name = step.verb, step.what, step.new_name
            elif step.what not in each.what:
                each.what += f"; {step.what}"
            return
    steps.append(step)


def _check_names(places: Places, steps: list[PlanStep]) -> None:
    """For a name that doesn't exist, a model takes whatever else it was shown. So ask."""
    named = [piece for pieces in places.meanings.values() for piece in pieces]
    if places.files or places.sure or any(s.new_name or s.place in named for s in steps):
        return
    owners = [piece.name for piece in places.classes()]
    for name in places.absent:
        if not any(step.place.owner in owners and name in step.what for step in steps):
            raise places.missing(name)


def _ask(places: Places, agent: Agent, run: Run) -> Plan | None:
    """Shown more of the project than one name, a small model plans an edit for each."""
    schema, likely = Plan.model_json_schema(), [] if places.sure else places.likely()
    planner = Agent(agent.model, (), SYSTEM, 1, agent.time_limit, max_tokens=300, schema=schema)
    hint = f"(The project has {likely[0].title or likely[0].path}.)\n" if likely else ""
    reply = last_reply(planner, asked := planner.start(hint + places.request))
    run.steps += asked.steps
    try:
        return Plan.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValidationError:
        return None
