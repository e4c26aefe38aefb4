"""Lesson 03: find the passages of the docs that mean what a question means."""

import re
from functools import cache

from lessonkit import embed

from . import files
from .tools import tool

# A passage's vector is worked out once, however many searches follow.
vector_of = cache(lambda text: embed([text])[0])


def passages():
    """A pair of path and text for each section of each Markdown file. No text is left out."""
    return [
        (path, section.strip())
        for path in files.paths()
        if path.endswith(".md")
        for section in re.split(r"\n(?=#+ )", files.text_of(path))
        if section.strip()
    ]


def search_docs(query: str) -> str:
    """Search the project's documentation by meaning."""
    wanted = vector_of(query)
    ranked = sorted(passages(), key=lambda passage: -vector_of(passage[1]) @ wanted)
    return "\n\n".join(f"{path}:\n{text}" for path, text in ranked[:2]) or "There are no docs."


TOOLS = [tool(search_docs)]
