"""The home page: the README, with a real run, the first commands and the short path at its top."""

import re

from getting import DOWNLOAD

# A paragraph that ends in a colon leads into the block below it.
COMMANDS = r"(?m)(?P<lead>(?:^[^#\n].*\n)*^.*:\n\n)?^(?P<block>```.*\n(?:.*\n)*?```\n)"
RUN = r"(?ms)^(`{3,})console\n.*?^\1\n"
SHORT_PATH = r"(?m)^\*\*The short path.*\n(?:.+\n)*"
IN_A_CLONE = r"In\s+a\s+clone[^.:]*:"


def home_page(readme: str, repository: str | None) -> str:
    """The page's Markdown. A README may lack the run, the short path or both."""
    short_path = "".join(re.findall(SHORT_PATH, readme)[:1])
    top, heading, sections = readme.replace(short_path, "", 1).partition("\n## ")
    opening, lead, commands, rest = top, "", "", ""
    if found := re.search(COMMANDS, top):
        opening, rest = top[: found.start()], top[found.end() :]
        lead, commands = re.sub(IN_A_CLONE, "", found["lead"] or ""), found["block"]
    run = ""
    if found := re.search(RUN, rest):
        run, rest = rest[: found.end()], rest[found.end() :]
    start = f"{lead.strip()}\n{how_to_get(repository)}\n\n{commands}"
    parts = {"start": start, "short-path": short_path, "real-run": run}
    screen = "".join(div(name, text) for name, text in parts.items() if text)
    page = opening + div("first-screen", screen) + rest + heading + sections
    return f"---\nhide-toc: true\n---\n{page}"


def how_to_get(repository: str | None) -> str:
    download = f'<a class="get" href="{DOWNLOAD}" download>Download the course</a> and unpack it'
    clone = f", or run `git clone {repository}`" if repository else ""
    return f"{download}{clone}. Then, in the folder that has `start.py`:"


def div(name: str, body: str) -> str:
    return f'\n<div class="{name}">\n\n{body}\n\n</div>\n\n'
