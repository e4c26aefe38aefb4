"""Try a model for real: which tool mode works with it, whether it edits, and how fast it is."""

import re
import time
import uuid
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from lessonkit import settings
from lessonkit.agent.loop import Agent
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.kind import Kind
from lessonkit.model.chat import Model
from lessonkit.model.faults import ToolsRefused
from lessonkit.model.receive import receive
from lessonkit.model.reply import Message, Reply
from lessonkit.model.servers import in_ollama
from lessonkit.tools.tool import tool

# Made up, so that only a model that called the tool and read its result can answer.
FILES = {"server.toml": "port = 7391", "limits.ini": "timeout = 284"}
TRIALS = [
    ("Read server.toml and tell me the port.", "7391"),
    ("What is the timeout in the file limits.ini?", "284"),
]
FUNCTION = """def total(price, count):
    if count >= 10:
        return price * count - 5
    return price * count
"""
EDIT = "Make the discount 8, and give it from 12 items on. Reply with only the whole function."
EDITED = FUNCTION.replace("10", "12").replace("5", "8")
QUICK = 1.0  # Seconds. In a shorter wait, the time of reading is lost among other delays.
# By whether the model used the tool well, and whether its edit was right.
WHAT_TO_EXPECT = {
    (True, True): "It should answer questions about code and make small changes.",
    (True, False): "It should answer questions about code, but its changes may often be wrong.",
    (False, True): "It should make small changes, but may guess where it should read a file.",
    (False, False): "It will often guess, and its changes may often be wrong.",
}


@dataclass(frozen=True)
class Check:
    """One finding. `ok` is None for what is worth knowing, but is no fault."""

    name: str
    ok: bool | None
    detail: str
    cure: str = ""

    def __str__(self) -> str:
        mark = {True: "ok", False: "FAIL", None: "note"}[self.ok]
        line = f"{mark:5}{self.name:14}{self.detail}"
        return f"{line}\n{'':19}{self.cure}" if self.cure else line


@tool
def read_file(path: str) -> str:
    """Read a text file."""
    if path.removeprefix("./") not in FILES:
        raise ToolError(f"There is no file {path}.")
    return FILES[path.removeprefix("./")]


def try_model(model: Model, own_server: bool) -> Iterator[Check]:
    """Try tools, an edit and a follow-up, and say what that means for the user."""
    mode, uses_tools = yield from _find_best_mode(model, own_server)
    yield (edit := _small_edit(model))
    yield _follow_up(model.in_mode(mode))
    advice = "This was a short trial. Read each change before you accept it."
    yield Check("expect", None, WHAT_TO_EXPECT[uses_tools, bool(edit.ok)], advice)


def _find_best_mode(model: Model, own_server: bool) -> Generator[Check, None, tuple[str, bool]]:
    """The best tool mode, which is saved for `auto`, and whether it got every trial right."""
    native = _native_tools(model.in_mode("native"))
    yield native
    # Foundry reads the whole conversation again for each request with `tools`.
    first_two = ["prompt", "native"] if model.kind is Kind.FOUNDRY else ["native", "prompt"]
    scores: dict[str, tuple[int, int]] = {}
    for mode in [*first_two, "schema"]:
        if mode == "native" and not native.ok:
            continue
        try:
            right, called = scores[mode] = _round_trips(model.in_mode(mode))
            found = f"called the tool in {called} of {len(TRIALS)} tries, right in {right}"
        except LessonkitError as error:
            if mode == "prompt":  # This one needs nothing special, so the server is at fault.
                raise
            right, found = 0, error.cause
        yield Check(f"{mode} mode", right == len(TRIALS) or None, found)
        if right == len(TRIALS):
            break
    best = max(scores, key=scores.__getitem__)
    saved = settings.load()
    saved.tool_modes[model.key] = best
    if not (own_server or model.window_is_guessed or settings.chosen_context()):
        saved.contexts[model.key] = model.context_tokens  # For when the model is not loaded.
    settings.save(saved)
    if scores[best][0]:
        yield Check("tool calling", True, f"works best in {best} mode; saved")
    else:
        advice = "The lessons will run, but expect wrong answers. A larger model does better."
        yield Check("tool calling", False, f"no mode worked; saved {best}", advice)
    return best, scores[best][0] == len(TRIALS)


