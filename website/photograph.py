"""Take the site's pictures of the lessons' widgets: run each lesson in JupyterLab, in Chromium."""

import argparse
import io
import json
import re
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "scripts"))

from browser import browser_page, find_chromium, lab, run_lesson
from pages import PICTURES, THEMES, picture, saved_text
from PIL import Image
from playwright.sync_api import Page, expect
from refresh_notebooks import WIDGET
from run_notebooks import NOTEBOOKS, lesson_file

ROOT = NOTEBOOKS.parent
VIEWS = re.compile(r"\b(?<!\.)(show|show_chat|show_diff|step_through|chat_box|explore)\(")


def texts(lesson: Path, kind: str) -> list[str]:
    """The plain text of each output that has data of this kind."""
    cells = json.loads(lesson.read_bytes())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return [saved_text(output) for output in outputs if kind in output.get("data", {})]


def photograph(page: Page, lesson: Path) -> None:
    with page.expect_response(lambda r: r.request.method == "PUT" and "/contents/" in r.url):
        page.keyboard.press("ControlOrMeta+s")
    page.keyboard.press("ControlOrMeta+b")  # hide the file browser
    page.set_viewport_size({"width": 960, "height": 1800})
    shown = texts(lesson, WIDGET)
    outputs = page.locator(".jp-OutputArea-output:has(.lk-view)")
    expect(outputs).to_have_count(len(shown))
    views = [output.locator(".lk-view").first for output in outputs.all()]
    for view in views:  # The second step of a run has more to show than the first.
        if (forward := view.locator("button:enabled", has_text="Next")).count():
            forward.click()
            expect(view).to_contain_text("Step 2")
    for theme in THEMES:
        page.emulate_media(color_scheme=theme)
        light = str(theme == "light").lower()
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", light)
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        for text, view in zip(shown, views, strict=True):
            image = Image.open(io.BytesIO(view.screenshot())).convert("RGB")
            image.quantize().save(ROOT / picture(text, theme), optimize=True)


def main() -> None:
    lessons = sorted(NOTEBOOKS.glob("*.ipynb"))
    with_views = [
        each for each in lessons if VIEWS.search(each.read_text("utf-8").replace("\\n", " "))
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=lesson_file, default=with_views)
    chosen = parser.parse_args().notebooks
    if not (chromium := find_chromium()):
        parser.error("there is no `chromium` on PATH. Install it, and run this again.")
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        lab(Path(folder)) as url,
    ):
        for lesson in chosen:
            with browser_page(chromium) as page:
                run_lesson(page, url, lesson.name)
                photograph(page, Path(folder, "course", "notebooks", lesson.name))
            print(f"Photographed {lesson.name}", flush=True)
    saved = [text for lesson in lessons for text in texts(lesson, "text/plain")]
    used = {ROOT / picture(text, theme) for text in saved for theme in THEMES}
    for file in set((ROOT / PICTURES).glob("*.png")) - used:
        file.unlink()


if __name__ == "__main__":
    main()
