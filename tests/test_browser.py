"""The course as a learner meets it: `lessonkit lab`, in a real browser."""

import importlib.util
import json

import pytest

MARKUP = '<img src=x onerror="document.title=1"> **bold** $x^2$ \\(y\\) </pre><h1>big</h1>'


@pytest.mark.timeout(600)
def test_a_learner_runs_a_lesson_and_steers_an_agent(needs, tmp_path):
    needs(importlib.util.find_spec("playwright"), "pip install playwright")
    from browser import browser_page, find_chromium, lab, run_lesson
    from playwright.sync_api import expect

    chromium = needs(find_chromium(), "Put Chromium on PATH.")
    with lab(tmp_path) as url, browser_page(chromium) as page:
        lesson = tmp_path / "course" / "notebooks" / "04_tool_loop.ipynb"
        add_cell(lesson, "from lessonkit.course import chat_box\nchat_box(model)")
        run_lesson(page, url, lesson.name)
        saved, live, chat = (page.locator(".lk-view").nth(place) for place in range(3))
        expect(page.locator(".jp-RenderedMermaid img")).to_have_count(1)

        def press(view, label):
            view.get_by_role("button", name=label, exact=True).click()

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
        live.get_by_role("textbox").fill(f"PACKAGING_GRAMS = 999\n{MARKUP}")
        press(live, "Go on")
        expect(live).to_contain_text("It adds 999 grams")
        expect(live).to_contain_text(MARKUP)
        expect(live.locator("img, h1, strong, mjx-container")).to_have_count(0)

        chat.get_by_role("textbox").press_sequentially("My bicycle is called Bluebell.")
        chat.get_by_role("textbox").press("Enter")
        expect(chat).to_contain_text("Bluebell is a fine name")
        expect(chat.get_by_role("button", name="Send")).to_be_enabled()
        chat.get_by_role("textbox").press_sequentially("What is my bicycle called?")
        press(chat, "Send")
        expect(chat).to_contain_text("Your bicycle is called Bluebell.")


def add_cell(path, code):
    notebook = json.loads(path.read_bytes())
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook["cells"].append(blank | {"id": "added", "source": code})
    path.write_text(json.dumps(notebook), encoding="utf-8")
