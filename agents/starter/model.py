"""Lesson 01: messages go to the model, and one reply comes back."""

import json
from functools import partial

import openai

from lessonkit.course.borrowed.messages import Call, Reply, reply_in, user
from lessonkit.course.borrowed.prompts import in_words

from . import streaming

chosen = None  # The Model that `lessonkit setup` chose. We use its name, its client and its size.
usages = []  # What each request of this task has cost, in the server's own count.
unlisted = ()  # The names of the tools that are left out of a system message that lists tools.


def room(tools=()):
    """The tokens that are left for messages, beside these tools and a reply."""
    schemas = json.dumps([each.schema for each in tools])
    return chosen.context_tokens - chosen.reply_tokens - len(schemas) // 3


def chat(messages, tools=(), **options):
    """The model's reply. A server that takes no schemas is told of the tools in words."""
    if tools and chosen.tool_mode in ("auto", "native"):
        try:
            return request(messages, tools=[each.schema for each in tools], **options)
        except openai.APIStatusError as error:
            if chosen.tool_mode == "native" or "tool" not in error.message:
                raise
            chosen.tool_mode = "prompt"
    return request(in_words(messages, tools, unlisted), **options)


def request(messages, live=False, **options):
    options = {"model": chosen.name, "temperature": 0, "max_tokens": chosen.reply_tokens} | options
    create = partial(chosen.client.chat.completions.create, messages=messages)
    response = streaming.streamed(create, **options) if live else create(**options)
    usages.extend([response.usage] if response.usage else [])
    return reply_in(response)
