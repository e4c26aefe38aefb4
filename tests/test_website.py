"""The website: what goes into its pages, and the built site in a real browser."""

import importlib.util
import json
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import build
import pages
import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).parent.parent
LESSONS = sorted(ROOT.glob("notebooks/[0-9][0-9]_*.ipynb"))


@pytest.fixture
def small_course(project):
    outputs = [
        {"output_type": "display_data", "metadata": {}, "data": {"text/plain": x}} for x in "AB"
    ]
    cell = {"cell_type": "code", "metadata": {}, "execution_count": 1, "outputs": outputs}
    cells = [pages.markdown("# Later\n[Yours](../my_agent/loop.py)"), cell | {"source": "1 / 0"}]
    notebook = json.loads(LESSONS[0].read_bytes()) | {"cells": cells}
    files = {
        "README.md": "# Course\n",
        "CHANGELOG.md": "# Changes\n",
        pages.picture("A", "light"): "",
    }
    files |= {
        "agents/starter/loop.py": "x = '```'",
        "notebooks/99_later.ipynb": json.dumps(notebook),
    }
    return project(files | {pages.picture("A", "dark"): ""})


def test_a_widget_shows_its_own_picture_or_else_its_text(small_course):
    *_, cell, still = pages.for_reading(small_course, "notebooks/99_later.ipynb")["cells"]
    assert [pages.saved_text(output) for output in cell["outputs"]] == ["B"]
    assert all(pages.picture("A", theme) in still["source"] for theme in ("light", "dark"))


def test_a_new_lesson_is_listed_and_the_code_that_it_links_to_gets_a_page(small_course, tmp_path):
    pages.gather(small_course, tmp_path / "out")
    assert "\nnotebooks/99_later.ipynb\n" in (tmp_path / "out/README.md").read_text()
    assert "````python\nx = '```'\n````" in (tmp_path / "out/my_agent/loop.py.md").read_text()


@pytest.mark.slow
def test_a_broken_link_fails_the_build(needs, small_course, tmp_path, capfd):
    needs(shutil.which("npm"), "Install Node.js.")
    (small_course / "README.md").write_text("# Course\n[a](gone.md) [b](CHANGELOG.md#nowhere)\n")
    with pytest.raises(subprocess.CalledProcessError):
        build.build(small_course, tmp_path / "site")
    said = capfd.readouterr().err
    assert "gone.md" in said and "nowhere" in said and not (tmp_path / "site").exists()


@pytest.fixture(scope="module")
def site(needs, tmp_path_factory):
    needs(shutil.which("npm"), "Install Node.js.")
    folder = tmp_path_factory.mktemp("pages").resolve() / "lessonkit"
    build.build(ROOT, folder)
    return folder


@pytest.mark.slow
def test_every_link_inside_the_site_leads_somewhere(site):
    soups = {page: BeautifulSoup(page.read_bytes(), "html.parser") for page in site.rglob("*.html")}
    anchors = {page: {tag["id"] for tag in soup.select("[id]")} for page, soup in soups.items()}
    assert len(soups) > len(LESSONS) + len(list(ROOT.glob("docs/*.md")))
    for page, soup in soups.items():
        for tag in soup.select("[href], [src]"):
            link = urlsplit(tag.get("href") or tag.get("src") or "")
            if link.scheme:
                assert tag.name == "a", f"{page} loads {link.geturl()} from another site"
                continue
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            assert target.is_file(), (page, link)
            assert not link.fragment or unquote(link.fragment) in anchors[target], (page, link)


@pytest.fixture(scope="module")
def page(needs, site):
    """A phone's browser. The site is below the server's root, as on GitHub Pages."""
    needs(importlib.util.find_spec("playwright"), "pip install playwright")
    from browser import browser_page, find_chromium

    chromium = needs(find_chromium(), "Put Chromium on PATH.")
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser_page(chromium) as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.set_viewport_size({"width": 375, "height": 740})
        page.home = f"http://127.0.0.1:{server.server_port}/{site.name}/"
        yield page
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_a_lesson_fits_a_phone_with_its_diagrams_drawn_and_its_solutions_folded(page, lesson):
    from playwright.sync_api import expect

    text = lesson.read_text("utf-8")
    page.goto(f"{page.home}notebooks/{lesson.stem}.html")
    drawn = page.locator(".mermaid > svg[aria-roledescription]:not([aria-roledescription=error])")
    expect(drawn).to_have_count(text.count("```mermaid"))
    solutions = page.locator("details", has_text="A solution to").locator("pre")
    expect(solutions).to_have_count(text.count('"exercise-'))
    assert not any(each.is_visible() for each in solutions.all())
    assert page.locator(".cell_output").count() and not page.locator(".output.traceback").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.slow
def test_search_finds_lessons_and_the_manual(page):
    page.goto(page.home)
    page.locator(".nav-overlay-icon").click()
    page.get_by_placeholder("Search").fill("MCP")
    page.keyboard.press("Enter")
    page.locator("#search-results a[href*='docs/mcp.html']").first.wait_for()
    page.locator("#search-results a[href*='05_mcp.html']").first.click()
    page.wait_for_url("**/notebooks/05_mcp.html*")
