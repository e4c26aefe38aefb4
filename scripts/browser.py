"""A learner's JupyterLab in headless Chromium, for the browser test and the screenshots."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Page, expect, sync_playwright
from refresh_notebooks import practice_environment

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PROMPT = r" \$ $"
SETTINGS: dict[str, dict[str, object]] = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # draw cells that are out of view
    "apputils-extension/themes": {"adaptive-theme": True},  # follow the browser's light or dark
}


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


@contextmanager
def lab(folder: Path, course: str = "course", **variables: str) -> Iterator[str]:
    """Run `lessonkit lab` on the practice model, with all its files in `folder`. Yields its URL."""
    for name, values in SETTINGS.items():
        file = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values), encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = practice_environment(str(folder / "home")) | {
        "JUPYTER_CONFIG_DIR": str(folder / "config"),
        "JUPYTER_DATA_DIR": str(folder / "data"),
        "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(folder / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(folder / "workspaces"),
        **variables,
    }
    command = [sys.executable, "-m", "lessonkit", "lab", str(folder / course), "--no-browser"]
    with (folder / "lab.log").open("wb") as log:
        process = psutil.Popen(
            [*command, f"--port={port}"], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        yield address(process, folder)
    finally:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def address(process: psutil.Popen, folder: Path) -> str:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        for file in (folder / "runtime").glob("jpserver-*.json"):
            with suppress(ValueError):  # still being written
                server = json.loads(file.read_bytes())
                return f"http://127.0.0.1:{server['port']}/lab?token={server['token']}"
        time.sleep(0.1)
    log = (folder / "lab.log").read_text("utf-8", "replace")
    raise RuntimeError(f"JupyterLab did not start:\n{log}")


@contextmanager
def browser_page(chromium: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        yield page
        browser.close()


def choose(page: Page, menu: str, *items: str) -> None:
    page.get_by_role("menuitem", name=menu, exact=True).click()
    for item in items:
        page.locator(".lm-Menu").get_by_text(item, exact=True).click()


class Terminal:
    """Types in the lab's newest terminal. It draws on a canvas, so we read its socket."""

    def __init__(self, page: Page) -> None:
        self.page, self.text = page, ""
        page.on("websocket", lambda socket: socket.on("framereceived", self._hear))

    def _hear(self, frame: str | bytes) -> None:
        if isinstance(frame, str) and frame.startswith('["stdout"'):
            self.text += json.loads(frame)[1]

    def wait_for(self, pattern: str) -> str:
        """All that the terminal shows until `pattern`."""
        deadline = time.monotonic() + 120
        while not re.search(pattern, self.text):
            assert time.monotonic() < deadline, self.text
            self.page.wait_for_timeout(100)
        shown, self.text = self.text, ""
        return shown

    def run(self, command: str, until: str = PROMPT) -> str:
        self.page.locator(".jp-Terminal:visible").click()
        self.page.keyboard.insert_text(command)
        self.page.keyboard.press("Enter")
        return self.wait_for(rf"(?s)\r\n.*{until}")


def open_lesson(page: Page, url: str, name: str) -> None:
    """Open a lesson alone in a workspace, and wait for its kernel."""
    workspace = f"/lab/workspaces/{Path(name).stem}/tree/notebooks/{name}?"
    page.goto(url.replace("/lab?", workspace))
    # The toolbar shows "idle" before there is a kernel, and a run that starts then is dropped.
    expect(page.get_by_text("(ipykernel) | Idle")).to_be_attached()


def run_lesson(page: Page, url: str, name: str) -> None:
    """Open a lesson, choose Run All Cells, and wait for the last one."""
    open_lesson(page, url, name)
    choose(page, "Run", "Run All Cells")
    last = page.locator(".jp-CodeCell .jp-InputPrompt").last.filter(has_text=re.compile(r"\d"))
    error = page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
    expect(last.or_(error).first).to_be_attached(timeout=240_000)
    if error.count():
        raise RuntimeError(f"{name} failed in JupyterLab:\n{error.first.inner_text()}")
