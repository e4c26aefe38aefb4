"""Lesson 06: find the calls that a model wrote as text."""

from .model import Call


def without_thinking(text):
    """The reply without its <think> parts."""
    return text.strip()  # TODO: exercise 06.1


def find_calls(text, names):
    """A Call(name, arguments) for each JSON object in the text that is meant as a call.

    It is one if it names one of our tools, or has both "name" and "arguments". The loop can then
    tell the model that the tool it asked for doesn't exist.
    """
    return []  # TODO: start from the lesson's json_objects and find_calls.
