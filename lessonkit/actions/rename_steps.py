"""What a request wants renamed, to what, and whether the old name must go on working."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

from lessonkit.actions.form import RENAMING, Form, Role, fill_in
from lessonkit.actions.places import Places, Unclear, whole_file
from lessonkit.actions.steps import PlanStep, Verb
from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run
from lessonkit.codemap.pieces import Piece, outline
from lessonkit.patching.patch import Patch
from lessonkit.project.sandbox import Sandbox

PARAMETER = re.compile(r"(?i)\b(param|parameter|arg|argument|kwarg|keyword)\b")
NAME = r"`?([A-Za-z_][\w.]*?)(?:\(\))?`?"
RENAME = re.compile(rf"(?i)rename (?:the )?(?:\w+ )??{NAME} to {NAME}(?: everywhere)?\.?")
DELETE = re.compile(rf"(?i)(?:delete|remove) (?:the )?(?:unused )?(?:function |method )?{NAME}\.?")
OLD_NAME = re.compile(r"(?i)alias|backward|compat|deprecat|old (name|one)")
KEEPS = re.compile(r"(?i)\b(keep|leave|still|stay|add|with|as|deprecate)")
DENIES = re.compile(r"(?i)\b(no|not|never|without|remove|drop|gone)\b|n['’]t")


def without_model(places: Places) -> list[PlanStep]:
    """The plan for a request that is no more than "rename X to Y" or "delete X"."""
    if (found := DELETE.fullmatch(places.request)) and (place := places.one(found[1])):
        return [PlanStep(Verb.DELETE, place)] if place.kind == "function" else []
    if not (found := RENAME.fullmatch(places.request)):
        return []
    return [PlanStep(Verb.RENAME, _place_of(found[1], places), new_name=found[2])]


def rename_steps(
    places: Places, form: Form, leads: Sequence[Piece], agent: Agent, run: Run
) -> list[PlanStep]:
    """A step for each thing that is renamed, and one for each old name that must go on working."""
    words = [word for word in places.words if len(word) > 2]
    known = _parameters_in(places, leads) if PARAMETER.search(places.request) else {}
    defined = [word for word in words if word in places.meanings]
    olds = [*known] or form.names(Role.RENAME) or defined or words
    news = [name for name in form.names(Role.NAME) or places.absent if name not in olds]
    if olds and len(olds) != len(news):
        fields = {"old": olds, "new": news or [word for word in words if [word] != olds]}
        filled = fill_in(places.request, fields, RENAMING, agent, run) if fields["new"] else {}
        olds, news = ([filled[field]] if field in filled else [] for field in fields)
    steps = [
        PlanStep(Verb.RENAME, place, new_name=new.rpartition(".")[2])
        for old, new in zip(olds, news, strict=False)
        for place in ([known[old]] if known else _meant(old, places))
    ]
    for step in steps[:] if keeps_old_name(places.request) and not known else []:
        home = places.one(step.place.owner) or whole_file(step.place.path)
        what = f"keep the old name working, by calling {step.new_name}"
        steps.append(PlanStep(Verb.ADD, home, what, step.place.names[0]))
    return steps


def _place_of(name: str, places: Places) -> Piece:
    """A definition or an attribute."""
    if not (place := places.one(name) or attribute(name, places)):
        raise places.missing(name)
    return place


def _meant(name: str, places: Places) -> list[Piece]:
    """A method takes along a function that only stands in for it."""
    place = _place_of(name, places)
    last = place.names[0]
    shortcuts = [p for p in places.code.definitions(last) if p.only_delegates and last in p.uses]
    return [place, *(p for p in shortcuts if place.owner and not p.owner and name == last)]


def _parameters_in(places: Places, leads: Sequence[Piece]) -> dict[str, Piece]:
    """The parameters that the request has a word for, of the likeliest function that has any."""
    for function in [*leads[:2], *places.makers()]:
        if said := {p.names[0]: p for p in parameters(function) if places.has_word(p.names[0])}:
            return said
    return {}


def parameters(function: Piece) -> list[Piece]:
    signatures = (node for node in ast.walk(function.tree) if isinstance(node, ast.arguments))
    names = [n.arg for n in ast.walk(next(signatures, ast.Pass())) if isinstance(n, ast.arg)]
    return [replace(function, kind="parameter", names=(n,), owner=function.title) for n in names]


def attribute(name: str, places: Places) -> Piece | None:
    """Where a Python class sets `self.name`."""
    owner, _, last = name.rpartition(".")
    sets = re.compile(rf"\bself\.{re.escape(last)}(: [^=\n]+)? = ")
    users = places.code.containing(f"self.{last}", 50)
    found = {(p.path, p.owner): p for p in users[::-1] if p.owner and sets.search(p.text)}
    homes = [replace(p, kind="constant", names=(last,)) for p in found.values()]
    named = [p for p in homes if p.owner == owner or places.has_word(p.owner)]
    if (homes := named or homes)[1:]:
        raise Unclear(f"`{last}` could mean several things. Write it as `{homes[0].title}`.")
    return homes[0] if homes else None


def keeps_old_name(request: str) -> bool:
    clauses = re.split(r"[,;!?\n]|\. |\bbut\b", request)
    return any(OLD_NAME.search(c) and KEEPS.search(c) and not DENIES.search(c) for c in clauses)


def alias(new: Piece, old: str, request: str) -> str:
    """Python that keeps an old name working. Only a plain function or method can also warn."""
    name, is_plain = new.names[0], new.text.lstrip().startswith("def ")
    if not (is_plain and re.search("(?i)warn|deprecat", request)):
        code = f"{old} = {name}"
    else:
        first, target = ("self, ", f"self.{name}") if new.owner else ("", name)
        code = (
            f"def {old}({first}*args, **kwargs):\n"
            f'    warnings.warn("{old} is now {name}", DeprecationWarning, stacklevel=2)\n'
            f"    return {target}(*args, **kwargs)"
        )
    return f"class {new.owner}:\n    " + code.replace("\n", "\n    ") if new.owner else code


def exported_too(patch: Patch, sandbox: Sandbox, new: str, old: str) -> Patch:
    """The patch, in which each `__init__.py` and `__all__` that has the new name has the old."""
    for path in (path for path in patch.paths if path.endswith(".py")):
        text = edited = patch.text(sandbox, path)
        for piece in outline(path, text):
            if piece.names == ("__all__",):
                both = re.sub(rf"(['\"]){new}\1", rf"\g<0>, \g<1>{old}\1", piece.text)
                edited = edited.replace(piece.text, both, 1)
            elif path.endswith("__init__.py") and piece.kind == "import" and new in piece.names:
                again = f"{piece.text.partition(' import ')[0]} import {old}"
                edited = edited.replace(piece.text, f"{piece.text}\n{again}", 1)
        patch = patch if edited == text else patch.with_text(sandbox, path, edited)
    return patch
