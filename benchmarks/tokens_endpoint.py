"""A server on loopback that plays a script as the model, and keeps all that was said."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, NamedTuple

MODEL, CONTEXT = "scripted", 32768
Json = dict[str, Any]
Reply = str | list[tuple[str, Json]]  # words, or calls with their arguments
Script = Callable[[Json], Reply]


class Exchange(NamedTuple):
    request: Json
    reply: Json


def as_message(reply: Reply, number: int) -> Json:
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    calls = [
        {
            "index": index,
            "id": f"call{number:03}{index:02}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(reply)
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls}


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


@contextmanager
def serving(script: Script, exchanges: list[Exchange]) -> Iterator[str]:
    """The server's address. Each request is added to `exchanges`, with its reply."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments: object) -> None:
            pass

        def respond(self, kind: str, text: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self) -> None:
            models = [{"id": MODEL, "context_length": CONTEXT}]
            self.respond("application/json", json.dumps({"data": models}))

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = as_message(script(request), len(exchanges))
            exchanges.append(Exchange(request, reply))
            end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
            if not request.get("stream"):
                whole = {"choices": [end | {"message": reply}]}
                return self.respond("application/json", json.dumps(whole))
            choices = [{"index": 0, "delta": reply}, end | {"delta": {}}]
            events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
            self.respond("text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
