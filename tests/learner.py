"""Runs a lesson's cells in this process, on a practice endpoint that can be made to fail."""

import ast
import io
import json
import re
from contextlib import redirect_stdout
from pathlib import Path

import httpx2

from lessonkit.model.client import Client
from lessonkit.server.engine import Refusal
from lessonkit.server.practice import Practice
from lessonkit.server.protocol import Completion, error_body, event, parse

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
FAULT = "The graphics card fell out."


def code_cells(lesson):
    [path] = NOTEBOOKS.glob(f"{lesson}_*.ipynb")
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    # These start other programs, which ask no model of ours. nbval runs them.
    left_out = {"nbval-ignore-output", "my-agent"}
    kept = [cell for cell in cells if not left_out & set(cell["metadata"].get("tags", []))]
    return ["".join(cell["source"]) for cell in kept]


def commands_in(lesson):
    """The lines that a lesson's code blocks tell the learner to type in a terminal."""
    [path] = NOTEBOOKS.glob(f"{lesson}_*.ipynb")
    cells = json.loads(path.read_bytes())["cells"]
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    blocks = "\n".join(prose.split("```")[1::2])
    return re.findall(r"^(?:lessonkit|python) .*", blocks, re.MULTILINE)


class Learner:
    """One kernel's variables, and the server that its models talk to."""

    def __init__(self):
        self.restart()
        self.engine = Practice()
        self.requests, self.trouble, self.trouble_at = 0, None, 0

    def restart(self):
        self.variables = {"__name__": "__main__"}

    def run(self, cell, trouble=None, at=0):
        """What the cell shows. From request number `at` on, `trouble` is raised in the server."""
        self.requests, self.trouble, self.trouble_at = 0, trouble, at
        *statements, last = ast.parse(cell).body
        self.shown = io.StringIO()
        with redirect_stdout(self.shown):
            if not isinstance(last, ast.Expr):
                statements.append(last)
            exec(compile(ast.Module(statements, []), "<cell>", "exec"), self.variables)
            if isinstance(last, ast.Expr):
                value = eval(compile(ast.Expression(last.value), "<cell>", "eval"), self.variables)
                if value is not None:
                    print(repr(value))
        return self.shown.getvalue()

    def client(self, spec):
        """Stands in for `local_client`."""
        web = httpx2.Client(transport=httpx2.MockTransport(self.respond))
        return Client(
            base_url="http://127.0.0.1:9/v1", api_key="none", http_client=web, max_retries=0
        )

    def respond(self, request):
        if request.method == "GET":
            about = {"id": "practice", "owned_by": "practice", "max_model_len": 8192}
            return httpx2.Response(200, json={"data": [about]})
        self.requests += 1
        body, completion = parse(request.read()), Completion("practice", self.engine.kind)
        try:
            if self.trouble and self.requests >= self.trouble_at:
                raise self.trouble
            chunks = [completion.add(piece) for piece in self.engine.reply(body)]
        except Refusal as refusal:
            return httpx2.Response(refusal.status, json=error_body(refusal))
        if not body.get("stream"):
            return httpx2.Response(200, json=completion.whole())
        stream = {"content-type": "text/event-stream"}
        return httpx2.Response(200, headers=stream, text="".join(map(event, chunks)))
