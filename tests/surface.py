"""Describe what a release documents: names, arguments, flags, routes, lessons and the starter.

`tests/released/` holds this description of the last release. To write it for a new one, check
that release out and run `python tests/surface.py`.
"""

import dataclasses
import inspect
import json
import re
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import typer

import lessonkit

RELEASED = Path(__file__).parent / "released"
# What the public functions return, and where each type is today. Programs hold these but never
# import them, so one may move or be renamed: correct its line here.
RETURNED = {
    "a step of a run": "lessonkit.agent.run:Step",
    "a call of a run": "lessonkit.agent.run:ToolUse",
    "a turn of a memory": "lessonkit.agent.memory_files:Turn",
    "a hit of a search": "lessonkit.codemap.pieces:Piece",
    "the result of a tool": "lessonkit.tools.tool:Result",
    "the results of run_pytest": "lessonkit.testing.results:Results",
    "one test's outcome": "lessonkit.testing.results:Outcome",
    "an investigation": "lessonkit.jobs.investigate:Investigation",
    "an investigation's report": "lessonkit.actions.locate.report:Report",
    "an investigation's lead": "lessonkit.actions.locate.leads:Lead",
    "a fix": "lessonkit.jobs.fix.fixer:Fix",
    "a review": "lessonkit.actions.review:Review",
    "a result of evaluate": "lessonkit.jobs.evaluation.scores:Result",
    "the setup of a result": "lessonkit.jobs.evaluation.scores:Setup",
    "the viewer of step_through": "lessonkit.course.views.live:LiveViewer",
}


def find(name):
    module, _, attribute = RETURNED.get(name, name).partition(":")
    return getattr(__import__(module, fromlist=[attribute]), attribute)


def default_of(parameter):
    if parameter.default is parameter.empty:
        return "..."
    return "sys.executable" if parameter.default == sys.executable else repr(parameter.default)


def parameters(function):
    """Each parameter's name, kind and default. A required one has the default `...`."""
    found = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, default_of(p)] for p in found]


def describe(thing):
    """The parameters of a function, or of a class and each of its members. None for a field."""
    if not inspect.isclass(thing):
        return {"": parameters(thing)} if callable(thing) else {}
    members = dict.fromkeys(getattr(thing, "model_fields", ()))
    if dataclasses.is_dataclass(thing):
        members |= dict.fromkeys(field.name for field in dataclasses.fields(thing))
    for base in reversed(thing.__mro__):
        for name in vars(base) if base.__module__.startswith("lessonkit") else ():
            if name == "__init__" or not name.startswith(("_", "model_")):
                member = getattr(thing, name)
                members[name] = parameters(member) if inspect.isroutine(member) else None
    return members


def commands(command=None, path="lessonkit"):
    """Each command's flags, and its arguments in order."""
    command = command or typer.main.get_command(find("lessonkit.cli:app"))
    found = {path: {p.opts[0]: p.required for p in command.params}}
    for name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{path} {name}")
    return found


def routes():
    app = find("lessonkit.server.app:make_app")(SimpleNamespace(engine=None), "key")
    return sorted(f"{method} {route.path}" for route in app.routes for method in route.methods)


def code_cells(notebook):
    cells = json.loads(notebook.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def texts(folder, pattern):
    return {file.name: file.read_text("utf-8") for file in sorted(folder.glob(pattern))}


def documented(code, pages):
    """The names that the code or the pages show, each with the members and arguments shown."""
    modules = ("lessonkit", "lessonkit.course")
    public = {f"{module}:{name}" for module in modules for name in import_module(module).__all__}
    names = set(public)
    for module, listed in re.findall(r"from (lessonkit\S*) import ([\w, ]+)", code + pages):
        names |= {f"{module}:{name.strip()}" for name in listed.split(",") if name.strip()}
    for name in [*sorted(names), *RETURNED]:
        members, short = describe(find(name)), name.partition(":")[2]
        inner = name not in public and name not in RETURNED
        if inner and not re.search(
            rf"\b{short}\(", code + pages
        ):  # A lesson only lists its source.
            yield name, dict.fromkeys(m for m in members if f"{short}.{m}" in code)
            continue
        text = code if inner else code + pages
        shown = {"", *re.findall(r"(?<=[\w)\]]\.)\w+|(?<=`)\w+(?=[`(=])", text)}
        if short and f"{short}(" in text:
            shown.add("__init__")
        arguments = ["...", *re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`|\w+=", text)))]
        kept = {member: given for member, given in members.items() if member in shown}
        for given in filter(None, kept.values()):
            given[:] = [p for p in given if p[1] != "KEYWORD_ONLY" or {p[0], p[2]} & {*arguments}]
        yield name, kept


def write_release(root):
    lessons = {file.stem: code_cells(file) for file in sorted(root.glob("notebooks/*.ipynb"))}
    agent = {part: texts(root / "agents" / part, "*.py") for part in ("starter", "reference")}
    code = [cell for cells in lessons.values() for cell in cells]
    code += [*agent["starter"].values(), *texts(root, "notebooks/solutions/*.py").values()]
    pages = texts(root, "docs/*.md") | texts(root, "README.md")
    del pages["architecture.md"]  # It describes the inside, and promises nothing.
    names = documented("\n".join(code), "\n".join(pages.values()))
    rows = ",\n".join(f"  {json.dumps(name)}: {json.dumps(members)}" for name, members in names)
    rest = f'"commands": {json.dumps(commands())},\n"routes": {json.dumps(routes())}'
    (RELEASED / "surface.json").write_text(f'{{"names": {{\n{rows}}},\n{rest}}}\n', "utf-8")
    for file, content in (("lessons.json", lessons), ("agent.json", agent)):
        (RELEASED / file).write_text(json.dumps(content, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    write_release(Path(lessonkit.__file__).parent.parent)
