"""Lesson 03: find the passages of the docs that mean what a question means."""

from lessonkit import embed

from . import files
from .tools import tool


def passages():
    """A pair of path and text for each section of each Markdown file. No text is left out."""
    # TODO: use files.paths() and files.text_of(path), and cut before each heading. A file may
    # have text above its first heading, or no heading at all.
    return []


def search_docs(query: str) -> str:
    """Search the project's documentation by meaning."""
    # TODO: `embed(texts)` gives a vector for each text, and `a @ b` says how alike two are.
    # Return the two nearest passages, each with its path.
    raise NotImplementedError


TOOLS = []  # TODO: when it is written, offer it to the model with [tool(search_docs)]
