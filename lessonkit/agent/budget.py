"""The context budget: what gives way, in what order, when a conversation outgrows the window."""

from collections.abc import Iterator, Sequence
from typing import Any

from lessonkit.model.chat import Model
from lessonkit.model.faults import ContextFull
from lessonkit.model.reply import Learned, Message, Reply, estimate, without_reasoning

__all__ = ["chat_within", "estimate", "fit"]

CLEARED = "[This old result was removed to make room.]"
SHORTEST_RESULT = 600  # Characters. With less, the model has nothing to work from.
SMALLEST_WINDOW = 512


def fit(messages: Sequence[Message], tokens: int, task: int | None = None) -> list[Message]:
    """The fullest version of a conversation that fits in `tokens`, or else the smallest.

    The system message, the task and the newest result always stay. `task` is the task's index,
    by default that of the first user message.
    """
    if task is None:
        task = next((n for n, message in enumerate(messages) if message["role"] == "user"), 0)
    for version in _ever_smaller(list(messages), task):
        if estimate(version) <= tokens:
            break
    return version


def _ever_smaller(messages: list[Message], task: int) -> Iterator[list[Message]]:
    yield messages
    messages = [without_reasoning(message) for message in messages]  # Thinking goes first.
    yield messages
    system = [message for message in messages[:task] if message["role"] == "system"]
    earlier = _split([m for m in messages[:task] if m["role"] != "system"], at="user")
    steps = _split(messages[task + 1 :], at="assistant")
    with_results = [step for step in steps if step[-1]["role"] == "tool"] or steps
    newest = with_results[-1] if steps else []

    def joined() -> list[Message]:
        head = [
            *system,
            *(message for turn in earlier for message in turn),
            *messages[task : task + 1],
        ]
        return head + [message for step in steps for message in step]

    old = [step for step in steps[:-1] if step is not newest]
    for batch in _batches(old):  # 1. Old results are cleared; the calls stay, as a trail.
        for step in batch:
            step[:] = [_clear(message) for message in step]
        yield joined()
    for batch in _batches(earlier.copy()):  # 2. Earlier conversations go.
        del earlier[: len(batch)]
        yield joined()
    for batch in _batches(old):  # 3. Old steps go, each call together with its result.
        steps = [step for step in steps if not any(step is gone for gone in batch)]
        yield joined()
    whole, size = joined(), max((len(m["content"] or "") for s in steps for m in s), default=0)
    head = len(system) + 1
    while size > SHORTEST_RESULT:  # 4. The newest result loses its middle.
        size = max(size * 4 // 5, SHORTEST_RESULT)
        yield whole[:head] + [_shorten(message, size) for message in whole[head:]]


def _split(messages: list[Message], at: str) -> list[list[Message]]:
    groups: list[list[Message]] = []
    for message in messages:
        if message["role"] == at or not groups:
            groups.append([])
        groups[-1].append(message)
    return groups


def _batches(groups: list[list[Message]]) -> Iterator[list[list[Message]]]:
    """Oldest first, in batches that grow to four: every change costs the server its cache."""
    start = 0
    while start < len(groups):
        size = min(start + 1, 4)
        yield groups[start : start + size]
        start += size


def _clear(message: Message) -> Message:
    worth_it = message["role"] == "tool" and len(message["content"]) > 2 * len(CLEARED)
    return message | {"content": CLEARED} if worth_it else message


def _shorten(message: Message, size: int) -> Message:
    text = message["content"] or ""
    if len(text) <= size:
        return message
    gap = f"\n[{len(text) - size} characters were left out here to make room.]\n"
    return message | {"content": text[: size * 3 // 4] + gap + text[-(size // 4) :]}


def chat_within(
    model: Model, messages: list[Message], tools: Sequence[Any], task: int, **options: Any
) -> Reply:
    """The reply to as much as fits. If the server finds that too long, learn it and send less."""
    learned = options.pop("learned", None) or Learned()
    believed = learned.context_tokens
    while True:
        window, room = model.window(learned), model.room(tools, learned)
        fitted = fit(messages, room, task)
        try:
            return model.chat(fitted, tools, learned=learned, **options)
        except ContextFull:
            if model.window(learned) < window:  # The server has now stated its window.
                continue
            unused = max(0, room - estimate(fitted))
            learned.context_tokens = (window - unused) * 3 // 4
            if learned.context_tokens < SMALLEST_WINDOW:
                learned.context_tokens = believed  # This task is too long; the next may not be.
                raise
