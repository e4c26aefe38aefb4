"""The layers import downwards only, and the manual covers what there is."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import typer

import lessonkit
from lessonkit.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = "project confine testing codemap patching tools agent actions jobs course cli"
LEVELS = {"model": 1, "server": 1, "gguf": 0.5} | {
    name: level for level, name in enumerate(LAYERS.split())
}


@pytest.mark.parametrize("layer", LEVELS)
def test_imports_point_down(layer):
    for file in (ROOT / "lessonkit" / layer).rglob("*.py"):
        used = re.findall(r"^\s*(?:from|import) lessonkit\.(\w+)", file.read_text("utf-8"), re.M)
        assert not [u for u in used if u != layer and LEVELS.get(u, -1) >= LEVELS[layer]], file


def test_every_public_name_exists_and_is_in_the_manual():
    page = (ROOT / "docs" / "python-api.md").read_text("utf-8")
    for name in lessonkit.__all__:
        assert callable(getattr(lessonkit, name)) and re.search(rf"`{name}\b", page), name


def test_every_command_and_flag_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for name, command in typer.main.get_command(app).commands.items():
        assert f"| `{name}" in manual
        for flag in (p.opts[0] for p in command.params if p.opts[0].startswith("--")):
            assert flag in manual, f"{name} {flag}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_no_files_import_each_other_in_a_circle():
    files = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
        for file in (ROOT / "lessonkit").rglob("*.py")
    }
    graph = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_bytes())):
            for alias in node.names if isinstance(node, ast.ImportFrom) else []:
                member = f"{node.module}.{alias.name}"
                graph[name] |= {member if member in files else node.module} & files.keys() - {name}
    assert len(list(TopologicalSorter(graph).static_order())) == len(files)
