"""A strict model server on loopback that plays the replies a test gives it."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import lessonkit

DONE = "That is all."


def chunks(*deltas, finish="stop", prompt_tokens=None):
    """A reply, delta by delta. With `finish=None` the stream breaks off."""
    return {"deltas": deltas, "finish": finish, "prompt_tokens": prompt_tokens}


def say(text, **options):
    size = max(5, len(text) // 50)
    return chunks(*({"content": text[n : n + size]} for n in range(0, len(text), size)), **options)


def piece(name, arguments, index=0, id="a"):
    """A delta with a native call, or a part of one."""
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": id, "function": function}]}


def call(name, /, **arguments):
    return chunks(piece(name, json.dumps(arguments)), finish="tool_calls")


def fail(status, message):
    return {"status": status, "json": {"error": {"message": message}}}


HANG_UP = {}


def whole(reply):
    """The reply as one body, for a request that doesn't stream."""
    message = {"role": "assistant"}
    for delta in reply["deltas"]:
        for key, part in delta.items():
            message[key] = message[key] + part if key in message else part
    return {"choices": [{"message": message, "finish_reason": reply["finish"]}]}


def assert_valid(messages):
    """Every call has one result, straight after it, and nothing is null or malformed."""
    owed = []
    for message in messages:
        assert isinstance(message["content"], str)
        if message["role"] == "tool":
            assert message["tool_call_id"] == owed.pop(0)
            continue
        assert not owed
        for entry in message.get("tool_calls", []):
            assert isinstance(json.loads(entry["function"]["arguments"]), dict)
            assert len(entry["id"]) == 9 and entry["id"].isalnum() and entry["id"] not in owed
            owed.append(entry["id"])
    assert not owed


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def respond(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("X-Should-Retry", "false")  # or the openai package waits, and tries again
        with suppress(ConnectionError):  # A client that was stopped has already left.
            self.end_headers()
            self.wfile.write(text.encode())

    def do_GET(self):
        page = self.server.props if "/props" in self.path else {"data": self.server.models}
        self.respond(200, "application/json", json.dumps(page))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers["Authorization"])
        reply = self.server.script(request)
        if "status" in reply:
            self.respond(reply["status"], "application/json", json.dumps(reply["json"]))
        elif reply and not request.get("stream"):
            self.respond(200, "application/json", json.dumps(whole(reply)))
        elif reply:
            events = [{"choices": [{"delta": delta}]} for delta in reply["deltas"]]
            tokens = reply["prompt_tokens"] or len(json.dumps(request["messages"])) // 4
            usage = {"prompt_tokens": tokens, "completion_tokens": len(events)}
            if reply["finish"]:
                events += [{"choices": [{"delta": {}, "finish_reason": reply["finish"]}]}]
                events += [{"choices": [], "usage": usage}]
            text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
            self.respond(200, "text/event-stream", text)


class Endpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models, self.requests, self.keys = [{"id": "stand-in"}], [], []
        self.props = {}
        self.play()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def play(self, *replies):
        """Give these replies and then DONE, or give one function of the request."""
        queue = iter(replies)
        by_function = replies and callable(replies[0])
        self.script = replies[0] if by_function else lambda request: next(queue, say(DONE))

    def model(self, tool_mode="native"):
        return lessonkit.Model("stand-in", base_url=self.url, tool_mode=tool_mode)
