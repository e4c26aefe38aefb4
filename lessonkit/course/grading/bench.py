"""A small project, a scripted model, and what an agent did between the two."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lessonkit.course.checks import NotYet, expect
from lessonkit.course.checks.exercise import VERBATIM
from lessonkit.course.recording import serving
from lessonkit.jobs.chat.intent import AFRESH, WHICH
from lessonkit.jobs.evaluation.outside import run_agent
from lessonkit.kind import Kind
from lessonkit.server.engine import Finish, Piece, Refusal, Request, ToolCall

DONE = "That is all."
MOST_REQUESTS = 40
SECONDS = 90
TOKENS_IN, TOKENS_OUT = 100, 7  # What every request is said to cost.
ASKS_FOR_NOTES, NOTES = "notes on the work so far", "Noted: the key is under the mat."

# A reply is text, a call, or several pieces. A function of the request may choose one.
Reply = str | ToolCall | Sequence[Piece | Refusal]
Move = Reply | Callable[[Request], Reply]


def call(name: str, /, **arguments: object) -> ToolCall:
    return ToolCall(name, json.dumps(arguments))


def text_of(request: Request) -> str:
    return "\n".join(message["content"] for message in request["messages"])


def quoted(text: str) -> str:
    """The end of a text, on lines of its own, for an objection."""
    lines = text.rstrip().lstrip("\n").splitlines()[-6:] or ["(nothing)"]
    return "".join(f"\n{VERBATIM}{line[:160]}" for line in lines)


class Script:
    """An engine that plays its moves and then says DONE. It is as strict as a real server."""

    tool_mode = "native"
    kind: Kind = Kind.PRACTICE

    def __init__(self, moves: Sequence[Move], window: int, size: str, wants: str) -> None:
        self.name, self.wants = f"grader-{size}", wants  # A name tells a model's size.
        self.moves, self.context_tokens = iter(moves), window
        self.requests: list[Request] = []
        self.asides: list[Request] = []  # Those that ask what the task wants, or for notes.
        self.fault: str | None = None

    def reply(self, request: Request) -> Iterator[Piece]:
        answers = {WHICH.partition("\n")[0]: self.wants, ASKS_FOR_NOTES: NOTES}
        first, last = (request["messages"][n]["content"] for n in (0, -1))
        aside = next((answers[words] for words in answers if words in last), "")
        aside = self.wants if first.startswith(AFRESH) else aside
        (self.asides if aside else self.requests).append(request)
        self.fault = self.fault or self.fault_in(request)
        if self.fault:
            raise Refusal(self.fault)
        move = aside or next(self.moves, DONE)
        reply = move(request) if callable(move) else move
        for piece in [reply] if isinstance(reply, str | ToolCall) else reply:
            if isinstance(piece, Refusal):
                raise piece
            yield piece
            if isinstance(piece, Finish):
                return
        yield Finish("stop" if isinstance(reply, str) else "tool_calls", TOKENS_IN, TOKENS_OUT)

    def fault_in(self, request: Request) -> str | None:
        if len(self.requests + self.asides) > MOST_REQUESTS:
            return f"Your agent asked the model more than {MOST_REQUESTS} times. Limit its steps."
        size = len(json.dumps([request["messages"], request.get("tools")])) // 4
        if size > self.context_tokens:
            return f"A request of {size} tokens overflowed a window of {self.context_tokens}."
        owed: list[str] = []
        for message in request["messages"] + [{"role": "user"}]:
            if message["role"] != "tool":
                if owed:
                    return "A call was left with no result. Each needs one, straight after it."
                owed = [entry["id"] for entry in message.get("tool_calls") or []]
            elif message.get("tool_call_id") in owed:
                owed.remove(message["tool_call_id"])
            else:
                return "A result was sent without its call. Add the model's reply before it."
        return None


@dataclass
class Seen:
    """One run of the agent: its exit status, what it printed, and what it sent to the model."""

    status: int
    out: str
    err: str
    requests: list[Request]
    asides: list[Request]

    def schema(self, name: str, request: int = 0) -> dict[str, Any]:
        """The parameters of a tool that the agent must have offered."""
        tools = {t["function"]["name"]: t for t in self.requests[request].get("tools") or []}
        expect(name in tools, f"The model isn't offered a tool called {name}.")
        return dict(tools[name]["function"]["parameters"])

    def results(self, count: int) -> list[str]:
        """The tools' results, as the model first saw each. There must be `count` of them."""
        first: dict[str, str] = {}
        for message in (message for request in self.requests for message in request["messages"]):
            if message["role"] == "tool":
                first.setdefault(message["tool_call_id"], message["content"])
        why = f"The model made {count} calls, and got {len(first)} results. Your agent printed:"
        expect(len(first) == count, why + quoted(self.err + self.out))
        return list(first.values())

    def answered(self, answer: str = DONE) -> None:
        why = f"The model's answer was {answer!r}, and your agent ended with:"
        expect(self.status == 0 and answer in self.out, why + quoted(self.err + self.out))


class Bench:
    """An agent, and an empty folder to try it in."""

    def __init__(self, agent: Path, folder: Path) -> None:
        self.agent, self.folder, self.project = agent, folder, folder / "shop"
        self.project.mkdir()
        self.is_newer = False

    def newer_checks(self) -> None:
        """What follows is new in this edition. An older agent that fails it only gets a warning."""
        self.is_newer = True

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_bytes(text.encode())

    def read(self, name: str) -> str | None:
        file = self.project / name
        return file.read_bytes().decode(errors="replace") if file.is_file() else None

    def tools(self, code: str) -> list[str]:
        """The options that give the agent this code's functions as tools."""
        self.write({"../extra.py": code})
        return ["--tools", str(self.folder / "extra.py")]

    def run(
        self,
        *moves: Move,
        task: str | None = "Have a look round.",
        options: Sequence[str] = (),
        typed: str = "",
        window: int = 16_384,
        needs: Sequence[str] = (),
        asks: bool = True,
        size: str = "70b",
        wants: str = "files",
        env: Mapping[str, str] | None = None,
    ) -> Seen:
        """Run the agent once. It must offer the tools in `needs`, and may not crash or hang."""
        script = Script(moves, window, size, wants)
        arguments = [*([task] if task else []), "--project", str(self.project), *options]
        with serving(script) as variables:
            # Only one stage is about the sandbox, and the others must pass where there is none.
            variables |= {"LESSONKIT_CONFINE": "off", **(env or {})}
            status, out, err = run_agent(self.agent, arguments, variables, SECONDS, typed)
        err = re.sub(r"\AModel: grader-.*\n", "", err)  # It would only clutter an objection.
        if status is None:
            raise NotYet(f"Your agent was still running after {SECONDS} seconds:{quoted(err)}")
        seen = Seen(status, out, err, script.requests, script.asides)
        for name in needs if script.requests else ():
            seen.schema(name)
        expect(not script.fault, str(script.fault))
        if "Traceback (most recent call last)" in err:
            raise NotYet("Your agent crashed:" + quoted(self.last_frame(err)))
        expect(script.requests or not asks, "Your agent asked no model:" + quoted(err + out))
        return seen

    def last_frame(self, traceback: str) -> str:
        """The error, and the last line of the agent's own that led to it."""
        lines = traceback.replace(str(self.agent), "my_agent").replace("\\", "/").splitlines()
        own = [n for n, line in enumerate(lines[:-1]) if line.startswith('  File "my_agent')]
        place = lines[own[-1] : own[-1] + 2] if own else []
        return "\n".join([*place, lines[-1]])