def _small_edit(model: Model) -> Check:
    """The reply's code is compared, without its comments and spaces. It is never run."""
    started = time.perf_counter()
    asked = {"role": "user", "content": f"```python\n{FUNCTION}```\n{EDIT}"}
    reply = model.chat([asked], max_tokens=120).text
    written, wanted = (re.sub(r'#.*|"""[\s\S]*?"""|[\s()]', "", code) for code in (reply, EDITED))
    took = f"{time.perf_counter() - started:.0f} seconds"
    if re.search(re.escape(wanted) + r"(?![-+*/])", written):
        return Check("small edit", True, f"changed two numbers in a function, in {took}")
    return Check("small edit", None, f"did not make the change that was asked for, in {took}")


def _follow_up(model: Model) -> Check:
    """Whether the server reads only what is new, as each step of an agent needs it to."""
    messages = [{"role": "user", "content": f"{_new_text()}\nReply with only the word OK."}]
    reply, first = _timed(model, messages)
    if reply.calls or reply.problem or reply.finish != "stop":
        return Check("follow-up", None, "not timed: the model did not give a short reply")
    messages += [reply.message, {"role": "user", "content": "Reply with OK again."}]
    _, second = _timed(model, messages)
    waits = f"waited {second:.1f} seconds, against {first:.1f} for the first message"
    if first < QUICK:
        return Check("follow-up", True, f"{waits}: both are quick")
    if second < first / 2:
        return Check("follow-up", True, f"{waits}: the server reads only what is new")
    advice = (
        "So each step of a task is slower than the last. Another model or server may be faster."
    )
    return Check("follow-up", None, f"{waits}: the server seems to read it all again", advice)


def _timed(model: Model, messages: list[Message]) -> tuple[Reply, float]:
    """A reply, and the seconds before its first word."""
    started, heard = time.perf_counter(), list[float]()
    reply = model.chat(
        messages, [read_file], max_tokens=60, listen=lambda _: heard.append(time.perf_counter())
    )
    return reply, min(heard, default=time.perf_counter()) - started


def _new_text() -> str:
    """About 230 tokens. The random start keeps every cache out of a measurement."""
    return f"Note {uuid.uuid4().hex}. " + "The quick brown fox jumps over the lazy dog. " * 20


def _native_tools(model: Model) -> Check:
    """A server that drops `tools` says nothing, but its prompt is no longer with them."""
    messages = [{"role": "user", "content": "Say hello."}]
    without = model.chat(messages, max_tokens=1).prompt_tokens
    advice = "This is common, and no fault. lessonkit can describe the tools in the prompt instead."
    try:
        offered = model.chat(messages, [read_file], max_tokens=32).prompt_tokens
    except ToolsRefused as error:
        return Check("native tools", None, f"refused. {error.cause}", advice)
    if 0 < offered <= without:
        return Check("native tools", None, "dropped silently: the model never sees them", advice)
    return Check("native tools", True, "accepted by the server")


def _round_trips(model: Model) -> tuple[int, int]:
    """How many trials ended in the right answer, and how many had a good call."""
    agent, right, called = Agent(model, [read_file], max_steps=3, max_tokens=400), 0, 0
    for question, answer in TRIALS:
        run = agent.run(question)
        if run.stop == "interrupted":
            raise KeyboardInterrupt
        if any(use.ok for use in run.calls):
            called += 1
            right += answer in (run.answer or "")
    return right, called


def device(model: Model, stated: str | None) -> Check:
    running = {} if stated else in_ollama(model.client, "api/ps", model.name)
    if running.get("size"):
        share = running.get("size_vram", 0) / running["size"]
        stated = f"{share:.0%} GPU" if share else "CPU"
    return Check("device", True if stated else None, stated or "the server does not say")


def speed(model: Model) -> Check:
    messages = [{"role": "user", "content": f"{_new_text()}\nWrite a long story about the fox."}]
    request = {"model": model.name, "messages": messages, "max_tokens": 32, "temperature": 0}
    started, times = time.perf_counter(), dict[int, float]()
    for reply in receive(model.client, request):
        if reply.size:
            times.setdefault(reply.size, time.perf_counter())
    written = reply.usage.get("completion_tokens") or 0
    if written < 8 or len(times) < 8:
        return Check("speed", None, "the reply was too short to time, or had no token counts")
    first, last = min(times.values()), max(times.values())  # At the first, the prompt is read.
    reads = reply.usage.get("prompt_tokens", 0) / (first - started)
    writes = (written - 1) / (last - first)
    return Check("speed", True, f"reads {reads:.0f} and writes {writes:.0f} tokens a second")
