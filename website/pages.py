"""Gather the README, the manual and the lessons into a folder for Sphinx. No notebook is run."""

import hashlib
import html
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, Literal

from home import div, home_page

Cell = dict[str, Any]
PICTURES = Path("website/pictures")
THEMES: tuple[Literal["light", "dark"], ...] = ("light", "dark")
SAVED = (
    "This page shows saved outputs. Their replies come from the scripted practice endpoint, unless "
    "the text names a real model. To run the cells, [install the course](../README.md)."
)


def gather(course: Path, out: Path, repository: str | None = None) -> None:
    """Write every page into `out`, in the same place as in `course`, so that links still work."""
    readme = (course / "README.md").read_text("utf-8")
    lessons = sorted(
        path.relative_to(course) for path in course.glob("notebooks/[0-9][0-9]_*.ipynb")
    )
    manual = sorted(path.relative_to(course) for path in course.glob("docs/*.md"))
    # The README's own table of pages is at its end. A page that it doesn't name comes last.
    manual.sort(key=lambda page: readme.rfind(page.as_posix()) % (len(readme) + 1))
    manual += [Path("CHANGELOG.md"), Path("CONTRIBUTING.md")]
    menus = {"Lessons": lessons, "Manual": manual}
    home = with_diagrams(home_page(readme, repository))
    for caption, pages in menus.items():
        entries = "\n".join(page.as_posix() for page in pages)
        home += menu(caption, entries)
    if repository:
        home += menu("Source", f"The repository <{repository}>")
    shutil.copytree(course / PICTURES, out / PICTURES)
    add(out, Path("README.md"), home)
    for page in menus["Manual"]:
        add(out, page, with_diagrams((course / page).read_text("utf-8")))
    for page in lessons:
        add(out, page, json.dumps(for_reading(course, page)))
    for page in [Path("README.md"), *menus["Manual"], *lessons]:
        add_linked(course, out, page)


def menu(caption: str, entries: str) -> str:
    return "\n" + fenced(f":hidden:\n:caption: {caption}\n\n{entries}", "{toctree}")


def with_diagrams(text: str) -> str:
    """Markdown with each diagram's source in an attribute, where search does not look."""

    def box(diagram: re.Match[str]) -> str:
        source = html.escape(diagram[1]).replace("\n", "&#10;")
        return f'<div class="mermaid" data-source="{source}"></div>\n'

    return re.sub(r"(?ms)^```mermaid\n(.*?)^```$", box, text)


def add(out: Path, page: Path, content: str | bytes) -> None:
    (out / page).parent.mkdir(parents=True, exist_ok=True)
    (out / page).write_bytes(content.encode() if isinstance(content, str) else content)


def add_linked(course: Path, out: Path, page: Path) -> None:
    """Add each other file that a page links to: a picture as it is, and code as a page."""
    for link in re.findall(r"\]\(([\w./-]+)[)#]", (out / page).read_text("utf-8")):
        target = Path(os.path.normpath(page.parent / link))
        # Lessons link to the learner's `my_agent`, which begins as a copy of the starter.
        file = course / re.sub("^my_agent/", "agents/starter/", target.as_posix())
        if (out / target).exists() or ".." in target.parts or not file.is_file():
            continue  # Sphinx reports a link that leads nowhere.
        unlisted = "---\norphan: true\nnosearch: true\n---\n"
        if target.suffix in (".png", ".svg", ".gif", ".jpg"):
            add(out, target, file.read_bytes())
        elif target.suffix == ".md":
            add(out, target, unlisted + with_diagrams(file.read_text("utf-8")))
            add_linked(course, out, target)
        else:
            code = fenced(file.read_text("utf-8"), "python" if file.suffix == ".py" else "text")
            add(out, Path(f"{target}.md"), f"{unlisted}# `{target.as_posix()}`\n{code}")


def for_reading(course: Path, lesson: Path) -> dict[str, Any]:
    """A lesson with a picture for each widget, and a folded solution after each exercise."""
    notebook: dict[str, Any] = json.loads((course / lesson).read_bytes())
    first, *others = [with_layout(cell) for cell in notebook["cells"]]
    cells = [first, markdown(fenced(SAVED, "{note}"))]
    for cell in others:
        cells += with_pictures(course, cell)
        for tag in cell["metadata"].get("tags", []):
            if tag.startswith("exercise-"):
                name = tag.removeprefix("exercise-")
                file = course / "notebooks" / "solutions" / f"{name.replace('.', '_')}.py"
                code = fenced(file.read_text("utf-8"), "python")
                cells.append(markdown(folded(f"A solution to {name}", code)))
    return notebook | {"cells": [cell | {"id": f"cell-{n}"} for n, cell in enumerate(cells)]}


def with_layout(cell: Cell) -> Cell:
    """The cell, with its diagrams and its saved run marked for the site's script and style."""
    if cell["cell_type"] != "markdown":
        return cell
    text = with_diagrams("".join(cell["source"]))
    if "real-run" in cell["metadata"].get("tags", []):
        text = div("saved-run", text)
    return cell | {"source": text}


def with_pictures(course: Path, cell: Cell) -> list[Cell]:
    """The cell, and after it each widget's picture. A widget with no picture stays as text."""
    stills = []
    for output in list(cell.get("outputs", [])):
        text = saved_text(output)
        if (course / picture(text, "light")).exists():
            cell["outputs"].remove(output)
            stills.append(markdown(still(text)))
    return [cell, *stills]


def still(text: str) -> str:
    """A widget's picture, with its text folded. A phone shows the text, and folds the picture."""
    options = ":alt: A still picture of this cell's widget\n:class: only-{}"
    images = "".join(fenced(options.format(x), f"{{image}} /{picture(text, x)}") for x in THEMES)
    words = fenced(text, "diff" if text.startswith("--- ") else "text")
    to_text = "A still picture: its buttons work in JupyterLab. Open this for its text."
    to_picture = "In JupyterLab this is a widget. Open this for its picture."
    wide = div("widget wide-only", images + folded(to_text, words))
    return wide + div("widget narrow-only", words + folded(to_picture, images))


def saved_text(output: dict[str, Any]) -> str:
    return "".join(output.get("data", {}).get("text/plain", ""))


def picture(text: str, theme: str) -> str:
    """A picture is named for its widget's saved text, so an outdated one is never shown."""
    return f"{PICTURES.as_posix()}/{hashlib.sha256(text.encode()).hexdigest()[:12]}-{theme}.png"


def markdown(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def fenced(text: str, kind: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{kind}\n{text.rstrip()}\n{fence}\n"


def folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n</details>\n"
