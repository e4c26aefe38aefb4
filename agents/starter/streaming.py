"""Lesson 19: show a reply while the model is still writing it."""

from lessonkit.course.borrowed import terminal
from lessonkit.course.borrowed.messages import response_of


def join_calls(pieces):
    """A dictionary with "name" and "arguments" for each call, from the pieces that it came in."""
    return []  # TODO: exercise 19.1


def streamed(create, **options):
    """The whole response to `create(**options)`. Its text is shown as it comes.

    `create` is the client's `chat.completions.create`.
    """
    # TODO: as in the lesson's `streamed`, with terminal.live(text) in place of print. Also:
    # - Pass stream_options={"include_usage": True}. Keep the newest chunk.usage and the newest
    #   choice.finish_reason that are not None.
    # - Collect piece.to_dict() for each piece in choice.delta.tool_calls, which may be None.
    # - Return response_of(text, join_calls(pieces), finish_reason, usage).
    return create(**options)
