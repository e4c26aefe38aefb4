"""Lesson 06: find the calls that a model wrote as text."""

import json
import re
from contextlib import suppress

from .model import Call

# Qwen may write <function=read_file><parameter=path>a.py</parameter></function>, on several lines.
FUNCTION = re.compile(r"<function=([\w.-]+)>(.*?)</function>", re.DOTALL)
PARAMETER = re.compile(r"<parameter=(\w+)>\n?(.*?)\n?</parameter>", re.DOTALL)


def without_thinking(text):
    """The reply without its <think> parts."""
    return re.sub(r"<think>.*?(</think>|\Z)", "", text, flags=re.DOTALL).strip()


def json_objects(text):
    for start, character in enumerate(text):
        if character == "{":
            with suppress(ValueError):
                yield json.JSONDecoder().raw_decode(text, start)[0]


def arguments_of(found):
    given = found.get("arguments") or found.get("parameters")
    return given if isinstance(given, dict) else {}


def find_calls(text, names):
    """A Call(name, arguments) for each call in the text, in Qwen's tags or as a JSON object.

    An object is one if it names one of our tools, or has both "name" and "arguments". The loop can
    then tell the model that the tool doesn't exist. Some models say "parameters" for "arguments".
    """
    if tagged := FUNCTION.findall(text):
        return [Call(name, dict(PARAMETER.findall(inside))) for name, inside in tagged]
    named = [each for each in json_objects(text) if isinstance(each.get("name"), str)]
    found = [each for each in named if each["name"] in names or "arguments" in each]
    return [Call(each["name"], arguments_of(each)) for each in found]
