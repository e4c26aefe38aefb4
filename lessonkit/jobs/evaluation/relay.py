"""A relay to the model's server. It counts a confined agent's tokens, and keeps the key from it."""

import secrets
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

import httpx2

from lessonkit.jobs.evaluation.usage import Usage, asking_for_usage, json_in
from lessonkit.model.chat import Model
from lessonkit.model.client import TIMEOUT
from lessonkit.model.connection import is_loopback

ROUTES = ("GET /v1/models", "POST /v1/chat/completions", "POST /v1/responses")
MAX_BODY = 10_000_000


class Relay(ExitStack):
    """It serves on loopback until its `with` block ends. `variables` point an agent at it."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.server_url, self.server_key = model.client.base_url, model.client.api_key
        self.key = secrets.token_urlsafe(24)
        self.usages: list[Usage] = []  # one for each request that the server did not turn down
        self.failure: tuple[int, str] | None = None  # the status and words, if the last one failed
        listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = listener.getsockname()[1]
        self.variables = {
            "LESSONKIT_BASE_URL": f"http://127.0.0.1:{self.port}/v1",
            "LESSONKIT_API_KEY": self.key,  # good for this relay, and only while it lasts
            "LESSONKIT_MODEL": model.name,
            "LESSONKIT_CONTEXT": str(model.context_tokens),
        }
        self.serve(listener)

    def serve(self, listener: socket.socket) -> None:
        """Answer on this listening socket too."""
        server = socketserver.ThreadingTCPServer(
            ("127.0.0.1", 0), lambda *given: Handler(self, *given), bind_and_activate=False
        )
        server.socket.close()
        server.socket, server.daemon_threads = listener, True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.callback(server.server_close)
        self.callback(server.shutdown)


class Handler(BaseHTTPRequestHandler):
    def __init__(self, relay: Relay, *arguments: Any) -> None:
        self.relay = relay
        # Each thread closes its own connection. If another did, this one could go on waiting on
        # the same descriptor when it belongs to a new pipe, and keep that pipe open.
        uses_proxy = not is_loopback(relay.server_url.host)
        self.client = httpx2.Client(timeout=TIMEOUT, trust_env=uses_proxy)
        with self.client, suppress(OSError, httpx2.HTTPError):  # One side went, in mid-reply.
            super().__init__(*arguments)

    def log_message(self, *_: Any, **__: Any) -> None:
        """Say nothing."""

    def do_POST(self) -> None:
        relay, size = self.relay, self.headers.get("Content-Length", "0")
        sent = self.headers.get("Authorization", "").encode()
        if not secrets.compare_digest(sent, f"Bearer {relay.key}".encode()):
            return self.send_error(401)
        if f"{self.command} {self.path}" not in ROUTES:
            return self.send_error(404)
        if not size.isdecimal() or int(size) > MAX_BODY:
            return self.send_error(413)
        body, usage = self.rfile.read(int(size)), Usage()
        if self.command == "POST":
            relay.usages.append(usage)
            relay.failure = None
        asking = asking_for_usage(body)
        try:
            response = self.forward(asking or body)
            if asking and response.status_code in (400, 422):  # A server may not know the option.
                response.close()
                response = self.forward(body)
        except httpx2.HTTPError as error:
            words = f"The model's server: {type(error).__name__}"
            self.note_failure(usage, 502, words)
            return self.send_error(502, explain=words)
        with closing(response):
            self.pass_on(response, usage, hide_usage=bool(asking))

    do_GET = do_POST

    def forward(self, body: bytes) -> httpx2.Response:
        relay = self.relay
        url = relay.server_url.join(self.path.removeprefix("/v1/"))
        headers = {
            "Authorization": f"Bearer {relay.server_key}",
            "Content-Type": "application/json",
        }
        request = self.client.build_request(self.command, url, content=body, headers=headers)
        return self.client.send(request, stream=True)

    def note_failure(self, usage: Usage, status: int, words: str) -> None:
        if self.command == "POST":
            self.relay.usages.remove(usage)
            self.relay.failure = status, words

    def pass_on(self, response: httpx2.Response, usage: Usage, hide_usage: bool) -> None:
        """Send the reply on. If only the relay asked for the counts, their event stays here."""
        self.send_response(response.status_code)
        for name in ("Content-Type", "Retry-After", "X-Should-Retry"):
            if name in response.headers:
                self.send_header(name, response.headers[name])
        self.end_headers()
        if response.is_error:
            words, key = response.read(), self.relay.server_key.encode()
            words = words.replace(key, b"<masked>") if len(key) >= 8 else words  # It may repeat it.
            self.note_failure(usage, response.status_code, words.decode(errors="replace"))
            self.wfile.write(words)
            return
        is_stream = "event-stream" in response.headers.get("Content-Type", "")
        for part in _lines(response) if is_stream else [response.read()]:
            usage.take_from(event := json_in(part))
            if not (hide_usage and event.get("usage") and not event.get("choices")):
                self.wfile.write(part)


def _lines(response: httpx2.Response) -> Iterator[bytes]:
    """Each line as it comes. httpx's own `iter_lines` also splits at U+2028, inside the JSON."""
    rest = b""
    for part in response.iter_bytes():
        *whole, rest = (rest + part).split(b"\n")
        yield from (line + b"\n" for line in whole)
    yield rest
