"""The course as a learner meets it: `lessonkit lab`, in a real browser."""

import importlib.util
import json
import re
import shutil
import sys

import pytest
from learner import commands_in

MARKUP = '<img src=x onerror="document.title=1"> **bold** $x^2$ \\(y\\) </pre><h1>big</h1>'


pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def chromium(needs):
    needs(importlib.util.find_spec("playwright"), "pip install playwright")
    from browser import find_chromium

    return needs(find_chromium(), "Put Chromium on PATH.")


@pytest.mark.skipif(sys.platform == "win32", reason="The start-up files here are for sh.")
def test_the_lessons_commands_work_in_every_terminal_of_the_lab(chromium, tmp_path):
    from browser import PROMPT, Terminal, browser_page, choose, lab, open_lesson
    from playwright.sync_api import expect

    user, history = tmp_path / "user", "old command\n" * 2000
    user.mkdir()
    (user / "python").write_text("#!/bin/sh\necho the wrong Python")
    (user / "python").chmod(0o755)
    (user / ".bash_history").write_text(history)
    start_up = f"PATH={user}:/usr/bin:/bin; cd /"
    for name in (".bashrc", ".bash_profile", ".profile"):
        (user / name).write_text(start_up)
    variables = {"HOME": str(user), "SHELL": shutil.which("bash"), "PROMPT_COMMAND": start_up}
    with lab(tmp_path, "Ada's class", **variables) as url, browser_page(chromium) as page:
        lesson, terminal = tmp_path / "Ada's class/notebooks/02_file_tools.ipynb", Terminal(page)
        lesson.write_bytes(re.sub(rb'"edition": "\w+"', b'"edition": "0"', lesson.read_bytes()))
        open_lesson(page, url, lesson.name)
        page.locator(".jp-CodeCell .jp-InputPrompt").first.click()
        page.keyboard.press("Shift+Enter")
        expect(page.locator(".jp-OutputArea").first).to_contain_text("`lessonkit reset 02`")

        choose(page, "File", "New", "Terminal")
        terminal.wait_for(PROMPT)
        assert "is as new" in terminal.run("lessonkit reset 02")
        assert "2 of 2 stages passed" in terminal.run("lessonkit grade --take 02")
        [question] = commands_in("02")
        assert "TAX_PERCENT is 21." in terminal.run(question)
        search, ask = commands_in("03")
        assert "docs/" in terminal.run(search)
        assert "* billable_kilos(grams)" in terminal.run(ask)

        choose(page, "File", "New Launcher")  # Its terminal would open in `notebooks`.
        page.locator(".jp-LauncherCard:visible", has_text="Terminal").click()
        terminal.wait_for(PROMPT)
        assert "It returns `cents + " in terminal.run(commands_in("04")[0])
        terminal.run("cd /")
        assert "usage: python -m my_agent" in terminal.run("python -m my_agent --help")
        assert "1 of 1 stages passed" in terminal.run("lessonkit grade --only tools")
        terminal.run("exit", until="exit")
        expect(page.locator(".jp-Terminal")).to_have_count(1)
    assert (user / ".bash_history").read_text() == history


def test_a_learner_runs_a_lesson_and_steers_an_agent(chromium, tmp_path):
    from browser import browser_page, lab, run_lesson
    from playwright.sync_api import expect

    with lab(tmp_path) as url, browser_page(chromium) as page:
        lesson = tmp_path / "course" / "notebooks" / "04_tool_loop.ipynb"
        add_cell(lesson, "from lessonkit.course import chat_box\nchat_box(model)")
        add_cell(lesson, "import time\ntime.sleep(pause)\npause = 4")
        add_cell(lesson, "pause = 0", place=0)
        run_lesson(page, url, lesson.name)
        saved, live, chat = (page.locator(".lk-view").nth(place) for place in range(3))
        expect(page.locator(".jp-RenderedMermaid img")).to_have_count(1)

        def press(view, label):
            view.get_by_role("button", name=label, exact=True).click()

        listing = page.locator(".jp-OutputArea .jp-RenderedMarkdown pre > code").first
        expect(listing).to_have_css("word-break", "normal")  # On a projector, lines wrap by words.
        expect(page.locator(".jp-CodeCell .cm-lineWrapping").first).to_be_attached()

        expect(saved).to_contain_text("Step 1 of 3")
        expect(saved).not_to_contain_text("PACKAGING_GRAMS = 180")
        press(saved, "Next")
        expect(saved).to_contain_text("PACKAGING_GRAMS = 180")
        press(saved, "Next")
        expect(saved).to_contain_text("It adds 180 grams")
        press(saved, "Back")
        expect(saved).to_contain_text("Step 2 of 3")

        press(live, "Approve")
        press(live, "Go on")
        expect(live.locator(".lk-ask")).to_contain_text("read_file")
        press(live, "Approve")
        expect(live.get_by_role("textbox")).to_be_visible()
        page.locator(".jp-CodeCell .jp-InputPrompt").last.click()
        page.keyboard.press("Control+Enter")  # The kernel is busy while the learner types.
        live.get_by_role("textbox").fill(MARKUP)
        live.get_by_role("textbox").press_sequentially("\nPACKAGING_GRAMS = 999")
        press(live, "Go on")
        expect(live).to_contain_text("It adds 999 grams")
        expect(live).to_contain_text(MARKUP)
        expect(live.locator("img, h1, strong, mjx-container")).to_have_count(0)

        chat.get_by_role("textbox").press_sequentially("My bicycle is called Bluebell.")
        chat.get_by_role("textbox").press("Enter")
        expect(chat).to_contain_text("Bluebell is a fine name")
        expect(chat.get_by_role("button", name="Send")).to_be_visible()
        chat.get_by_role("textbox").press_sequentially("What is my bicycle called?")
        press(chat, "Send")
        expect(chat).to_contain_text("Your bicycle is called Bluebell.")


def test_jupyters_stop_ends_a_widgets_work_and_a_reopened_lesson_shows_it(chromium, tmp_path):
    from browser import browser_page, choose, lab, open_lesson, run_lesson
    from playwright.sync_api import expect

    with lab(tmp_path) as url, browser_page(chromium) as page:
        lesson = tmp_path / "course" / "notebooks" / "04_tool_loop.ipynb"
        lesson.write_text(json.dumps(json.loads(lesson.read_bytes()) | {"cells": []}))
        imports = "from lessonkit import Chat, Model\nfrom lessonkit.course import *\n"
        add_cell(lesson, imports + "show_chat(Chat(scratch_project(), Model('practice')))")
        run_lesson(page, url, lesson.name)
        view = page.locator(".lk-view")
        view.get_by_role("textbox").fill("/run sleep 100")
        view.get_by_role("textbox").press("Enter")
        expect(view).to_contain_text("Running the command")
        page.get_by_role("button", name=re.compile("Interrupt the kernel")).click()
        expect(view).to_contain_text("Interrupted.")

        choose(page, "File", "Save Notebook")
        expect(page.locator(".jp-mod-dirty")).to_have_count(0)
        lesson.with_name("again.ipynb").write_bytes(lesson.read_bytes())  # It gets a new kernel.
        open_lesson(page, url, "again.ipynb")
        expect(view).to_contain_text("Interrupted.")


def add_cell(path, code, place=1000):
    notebook = json.loads(path.read_bytes())
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook["cells"].insert(place, blank | {"id": f"added-{len(code)}", "source": code})
    path.write_text(json.dumps(notebook), encoding="utf-8")
