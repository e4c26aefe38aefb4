"""Code makes the plan for a request, from its names and from the model's form."""

import re

from lessonkit.actions.form import Form, Role, read
from lessonkit.actions.likely import SURE, Leads, first, likely, named_in
from lessonkit.actions.places import Places, whole_file
from lessonkit.actions.rename_steps import RENAME, rename_steps
from lessonkit.actions.steps import PlanStep, Verb
from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run
from lessonkit.codemap.pieces import Piece
from lessonkit.project.languages import PYTHON, language_of

# A small model often says that a request is about tests or docs, when it has no word of them.
TEST_WORD = re.compile(r"(?i)\btest|cover|prueba|тест|测试|測試|テスト|테스트|اختبار")
DOCS_WORD = re.compile(r"(?i)\bdo[ck]|[ck]omm?ent|文档|注释")
NEW = (Role.FUNCTION, Role.CLASS, Role.PROPERTY, Role.CONSTANT, Role.ATTRIBUTE)


def plan(places: Places, agent: Agent, run: Run, read_as_request: bool) -> list[PlanStep]:
    """The steps of a request, or none for a question. A name in doubt raises `Unclear`."""
    form = read(places, agent, run)
    wants_test = bool(form.mentions_tests and TEST_WORD.search(places.request))
    if not _is_request(form, wants_test, read_as_request):
        return []
    leads, steps = likely(places, form.names(Role.MENTIONED)), []
    if form.kind == "delete":
        steps = [PlanStep(Verb.DELETE, p) for p in map(places.one, form.names(Role.DELETE)) if p]
    elif _is_rename(form) or RENAME.match(places.request):
        steps = rename_steps(places, form, [*leads], agent, run)
    if steps:
        return steps
    missing = [name for name in form.names(Role.EDIT) if name in places.absent]
    if missing and not form.names(*NEW) and max(leads.values(), default=0) < SURE:
        raise places.missing(missing[0])
    if form.names(*NEW) or not (wants_test and form.kind == "test"):
        steps = _code_steps(places, form, leads)
    if wants_test:
        steps.append(PlanStep(Verb.TEST, steps[0].place if steps else first(places, leads)))
    return steps


def _is_request(form: Form, wants_test: bool, read_as_request: bool) -> bool:
    """Two of three signs must say so: the first reading, the form's kind, and its names."""
    only_checks = form.kind == "test" and not (wants_test or form.names(Role.EDIT, *NEW))
    has_work = len(form.roles) - len(form.names(Role.MENTIONED)) > 1
    return sum([read_as_request, form.kind != "question" and not only_checks, has_work]) >= 2


def _is_rename(form: Form) -> bool:
    """One field may be a slip, so the rest of the form has to fit it."""
    fits = form.names(Role.NAME) or not form.names(Role.EDIT, Role.PARAMETER, Role.ATTRIBUTE)
    return form.kind == "rename" or bool(form.names(Role.RENAME) and fits)


def _code_steps(places: Places, form: Form, leads: Leads) -> list[PlanStep]:
    """First what is new, then the likeliest place, then any others, and last the docs."""
    steps, parts = list[PlanStep](), list[str]()  # `parts` are new names inside functions.
    for name in form.names(*NEW, Role.PARAMETER):
        if step := _new(places, name, Role(form.roles[name]), leads):
            steps.append(step)
        elif name in places.absent and "." not in name:
            parts.append(name)
    added = [step.new_name for step in steps if step.verb is Verb.ADD]
    parts += [name for step in steps if step.verb is Verb.CHANGE for name in step.needs]
    leads = {p: points for p, points in leads.items() if p not in [s.place for s in steps]}
    is_named = bool(named_in(leads))
    # Beside a function's name, a file that is no page of docs is only an example.
    files = [p for p in places.files if not language_of(p.path)]
    files = [p for p in files if not is_named or p.path.endswith((".md", ".rst"))]
    is_docs = form.kind == "docs" and DOCS_WORD.search(places.request)
    verb = Verb.DOCUMENT if is_docs else Verb.CHANGE
    if not added and (is_named or not (steps or files)) and not (files and form.kind == "docs"):
        place = first(places, leads)
        is_plain = is_docs or place.kind == "function"
        steps.append(PlanStep(verb if is_plain else Verb.ANY, place, needs=parts))
    needs = parts or [name for name in form.names(Role.CLASS, Role.CONSTANT) if name in added]
    others = _others(places, form, leads, steps)
    steps += [PlanStep(verb, place, needs=needs, optional=True) for place in others]
    steps.sort(key=lambda step: step.verb is not Verb.ADD)
    return steps + [PlanStep(Verb.ANY, file) for file in files]


def _others(places: Places, form: Form, leads: Leads, steps: list[PlanStep]) -> list[Piece]:
    """The further functions that may have to change. A new attribute needs one that uses it."""
    edited = [name for name in form.names(Role.EDIT) if name in places.meanings]
    named = [places.one(name) for name in edited if places.meanings[name][0].kind == "function"]
    named += [maker for maker in places.makers() if leads.get(maker, 0) >= SURE]
    found = [p for p in leads if p in named and p not in [step.place for step in steps]]
    if not found and len(steps) == 1 and steps[0].what:
        return [p for p in leads if p.owner == steps[0].place.owner and p.kind == "function"][:1]
    return found


def _new(places: Places, name: str, role: Role, leads: Leads) -> PlanStep | None:
    """The step that makes a new name. None if that is a part of some other step's function."""
    owner, _, last = name.rpartition(".")
    homes = [p for p in map(places.class_of, places.defined(owner)) if p.kind in ("class", "type")]
    homes += places.classes + [
        home for p in named_in(leads)[:1] for home in places.defined(p.owner)
    ]
    is_taken = name not in places.absent and role in (Role.CLASS, Role.CONSTANT)
    if role is Role.PARAMETER or is_taken:
        return None
    is_python = bool(homes) and language_of(homes[0].path) is PYTHON
    if role is Role.ATTRIBUTE or (role is Role.PROPERTY and not is_python):  # as in JavaScript
        makers = [maker for home in homes[:1] for maker in places.constructors(home) or [home]]
        what = f"give `{last}` its first value"
        return PlanStep(Verb.CHANGE, makers[0], what, needs=[last]) if makers else None
    if homes and role in (Role.FUNCTION, Role.PROPERTY):
        needs = [last, "property"] if role is Role.PROPERTY else [last]
        return PlanStep(Verb.ADD, homes[0], "", last, needs)
    if role is Role.PROPERTY or (owner and role is Role.FUNCTION and not places.file(owner)):
        return None  # With no class, a function makes the object, or a library does.
    near = next((p for p in places.files if language_of(p.path)), None) or first(places, leads)
    return PlanStep(Verb.ADD, whole_file(near.path), "", last, [last])
