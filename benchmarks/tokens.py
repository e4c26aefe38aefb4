"""The tokens that lessonkit, pi and aider read and write to finish the same three requests.

    python benchmarks/tokens.py [--pi PATH] [--aider PATH] [--transcripts FOLDER] [NAME...]

It needs no model: a script plays one that makes no mistakes and wastes nothing, in each agent's own
protocol. All make the same edits. A token is read only if a prefix cache can't reuse it.

Install pi with `npm install @mariozechner/pi-coding-agent`, and aider-chat in a virtual environment
of its own. The agents run with no network but loopback, which takes Linux's `unshare` and `ip`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download
from tokenizers import CompiledTokenizer, Tokenizer
from tokens_agents import Agent, Aider, Lessonkit, LessonkitInPromptMode, Pi
from tokens_endpoint import Exchange, Json, serving, text_of
from tokens_requests import RELEASE, REQUESTS, Request

from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.process import scratch_folder

TOKENIZER = "ibm-granite/granite-3.3-2b-instruct"
ONLY_LOOPBACK = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


class Cost(NamedTuple):
    """Of one request to the model."""

    read: int
    written: int


def role(name: str) -> str:
    return f"<|start_of_role|>{name}<|end_of_role|>"


def body(message: Json) -> str:
    functions = [call["function"] for call in message.get("tool_calls") or []]
    calls = [{"name": f["name"], "arguments": json.loads(f["arguments"])} for f in functions]
    return f"{text_of(message)}{json.dumps(calls) if calls else ''}<|end_of_text|>\n"


def prompt(request: Json) -> str:
    """The tools and the messages as one text, with Granite's marks between them."""
    tools = [{"role": "tools", "content": json.dumps(request.get("tools"))}]
    messages = (tools if request.get("tools") else []) + request["messages"]
    return "".join(role(message["role"]) + body(message) for message in messages)


def costs(exchanges: list[Exchange], tokenizer: CompiledTokenizer) -> list[Cost]:
    cached: list[list[int]] = [[]]
    found = []
    for request, reply in exchanges:
        sent = tokenizer.encode(prompt(request) + role("assistant")).ids
        written = tokenizer.encode(body(reply)).ids
        reused = max(shared_length(sent, earlier) for earlier in cached)
        found.append(Cost(len(sent) - reused, len(written)))
        cached.append(sent + written)
    return found


def shared_length(one: list[int], other: list[int]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def python(root: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-B", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def finish(request: Request, kind: type[Agent], program: str, source: Path) -> list[Exchange]:
    """All that the agent and the model said to each other, once the change is known to work."""
    exchanges: list[Exchange] = []
    with scratch_folder() as folder:
        root = Path(shutil.copytree(source, folder / "project"))
        message = request.message
        if request.crash:
            message += "\n\n" + python(root, "-c", request.crash).stderr
        agent = kind(request, root, folder, program)
        with serving(agent.reply_to, exchanges) as url:
            agent.run(message, url)
        for edit in request.edits:
            assert edit.new in (root / edit.path).read_text("utf-8"), f"{edit.path} lacks its edit."
        tested = python(root, "-m", "pytest", "-q")
        assert tested.returncode == 0, tested.stdout
    return exchanges


def report(request: str, by_agent: dict[str, list[Cost]]) -> None:
    totals = {name: sum(map(sum, each)) for name, each in by_agent.items()}
    rivals = [total for name, total in totals.items() if name in (Pi.name, Aider.name)]
    for name, each in by_agent.items():
        read, written = sum(cost.read for cost in each), sum(cost.written for cost in each)
        figures = (len(each), each[0].read, read, written, totals[name])
        is_ours = name.startswith(Lessonkit.name)
        ratio = f"{totals[name] / min(rivals):9.2f}" if is_ours and rivals else ""
        print(f"{request:11}{name:18}{''.join(f'{n:9,}' for n in figures)}{ratio}", flush=True)


def save_transcript(file: Path, exchanges: list[Exchange], each: list[Cost]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", encoding="utf-8") as out:
        for (request, reply), cost in zip(exchanges, each, strict=True):
            out.write(f"==> {cost}\n{prompt(request)}{role('assistant')}{body(reply)}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=", ".join(request.name for request in REQUESTS))
    parser.add_argument("--pi", type=os.path.abspath, help="the path of its program")
    parser.add_argument("--aider", type=os.path.abspath, help="the path of its program")
    parser.add_argument("--transcripts", type=Path, help="a folder for every request and reply")
    parser.add_argument("--tokenizer", help=argparse.SUPPRESS)
    given, source = parser.parse_args(), source_of(RELEASE)
    if not given.tokenizer:  # Fetch it, and start again without the network.
        fetched = hf_hub_download(TOKENIZER, "tokenizer.json")
        command = [*ONLY_LOOPBACK, sys.executable, *sys.argv, "--tokenizer", fetched]
        sys.exit(subprocess.run(command).returncode)
    tokenizer = Tokenizer.from_file(given.tokenizer).compile()
    agents: dict[type[Agent], str] = {Lessonkit: "", LessonkitInPromptMode: ""}
    agents |= {kind: path for kind, path in [(Pi, given.pi), (Aider, given.aider)] if path}
    columns = ("requests", "first", "read", "written", "total", "ratio")
    print(f"{RELEASE:29}{''.join(f'{column:>9}' for column in columns)}")
    for request in REQUESTS:
        if given.names and request.name not in given.names:
            continue
        by_agent = {}
        for kind, program in agents.items():
            exchanges = finish(request, kind, program, source)
            by_agent[kind.name] = costs(exchanges, tokenizer)
            if given.transcripts:
                file = given.transcripts / f"{request.name}-{kind.__name__}.txt"
                save_transcript(file, exchanges, by_agent[kind.name])
        report(request.name, by_agent)


if __name__ == "__main__":
    main()
