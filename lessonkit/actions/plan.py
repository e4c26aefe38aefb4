"""The model splits a request into steps, and code checks that each is at a real place."""

import re

from pydantic import BaseModel, Field, ValidationError

from lessonkit.actions.intent import last_reply
from lessonkit.actions.places import Places, Unclear
from lessonkit.actions.steps import TEST, USES, Edit, PlanStep, Verb, as_described, step_for
from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run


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
NAME = r"`?([A-Za-z_][\w.]*?)(?:\(\))?`?"
RENAME = re.compile(rf"(?i)rename (?:the )?(?:\w+ )??{NAME} to {NAME}(?: everywhere)?\.?")


def without_model(places: Places) -> list[PlanStep]:
    """The plan for a request that is no more than "rename X to Y"."""
    if not (found := RENAME.fullmatch(places.request)):
        return []
    if not (place := places.one(found[1])):
        raise places.missing(found[1])
    return [PlanStep(Verb.RENAME, place, new_name=found[2])]


def plan(places: Places, agent: Agent, run: Run) -> list[PlanStep]:
    """The steps of a request, each at one place. Where a name is in doubt, the user is asked."""
    found, steps, left_out = _ask(places, agent, run), list[PlanStep](), list[Edit]()
    for edit in found.edits if found else []:
        if USES.search(edit.what) and any(step.verb is Verb.RENAME for step in steps):
            continue  # A rename does that too.
        edit = as_described(edit, places, steps)
        if not (step := step_for(edit, places, steps)):
            left_out.append(edit)
            continue
        verbs = (Verb.ADD, Verb.CHANGE) if step.verb is Verb.CHANGE else (step.verb,)
        same = [each for each in steps if each.verb in verbs and each.place == step.place]
        if not same or (step.verb is Verb.ADD and step.new_name not in ("", same[0].new_name)):
            steps.append(step)
        elif step.verb is not Verb.RENAME:
            same[0].what += f"; {step.what}"
    # For a name that doesn't exist, a model takes whatever else it was shown.
    named = [piece for pieces in places.meanings.values() for piece in pieces]
    lost = [name for name in places.unknown if not any(step.adds(name) for step in steps)]
    if lost and not (places.files or places.sure or any(step.place in named for step in steps)):
        raise places.missing(lost[0])
    if not found:
        raise Unclear("The model made no plan that could be read.")
    wants_test = found.mentions_tests and (not steps or TEST_WORD.search(places.request))
    if steps and all(step.verb is Verb.RENAME for step in steps):
        wants_test = False  # The tests that it mentions are renamed with the rest.
    if wants_test and (subjects := [step.place for step in steps] or places.likely()):
        steps.append(PlanStep(Verb.TEST, subjects[0]))
        left_out = [edit for edit in left_out if not TEST.search(f"{edit.name} {edit.what}")]
    run.warnings += [f"Left out, as not asked for: {edit.verb} {edit.name}." for edit in left_out]
    return sorted(steps, key=lambda step: list(Verb).index(step.verb))


def _ask(places: Places, agent: Agent, run: Run) -> Plan | None:
    """Shown more of the project than one name, a small model plans an edit for each."""
    schema, likely = Plan.model_json_schema(), [] if places.sure else places.likely()
    planner = Agent(agent.model, (), SYSTEM, 1, agent.time_limit, max_tokens=300, schema=schema)
    hint = f"\n(It may be about {likely[0].title or likely[0].path}.)" if likely else ""
    reply = last_reply(planner, asked := planner.start(places.request + hint))
    run.steps += asked.steps
    try:
        return Plan.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValidationError:
        return None
