"""Find the script that fits a request, and play its next step.

A script names the question that it answers, and gives one step for each reply. Its steps have
blanks, which are filled from the request. CONTRIBUTING.md describes the format.
"""

import json
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from lessonkit.server.engine import Refusal, Request
from lessonkit.server.scripts.blanks import NAME, Unexpected, fill, names_in

FOLDER = Path(__file__).parent
# How `prompt` mode writes a result. After the last one it may ask the question again.
RESULT = re.compile(r"Result of \S+:\n(.*?)(?=\n\nResult of \S+:\n|\n\nNow [^\n]*\Z|\Z)", re.DOTALL)
NO_SCRIPT = (
    "I am the practice endpoint: my replies are scripted, and I have no script for this request. "
    "To ask your own questions, choose a real model with `lessonkit setup`."
)
OFF_SCRIPT = (
    "My replies are scripted, and I have no script for this turn: I was not sent what I need. "
    "The last message began: {}"
)


class Call(BaseModel, extra="forbid"):
    name: str
    arguments: dict[str, Any] = {}


class Step(BaseModel, extra="forbid"):
    say: str = ""
    call: Call | list[Call] = []
    finish: Literal["stop", "length"] = "stop"

    @property
    def calls(self) -> list[Call]:
        return self.call if isinstance(self.call, list) else [self.call]


class Script(BaseModel, extra="forbid"):
    when: str | list[str]
    context: str | list[str] = []
    repeat: bool = False
    step: list[dict[str, Any]]
    otherwise: list[str] = []

    def names(self, question: str, whole: str) -> dict[str, str] | None:
        """What this script's `$names` stand for in a request, or None if it doesn't apply."""
        wanted = [(text, question) for text in listed(self.when)]
        wanted += [(text, whole) for text in listed(self.context)]
        known: dict[str, str] = {}
        for text, place in wanted:
            if (found := names_in(place, text, known)) is None:
                return None
            known = found
        return known

    def expects_objection(self, turn: int) -> bool:
        """Whether this reply, counted from 0, is written to be sent back.

        Such a reply is text that is cut off, or that has another step after it.
        """
        last = len(self.step) - 1
        step = self.step[min(turn, last)]
        return "call" not in step and (turn < last or step.get("finish") == "length")

    def detail(self) -> int:
        """How many characters this script asks for. Of those that apply, the highest wins."""
        return sum(len(NAME.sub("", text)) for text in listed(self.when) + listed(self.context))


def load(folder: Path = FOLDER) -> list[Script]:
    scripts: list[Script] = []
    for path in sorted(folder.glob("*.toml")):
        try:
            scripts += parse(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise Refusal(f"The practice script {path.name} is broken: {error}") from error
    return scripts


@cache
def parse(text: str) -> list[Script]:
    return [Script.model_validate(table) for table in tomllib.loads(text).get("script", [])]


def reply_to(request: Request, folder: Path = FOLDER) -> Step:
    """The scripted reply to a chat request, with its blanks filled."""
    messages, scripts = request["messages"], load(folder)
    texts = [message["content"] for message in messages]
    whole = plain(" ".join([*texts, json.dumps(request.get("tools") or "")]))
    scripts.sort(key=Script.detail, reverse=True)
    for place, message in reversed(list(enumerate(messages))):
        if not is_said_by_user(message):
            continue
        question = plain(message["content"])
        for script in scripts:
            if (names := script.names(question, whole)) is not None:
                return play(script, names, messages, place)
    return Step(say=NO_SCRIPT)


def play(
    script: Script, names: dict[str, str], messages: list[dict[str, Any]], asked_at: int
) -> Step:
    """The script's next step, or else the first of its `otherwise` whose blanks can be filled."""
    turn = 0
    for message in messages[asked_at + 1 :]:
        if message["role"] == "assistant":
            turn += 1
        elif is_said_by_user(message) and turn and not script.expects_objection(turn - 1):
            return Step(say=NO_SCRIPT)  # A new question, so this script's task is over.
    if turn >= len(script.step) and not script.repeat:
        return Step(say=NO_SCRIPT)
    results = [result for message in messages for result in results_in(message)]
    sources = {
        "result": results[-1] if results else "",
        "results": "\n".join(results),
        "question": messages[asked_at]["content"],
        "last": messages[-1]["content"],
        "messages": "\n".join(message["content"] for message in messages),
    }
    planned = script.step[min(turn, len(script.step) - 1)]
    for choice in [planned, *({"say": text} for text in script.otherwise)]:
        try:
            step = fill(choice, sources, names)
            if "json" in step:
                step["say"] = json.dumps(step.pop("json"))
            return Step.model_validate(step | {"say": str(step.get("say", ""))})
        except Unexpected:
            continue
        except (ValidationError, re.error) as error:
            raise Refusal(f"The practice script for {script.when!r} is broken: {error}") from error
    return Step(say=OFF_SCRIPT.format(plain(sources["last"])[:120]))


def is_said_by_user(message: dict[str, Any]) -> bool:
    return message["role"] == "user" and not results_in(message)


def results_in(message: dict[str, Any]) -> list[str]:
    """Tool results come as `tool` messages, or as text from the user in `prompt` mode."""
    if message["role"] == "tool":
        return [message["content"]]
    as_text = message["role"] == "user" and RESULT.match(message["content"])
    return RESULT.findall(message["content"]) if as_text else []


def plain(text: str) -> str:
    return " ".join(text.split())


def listed(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts
