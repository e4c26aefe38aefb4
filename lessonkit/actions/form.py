"""The model fills in a form about a request: what it asks for, and the part that each name plays.

Asked for a list of edits, a small model invents places, and invents what to do there.
On a form it can only choose, and each field is a name that the user wrote.
"""

import json
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import cycle
from typing import NamedTuple

from lessonkit.actions.intent import last_reply
from lessonkit.actions.likely import likely, named_in
from lessonkit.actions.places import Places, Unclear
from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run


class Role(StrEnum):
    EDIT = "edit"
    MENTIONED = "only mentioned"
    RENAME = "rename"
    DELETE = "delete"
    NAME = "new name"
    FUNCTION = "new function"
    CLASS = "new class"
    PROPERTY = "new property"
    PARAMETER = "new parameter"
    ATTRIBUTE = "new attribute"
    CONSTANT = "new constant"


class Form(NamedTuple):
    kind: str  # one of KINDS
    mentions_tests: bool
    roles: dict[str, str]

    def names(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]


# A model chooses by the first word, so choices that begin alike draw it to themselves.
KINDS = ["code", "rename", "test", "docs", "delete", "question"]
MOST = 6  # old names on a form, and new ones
OLD_ROLES = [role for role in Role if not role.startswith("new")]
NEW_ROLES = [role for role in Role if role is not Role.DELETE]
CALLED_ROLES = [Role.EDIT, Role.MENTIONED, Role.NAME, Role.FUNCTION, Role.CLASS]
SYSTEM = (
    "Say what a programmer's request asks for: its kind, whether it mentions tests, and the part "
    "that each name plays."
)
EXAMPLES = """\
send hangs on a slow network, unlike fetch_page. It should give up
{"#kind": "code", "#tests": "no", "send": "edit", "fetch_page": "only mentioned"}

Count the hits in Cache.get as hit_count, give Cache a hit_rate method, with a test
{"#kind": "code", "#tests": "yes", "Cache.get": "edit", "hit_count": "new attribute", \
"hit_rate": "new function"}

MAX is vague, it should be MAX_ROWS. Fix all the callers and tests too
{"#kind": "rename", "#tests": "yes", "MAX": "rename", "MAX_ROWS": "new name"}

We count on merge([]) raising KeyError, but nothing checks that. Add a check
{"#kind": "test", "#tests": "yes", "merge": "only mentioned"}

I'd like to_csv(rows, out_file) next to to_json, the same but for CSV
{"#kind": "code", "#tests": "no", "to_json": "only mentioned", "to_csv": "new function", \
"out_file": "only mentioned"}

Say in the docstring of save that it overwrites
{"#kind": "docs", "#tests": "no", "save": "edit"}

run_all() crashes on a Path, because load_one expects a string. Fix and regression test please
{"#kind": "code", "#tests": "yes", "run_all": "only mentioned", "load_one": "edit"}

old_parse is dead code, get rid of it
{"#kind": "delete", "#tests": "no", "old_parse": "delete"}

How would I make load lazy?
{"#kind": "question", "#tests": "no", "load": "only mentioned"}

Cache.get -> Cache.look_up
{"#kind": "rename", "#tests": "no", "Cache.get": "rename", "Cache.look_up": "new name"}

Let read_all and read_one take a max_age, raise a new StaleError past it, and cover that
{"#kind": "code", "#tests": "yes", "read_all": "edit", "read_one": "edit", \
"max_age": "new parameter", "StaleError": "new class"}"""
RENAMING = """\
The wait argument of fetch would be clearer as timeout. Update the callers
{"old": "wait", "new": "timeout"}"""


def read(places: Places, agent: Agent, run: Run) -> Form:
    """The form has a field for each definition that the request names, and for each other name."""
    named = named_in(likely(places))
    plain = [word for word, found in places.meanings.items() if found[0] in named]
    old = {places.meanings[name][0]: name for name in [*plain, *places.sure]}
    new = {name.rpartition(".")[2]: name for name in sorted(places.unknown, key=len)}
    fields: dict[str, Sequence[str]] = {"#kind": KINDS, "#tests": ["yes", "no"]}
    fields |= dict.fromkeys([*old.values()][:MOST], OLD_ROLES)
    for name in [name for name in places.unknown if name in new.values()][:MOST]:
        fields[name] = CALLED_ROLES if f"{name}(" in places.request else NEW_ROLES
    filled = fill_in(places.request, fields, EXAMPLES, agent, run)
    return Form(filled.pop("#kind", "code"), filled.pop("#tests", "") == "yes", filled)


def fill_in(
    request: str, fields: Mapping[str, Sequence[str]], examples: str, agent: Agent, run: Run
) -> dict[str, str]:
    """A choice for each field. Not every server enforces a schema, so a field may be missing."""
    choices = {name: {"type": "string", "enum": [*each]} for name, each in fields.items()}
    schema = {"type": "object", "properties": choices, "required": [*fields]}
    closed = {**schema, "additionalProperties": False}
    reader = Agent(agent.model, (), SYSTEM, 1, agent.time_limit, max_tokens=400, schema=closed)
    turns = zip(cycle(["user", "assistant"]), filter(None, examples.split("\n")))
    asked = reader.start(request, [{"role": role, "content": line} for role, line in turns])
    reply = last_reply(reader, asked)
    run.steps += asked.steps
    try:
        found = json.loads(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValueError:
        raise Unclear("The model's reading of that request can't be used.") from None
    return {name: found[name] for name, each in fields.items() if found.get(name) in each}
