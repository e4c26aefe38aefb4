"""Lesson 06: find the calls that a model wrote as text."""

import re

from .model import Call

# Qwen may write <function=read_file><parameter=path>a.py</parameter></function>, on several lines.
FUNCTION = re.compile(r"<function=([\w.-]+)>(.*?)</function>", re.DOTALL)
PARAMETER = re.compile(r"<parameter=(\w+)>\n?(.*?)\n?</parameter>", re.DOTALL)


def without_thinking(text):
    """The reply without its <think> parts."""
    return text.strip()  # TODO: exercise 06.1


def find_calls(text, names):
    """A Call(name, arguments) for each call in the text, in Qwen's tags or as a JSON object.

    An object is one if it names one of our tools, or has both "name" and "arguments". The loop can
    then tell the model that the tool doesn't exist. Some models say "parameters" for "arguments".
    """
    # TODO: FUNCTION.findall(text) gives the name and the inside of each call in tags, and
    # dict(PARAMETER.findall(inside)) its arguments. If there is none, go on as the lesson's
    # json_objects and find_calls do.
    return []
