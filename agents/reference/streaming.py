"""Lesson 19: show a reply while the model is still writing it."""

from lessonkit.course.borrowed import terminal
from lessonkit.course.borrowed.messages import response_of


def join_calls(pieces):
    """A dictionary with "name" and "arguments" for each call, from the pieces that it came in."""
    calls = []
    for piece in pieces:
        function = piece.get("function") or {}
        if function.get("name"):
            calls.append({"name": function["name"], "arguments": ""})
        if calls:
            calls[-1]["arguments"] += function.get("arguments") or ""
    return calls


def streamed(create, **options):
    """The whole response to `create(**options)`. Its text is shown as it comes.

    `create` is the client's `chat.completions.create`.
    """
    text, pieces, finish_reason, usage = "", [], None, None
    with create(stream=True, stream_options={"include_usage": True}, **options) as stream:
        for chunk in stream:
            usage = chunk.usage or usage
            for choice in chunk.choices:
                terminal.live(choice.delta.content or "")
                text += choice.delta.content or ""
                pieces += [piece.to_dict() for piece in choice.delta.tool_calls or []]
                finish_reason = choice.finish_reason or finish_reason
    return response_of(text, join_calls(pieces), finish_reason, usage)
