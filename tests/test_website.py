"""The website: what goes into its pages, and the built site in a real browser."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
import venv
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import build
import getting
import home
import pages
import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).parent.parent
LESSONS = sorted(ROOT.glob("notebooks/[0-9][0-9]_*.ipynb"))
PAGE = "https://github.com/ada/lessonkit"
START = "You need Python. In a clone of this repository:\n\n```\npython start.py\n```\n\n"
RUN = "A made-up run:\n\n```console\n$ python -m my_agent\n" + f"{'word ' * 18}\n" * 19 + "```\n\n"
SHORT_PATH = "**The short path** is\n" + "[a later lesson](notebooks/99_later.ipynb), " * 9 + "\n\n"
SIZES_AS_DRAWN = """labels => labels.map(label =>
    parseFloat(getComputedStyle(label).fontSize) * label.closest("svg").getScreenCTM().a)"""


def readme(run=RUN, short_path=SHORT_PATH):
    opening = "# Course\n\n" + "What you will build, in a few plain words. " * 6 + "\n\n"
    return f"{opening}{START}{run}More to know.\n\n## The lessons\n\n{short_path}All of them.\n"


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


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
        "CONTRIBUTING.md": "# Working on it\n",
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


def test_a_diagram_keeps_its_source_but_not_as_text():
    source = 'flowchart LR\n    A["a<br>b"] --> B\n\n    B --> C\n'
    page = BeautifulSoup(pages.with_diagrams(f"Look:\n\n```mermaid\n{source}```\n"), "html.parser")
    assert page.div["data-source"] == source and page.text.strip() == "Look:"


@pytest.mark.parametrize(
    "remote",
    [
        f"{PAGE}.git\n",
        f"{PAGE}/",
        "git@github.com:ada/lessonkit.git",
        "ssh://git@GitHub.com:22/ada/lessonkit.git",
        "https://ada:se@cret@github.com/ada/lessonkit.git",
        "http://token@github.com/ada/lessonkit",
    ],
)
def test_a_remote_gives_its_page_and_no_credential(remote):
    assert getting.public_page(remote) == PAGE


@pytest.mark.parametrize(
    "remote",
    [
        "",
        "/home/ada/lessonkit",
        "github.com/ada/lessonkit",  # To git, this is a folder.
        "file:///srv/github.com/ada/lessonkit",
        "C:\\Users\\ada\\lessonkit",
        "http://localhost:3000/ada/lessonkit",
        "git@git.school.example:ada/lessonkit.git",
        "https://github.com.school.example/ada/lessonkit",
        "https://github.com@school.example/ada/lessonkit",
        f"{PAGE}?token=secret",
        f"{PAGE}`<b>",
    ],
)
def test_a_remote_that_is_no_public_page_gives_no_address(remote):
    assert getting.public_page(remote) is None


def test_the_address_comes_from_the_workflow_or_else_from_git(small_course, tmp_path, monkeypatch):
    for name in ("GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "GITHUB_EVENT_PATH"):
        monkeypatch.delenv(name, raising=False)
    git(small_course, "init")
    assert getting.repository(small_course) is None
    git(small_course, "remote", "add", "origin", f"{PAGE}.git")
    assert getting.repository(small_course) == PAGE
    assert getting.repository(small_course / "notebooks") is None  # Inside another's clone.
    monkeypatch.setenv("GITHUB_REPOSITORY", "grace/fork")
    assert getting.repository(small_course) == "https://github.com/grace/fork"
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.school.example")
    assert getting.repository(small_course) is None
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    (tmp_path / "event.json").write_text('{"repository": {"private": true}}')
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    assert getting.repository(small_course) is None


@pytest.mark.parametrize("clone", [True, False])
def test_the_download_holds_the_course_and_nothing_private(project, tmp_path, clone):
    wanted = {".gitignore": ".venv/\n", "start.py": "", "docs/café au lait.md": ""}
    course = project(wanted | {"docs/deleted.md": ""})
    if os.name != "nt":
        (course / "docs/link.md").symlink_to(course / "notes.txt")
    if clone:
        git(course, "init")
        git(course, "add", ".")
    (course / "docs/deleted.md").unlink()
    project(dict.fromkeys(["notes.txt", "sample_project/.env", "website/.venv/x"], "private"))
    getting.pack(course, tmp_path / "lessonkit.zip")
    with zipfile.ZipFile(tmp_path / "lessonkit.zip") as packed:
        assert set(packed.namelist()) == {f"lessonkit/{name}" for name in wanted}


@pytest.mark.parametrize("run", [RUN, ""], ids=["run", "no run"])
@pytest.mark.parametrize("short_path", [SHORT_PATH, ""], ids=["path", "no path"])
def test_the_home_page_moves_the_readme_s_parts_to_its_top(run, short_path):
    page = home.home_page(readme(run, short_path), PAGE)
    parts = ["You need Python.", f"git clone {PAGE}", "python start.py", short_path, run]
    parts = [part.strip() for part in [*parts, "More to know.", "All of them."] if part]
    assert all(page.count(part) == 1 for part in parts)
    assert sorted(parts, key=page.index) == parts


def test_the_home_page_finds_its_parts_in_the_real_readme():
    text = (ROOT / "README.md").read_text("utf-8")
    page = BeautifulSoup(home.home_page(text, None), "html.parser")
    start = page.select_one(".start")
    assert start.a["href"] == getting.DOWNLOAD and "python start.py" in start.text
    assert "clone" not in start.text
    assert bool(page.select(".real-run")) == ("```console" in text)
    assert bool(page.select(".short-path")) == ("The short path" in text)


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


@pytest.mark.slow
def test_the_download_starts(site, tmp_path):
    shutil.unpack_archive(site / getting.DOWNLOAD, tmp_path / "my downloads")
    course = (tmp_path / "my downloads/lessonkit").resolve()
    # Its .venv borrows the dependencies of this one, so pip installs only the course.
    venv.create(course / ".venv")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": course / ".venv"}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    said = subprocess.check_output([sys.executable, "start.py", "--help"], cwd=course)
    assert b"doctor" in said
    python = shutil.which(
        "python", path=sysconfig.get_path("scripts", "venv", {"base": course / ".venv"})
    )
    code = "from lessonkit.paths import material; print(material('notebooks'))"
    lessons = Path(subprocess.check_output([python, "-I", "-c", code], text=True).strip())
    assert lessons == course / "notebooks"
    assert all((lessons / lesson.name).read_bytes() == lesson.read_bytes() for lesson in LESSONS)


@pytest.fixture(scope="module")
def tab(needs, site):
    """A browser. The site is below the server's root, as on GitHub Pages."""
    needs(importlib.util.find_spec("playwright"), "pip install playwright")
    from browser import browser_page, find_chromium

    chromium = needs(find_chromium(), "Put Chromium on PATH.")
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser_page(chromium) as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.home = f"http://127.0.0.1:{server.server_port}/{site.name}/"
        yield page
        server.shutdown()


