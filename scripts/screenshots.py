"""Run lessons in JupyterLab on the practice model, and photograph them in both themes."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Literal

from browser import browser_page, find_chromium, lab, run_lesson
from playwright.sync_api import Page, expect
from run_notebooks import NOTEBOOKS, lesson_file

WIDTH, HEIGHT = 1100, 1800
THEMES: tuple[Literal["light", "dark"], ...] = ("light", "dark")


def photograph(page: Page, stem: Path) -> None:
    """The whole lesson in pages, and then each of its views alone."""
    page.keyboard.press("ControlOrMeta+b")  # hide the file browser
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    views = page.locator(".lk-view")
    for view in views.all():  # The second step of a run has more to show than the first.
        if (forward := view.locator("button:enabled", has_text="Next")).count():
            forward.click()
    notebook = page.locator(".jp-WindowedPanel-outer")
    for theme in THEMES:
        page.emulate_media(color_scheme=theme)
        light = str(theme == "light").lower()
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", light)
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        last = page.locator(".jp-Cell").last
        bottom = last.evaluate("cell => cell.offsetTop + cell.offsetHeight")
        for number, top in enumerate(range(0, bottom, HEIGHT - 200), 1):
            notebook.evaluate("(panel, top) => panel.scrollTo(0, top)", top)
            notebook.screenshot(path=f"{stem}-{theme}-{number}.png")
        for number, view in enumerate(views.all(), 1):
            view.screenshot(path=f"{stem}-{theme}-view-{number}.png")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    everything = sorted(NOTEBOOKS.glob("*.ipynb"))
    parser.add_argument("notebooks", nargs="*", type=lesson_file, default=everything)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the pictures")
    options = parser.parse_args()
    chromium = find_chromium()
    if not chromium:
        parser.error("there is no `chromium` on PATH. Install it, and run this again.")
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        lab(Path(folder)) as url,
    ):
        for path in options.notebooks:
            with browser_page(chromium) as page:
                run_lesson(page, url, path.name)
                photograph(page, options.out / path.stem)
            print(f"Photographed {path.name}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
