"""Lesson 06: find the calls that a model wrote as text."""

import json
import re
from contextlib import suppress

from .model import Call


def without_thinking(text):
    """The reply without its <think> parts."""
    return re.sub(r"<think>.*?(</think>|\Z)", "", text, flags=re.DOTALL).strip()


def json_objects(text):
    for start, character in enumerate(text):
        if character == "{":
            with suppress(ValueError):
                yield json.JSONDecoder().raw_decode(text, start)[0]


def find_calls(text, names):
    """A Call(name, arguments) for each JSON object in the text that is meant as a call.

    It is one if it names one of our tools, or has both "name" and "arguments". The loop can then
    tell the model that the tool it asked for doesn't exist.
    """
    named = [each for each in json_objects(text) if isinstance(each.get("name"), str)]
    found = [each for each in named if each["name"] in names or "arguments" in each]
    return [Call(each["name"], each.get("arguments") or {}) for each in found]
