"""Catch the first request of each well-known agent, and replace those that lesson 20 reads.

    python scripts/save_requests.py [NAME...]

It needs no model. `pi`, `aider`, `opencode` and `codex` must be on PATH: the README beside the
saved requests names their packages. Each runs confined, and reaches only a stub on loopback.
Then run `python scripts/refresh_notebooks.py notebooks/20_open_a_real_agent.ipynb`.
"""

import argparse
import json
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from other_agents import COMMANDS, home_of, lessonkit_command

from lessonkit import Confinement, LessonkitError, Model
from lessonkit.course import scratch_project
from lessonkit.course.saved_requests import FOLDER, TASK
from lessonkit.jobs.evaluation.agent_command import AgentCommand
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import write_whole

Json = dict[str, Any]
KEPT = ("instructions", "messages", "input", "tools")  # The rest is options, and ids of the run.
SECONDS = 120


@contextmanager
def listening(heard: list[Json]) -> Iterator[Model]:
    """A model whose server adds each request to `heard`, and refuses it."""

    class Stub(BaseHTTPRequestHandler):
        def log_message(self, *_: Any, **__: Any) -> None:
            """Say nothing."""

        def do_GET(self) -> None:
            self.answer(200, {"data": [{"id": "local-model", "context_length": 32768}]})

        def do_POST(self) -> None:
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer(400, {"error": {"message": "This server only listens."}})

        def answer(self, status: int, body: Json) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Stub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Model("local-model", base_url=f"http://127.0.0.1:{server.server_port}/v1")
        finally:
            server.shutdown()


def first_request(agent: AgentCommand) -> str:
    """The request as JSON text, with no path of this machine."""
    heard: list[Json] = []
    with listening(heard) as model, Workspace(scratch_project()) as copy:
        agent.run(TASK, model, copy, SECONDS)
    if not heard:
        raise LessonkitError(f"{agent.program.name} sent nothing in {SECONDS} s.", "Try again.")
    text = json.dumps({key: heard[0][key] for key in KEPT if key in heard[0]}, indent=1)
    text = text.replace(str(copy.root), "/project")
    text = re.sub(r'/[^\s"]*/node_modules/', "/node_modules/", text)
    return re.sub(rf"{re.escape(tempfile.gettempdir())}/lessonkit-\w+", "/scratch", text)


def main() -> int:
    commands = COMMANDS | {"lessonkit": lessonkit_command("native")}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"default: {', '.join(commands)}")
    names = parser.parse_args().names or list(commands)
    if unknown := set(names) - set(commands):
        parser.error(f"there is no agent {min(unknown)}")
    try:
        for name in names:
            text = first_request(AgentCommand(commands[name], home_of(name), Confinement()))
            write_whole(FOLDER / f"{name}.json", f"{text}\n".encode())
            print(f"Saved {name}: {len(text):,} characters. Check its version in the README there.")
    except LessonkitError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