@pytest.fixture
def page(tab):
    """The browser, at the size of a small phone."""
    tab.set_viewport_size({"width": 375, "height": 740})
    return tab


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
    assert min(page.locator(".mermaid .nodeLabel").evaluate_all(SIZES_AS_DRAWN)) >= 11.9
    printed = page.locator(".cell_output pre, .saved-run pre, .widget pre")
    assert not printed.evaluate_all("all => all.filter(x => x.scrollWidth > x.clientWidth).length")
    assert page.locator(".saved-run").count() == text.count('"real-run"')
    assert not page.locator(".widget img:visible").count()


@pytest.mark.slow
def test_a_diagram_turns_when_the_phone_does(page):
    page.goto(f"{page.home}notebooks/04_tool_loop.html")
    wide = "document.querySelector('.mermaid svg')?.viewBox.baseVal.width"
    page.wait_for_function(f"{wide} < 450")
    page.set_viewport_size({"width": 740, "height": 375})
    page.wait_for_function(f"{wide} > 450")


@pytest.mark.slow
def test_the_first_screen_has_the_run_the_command_and_the_short_path(page, site, small_course):
    (small_course / "README.md").write_text(readme())
    build.build(small_course, site.parent / "small")
    page.goto(f"{page.home}../small/")

    def bottom(part):
        return page.locator(part).evaluate("part => part.getBoundingClientRect().bottom")

    assert max(bottom(".start"), bottom(".short-path")) < 740 - 150  # The run begins below them.
    page.set_viewport_size({"width": 1280, "height": 800})
    assert max(map(bottom, [".start", ".short-path", ".real-run"])) < 800
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the course").click()
    assert zipfile.is_zipfile(download.value.path())


@pytest.mark.slow
def test_search_shows_no_diagram_s_source(page):
    from playwright.sync_api import expect

    page.goto(f"{page.home}search.html?q=sandbox")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    page.wait_for_load_state("networkidle")
    excerpts = page.locator("#search-results .context").all_inner_texts()
    assert excerpts and not [text for text in excerpts if "flowchart" in text or "-->" in text]


@pytest.mark.slow
def test_search_finds_lessons_and_the_manual(page):
    page.goto(page.home)
    page.locator(".nav-overlay-icon").click()
    page.get_by_placeholder("Search").fill("MCP")
    page.keyboard.press("Enter")
    page.locator("#search-results a[href*='docs/mcp.html']").first.wait_for()
    page.locator("#search-results a[href*='05_mcp.html']").first.click()
    page.wait_for_url("**/notebooks/05_mcp.html*")
