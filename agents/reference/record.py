"""Lesson 12: keep a record of every run, so that you can count the cost and read the misses."""

import json

from lessonkit.course.safety import append_safely


def add(path, task, answer, stop, messages, usages):
    """Add one line of JSON to a file, and keep the lines that are there.

    Its keys are task, answer, stop, messages, prompt_tokens and completion_tokens. `usages` has
    an object with those last two attributes for each request that the run made.
    """
    entry = {"task": task, "answer": answer, "stop": stop, "messages": messages}
    entry["prompt_tokens"] = sum(usage.prompt_tokens for usage in usages)
    entry["completion_tokens"] = sum(usage.completion_tokens for usage in usages)
    append_safely(path, json.dumps(entry).encode() + b"\n")
